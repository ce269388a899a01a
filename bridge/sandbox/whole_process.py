"""Confining a whole host, for one that runs a project's code inside its own process.

It keeps the network, which it needs for its model. It sees the disk read-only, and no other process.
"""

import errno
import os
import platform
import struct
import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.model.places import is_within
from bridge.sandbox.view import View
from bridge.sandbox.wrappers import Launcher

# For each machine: its audit architecture, and the numbers of `socket` and `socketpair`.
_MACHINES = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199)}
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET = 1, 1, 5


@dataclass(frozen=True, slots=True)
class Enclosure:
    hidden: Sequence[str]
    """Patterns."""
    needed: Sequence[Path]
    """Readable even where they are hidden."""
    writable: Sequence[Path]
    throwaway: Sequence[Path]
    """Folders that look as they are, and take changes that nobody else sees."""
    replaced: Mapping[Path, Path]
    """Folders, each with the private one that stands in its place."""


def can_enclose() -> bool:
    return platform.machine() in _MACHINES


def enclosing_prefix(bwrap: str, enclosure: Enclosure, folder: Path) -> list[str]:
    """What goes before the host's command line. `folder` must be out of the host's reach. Blocks."""
    view = View()
    view.put("/", "read")
    needed = _real([*enclosure.needed, Path("/etc/resolv.conf")])
    hidden = [pattern for pattern in (*enclosure.hidden, "/run") if os.path.realpath(pattern) not in needed]
    view.hide_secrets(hidden)
    view.show(needed)
    # A project can make one of these a link to anywhere, so they show nothing that could not be seen already.
    throwaway = [path for path in _real(enclosure.throwaway) if os.path.isdir(path) and view.shows(path)]
    throwaway = [path for path in throwaway if not any(is_within(each, path) for each in ("/proc", "/dev"))]
    own = Path(tempfile.mkdtemp(prefix="layers-", dir=folder)).resolve()
    (stage := own / "stage").mkdir()
    mounter = [*Launcher(own).errand, "layers"]
    overlaid = _taking_overlays([*mounter, "try", bwrap, str(stage)], throwaway)
    for path in throwaway:
        if path in overlaid:
            view.put(path, "write", f"{stage}/{overlaid.index(path)}/view")
        else:
            _put_on_scaffold(view, path)
    for place, private in enclosure.replaced.items():
        real = os.path.realpath(place)
        view.mounts = {path: mount for path, mount in view.mounts.items() if not is_within(path, real)}
        view.put(real, "private", str(private))
    for path in _real(enclosure.writable):
        view.put(path, "write")
    view.hide_secrets(hidden)
    view.hide(str(stage))  # By that name, the layers would show the secrets that lie in them.

    options = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
    options += (word for option in view.options() for word in option)
    (rules := folder / "seccomp").write_bytes(_no_local_sockets())
    return [
        *((*mounter, "run", bwrap, str(stage), *overlaid, "--") if overlaid else ()),
        "/bin/sh",
        "-c",
        'exec "$@" 9<"$0"',
        str(rules),
        bwrap,
        *options,
        "--seccomp",
        "9",
        "--die-with-parent",
        "--",
    ]


def _real(paths: Collection[Path]) -> list[str]:
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _taking_overlays(trial: Sequence[str], folders: Sequence[str]) -> list[str]:
    kinds = subprocess.run([*trial, *folders], capture_output=True, env={}, check=False).stdout.split()
    return [folder for folder, kind in zip(folders, kinds, strict=False) if kind == b"memory"]


def _put_on_scaffold(view: View, folder: str) -> None:
    """In place of an overlay: what the folder holds stays read-only, and new names can be made beside it."""
    view.put(folder, "empty")
    for path in (os.path.join(folder, name) for name in os.listdir(folder)):
        if os.path.islink(path):
            view.put(path, "link", os.readlink(path))
        elif path not in view.mounts:
            view.put(path, "read")


def _no_local_sockets() -> bytes:
    """A seccomp filter. A read-only mount still lets a process reach the socket of tmux, Docker or the desktop.

    Connected pairs stay, since runtimes use them as pipes. A pair of datagram sockets could be pointed elsewhere.
    """
    architecture, socket, socketpair = _MACHINES[platform.machine()]
    load, mask, equal, at_least, answer = 0x20, 0x54, 0x15, 0x35, 0x06
    # Each step is an operation, its operand, and where a test goes on if it holds and if not.
    steps: dict[str, tuple[int, int, str, str]] = {
        "architecture": (load, 4, "", ""),
        "native": (equal, architecture, "", "refuse"),
        "call": (load, 0, "", ""),
        "x32": (at_least, _X32_CALLS, "refuse", ""),
        "ring": (equal, _IO_URING_SETUP, "refuse", ""),
        "socket": (equal, socket, "", "pair"),
        "family": (load, 16, "", ""),
        "local": (equal, _AF_UNIX, "refuse", "allow"),
        "pair": (equal, socketpair, "", "allow"),
        "type": (load, 24, "", ""),
        "without flags": (mask, 0xF, "", ""),
        "stream": (equal, _SOCK_STREAM, "allow", ""),
        "packets": (equal, _SOCK_SEQPACKET, "allow", ""),
        "refuse": (answer, 0x00050000 | errno.EPERM, "", ""),
        "allow": (answer, 0x7FFF0000, "", ""),
    }
    names = list(steps)
    return b"".join(
        struct.pack("HBBI", operation, *(names.index(to) - here - 1 if to else 0 for to in jumps), operand)
        for here, (operation, operand, *jumps) in enumerate(steps.values())
    )
