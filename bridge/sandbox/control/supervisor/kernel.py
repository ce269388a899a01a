"""The seccomp filter, its listener, and the system calls that `os` lacks."""

import _struct as struct
import ctypes
import errno
import fcntl
import os
import sys

WATCHED_DESCRIPTORS = range(1008, 1024)
"""A draft's descriptor gets one of these numbers, so that the filter can pick out `close` and `fstat` of it."""
O_PATH: int = getattr(os, "O_PATH", os.O_RDONLY)
"""The hub loads this module on macOS too, which holds a folder by opening it."""

# fmt: off
_MACHINES = {
    "x86_64": (0xC000003E, {
        "open": 2, "creat": 85, "openat": 257, "mkdir": 83, "mkdirat": 258, "mknod": 133, "mknodat": 259,
        "unlink": 87, "unlinkat": 263, "rename": 82, "renameat": 264, "renameat2": 316, "link": 86, "linkat": 265,
        "symlink": 88, "symlinkat": 266, "truncate": 76, "chmod": 90, "fchmod": 91, "fchmodat": 268, "execve": 59,
        "close": 3, "fstat": 5, "newfstatat": 262, "mount": 165, "pivot_root": 155, "seccomp": 317,
        "connect": 42, "chroot": 161, "umask": 95,
    }),
    "aarch64": (0xC00000B7, {
        "openat": 56, "mkdirat": 34, "mknodat": 33, "unlinkat": 35, "renameat": 38, "renameat2": 276, "linkat": 37,
        "symlinkat": 36, "truncate": 45, "fchmod": 52, "fchmodat": 53, "execve": 221, "close": 57, "fstat": 80,
        "newfstatat": 79, "mount": 40, "pivot_root": 41, "seccomp": 277, "connect": 203, "chroot": 51,
        "umask": 166,
    }),
}
# fmt: on
ARCHITECTURE, NUMBERS = _MACHINES.get(os.uname().machine, (0, {}))
# These would get around the checks, so they seem not to exist, and programs fall back on the older calls: io_uring,
# the new way to mount, openat2 and fchmodat2. They are handed over all the same, since bubblewrap needs some.
# The filter itself refuses the calls that are newer than this list.
_MISSING, _FIRST_UNKNOWN = (425, 428, 429, 430, 431, 432, 433, 437, 442, 452, 467), 470
OTHER_ABI = -1
"""Stands for the number of any call that a 32-bit program makes."""
RESTART = 512
"""The error with which the kernel runs a signal's handler, and then restarts the call or fails it with EINTR."""
_OPENAT2, _BENEATH, _IN_ROOT, _NO_SYMLINKS = 437, 8, 16, 4

_LOAD, _EQUAL, _AT_LEAST, _ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_NO_SPECULATION_BARRIER, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_AT_REMOVEDIR, _AT_EMPTY_PATH, _STATX_MNT_ID = 0x200, 0x1000, 0x1000
_AT_SYMLINK_NOFOLLOW, _STATX_TYPE, _STATX_ATTR_MOUNT_ROOT = 0x100, 1, 0x2000
_CAP_SYS_PTRACE, _PIDFD_OPEN, _PIDFD_GETFD = 19, 434, 438
_ROOTS_FILE_RIGHTS = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER
_PATH_MAX, _USUAL_PATH = 4096, 320
_ENCODING = sys.getfilesystemencoding(), "surrogateescape"  # `os.fsencode` takes three times as long.

_libc = ctypes.CDLL(None, use_errno=True)
_text = ctypes.create_string_buffer(_PATH_MAX)
_status = ctypes.create_string_buffer(256)
_Span = ctypes.c_size_t * 2
_here, _there = _Span(ctypes.addressof(_text), _PATH_MAX), _Span(0, _PATH_MAX)
_unpack_call, _unpack_status = struct.Struct("QI4xiI8x6Q").unpack, struct.Struct("8xQ12xH114xQ").unpack_from
_ZERO, _ONE = ctypes.c_size_t(0), ctypes.c_size_t(1)
_HOW = [struct.pack("QQQ", O_PATH | os.O_DIRECTORY, 0, _NO_SYMLINKS | scope) for scope in (_BENEATH, _IN_ROOT)]
_HOW_SIZE = ctypes.c_size_t(24)


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _checked(result: int) -> int:
    if result < 0:
        raise failure(ctypes.get_errno())
    return result


