"""The way from the launcher's child to the command's shell."""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import os

from bridge.sandbox.launcher import mounting, namespaces, system, throwaway

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_FSPICK, _AT_FDCWD, _CLOSE_ON_EXEC = 433, -100, 1
_DATAGRAM = b"0002"
_FIRST_OPEN_PORT = "/proc/sys/net/ipv4/ip_unprivileged_port_start"
_FIRST_TO_GO = "500"
"""If the machine runs out of memory, the kernel ends a command before the person's programs."""


class BuiltView:
    def __init__(self, overlays: list[int]) -> None:
        self.overlays = overlays
        """A descriptor by which to remount each. One holds on to the files of those below it, so it comes first."""
        self.trees: dict[str, int | None] = {}
        """A descriptor of the mount at each path, or None where there was nothing to cover."""


def start(
    order: "dict[str, Any]",
    argv: list[str],
    env: dict[str, str],
    space: system.Courier,
    submit: "Callable[[], None]",
    built: "Callable[[BuiltView], None] | None" = None,
) -> "NoReturn":
    """`space` gets the descriptors of the command's own space. `submit` is the last step before bubblewrap."""
    sockets = outside_sockets(order)
    cell = namespaces.open_cell(order)
    for members in order["cgroups"]:
        system.write(members, "0")
    if int(system.read("/proc/self/oom_score_adj") or _FIRST_TO_GO) < int(_FIRST_TO_GO):
        system.write("/proc/self/oom_score_adj", _FIRST_TO_GO)
    system.call("setns", cell.pop("user"), 0)
    system.call("setns", cell.pop("pid"), 0)
    mapping = namespaces.IdMapping() if order["all_ids"] else None
    _go_on_in_a_child(order, mapping)
    if order["pid_max"]:  # This process is in the cell's list by now, so the bound is the cell's.
        system.write("/proc/sys/kernel/pid_max", str(order["pid_max"]))
    system.call("setns", cell.pop("net"), 0)
    if mapping and os.access(_FIRST_OPEN_PORT, os.W_OK):
        system.write(_FIRST_OPEN_PORT, "0")  # Root can listen on any, and the command has no rights over the network.
    for namespace in cell.values():
        system.call("setns", namespace, 0)
    for overlay in order["overlays"]:
        # Drops what the overlay remembers of the files below it, which the person may have changed.
        system.mount("", overlay, "", system.REMOUNT | system.NO_SUID_OR_DEVICES)
    overlays = _picked(order["overlays"]) if built else []  # Now, since a layer can come on top of one.
    descriptors, layered = throwaway.prepare(order, order["layered"])
    space.send(descriptors)
    throwaway.cover_sockets(sockets)
    mounts = [
        ("--bind-fd", *each[1:]) if each[0] == "--ro-bind-fd" and each[1] in layered else each
        for each in order["mounts"]
    ]
    view = BuiltView([*_picked(layered), *overlays] if built else [])
    options = [*order["options"], *mounting.options_for(mounts, view.trees), "--chdir", order["cwd"]]
    if built:
        built(view)
    if order["process_limit"]:
        _limit_processes(order["process_limit"])
    if mapping:
        os.chown(throwaway.CLOSED, namespaces.last_user(), -1)  # Root has no rights over an owner that is not mapped.
        options += mapping.options()
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # Python ignores these, and that would be inherited
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    arguments = _in_a_file(options)
    submit()
    os.execve(order["bwrap"], [order["bwrap"], "--args", arguments, "--", *argv], env)


def _picked(mounts: list[str]) -> list[int]:
    return [system.call("syscall", _FSPICK, _AT_FDCWD, os.fsencode(path), _CLOSE_ON_EXEC) for path in mounts]


def _go_on_in_a_child(order: "dict[str, Any]", mapping: namespaces.IdMapping | None) -> None:
    # Some hosts end a command's process group when it exits, and a server that it started would go too. So the command
    # has a group of its own, which ends only if the host ends the launcher first.
    os.setsid()
    _signal.signal(_signal.SIGTERM, lambda *_: os.killpg(0, _signal.SIGKILL))
    system.call("prctl", system.ON_PARENTS_DEATH, _signal.SIGTERM)
    if pid := os.fork():
        for path in order["files"][:2]:  # only now, so that the hub always finds the order or the process
            os.unlink(path)
        for path in order["files"][2:]:
            system.remove(path)
        if mapping:
            mapping.serve(order["cell"])
        os._exit(system.exit_code(pid))


def outside_sockets(order: "dict[str, Any]") -> list[str]:
    """Those of the machine's programs that lie in the command's sight."""
    split = (row.split(None, 7) for row in system.read("/proc/self/net/unix").splitlines())
    rows = [(row[4], os.fsdecode(row[7])) for row in split if len(row) == 8]
    named = {name for _, name in rows if name[0] == "/"}
    # A datagram needs no connection, so only a mount stops it. A relative name starts at some program's folder.
    if relative := {name for kind, name in rows if kind == _DATAGRAM and name[0] not in "/@"}:
        folders = _working_folders()
        named |= {os.path.join(folder, name) for folder in folders for name in relative}
    shown = tuple(f"{folder.rstrip('/')}/" for folder in order["shown"])
    seen = (os.path.realpath(path) for path in named if f"{path}/".startswith(shown))
    return [path for path in seen if not system.within(path, *order["own_sockets"])]


def _working_folders() -> set[str]:
    folders = set()
    for process in filter(str.isdigit, os.listdir("/proc")):
        try:
            folders.add(os.readlink(f"/proc/{process}/cwd"))
        except OSError:
            continue  # It has ended, or is another user's.
    return folders


def _limit_processes(most: int) -> None:
    """The kernel counts by user namespace, so this bounds the cell as a whole. It does not hold for root."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NPROC)
    soft, hard = (most if each == resource.RLIM_INFINITY else min(each, most) for each in limits)
    resource.setrlimit(resource.RLIMIT_NPROC, (soft, hard))


def _in_a_file(options: list[str]) -> str:
    """On the command line, they would add kilobytes to each entry that the agent's `ps` prints."""
    descriptor = system.call("memfd_create", b"options", 0)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
    os.lseek(descriptor, 0, os.SEEK_SET)
    return str(descriptor)
