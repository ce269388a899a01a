"""The system calls that `os` lacks. A Python built for old systems, as conda's is, lacks more than others."""

import _socket
import ctypes
import os
import sys

NEW_MOUNTS, NEW_USERS = 0x20000, 0x10000000
REMOUNT, BIND, NO_SUID_OR_DEVICES = 32, 4096, 6
ON_PARENTS_DEATH = 1
_PIDFD_OPEN = 434

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    if (result := int(getattr(_libc, function)(*arguments))) < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, os.fsencode(options))


def exit_code(pid: int) -> int:
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return code if code >= 0 else 128 - code


def watch(pid: int) -> int:
    """A descriptor that becomes readable when the process has ended."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except FileNotFoundError:
        return


def read(path: str) -> bytes:
    """A file that cannot be read is an empty one."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def write(path: str, text: str, flags: int = 0) -> None:
    descriptor = os.open(path, os.O_WRONLY | flags, 0o600)
    try:
        os.write(descriptor, os.fsencode(text))
    finally:
        os.close(descriptor)


def within(path: str, *folders: str) -> bool:
    return f"{path}/".startswith(tuple(f"{folder.rstrip('/')}/" for folder in folders))


class Courier:
    """Passes descriptors from one process to another. Both must have been forked after it was made."""

    def __init__(self) -> None:
        self.sender, self.receiver = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)

    def send(self, descriptors: list[int]) -> None:
        packed = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
        self.sender.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])

    def receive(self, wait: bool = False) -> list[int]:
        try:
            return receive(self.receiver, 0 if wait else _socket.MSG_DONTWAIT)[1]
        except BlockingIOError:
            return []


def receive(line: _socket.socket, flags: int = 0) -> tuple[bytes, list[int]]:
    """A message, and the descriptors that came with it."""
    message, extras, _, _ = line.recvmsg(4096, 1024, flags | getattr(_socket, "MSG_CMSG_CLOEXEC", 0))
    packed = extras[0][2] if extras else b""
    return message, [int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4)]
