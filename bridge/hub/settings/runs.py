"""Which bridge processes are alive. Several share a data folder: one `serve` at most, and any number of `run`s.

Each holds a lock that the kernel frees when it dies, so a crash is told from a neighbour without trusting a pid.
"""

import os
import tempfile
import uuid
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.locks import is_locked, try_lock
from bridge.hub.settings.temporary import leave_mark, remove_marked, remove_own
from bridge.model.errors import StorageError
from bridge.sandbox.control.recovery import recover
from bridge.sandbox.processes import RUN_MARK as RUN_MARK
from bridge.sandbox.processes import end_marked
from bridge.sandbox.trees import remove_tree

_SHORT_PLACE = Path("/tmp")
_LASTING = "hub"


def is_lasting(run: str) -> bool:
    """Whether it is, or was, a `serve`. The id tells, since nothing else of a run outlives it."""
    return run.startswith(_LASTING)


def short_folder(run: str) -> tempfile.TemporaryDirectory[str]:
    """For sockets, whose paths must be shorter than the data folder's. It goes with the run, after a crash too."""
    return tempfile.TemporaryDirectory(prefix=f"bridge-{run}-", dir=_SHORT_PLACE, ignore_cleanup_errors=True)


class Run:
    """This process's claim on the data folder, with a private folder that lasts as long as it does."""

    def __init__(self, data: DataFolder, lasting: bool = False) -> None:
        self._runs = data.runs
        self.lasting = lasting
        self.id = ((_LASTING if lasting else "") + uuid.uuid4().hex)[:16]
        self.folder = self._runs / self.id
        # Locked under another name first, so that no neighbour finds it unlocked and clears it away.
        draft = self._runs / f".{self.id}"
        try:
            draft.mkdir(mode=0o700)
        except OSError as error:
            raise StorageError(f"Cannot write in {self._runs}: {error.strerror}.") from error
        self._lock = try_lock(draft)
        leave_mark(draft)
        draft.rename(self.folder)

    def is_alive(self, run: str) -> bool:
        return is_locked(self._runs / run)

    def clear_dead(self) -> None:
        """Ends what crashed runs left running. Blocks."""
        folders = (folder for folder in self._runs.iterdir() if folder.is_dir() and not folder.name.startswith("."))
        for folder in [folder for folder in folders if not is_locked(folder)]:
            _clear(folder)

    def close(self) -> None:
        """Blocks."""
        _clear(self.folder)
        if self._lock is not None:
            os.close(self._lock)


def _clear(folder: Path) -> None:
    end_marked(RUN_MARK, folder.name.__eq__)
    recover(folder)
    remove_own(_SHORT_PLACE, f"bridge-{folder.name}-*")
    remove_marked(folder)
    remove_tree(folder)
