"""The stored schedules: a file for each, so that damage to one stops no other."""

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bridge.model.errors import Conflict, NotFound, StorageError
from bridge.model.schedules import Schedule, ScheduledRun
from bridge.model.textfiles import decode, write_atomically

MAX_SCHEDULES = 200
_MAX_RUNS = 100
_ID = re.compile(r"[0-9a-f]{8}")


class ScheduleFile(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: Literal[1] = 1
    schedule: Schedule
    planned_at: float
    """When `next_at` was worked out."""
    runs: list[ScheduledRun] = []
    """Oldest first."""
    bound_by: tuple[str, ...] = ()
    """The sessions of the agent that proposed it. Their deny and ask rules bind its runs."""
    bound_by_hosts: tuple[str, ...] = ()

    @property
    def last_run(self) -> ScheduledRun | None:
        return next((each for each in reversed(self.runs) if each.state != "skipped"), None)

    @property
    def open_run(self) -> ScheduledRun | None:
        return last if (last := self.last_run) and last.is_open else None

    def plan(self, next_at: float | None, now: float) -> None:
        self.schedule, self.planned_at = self.schedule.model_copy(update={"next_at": next_at}), now

    def add_run(self, **fields: object) -> ScheduledRun:
        run = ScheduledRun.model_validate({"number": self.runs[-1].number + 1 if self.runs else 1, **fields})
        self.runs = [*self.runs, run][-_MAX_RUNS:]
        return run

    def change_run(self, number: int, **changes: object) -> None:
        self.runs = [each.model_copy(update=changes) if each.number == number else each for each in self.runs]

    def halted(self) -> "ScheduleFile":
        """A copy that starts nothing until it is resumed."""
        copy = self.model_copy()
        if self.schedule.next_at is not None:
            copy.schedule = self.schedule.model_copy(update={"paused": True, "next_at": None})
        if run := self.open_run:
            ended = {"state": "stopped", "ended_at": time.time(), "note": "It was open when the backup was made."}
            copy.change_run(run.number, **ended, **({"session": None} if run.state == "queued" else {}))
        return copy


class ScheduleBook:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read_all(self) -> tuple[list[ScheduleFile], list[str]]:
        """Also gives a sentence on each that cannot be read."""
        found, problems = [], []
        for id in self._ids():
            try:
                found.append(self.read(id))
            except NotFound:
                continue
            except StorageError as error:
                problems.append(str(error))
        return found, problems

    def read(self, id: str) -> ScheduleFile:
        path = self._path(id)
        try:
            found = ScheduleFile.model_validate_json(decode(path.read_bytes()))
        except FileNotFoundError:
            raise NotFound(f"There is no schedule {id}.") from None
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "It is damaged, or a newer bridge wrote it"
            raise StorageError(f"Schedule {id} does not run, since {path} cannot be read: {why}.") from error
        # A file that was copied is a schedule of its own.
        found.schedule = found.schedule.model_copy(update={"id": id})
        return found

    def add(self, new: ScheduleFile) -> None:
        with self._locked():
            self.check_room()
            self._write(new)

    def check_room(self) -> None:
        if len(self._ids()) >= MAX_SCHEDULES:
            raise Conflict(f"There are {MAX_SCHEDULES} schedules, which is the limit. Delete those that are done.")

    @contextlib.contextmanager
    def editing(self, id: str) -> Iterator[ScheduleFile]:
        """No other process changes it meanwhile. The block must not wait."""
        self.read(id)  # A wrong id must not make the folder.
        with self._locked():
            yield (found := self.read(id))
            self._write(found)

    def remove(self, id: str) -> None:
        if not (path := self._path(id)).exists():
            raise NotFound(f"There is no schedule {id}.")
        with self._locked():
            path.unlink(missing_ok=True)

    def _ids(self) -> list[str]:
        return sorted(each.stem for each in self._folder.glob("*.json") if _ID.fullmatch(each.stem))

    def _path(self, id: str) -> Path:
        if not _ID.fullmatch(id):
            raise NotFound(f"There is no schedule {id}.")
        return self._folder / f"{id}.json"

    def _write(self, changed: ScheduleFile) -> None:
        write_atomically(self._path(changed.schedule.id), changed.model_dump_json(), sync=True)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            descriptor = os.open(self._folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
                os.fsync(descriptor)  # After a power cut, a time that was taken must not come back.
            finally:
                os.close(descriptor)
        except OSError as error:
            raise StorageError(f"Cannot write the schedules in {self._folder}: {error.strerror}.") from error