def _program(only: set[str] | None) -> list[tuple[int, int, int, int]]:
    def answer(action: int) -> tuple[int, int, int, int]:
        return _RETURN, 0, 0, action

    def by_bits(argument: int, bits: int, if_set: int, if_not: int) -> list[tuple[int, int, int, int]]:
        return [(_LOAD, 0, 0, 16 + 8 * argument), (_ANY_BIT, 0, 1, bits), answer(if_set), answer(if_not)]

    first, end = WATCHED_DESCRIPTORS.start, WATCHED_DESCRIPTORS.stop
    watched = [(_LOAD, 0, 0, 16), (_AT_LEAST, 0, 2, first), (_AT_LEAST, 1, 0, end), answer(_NOTIFY), answer(_ALLOW)]
    special = {
        "open": by_bits(1, _WRITING, _NOTIFY, _ALLOW),
        "openat": by_bits(2, _WRITING, _NOTIFY, _ALLOW),
        "unlinkat": by_bits(2, _AT_REMOVEDIR, _ALLOW, _NOTIFY),
        # If the supervisor died, a listener of the command's own would be asked in its place.
        "seccomp": by_bits(1, _NEW_LISTENER, _FAIL | errno.EBUSY, _ALLOW),
        **dict.fromkeys(("close", "fstat", "newfstatat"), watched),
    }
    program = [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, ARCHITECTURE), answer(_NOTIFY)]
    program += [(_LOAD, 0, 0, 0), (_AT_LEAST, 0, 1, _FIRST_UNKNOWN), answer(_FAIL | errno.ENOSYS)]
    for number in _MISSING:
        program += [(_EQUAL, 0, 1, number), answer(_NOTIFY)]
    for name, number in NUMBERS.items():
        body = special.get(name, [answer(_NOTIFY)]) if only is None or name in only else [answer(_ALLOW)]
        program += [(_EQUAL, 0, len(body), number), *body]
    return [*program, answer(_ALLOW)]


