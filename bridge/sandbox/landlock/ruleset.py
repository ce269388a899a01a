"""Landlock's system calls, and the dropping of root's capabilities."""

import _struct as struct
import ctypes
import os
import stat

from bridge.sandbox.launcher import system

OLDEST_ABI = 2
"""Before it, no file could move to another folder."""
NEWEST_ABI = 4
"""Nothing newer is used, so that every kernel from Ubuntu 24.04's on behaves alike."""

EXECUTE, WRITE_FILE, READ_FILE, READ_FOLDER, _TRUNCATE = 1, 2, 4, 8, 1 << 14
EVERYTHING = (1 << 15) - 1
RUN, READ, USE = EXECUTE | READ_FILE, EXECUTE | READ_FILE | READ_FOLDER, READ_FILE | WRITE_FILE | _TRUNCATE
_OF_A_FILE, _BIND_AND_CONNECT = EXECUTE | USE, 3
_CREATE, _ADD_RULE, _RESTRICT, _BENEATH = 444, 445, 446, 1
_NO_NEW_PRIVILEGES, _CAPABILITIES_V3 = 38, 0x20080522

FILE_RIGHTS = 0b1011
"""CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER."""
OPEN_RIGHTS = ~sum(1 << each for each in (2, 16, 17, 19, 21, 38, 39))
"""All but those that reach around Landlock: DAC_READ_SEARCH, SYS_MODULE, RAWIO, PTRACE and ADMIN, PERFMON and BPF."""


def kernel_abi() -> int:
    """Raises if the kernel has no Landlock, or keeps it from us."""
    return system.call("syscall", _CREATE, None, ctypes.c_size_t(0), 1)


def restrict(grants: list[tuple[str, int]], abi: int, may_use_tcp: bool) -> None:
    """Holds for this thread and all that it starts. A path that cannot be opened gets no rights."""
    handled = EVERYTHING if abi >= 3 else EVERYTHING & ~_TRUNCATE
    attributes = struct.pack("QQ", handled, 0 if may_use_tcp or abi < 4 else _BIND_AND_CONNECT)
    ruleset = system.call("syscall", _CREATE, attributes, ctypes.c_size_t(len(attributes)), 0)
    for path, rights in grants:
        try:
            place = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            continue
        mode = os.fstat(place).st_mode
        if not stat.S_ISLNK(mode):
            rule = struct.pack("=Qi", rights & (handled if stat.S_ISDIR(mode) else handled & _OF_A_FILE), place)
            system.call("syscall", _ADD_RULE, ruleset, _BENEATH, rule, 0)
        os.close(place)
    system.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    system.call("syscall", _RESTRICT, ruleset, 0)
    os.close(ruleset)


def keep_capabilities(kept: int) -> None:
    """With no new privileges, not even root gets the others back by starting a program."""
    header, sets = struct.pack("Ii", _CAPABILITIES_V3, 0), ctypes.create_string_buffer(24)
    system.call("capget", header, sets)
    _, low, _, _, high, _ = struct.unpack("6I", sets.raw)
    low, high = low & kept, high & kept >> 32
    system.call("capset", header, struct.pack("6I", low, low, 0, high, high, 0))
