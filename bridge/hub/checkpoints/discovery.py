"""The repositories that a scan meets: their states, and their rules on what is ignored."""

import contextlib
import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from bridge.hub.checkpoints.coverage import IgnoreRules
from bridge.hub.checkpoints.database import CheckpointDatabase
from bridge.hub.checkpoints.disk import UNSETTLED
from bridge.hub.checkpoints.layout import HISTORIES, NO_REPOSITORY
from bridge.hub.checkpoints.memory import ScanMemory
from bridge.hub.checkpoints.repositories import RepositoryState, capture, in_files, repository_at, stamp_of
from bridge.hub.git.differences import folders_above
from bridge.hub.git.layout import repository_root
from bridge.hub.git.repository import Repository, read_regular
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.settings.home import home_of


class RepositoryFinder:
    def __init__(
        self,
        db: CheckpointDatabase,
        store: Path,
        env: Mapping[str, str],
        root: str,
        last: ScanMemory,
        may_copy: Callable[[str, int], bool],
    ) -> None:
        self._db, self._store, self._root, self._last, self._may_copy = db, store, root, last, may_copy
        self._env = without_programs_in(env, root)
        self.found: dict[str, tuple[int, str | None]] = {}
        self.newly_tracked: set[str] = set()
        """The folders above files that have entered an index, and so must be held wherever they lie."""

    def around_root(self) -> tuple[IgnoreRules, int]:
        """A repository of dotfiles is not the project's, and neither is one that ignores the folder."""
        root = Path(self._root)
        top = repository_root(root)
        if top and (top == root or not home_of(self._env).is_relative_to(top)) and (found := self.inside(str(top))):
            rules, stamp = found
            for folder in (each for each in root.parents if each.is_relative_to(top)):
                stamp = self.with_file(stamp, f"{folder}/.gitignore")
            return rules, stamp
        git = Git.of_user(root, self._env).with_env(GIT_DIR=self._store / NO_REPOSITORY, GIT_WORK_TREE=root)
        return IgnoreRules(self._db, git, ""), 1

    def inside(self, top: str) -> tuple[IgnoreRules, int] | None:
        """The rules of the repository whose files begin at `top`, with their stamp."""
        if not (repository := repository_at(top, self._env)):
            if os.path.isdir(f"{top}/.git"):
                self.found[top] = UNSETTLED, ""
            return None
        stamp = stamp_of(repository)
        last, earlier = self._last.repositories.get(top, (UNSETTLED, None))
        state = earlier
        if stamp == UNSETTLED or stamp != last or state == "":
            state = self._capture(repository)
        self.found[top] = stamp, state
        if not state:
            return None
        index = RepositoryState.load(self._db, state).index
        if earlier and earlier != state:
            sides = self._db.differing_records(RepositoryState.load(self._db, earlier).index, index)
            old, new = ({record.partition(b"\t")[2] for record in side} for side in sides)
            self.newly_tracked.update(x for path in new - old for x in folders_above(f"{top}/{os.fsdecode(path)}"))
        rules = IgnoreRules(self._db, in_files(repository), index)
        return rules, self.with_file(2, f"{repository.common}/info/exclude")

    def _capture(self, repository: Repository) -> str | None:
        if not repository.root.is_relative_to(self._root):
            inner = f"./{os.path.relpath(self._root, repository.root)}"
            if in_files(repository).ask("check-ignore", "--", inner):
                return None
        path = os.path.relpath(f"{max(str(repository.root), self._root, key=len)}/.git", self._root)
        return capture(self._db, self._store / HISTORIES, repository, lambda size: self._may_copy(path, size))

    @staticmethod
    def with_file(stamp: int, path: str) -> int:
        """By content, since a new date alone would have git asked about every file below."""
        with contextlib.suppress(OSError):
            if not os.path.islink(path) and (found := read_regular(Path(path))):
                return hash((stamp, zlib.crc32(found[0]), len(found[0])))
        return stamp
