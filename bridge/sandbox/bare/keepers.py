"""Which of the machine's processes are a session's: those below its commands' keepers. Each method blocks."""

import contextlib
import fcntl
import os
from collections.abc import Mapping
from pathlib import Path

import psutil

from bridge.sandbox.process_table import UNREADABLE
from bridge.sandbox.processes import end_found, every_process, is_alive


class Keepers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        self._marks: dict[int, Mapping[str, int]] = {}

    def expect(self, order: Path, marks: Mapping[str, int]) -> None:
        """`marks` has the inode of each file that a mount would give the command, by its mount point."""
        self._marks[order.stat().st_ino] = marks

    def alive(self) -> dict[int, Mapping[str, int]]:
        """The marks of each keeper's command, by its process id."""
        found = {}
        for file in self.folder.glob("[0-9]*"):
            with contextlib.suppress(FileNotFoundError), file.open("rb") as opened:
                inode = os.fstat(opened.fileno()).st_ino
                try:
                    fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    found[int(file.name)] = self._marks.get(inode, {})
                else:
                    self._marks.pop(inode, None)
                    file.unlink()
        return found

    def families(self) -> dict[int, list[psutil.Process]]:
        """Each keeper's descendants, by its process id."""
        families: dict[int, list[psutil.Process]] = {pid: [] for pid in self.alive()}
        children: dict[int, list[psutil.Process]] = {}
        for process in every_process() if families else ():
            with contextlib.suppress(*UNREADABLE):
                # Where a keeper cannot adopt an orphan, as on macOS, that is still in the keeper's session.
                leader = os.getsid(process.pid)
                is_in_session = leader in families and leader != process.pid
                children.setdefault(leader if is_in_session else process.ppid(), []).append(process)
        for keeper, family in families.items():
            family.extend(children.pop(keeper, ()))
            for process in family:
                family.extend(children.pop(process.pid, ()))
        return families

    def processes(self) -> list[psutil.Process]:
        return [process for family in self.families().values() for process in family]

    def end(self) -> None:
        """The keepers go last, since what loses its keeper could no longer be found."""

        def find() -> list[psutil.Process]:
            return list(filter(is_alive, self.processes()))

        def find_keepers() -> list[psutil.Process]:
            pids = self.alive()
            return [process for process in every_process() if process.pid in pids] if pids else []

        end_found(find)
        end_found(find_keepers)
