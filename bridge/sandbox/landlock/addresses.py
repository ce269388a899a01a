"""Which addresses a command may bind and connect to."""

import _socket
import _struct as struct
import ctypes
import errno
import os

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.landlock.family import SessionFamily
from bridge.sandbox.landlock.listeners import listeners_on
from bridge.sandbox.landlock.refusals import PANELS, RefusalRecord
from bridge.sandbox.launcher import system, witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TCP_KEY, LONGEST_UNIX = "tcp", 110
_UNIX = struct.pack("H", _socket.AF_UNIX)
_FIRST_FREE_PORT = 1024
_THIS_MACHINE = ("127.0.0.1", "::1", "0.0.0.0", "::")


def unix(path: str) -> bytes:
    return _UNIX + os.fsencode(path)


def path_in(address: bytes) -> str:
    """Empty unless the address names a file."""
    return os.fsdecode(address[2:].partition(b"\0")[0]) if address[:2] == _UNIX else ""


def file_key(status: os.stat_result) -> str:
    return f"file:{status.st_dev}:{status.st_ino}"


def abstract_key(address: bytes, kind: int) -> str:
    """Sockets of two kinds can have one name."""
    return f"abstract:{kind}:{address.hex()}"


def name_of(descriptor: int) -> bytes:
    address, size = ctypes.create_string_buffer(128), ctypes.c_int(128)
    system.call("getsockname", descriptor, address, ctypes.byref(size))
    return address.raw[: size.value]


def _host_and_port(address: bytes) -> tuple[str, int]:
    if (family := struct.unpack("H", address[:2])[0]) not in (_socket.AF_INET, _socket.AF_INET6):
        raise kernel.failure(errno.EAFNOSUPPORT)
    host = _socket.inet_ntop(family, address[4:8] if family == _socket.AF_INET else address[8:24])
    return host.removeprefix("::ffff:") if "." in host else host, int.from_bytes(address[2:4])


def _is_loopback(host: str) -> bool:
    return host in _THIS_MACHINE or host.startswith("127.")


class AddressRules:
    def __init__(self, order: "dict[str, Any]", family: SessionFamily, refusals: RefusalRecord) -> None:
        self._ports, self._panel_ports = order["ports"], order["panel_ports"]
        self._sockets, self.serves = order["sockets"], order["serves"]
        self._family, self._refusals = family, refusals

    def _are_the_sessions(self, listeners: set[int]) -> bool:
        return listeners <= self._family.sockets_at(TCP_KEY, self.serves)

    def check_binding(self, address: bytes) -> None:
        host, port = _host_and_port(address)
        if not _is_loopback(host):
            raise kernel.failure(errno.EADDRNOTAVAIL)
        if port in self._panel_ports:
            self._refusals.note(PANELS, str(port))
            raise kernel.failure(errno.EADDRINUSE)
        # Beside another program, by SO_REUSEPORT or on ::1, it would get some of that program's clients.
        if port and not self._are_the_sessions(listeners_on(port)):
            raise kernel.failure(errno.EADDRINUSE)

    def check_tcp(self, address: bytes) -> None:
        host, port = _host_and_port(address)
        if not _is_loopback(host):
            self._refusals.note(witness.ADDRESS, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
            raise kernel.failure(errno.ENETUNREACH)
        if port in self._ports and host in _THIS_MACHINE:
            return
        # A firewall can lead such an address elsewhere, whoever listens there: Docker's DNS is at 127.0.0.11:53.
        may_be_diverted = host not in _THIS_MACHINE and port < _FIRST_FREE_PORT
        if may_be_diverted or not (listeners := listeners_on(port)):
            raise kernel.failure(errno.ECONNREFUSED)
        if not self._are_the_sessions(listeners):
            self._refusals.note(witness.PORT, str(port))
            raise kernel.failure(errno.ECONNREFUSED)

    def is_granted(self, path: str) -> bool:
        return system.within(path, *self._sockets)

    def check_unix(self, key: str, path: str) -> None:
        if path and self.is_granted(path):
            return
        # A name or a file's number can pass to another program, but not while the socket that had it lives.
        if bound := self._family.sockets_at(key, self.serves):
            rows = (row.split() for row in system.read("/proc/net/unix").split(b"\n"))
            if any(len(row) > 6 and row[6].isdigit() and int(row[6]) in bound for row in rows):
                return
        if path:
            self._refusals.note(witness.SOCKET, path)
        raise kernel.failure(errno.ECONNREFUSED)
