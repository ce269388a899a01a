"""Copying a call's arguments from the caller's memory, and its results back."""

import ctypes
import errno

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.launcher import system

_Span = ctypes.c_size_t * 2


def _copy(function: str, thread: int, address: int, buffer: "ctypes.Array[ctypes.c_char]") -> None:
    here, there, one = _Span(ctypes.addressof(buffer), len(buffer)), _Span(address, len(buffer)), ctypes.c_size_t(1)
    if system.call(function, thread, here, one, there, one, ctypes.c_size_t(0)) < len(buffer):
        raise kernel.failure(errno.EFAULT)


def read(thread: int, address: int, size: int) -> bytes:
    _copy("process_vm_readv", thread, address, buffer := ctypes.create_string_buffer(size))
    return buffer.raw


def write(thread: int, address: int, content: bytes) -> None:
    _copy("process_vm_writev", thread, address, ctypes.create_string_buffer(content, len(content)))


def signed(argument: int) -> int:
    """An `int`, of which the kernel takes only the low half of the register."""
    return (argument & 0x7FFFFFFF) - (argument & 0x80000000)
