"""Holding a cell to its bounds: by the kernel where it can, and by measuring while a command runs where it cannot."""

import contextlib
import os
import re
import stat
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from bridge.sandbox import cgroups
from bridge.sandbox.limits import Bounds, in_words
from bridge.sandbox.process_table import UNREADABLE

_ENDED = "All of the session's commands were ended, as they "
_NEARLY, _HELPERS = 0.95, 8
"""The launcher's own processes count towards the bound, and some are outside the cell."""
_RESERVED_PIDS = 300
"""The kernel gives each of the lowest ids only once."""
_PATIENCE = 4
"""Checks for which the cell may stay at its bound of processes, where no new command could start."""
_MEASURE_SECONDS, _MEASURE_SHARE = 10, 0.01
_BYTES_PER_FILE = 16 << 10
"""As ext4 allots them. Empty files take no room, and a disk can still run out of them."""
_RESERVE, _RESERVE_SHARE = 2 << 30, 20
"""What stays free on a disk that commands write to for good: this much, or one part in so many if that is less."""


def _holder_of_processes(groups: cgroups.Cgroups) -> str:
    """Before Linux 5.14 the rlimit counted all of a user's processes, and before 6.14 `pid_max` was the machine's."""
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if "pids" in groups.groups:
        return "cgroup"
    if os.getuid():
        return "rlimit" if version >= (5, 14) else "measuring"
    return "pid_max" if version >= (6, 14) and os.access("/proc/sys/kernel/pid_max", os.W_OK) else "measuring"


def how_held(bounds: Bounds, has_cell: bool = True) -> list[dict[str, Any]]:
    """For `bridge doctor`. Blocks."""
    groups = cgroups.Cgroups(bounds)
    groups.remove()
    processes = _holder_of_processes(groups) if has_cell or "pids" in groups.groups else "measuring"
    memory = "cgroup" if "memory" in groups.groups else "measuring"
    rows = (
        ("processes", bounds.processes, f"{bounds.processes} processes", processes),
        ("memory", bounds.memory, f"{in_words(bounds.memory)} of memory", memory),
        ("temporary_space", bounds.temporary_space, f"{in_words(bounds.temporary_space)} on disk", "measuring"),
        ("tmpfs", bounds.tmpfs, f"{in_words(bounds.tmpfs)} in each tmpfs", "its size"),
    )
    return [
        dict(zip(("name", "bound", "summary", "held_by"), row, strict=True))
        for row in rows
        if has_cell or row[0] != "tmpfs"
    ]


def order_of(bounds: Bounds, groups: cgroups.Cgroups) -> dict[str, Any]:
    """The part of a launcher's order that puts a command under the bounds, and tells when it has met one."""
    full = "{} was full: it holds " + f"{in_words(bounds.tmpfs)}. Remove files there, or use $TMPDIR."
    notes = {
        "processes": f"The session's commands reached their bound of {bounds.setting('processes')}. Run fewer at once.",
        "memory": f"A process was ended, as the session's commands reached their bound of {bounds.setting('memory')}.",
        "shared_memory": full.format("/dev/shm"),
        "throwaway": full.format("The command's throwaway space"),
    }
    counted = {"pids": ("max", notes["processes"]), "memory": ("oom_kill", notes["memory"])}
    return {
        "cgroups": groups.entrances,
        "processes": bounds.processes,
        "counters": [(groups.events(name), *counted[name]) for name in groups.groups],
        "process_limit": bounds.processes if _holder_of_processes(groups) == "rlimit" else 0,
        "pid_max": bounds.processes + _RESERVED_PIDS if _holder_of_processes(groups) == "pid_max" else 0,
        "throwaway_size": bounds.tmpfs,
        "bound_notes": notes,
    }


