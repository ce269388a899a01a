"""The store's folder: its database, its locks, and freeing and copying what it holds.

All work shares one lock, which collection takes for itself. Work on a project's folder also takes that folder's lock.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.checkpoints.database import CheckpointDatabase
from bridge.hub.checkpoints.layout import HISTORIES, NO_REPOSITORY, NOTES
from bridge.hub.checkpoints.trees import Manifest
from bridge.hub.git.pending import Pending
from bridge.hub.git.running import disk_errors
from bridge.model.errors import StorageError

if TYPE_CHECKING:
    from bridge.hub.checkpoints.repositories import RepositoryState

_DATABASE = "checkpoints.db"


@contextlib.contextmanager
def _locked(folder: Path, kind: int = fcntl.LOCK_EX) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind)
        yield descriptor
    finally:
        os.close(descriptor)


def size_of(top: Path) -> int:
    total = 0
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.lstat(f"{folder}/{name}").st_size
    return total


def _states_in(db: CheckpointDatabase, checkpoints: set[str]) -> list[RepositoryState]:
    from bridge.hub.checkpoints.repositories import RepositoryState

    names = {name for each in checkpoints for name in Manifest.load(db, each).repositories.values() if name}
    return [RepositoryState.load(db, name) for name in names]


class CheckpointVault:
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        self.folder, self._env = folder, env
        self.histories, self.scratch, self._locks = folder / HISTORIES, folder / "scratch", folder / "locks"
        self._db: CheckpointDatabase | None = None
        self._opening = threading.Lock()
        self.recovered: list[str] = []
        """Sentences on what a crash had left, which nobody has been told yet."""

    @property
    def exists(self) -> bool:
        return (self.folder / _DATABASE).exists()

    def _open(self) -> CheckpointDatabase:
        with self._opening:
            if self._db is None:
                for folder in (self.folder, self.histories, self.scratch, self._locks):
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with _locked(self._locks):
                    if not (self.folder / NO_REPOSITORY / "config").exists():
                        from bridge.hub.checkpoints.history import lay_out

                        lay_out(self.folder / NO_REPOSITORY, "sha1")
                    self._db = CheckpointDatabase(self.folder / _DATABASE)
            return self._db

    @contextlib.contextmanager
    def using(self, alone: bool = False) -> Iterator[CheckpointDatabase]:
        try:
            with disk_errors():
                db = self._open()
                with _locked(self.folder, fcntl.LOCK_EX if alone else fcntl.LOCK_SH):
                    try:
                        yield db
                        db.flush()
                    finally:
                        db.discard()
        except sqlite3.Error as error:
            raise StorageError(
                f"Cannot use the checkpoints in {self.folder}: {error}. Check the free space. If they are damaged, "
                "move that folder away and start bridge again."
            ) from error

    def working_in(self, db: CheckpointDatabase, root: str) -> contextlib.AbstractContextManager[Path]:
        """Gives the folder for notes on the work, having first dealt with any that a crash left there."""
        return self._working(db, self._locks / hashlib.sha256(os.fsencode(root)).hexdigest()[:24])

    @contextlib.contextmanager
    def _working(self, db: CheckpointDatabase, folder: Path) -> Iterator[Path]:
        folder.mkdir(exist_ok=True)
        # Each git inherits the lock, since it outlives a hub that is killed.
        with _locked(folder) as lock, Pending(folder, lock, {}).active():
            if (folder / NOTES).exists():
                from bridge.hub.checkpoints import applying

                self.recovered += applying.recover(db, folder / NOTES, self._env)
            yield folder

    def recover(self, db: CheckpointDatabase) -> None:
        for notes in sorted(self._locks.glob(f"*/{NOTES}")):
            with self._working(db, notes.parent):
                pass

    def collect(self, db: CheckpointDatabase) -> None:
        """The caller has the store alone."""
        self.recover(db)
        held = {name for (name,) in db.rows("SELECT DISTINCT checkpoint FROM holds")}
        with db.transaction() as writing:
            writing.execute("DELETE FROM scans WHERE checkpoint NOT IN (SELECT checkpoint FROM holds)")
            writing.execute("DELETE FROM folders WHERE root NOT IN (SELECT root FROM scans)")
            for key, spans in db.rows("SELECT key, spans FROM reversals"):
                if held.isdisjoint(name for pair in json.loads(spans) for name in pair):
                    writing.execute("DELETE FROM reversals WHERE key = ?", (key,))
        self._collect_histories(db, held)
        db.sweep(held)
        for folder in (*self.scratch.iterdir(), *self._locks.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)

    def _collect_histories(self, db: CheckpointDatabase, held: set[str]) -> None:
        from bridge.hub.checkpoints.history import HistoryCopy

        live: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for state in _states_in(db, held):
            live[state.history, state.common].update(each.decode() for each in db.records(state.objects))
        for name in set(os.listdir(self.histories)) - {name for name, _ in live}:
            db.rows("DELETE FROM kept WHERE history = ?", name)
            shutil.rmtree(self.histories / name)
        for (name, common), objects in live.items():
            HistoryCopy(db, self.histories / name, self._env).shrink(common, objects)

    def reclaimable(self, db: CheckpointDatabase, held: set[str]) -> int:
        """About how many bytes would be freed if only these checkpoints were held."""
        live = db.reached_from(held)
        size: int = sum(size for name, size in db.rows("SELECT name, length(data) FROM objects") if name not in live)
        needed = {state.history for state in _states_in(db, held)}
        return size + sum(size_of(each) for each in self.histories.iterdir() if each.name not in needed)

    def copy_to(self, target: Path) -> None:
        """Objects are packed before a row names them, so packs that are copied after the database are enough."""
        target.mkdir(mode=0o700, parents=True)
        (target / _DATABASE).touch(mode=0o600)
        # A connection of its own lets checkpoints go on meanwhile.
        with (
            contextlib.closing(sqlite3.connect(self.folder / _DATABASE)) as source,
            contextlib.closing(sqlite3.connect(target / _DATABASE)) as copy,
        ):
            source.backup(copy)
        shutil.copytree(self.histories, target / HISTORIES, ignore=shutil.ignore_patterns("tmp*", ".tmp*"))

    def close(self) -> None:
        with self._opening:
            if self._db:
                self._db.close()
            self._db = None
