"""What a session's confined commands share: a loopback, a list of processes, shared memory, the overlays and bounds.

One idle process holds these namespaces, and each command joins them before it builds its own narrower view.
"""

import asyncio
import contextlib
import functools
import hashlib
import marshal
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
import psutil

from bridge.model.errors import BridgeError
from bridge.sandbox import runaways
from bridge.sandbox.cgroups import Cgroups
from bridge.sandbox.limits import Bounds
from bridge.sandbox.processes import Child

SHARED_MEMORY = "shm"
"""The folder, in the session's own, on which the cell mounts what its commands have as /dev/shm."""
AS_ROOT = ("--unshare-user", "--uid", "0", "--gid", "0")
"""So that the launcher may mount. Each command gives that up again."""
HOLDING = (
    *("--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
    *("--dev-bind", "/", "/", "--proc", "/proc", "cat"),
)
_LAYERS_IN_MEMORY = "layers-in-memory"
_START_SECONDS = 30
_HOLDER_PROCESSES = 2
_NAMESPACES = ("user", "pid", "mnt", "net", "ipc")
# CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER, and what it takes to map ids: CAP_SETGID, CAP_SETUID and CAP_SETFCAP.
_ROOTS_RIGHTS = sum(1 << bit for bit in (0, 1, 3, 6, 7, 31))


@functools.cache
def has_all_ids() -> bool:
    """Whether the user is a root who can change other users' files, as its commands then must."""
    held = re.findall(r"^CapEff:\s*(\w+)", Path("/proc/self/status").read_text(), re.MULTILINE)
    users = sum(map(int, Path("/proc/self/uid_map").read_text().split()[2::3]))
    return os.getuid() == 0 and users > 2 and int(held[0], 16) & _ROOTS_RIGHTS == _ROOTS_RIGHTS


class SandboxError(BridgeError):
    code = "sandbox_error"


class Cell:
    def __init__(self, holder: Child, wanted: Sequence[str], bounds: Bounds) -> None:
        self._holder = holder
        self.wanted = wanted
        self.overlaid: list[str] = []
        """The folders whose changes go to a layer. Only these may be mounted writable without changing the disk."""
        self.in_memory: list[str] = []
        self.pid = psutil.Process(holder.process.pid).children()[0].pid
        self._inodes = namespaces_of(self.pid)
        self.cgroups = Cgroups(bounds)
        self._bounded = runaways.order_of(bounds, self.cgroups)

    @classmethod
    async def start(
        cls,
        bwrap: str,
        errand: Sequence[str],
        env: Mapping[str, str],
        folders: Sequence[str],
        own: Path,
        bounds: Bounds,
    ) -> "Cell":
        argv = [*errand, "all-ids", bwrap] if has_all_ids() else [bwrap, *AS_ROOT]
        holder, cell = await Child.start([*argv, *HOLDING], {**env, "PATH": os.defpath}, Path("/")), None
        try:
            holder.stdin.write(b"\n")
            async with asyncio.timeout(_START_SECONDS):
                if not await holder.stdout.readline():
                    raise SandboxError(f"The sandbox did not start. {await holder.exit_report()}")
                cell = cls(holder, folders, bounds)
                await cell._furnish(errand, env, furnishing(folders, own, bounds.tmpfs))
                return cell
        except BaseException:
            with anyio.CancelScope(shield=True):
                await (cell or holder).end()
            raise

    async def _furnish(self, errand: Sequence[str], env: Mapping[str, str], order: Mapping[str, Any]) -> None:
        mounter = await Child.start([*errand, "layers", "cell"], env, Path("/"))
        try:
            mounter.stdin.write(marshal.dumps({**self.entry(), **order}))
            mounter.stdin.close()
            kinds = (await mounter.stdout.read()).decode().split()
            if await mounter.process.wait():
                raise SandboxError(f"The sandbox did not start. {await mounter.exit_report()}")
        except BaseException:
            await mounter.end()
            raise
        got = dict(zip(self.wanted, kinds, strict=True))
        self.overlaid = [folder for folder, kind in got.items() if kind != "none"]
        self.in_memory = [folder for folder, kind in got.items() if kind == "memory"]

    @property
    def alive(self) -> bool:
        return self._holder.process.returncode is None

    @property
    def idle(self) -> bool:
        with contextlib.suppress(OSError):
            return (
                not self.alive or sum(map(str.isdigit, os.listdir(f"/proc/{self.pid}/root/proc"))) <= _HOLDER_PROCESSES
            )
        return True

    def entry(self) -> dict[str, Any]:
        """The part of a launcher's order that takes it into the cell."""
        return {"cell": self.pid, "namespaces": self._inodes, "overlays": list(self.overlaid), **self._bounded}

    async def end(self) -> None:
        """The kernel ends every process in the cell with it."""
        if self.alive:
            with contextlib.suppress(psutil.Error):
                psutil.Process(self.pid).kill()
            await self._holder.process.wait()
        self._holder.stdin.close()
        await asyncio.to_thread(self.cgroups.remove)


def layer_of(folder: str, layers: Path) -> Path:
    return layers / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


def namespaces_of(pid: int) -> dict[str, int]:
    return {kind: os.stat(f"/proc/{pid}/ns/{kind}").st_ino for kind in _NAMESPACES}


def furnishing(folders: Sequence[str], own: Path, shared_memory_size: int) -> dict[str, Any]:
    """The order for a cell's mounts. This makes the folders that they need."""
    layers = {folder: layer_of(folder, own / "layers") for folder in folders}
    parts = (layer / name for layer in layers.values() for name in ("upper", "work"))
    for folder in (own / SHARED_MEMORY, own / _LAYERS_IN_MEMORY, *parts):
        folder.mkdir(parents=True, exist_ok=True)
    return {
        "layers": {folder: str(layer) for folder, layer in layers.items()},
        "memory": str(own / _LAYERS_IN_MEMORY),
        "shared_memory": str(own / SHARED_MEMORY),
        "shared_memory_size": shared_memory_size,
    }