class RunawayWatch:
    """One for a session, since its temporary files outlast a cell."""

    def __init__(self, bounds: Bounds, folder: Path) -> None:
        self._bounds, self._folder = bounds, folder
        self._crowded_for = 0
        most_files = max(100_000, bounds.temporary_space // _BYTES_PER_FILE)
        self._most = self._tolerated = (bounds.temporary_space, most_files)
        self._used, self._free = (0, 0), self._free_now()
        self._next_measure = time.monotonic() + _MEASURE_SECONDS
        self._floors: dict[str, int] = {}

    def keep_room_on(self, folders: Sequence[str]) -> None:
        """For the folders that a command is about to write. On a disk that is nearly full it may take half the rest."""
        for folder in folders:
            with contextlib.suppress(OSError):
                free, size = _room_on(folder)
                self._floors[folder] = min(_RESERVE, size // _RESERVE_SHARE, free // 2)

    def overrun(self, cell: int, groups: cgroups.Cgroups, folders: Sequence[str], in_memory: Sequence[str]) -> str:
        """Why the cell must be ended now, if it must. `in_memory` are overlays on a tmpfs with no size. Blocks."""
        layers = (os.statvfs(f"/proc/{cell}/root{folder}") for folder in in_memory[:1])
        if any((each.f_blocks - each.f_bfree) * each.f_frsize > self._bounds.tmpfs for each in layers):
            return f"{_ENDED}wrote more than the {in_words(self._bounds.tmpfs)} that the overlays in memory may hold."
        processes = list(Path(f"/proc/{cell}/root/proc").glob("[0-9]*"))
        return self._overrun(processes, groups, folders, "$TMPDIR, /tmp, /var/tmp, ~/.cache and the overlays")

    def overrun_among(self, pids: Sequence[int], groups: cgroups.Cgroups, folders: Sequence[str]) -> str:
        """The same for commands that have no cell. Blocks."""
        processes = [Path(f"/proc/{pid}") for pid in pids]
        return self._overrun(processes, groups, folders, "$TMPDIR, $XDG_CACHE_HOME and what a plan has built")

    def _overrun(self, processes: list[Path], groups: cgroups.Cgroups, folders: Sequence[str], where: str) -> str:
        if self._too_many(processes, groups):
            return f"{_ENDED}stayed at their bound of {self._bounds.setting('processes')}."
        if "memory" not in groups.groups and self._too_big(processes):
            return f"{_ENDED}passed their bound of {self._bounds.setting('memory')}."
        if self._too_full(processes, folders):
            return f"{_ENDED}passed their bound of {self._bounds.setting('temporary_space')}. Remove files in {where}."
        for folder, floor in list(self._floors.items()):
            if os.path.exists(folder) and (free := _room_on(folder)[0]) < floor:
                return f"{_ENDED}ran while the disk of {folder} was down to {in_words(free)} free. Make room there."
        return ""

    def _too_many(self, processes: list[Path], groups: cgroups.Cgroups) -> bool:
        if group := groups.groups.get("pids"):
            count = int((group / "pids.current").read_text())
        elif not psutil.LINUX:
            count = _summed(processes, psutil.Process.num_threads)
        else:
            count = sum(each.st_nlink - 2 for each in _statuses(process / "task" for process in processes))
        self._crowded_for = self._crowded_for + 1 if count >= self._bounds.processes * _NEARLY - _HELPERS else 0
        return self._crowded_for > _PATIENCE or count > self._bounds.processes

    def _too_big(self, processes: list[Path]) -> bool:
        if not psutil.LINUX:
            return _summed(processes, lambda process: process.memory_info().rss) > self._bounds.memory
        # The first is quick, but counts a page once for each process that shares it.
        ways = (("status", "RssAnon|RssShmem|VmSwap"), ("smaps_rollup", "Pss_Anon|Pss_Shmem|SwapPss"))
        return all(sum(_sizes(each / name, rows) for each in processes) > self._bounds.memory for name, rows in ways)

    def _free_now(self) -> tuple[int, int]:
        disk = os.statvfs(self._folder)
        return disk.f_bfree * disk.f_frsize, disk.f_ffree

    def _too_full(self, processes: list[Path], folders: Sequence[str]) -> bool:
        """Adding up the files is slow, so it waits until the disk has lost enough room for the bound to be passed."""
        free, start = self._free_now(), time.monotonic()
        at_worst = (used + before - now for used, before, now in zip(self._used, self._free, free, strict=True))
        if start < self._next_measure and all(map(int.__le__, at_worst, self._tolerated)):
            return False
        self._measure(processes, folders)
        self._next_measure = start + max(_MEASURE_SECONDS, (time.monotonic() - start) / _MEASURE_SHARE)
        size, files = map(min, self._tolerated, self._with_leeway())
        self._tolerated = size, files
        return any(map(int.__gt__, self._used, self._tolerated))

    def forgive(self, folders: Sequence[str]) -> None:
        """For when the cell has been ended. What is left must not end the command that comes to remove it. Blocks."""
        self._measure([], folders)
        self._tolerated, self._crowded_for, self._floors = self._with_leeway(), 0, {}

    def _measure(self, processes: list[Path], folders: Sequence[str]) -> None:
        self._free = self._free_now()
        self._used = _du("-k", folders) * 1024 + _nameless(processes), _du("--inodes", folders)

    def _with_leeway(self) -> tuple[int, int]:
        pairs = zip(self._most, self._used, strict=True)
        size, files = (used + most // 50 if used > most else most for most, used in pairs)
        return size, files


def _room_on(folder: str) -> tuple[int, int]:
    """The free bytes of its disk, and the disk's size."""
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize


def _statuses(paths: Iterator[Path]) -> Iterator[os.stat_result]:
    for path in paths:
        with contextlib.suppress(OSError):
            yield path.stat()


def _summed(processes: list[Path], measure: Callable[[psutil.Process], int]) -> int:
    """For a system without /proc."""
    total = 0
    for process in processes:
        with contextlib.suppress(*UNREADABLE):
            total += measure(psutil.Process(int(process.name)))
    return total


def _sizes(path: Path, rows: str) -> int:
    with contextlib.suppress(OSError):
        return 1024 * sum(map(int, re.findall(rf"^(?:{rows}):\s*(\d+)".encode(), path.read_bytes(), re.MULTILINE)))
    return 0


def _du(unit: str, folders: Sequence[str]) -> int:
    if unit == "--inodes" and not psutil.LINUX:  # Only GNU's du counts them.
        return sum(len(names) + 1 for folder in folders for _, _, names in os.walk(folder))
    argv, quiet = ["du", "-sx", unit, "--", *folders], subprocess.DEVNULL
    listing = subprocess.run(argv, env={"PATH": os.defpath}, stdout=subprocess.PIPE, stderr=quiet, check=False).stdout
    return sum(map(int, re.findall(rb"^\d+(?=\t)", listing, re.MULTILINE)))


def _nameless(processes: list[Path]) -> int:
    """Files that are open and have been deleted, as temporary ones often are."""
    held: list[os.stat_result] = []
    for process in processes:
        with contextlib.suppress(OSError):
            held += _statuses(process.glob("fd/*"))
    files = {(each.st_dev, each.st_ino): each for each in held if not each.st_nlink and stat.S_ISREG(each.st_mode)}
    return sum(each.st_blocks * 512 for each in files.values())
