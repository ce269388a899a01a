"""What the seccomp filter decides before the rules of the supervisor of control files apply."""

import errno
import os

from bridge.sandbox.control.supervisor import kernel

Program = list[tuple[int, int, int, int]]

# Each call's number on x86-64 and on ARM64, which lacks some.
# fmt: off
FILES = {
    "rmdir": (84, None), "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "execveat": (322, 281),
}
SOCKETS = {"socket": (41, 198), "socketpair": (53, 199), "bind": (49, 200), "listen": (50, 201)}
PROCESSES = {
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240), "prlimit64": (302, 261), "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119), "sched_setaffinity": (203, 122), "sched_setattr": (314, 274),
    "setpriority": (141, 140), "ioprio_set": (251, 30), "fcntl": (72, 25),
}
_BY_ARGUMENT = {
    "ioctl": (16, 29), "prctl": (157, 167), "rt_sigaction": (13, 134), "clone": (56, 220), "unshare": (272, 97),
    "sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269),
}
# These seem not to exist, so that programs fall back on calls whose arguments can be checked, or do without.
_MISSING = {
    "clone3": (435, 435), "pidfd_send_signal": (424, 424), "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427), "setxattrat": (463, 463), "removexattrat": (466, 466),
    "file_setattr": (469, 469), "uselib": (134, None), "add_key": (248, 217), "request_key": (249, 218),
    "keyctl": (250, 219), "mq_open": (240, 180), "mq_unlink": (241, 181),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semctl": (66, 191), "semtimedop": (220, 192), "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188),
    "msgctl": (71, 187),
}
_FORBIDDEN = {
    "setns": (308, 268), "bpf": (321, 280), "perf_event_open": (298, 241), "userfaultfd": (323, 282),
    "fanotify_init": (300, 262), "open_by_handle_at": (304, 265), "syslog": (103, 116),
}
# fmt: on
CALLS = FILES | SOCKETS | PROCESSES | _BY_ARGUMENT | _MISSING | _FORBIDDEN
_COLUMN = os.uname().machine == "aarch64"
NUMBERS = kernel.NUMBERS | {name: number for name, both in CALLS.items() if (number := both[_COLUMN]) is not None}

SET_FLAGS, SET_ATTRIBUTES = 0x40086602, 0x401C5820
# FIGETBSZ, FS_IOC_GETFLAGS, FS_IOC_GETVERSION, FS_IOC_FIEMAP, FS_IOC_FSGETXATTR, FICLONE and FICLONERANGE.
_HARMLESS_REQUESTS = (2, 0x80086601, 0x80087601, 0xC020660B, 0x801C581F, 0x40049409, 0x4020940D)
# TIOCSTI, TIOCLINUX, TIOCCONS, TIOCSETD, and FIOSETOWN and SIOCSPGRP, which aim signals.
_HARMFUL_REQUESTS = (0x5412, 0x541C, 0x541D, 0x5423, 0x8901, 0x8902)
_OF_TERMINALS, _OF_SOCKETS = 0x5400, 0x8900
_SET_OWNER, _SET_OWNER_EX, _SET_LEASE, _SET_DUMPABLE = 8, 15, 1024, 4
_NEW_USERS, _FAST_OPEN = 0x10000000, 0x20000000
_UNIX, _STREAM, _PACKETS, _CHILD_ENDED = 1, 1, 5, 17

_LOAD, _AND, _JUMP, _EQUAL, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000


def _answer(action: int) -> Program:
    return [(_RETURN, 0, 0, action)]


def _if(argument: int, values: tuple[int, ...], action: int, mask: int = 0xFFFFFFFF) -> Program:
    """Only the low half of an argument counts, as it does for the kernel in each of these calls."""
    tests = [step for value in values for step in ((_EQUAL, 0, 1, value), *_answer(action))]
    return [(_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, mask), *tests]


def _unless_flag(argument: int, flag: int, error: int) -> Program:
    return _if(argument, (flag,), _FAIL | error, flag) + _answer(_ALLOW)


def _bodies(is_open: bool) -> dict[str, Program]:
    notify, allow = _answer(_NOTIFY), _answer(_ALLOW)
    common = dict.fromkeys((*FILES, "unlinkat"), notify)
    common["open"] = _if(1, (os.O_PATH,), _ALLOW, os.O_PATH) + notify
    common["openat"] = _if(2, (os.O_PATH,), _ALLOW, os.O_PATH) + notify
    common["rt_sigaction"] = _if(0, (_CHILD_ENDED,), _NOTIFY) + allow
    if is_open:
        return common | dict.fromkeys(("setxattrat", "removexattrat", "file_setattr"), _answer(_FAIL | errno.ENOSYS))
    return {
        **common,
        **dict.fromkeys(SOCKETS, notify),
        # A datagram socket can send to any address, even if it was made as one of a pair.
        "socketpair": [
            *((_LOAD, 0, 0, 16), (_EQUAL, 1, 0, _UNIX), *_answer(_FAIL | errno.EAFNOSUPPORT)),
            *_if(1, (_STREAM, _PACKETS), _ALLOW, 0xF),
            *notify,
        ],
        **dict.fromkeys(PROCESSES, _if(0, (0,), _ALLOW) + notify),
        **dict.fromkeys(("setpriority", "ioprio_set"), notify),
        "fcntl": _if(1, (_SET_OWNER,), _NOTIFY) + _if(1, (_SET_OWNER_EX, _SET_LEASE), _FAIL | errno.EPERM) + allow,
        # File systems have many requests that change a file through a descriptor that only reads.
        "ioctl": [
            *_if(1, _HARMFUL_REQUESTS, _FAIL | errno.EPERM),
            *_if(1, (_OF_TERMINALS, _OF_SOCKETS), _ALLOW, 0xFF00),
            *_if(1, _HARMLESS_REQUESTS, _ALLOW),
            *_if(1, (SET_FLAGS, SET_ATTRIBUTES), _NOTIFY),
            *_answer(_FAIL | errno.ENOTTY),
        ],
        # It is told that it worked. The supervisor could not read the paths of a program that closed its memory.
        "prctl": _if(0, (_SET_DUMPABLE,), _FAIL) + allow,
        **dict.fromkeys(("clone", "unshare"), _unless_flag(0, _NEW_USERS, errno.EPERM)),
        # This flag connects with no call of `connect`.
        **dict.fromkeys(("sendto", "sendmmsg"), _unless_flag(3, _FAST_OPEN, errno.EOPNOTSUPP)),
        "sendmsg": _unless_flag(2, _FAST_OPEN, errno.EOPNOTSUPP),
        **dict.fromkeys(_MISSING, _answer(_FAIL | errno.ENOSYS)),
        **dict.fromkeys((*_FORBIDDEN, "chroot"), _answer(_FAIL | errno.EPERM)),
    }


def program(is_open: bool) -> Program:
    """A call that it does not name, or one of another architecture, runs on to what follows it."""
    rules: Program = [(_LOAD, 0, 0, 0)]
    for name, body in _bodies(is_open).items():
        if name in NUMBERS:
            rules += [(_EQUAL, 0, len(body), NUMBERS[name]), *body]
    return [(_LOAD, 0, 0, 4), (_EQUAL, 1, 0, kernel.ARCHITECTURE), (_JUMP, 0, 0, len(rules)), *rules]
