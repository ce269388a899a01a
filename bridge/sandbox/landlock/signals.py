"""The calls that act on another process: signals, limits and priorities."""

import errno
import os

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.landlock import memory
from bridge.sandbox.landlock.family import SessionFamily
from bridge.sandbox.landlock.memory import signed
from bridge.sandbox.landlock.refusals import SIGNAL, RefusalRecord

_FOR_A_PROCESS = {"setpriority": 0, "ioprio_set": 1}
"""The first argument that names a process. The next number names a group, and the one after that a whole user."""
_SMALL_SHELLS, _FLAGS_AT, _RESTART = ("dash", "busybox"), 8, 0x10000000


def restart_after_children(thread: int, action: int) -> None:
    """For a program that sets its handler for a child's end.

    A signal fails a call that still waits for the supervisor, unless its handler asks for a restart. These shells do
    not ask, and do not try again, so `kill $a $b` or a `*` would fail whenever a job ended just then.
    """
    try:
        if action and os.path.basename(os.readlink(f"/proc/{thread}/exe")) in _SMALL_SHELLS:
            flags = int.from_bytes(memory.read(thread, action + _FLAGS_AT, 4), "little")
            memory.write(thread, action + _FLAGS_AT, (flags | _RESTART).to_bytes(4, "little"))
    except OSError:
        return  # It has become another user.


def check_target(
    name: str, thread: int, arguments: tuple[int, ...], family: SessionFamily, refusals: RefusalRecord
) -> None:
    """The target is in a register, where the command cannot change it, so the call may go on afterwards."""
    target = signed(arguments[2 if name == "fcntl" else 0])
    if name in _FOR_A_PROCESS:
        if (scope := target - _FOR_A_PROCESS[name]) not in (0, 1) or signed(arguments[1]) < 0:
            raise kernel.failure(errno.EPERM)
        target = -signed(arguments[1]) if scope else signed(arguments[1])
    if target == 0 or os.path.exists(f"/proc/{target}/task/{thread}"):
        return
    if target == -1:
        raise kernel.failure(errno.EPERM)
    members = family.members_of(-target) if target < 0 else [target]
    # A group lies within one terminal session, and each command has its own. So one member speaks for all.
    if any(map(family.has, members)):
        return
    if not any(os.path.exists(f"/proc/{each}") for each in members):
        raise kernel.failure(errno.ESRCH)
    if name == "kill" and signed(arguments[1]):
        refusals.note(SIGNAL, str(abs(target)))
    raise kernel.failure(errno.EPERM)
