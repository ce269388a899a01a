"""Copying the dependencies beside a new worktree while git is still checking out its files.

Which folders the worktree gets is decided only afterwards, by `supplying`. It takes a finished copy from here if that
was made just as it would make it, and deletes the rest. So a wrong guess or a failure costs only time.
"""

import contextlib
import hashlib
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.checkouts.supplies import finding
from bridge.hub.checkouts.supplies.copying import Copier, CopyHalted
from bridge.hub.checkouts.supplies.finding import Installed
from bridge.hub.checkouts.supplies.relocating import Relocation
from bridge.hub.git import supplied
from bridge.hub.git.removal import delete
from bridge.hub.git.repository import Repository
from bridge.hub.git.stage import stage_of
from bridge.model.errors import BridgeError
from bridge.model.worktrees import Worktree

CHECKOUT_BYTES = 4 << 30
"""This much more of the disk stays free, since the tracked files have the first claim on it."""


@dataclass(frozen=True)
class FolderCopy:
    """All that decides what the copy of one folder of dependencies holds."""

    checkout: str
    source: Path
    moves: dict[str, str]
    keys: bool

    @classmethod
    def of(cls, item: Installed, worktree: Worktree, project: Path) -> "FolderCopy":
        root = Path(worktree.path)
        moves = {worktree.origin: worktree.path, str(project): worktree.path}
        moves |= {**finding.earlier_names(item, root), str(item.source): str(root / item.path)}
        return cls(worktree.path, item.source, moves, not worktree.is_strangers and item.source.is_relative_to(project))

    def make(self, target: Path, spare_bytes: int = 0) -> None:
        is_halted = supplied.stop_mark(self.checkout).exists
        copier = Copier(is_halted, Relocation(self.moves), self.keys, rewrites=True, spare_bytes=spare_bytes)
        copier.copy(self.source, target)

    @property
    def made_ahead(self) -> Path:
        return supplied.ahead_folder(self.checkout) / hashlib.sha256(ascii(self).encode()).hexdigest()


def begin(worktree: Worktree, origin: Repository) -> None:
    """Returns at once. The copy holds the supplies' lock, so supplying waits for it and a removal breaks it off."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(supplied.locked(worktree.path))
        threading.Thread(target=_copy, args=(worktree, origin, stack.pop_all()), daemon=True).start()


def _copy(worktree: Worktree, origin: Repository, lock: contextlib.ExitStack) -> None:
    draft = supplied.ahead_folder(worktree.path) / "draft"
    # Supplying meets the same trouble again, and tells of it.
    with lock, contextlib.suppress(OSError, BridgeError, CopyHalted):
        with stage_of(origin, keep_objects=False) as stage:
            others = stage.holding_index().git.fields("ls-files", "-z", "--others", "--directory")
        for path in (each[:-1] for each in others if each[-1] == "/"):
            if finding.is_installed(folder := origin.root / path):
                os.makedirs(draft.parent, exist_ok=True)
                copy = FolderCopy.of(Installed(path, folder), worktree, origin.root)
                try:
                    copy.make(draft, CHECKOUT_BYTES)
                    draft.rename(copy.made_ahead)
                finally:
                    delete(draft)
