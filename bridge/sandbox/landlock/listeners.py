"""Which of the machine's sockets listen on a TCP port."""

import _socket
import _struct as struct
import os

from bridge.sandbox.control.supervisor import kernel

_SOCK_DIAG, _BY_FAMILY, _DUMP, _LISTENING = 4, 20, 0x301, 1 << 10


def listeners_on(port: int) -> set[int]:
    """Their inodes, whatever their address."""
    try:
        return by_asking(port)
    except OSError:  # The module that answers is optional. The tables are always there, but take milliseconds.
        return from_tables(port)


def by_asking(port: int) -> set[int]:
    found, line = set(), _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, _SOCK_DIAG)
    try:
        for family in (_socket.AF_INET, _socket.AF_INET6):
            request = struct.pack("BBxxI48x", family, _socket.IPPROTO_TCP, _LISTENING)
            line.send(struct.pack("IHHII", 16 + len(request), _BY_FAMILY, _DUMP, 0, 0) + request)
            answers, at = b"", 0
            while True:
                if at >= len(answers):
                    answers, at = line.recv(1 << 16), 0
                length, kind, error = struct.unpack_from("IH10xi", answers, at)
                if kind != _BY_FAMILY:
                    break
                if int.from_bytes(answers[at + 20 : at + 22]) == port:
                    found.add(struct.unpack_from("I", answers, at + 84)[0])
                at += length + 3 & ~3
            if error:
                raise kernel.failure(-error)
    finally:
        line.close()
    return found


def from_tables(port: int) -> set[int]:
    found = set()
    for table in ("/proc/net/tcp", *filter(os.path.exists, ["/proc/net/tcp6"])):
        with open(table, "rb") as rows:
            rows.readline()
            for row in map(bytes.split, rows):
                if row[3] != b"0A":
                    break  # Those that listen come first, and a busy machine has many others.
                if int(row[1][-4:], 16) == port:
                    found.add(int(row[9]))
    return found