def install_filter(only: set[str] | None = None, before: list[tuple[int, int, int, int]] | None = None) -> int:
    """Applies to this process and all that it starts. Returns the listener, which gets all or `only` these calls."""
    program = [*(before or ()), *_program(only)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header, flags = struct.pack("HP", len(program), ctypes.addressof(code)), _NEW_LISTENER | _NO_SPECULATION_BARRIER
    listener: int = _libc.syscall(NUMBERS["seccomp"], 1, flags | _WAIT_KILLABLE, header)
    # Before Linux 5.19, there is no keeping signals from a call that the supervisor has taken up.
    return listener if listener >= 0 else _checked(_libc.syscall(NUMBERS["seccomp"], 1, flags, header))


class CallListener:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        # From Linux 6.6, this keeps both sides on one processor, which halves the time of a call.
        _libc.ioctl(descriptor, ctypes.c_ulong(_SET_FLAGS), _ONE)

    def receive(self) -> tuple[int, ...]:
        """Returns the call's id, its thread, its number and its six arguments."""
        call, thread, number, abi, *arguments = _unpack_call(fcntl.ioctl(self.descriptor, _RECEIVE, bytes(80)))
        return call, thread, number if abi == ARCHITECTURE else OTHER_ABI, *arguments

    def answer(self, call: int, error: int = 0, go_on: bool = False) -> None:
        fcntl.ioctl(self.descriptor, _SEND, struct.pack("QqiI", call, 0, -error, go_on))

    def answer_with(self, call: int, descriptor: int, flags: int, number: int = 0) -> None:
        """The call returns a copy of `descriptor`, under `number` if that is given."""
        request = struct.pack("QIIII", call, 3 if number else 2, descriptor, number, flags & os.O_CLOEXEC)
        fcntl.ioctl(self.descriptor, _ADD_DESCRIPTOR, request)

    def add_descriptor(self, call: int, descriptor: int, flags: int) -> int:
        """Gives the caller a copy, and returns its number there. The call is still to be answered."""
        request = struct.pack("QIIII", call, 0, descriptor, 0, flags & os.O_CLOEXEC)
        return _checked(_libc.ioctl(self.descriptor, ctypes.c_ulong(_ADD_DESCRIPTOR), request))


def take_rights_of(thread: int, is_root: bool) -> None:
    """Joins its user namespace, and keeps only its rights over files and the right to read the memory there."""
    namespace = os.open(f"/proc/{thread}/ns/user", os.O_RDONLY)
    _checked(_libc.setns(namespace, 0))
    os.close(namespace)
    kept = 1 << _CAP_SYS_PTRACE | (_ROOTS_FILE_RIGHTS if is_root else 0)
    _checked(_libc.capset(struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def read_text(thread: int, address: int) -> str:
    _there[0] = address
    for _there[1] in (_USUAL_PATH, _PATH_MAX):
        size = _checked(_libc.process_vm_readv(thread, _here, _ONE, _there, _ONE, _ZERO))
        if len(text := _text.value) < size:
            return text.decode(*_ENCODING)
    raise failure(errno.ENAMETOOLONG)


def write_status(descriptor: int, thread: int, address: int) -> None:
    """Gives the thread what `fstat` says of one of our descriptors."""
    size = 144 if os.uname().machine == "x86_64" else 128
    _checked(_libc.syscall(NUMBERS["fstat"], descriptor, _text))
    here, there = _Span(ctypes.addressof(_text), size), _Span(address, size)
    _checked(_libc.process_vm_writev(thread, here, _ONE, there, _ONE, _ZERO))


def open_plain_folder(start: int, path: str) -> int:
    """Returns -1 unless the way to the folder has no link and stays below `start`."""
    folder: int = _libc.syscall(_OPENAT2, start, path.encode(*_ENCODING), _HOW[path[0] == "/"], _HOW_SIZE)
    if folder < 0 and ctypes.get_errno() == errno.ENOENT:
        raise failure(errno.ENOENT)
    return folder


def open_plain_file(root: int, path: str, flags: int, mode: int) -> int:
    """Returns -1 on any failure, such as a link on the way."""
    how = struct.pack("QQQ", flags, mode, _NO_SYMLINKS | _IN_ROOT)
    descriptor: int = _libc.syscall(_OPENAT2, root, path.encode(*_ENCODING), how, _HOW_SIZE)
    return descriptor


def rename(old_folder: int, old: str, new_folder: int, new: str, flags: int) -> None:
    _checked(_libc.syscall(NUMBERS["renameat2"], old_folder, os.fsencode(old), new_folder, os.fsencode(new), flags))


def mount_of(descriptor: int) -> int:
    _checked(_libc.statx(descriptor, b"", _AT_EMPTY_PATH, _STATX_MNT_ID, _status))
    number: int = _unpack_status(_status)[2]
    return number


def mode_to_move(folder: int, name: str) -> int:
    """0 if nothing is there. Raises for a mount point.

    The kernel keeps only those of our own namespace from being moved, and would let a hidden path out of hiding.
    """
    if sys.platform != "linux":  # There are no namespaces, so its own refusal is enough.
        try:
            return os.lstat(name, dir_fd=folder).st_mode
        except FileNotFoundError:
            return 0
    if _libc.statx(folder, name.encode(*_ENCODING), _AT_SYMLINK_NOFOLLOW, _STATX_TYPE, _status) < 0:
        return 0 if ctypes.get_errno() == errno.ENOENT else _checked(-1)
    attributes, mode, _ = _unpack_status(_status)
    if attributes & _STATX_ATTR_MOUNT_ROOT:
        raise failure(errno.EBUSY)
    return int(mode)


def copy_descriptor(process: int, number: int) -> int:
    handle = _checked(_libc.syscall(_PIDFD_OPEN, process, 0))  # conda's Python has no `os.pidfd_open`
    try:
        return _checked(_libc.syscall(_PIDFD_GETFD, handle, number, 0))
    finally:
        os.close(handle)


def memory_file() -> int:
    return _checked(_libc.memfd_create(b"draft", 0))
