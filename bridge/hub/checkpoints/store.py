"""The front of the checkpoints. Safe between threads and between bridge processes."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.checkpoints import disk, trees
from bridge.hub.checkpoints.database import CheckpointDatabase
from bridge.hub.checkpoints.records import CheckpointSpan, FileVersion, Omission, PathChange, Reversal, Reversed
from bridge.hub.checkpoints.trees import Manifest
from bridge.hub.checkpoints.vault import CheckpointVault, size_of
from bridge.hub.git.differences import listed
from bridge.hub.git.running import without_programs_in
from bridge.model.errors import Conflict

if TYPE_CHECKING:
    from bridge.hub.checkpoints.file_plan import FilePlan
    from bridge.hub.checkpoints.lines import LineComparer
    from bridge.hub.checkpoints.memory import ScanMemory

_REMEMBERED_FOLDERS = 8


class CheckpointStore:
    def __init__(self, folder: Path, env: Mapping[str, str], private: Collection[Path] = ()) -> None:
        """Touches no disk until it is used. No checkpoint enters `private` from above: pass the data folder."""
        self.folder, self._env = Path(os.path.realpath(folder)), env
        self._private = {os.path.realpath(each) for each in (folder, *private)}
        self._vault = CheckpointVault(self.folder, env)
        self._memories: dict[str, ScanMemory] = {}

    def take(
        self,
        root: str,
        holder: str,
        *,
        only: Collection[str] | None = None,
        also: Collection[str] = (),
        without: Collection[str] = (),
        limit: int | None = None,
    ) -> str:
        """Records `root` as it is now, and keeps the checkpoint until `holder` is dropped.

        `also` are paths to hold from now on even if they are ignored and large, and `without` paths to omit this once.
        With `only`, just those files are held, and no repository. A span with such a checkpoint tells of nothing else.
        Raises `CheckpointTooLarge`, with nothing stored, if more than `limit` bytes are new.
        """
        from bridge.hub.checkpoints.judging import ScanRequest
        from bridge.hub.checkpoints.memory import ScanMemory
        from bridge.hub.checkpoints.scan import FolderScan, record_only

        root = os.path.realpath(root)
        asked = ({f"{root}/{disk.checked(path)}" for path in paths} for paths in (also, without))
        request = ScanRequest(root, limit, next(asked), next(asked), self._private)
        with self._vault.using() as db, self._vault.working_in(db, root):
            if only is not None:
                checkpoint = record_only(db, request, [*only, *also])
                db.hold(holder, [checkpoint])
                return checkpoint
            last = self._memories.get(root, ScanMemory()).current(db, root)
            memory = FolderScan(db, self.folder, self._env, request, last).run()
            with db.transaction() as writing:
                memory.save(writing, root, last)
            db.hold(holder, [memory.checkpoint])
            others = [each for each in self._memories.items() if each[0] != root]
            self._memories = dict([*others, (root, memory)][-_REMEMBERED_FOLDERS:])
            return memory.checkpoint

    def take_absent(self, root: str, holder: str, paths: Collection[str]) -> str:
        """As `take` with `only` would have been, at a time when the caller knows that none of these existed."""
        with self._vault.using() as db:
            nothing = disk.read_paths(db, root, ())
            checkpoint = Manifest(os.path.realpath(root), nothing, {}, sorted(map(disk.checked, paths))).save(db)
            db.hold(holder, [checkpoint])
            return checkpoint

    def root_of(self, checkpoint: str) -> str:
        """Like all that takes a checkpoint, raises `NotFound` for one that was freed."""
        with self._vault.using() as db:
            return Manifest.load(db, checkpoint).root

    def has(self, checkpoint: str) -> bool:
        with self._vault.using() as db:
            return db.has(checkpoint)

    def version(self, checkpoint: str, path: str) -> FileVersion | None:
        """None if nothing was there. A path in a folder that is not held has the kind `omitted`."""
        with self._vault.using() as db:
            return trees.find(db, Manifest.load(db, checkpoint).tree, path)[1]

    def omitted(self, checkpoint: str, under: str = "") -> list[Omission]:
        """What is not held at, below or around the path `under`."""
        with self._vault.using() as db:
            return sorted(trees.omissions(db, Manifest.load(db, checkpoint).tree, under), key=lambda each: each.path)

    def too_large_in(self, root: str) -> list[str]:
        """The ignored paths that the folder's last checkpoint left out for their number or for a folder's size."""
        from bridge.hub.checkpoints.memory import ScanMemory

        with self._vault.using() as db:
            return self._memories.get(root, ScanMemory()).current(db, root).too_large()

    def read(self, version: FileVersion) -> bytes:
        with self._vault.using() as db:
            return db.read(version.content)

    def changes(self, span: CheckpointSpan) -> list[PathChange]:
        """The files and links that differ, by path."""
        with self._vault.using() as db:
            return [*filter(None, map(trees.of_files, trees.changes_in(db, span)))]

    def new_folders(self, span: CheckpointSpan) -> list[str]:
        """Those that it made, as absolute paths."""
        with self._vault.using() as db:
            made = (each for each in trees.changes_in(db, span) if each.old is None and trees.is_folder(each.new))
            return [os.path.join(each.root, each.path) for each in made]

    def uncovered(self, span: CheckpointSpan) -> list[Omission]:
        """What the span was seen to change or delete, although it is not held and no tool can make it again."""
        from bridge.hub.checkpoints.planning import is_lost

        with self._vault.using() as db:
            lost = [
                (x.path, x.old if trees.is_omitted(x.old) else x.new) for x in trees.changes_in(db, span) if is_lost(x)
            ]
            return [trees.omission_at(path, version) for path, version in lost if version]

    def moves_git(self, span: CheckpointSpan) -> bool:
        """Whether it changed a repository in a way that a reversal would take back."""
        from bridge.hub.checkpoints.repository_moves import moves_in

        with self._vault.using() as db:
            return bool(moves_in(db, span))

    def net_changes(self, spans: Sequence[CheckpointSpan]) -> list[PathChange]:
        """What the spans, oldest first, did together. `new` is the file as the last of them left it.

        `old` is that file with the spans taken back, so what others changed between them is on both sides. Where
        that cannot be told apart, it is the file as the first span found it.
        """
        from bridge.hub.checkpoints.file_plan import net_of

        with self._vault.using() as db:
            changes = [each for span in spans for each in trees.changes_in(db, span)]
            return net_of(db, self._lines(db, *{each.root for each in changes}), changes)

    def line_counts(self, changes: Sequence[PathChange]) -> list[tuple[int, int] | None]:
        """The lines added and removed by each. None for a binary or very large file."""
        with self._vault.using() as db:
            return self._lines(db, *{each.root for each in changes}).counts(changes)

    def _lines(self, db: CheckpointDatabase, *roots: str) -> LineComparer:
        from bridge.hub.checkpoints.lines import LineComparer

        return LineComparer(db, self._vault.scratch, without_programs_in(self._env, *roots))

    def _files(self, db: CheckpointDatabase, root: str) -> FilePlan:
        from bridge.hub.checkpoints.file_plan import FilePlan

        return FilePlan(db, self._lines(db, root), root, disk.reader_of(db, root))

    def plan(
        self,
        spans: Sequence[CheckpointSpan],
        *,
        only: Collection[str] | None = None,
        leave: Collection[str] = (),
        git: bool = True,
    ) -> Reversal:
        """How to take back the spans, which come oldest first and may be of several folders. Changes nothing.

        `only` and `leave` are absolute paths of files or folders. With `only`, repositories stay as they are.
        """
        from bridge.hub.checkpoints.planning import ReversalPlanner

        with self._vault.using() as db:
            self._vault.recover(db)
            roots = {Manifest.load(db, span.before).root for span in spans}
            env = without_programs_in(self._env, *roots)
            return ReversalPlanner(db, self._lines(db, *roots), self._vault.histories, env).plan(
                spans, only, leave, git
            )

    def plan_writes(
        self, root: str, writes: Mapping[str, tuple[bytes | None, bytes | None, int | None]], spare: Sequence[str] = ()
    ) -> Reversal:
        """How to give files new contents. Each write is a `FileWrite`. A file that is not as expected is a conflict.

        The `spare` folders go too, if that leaves them empty.
        """
        from bridge.hub.checkpoints.planning import reversal_of

        with self._vault.using() as db:
            files = self._files(db, os.path.realpath(root))
            for path, write in writes.items():
                files.write(disk.checked(path), *write)
            for folder in (each for each in map(disk.checked, spare) if trees.is_folder(files.at(each))):
                files.wanted[folder] = None
            files.make_room()
            return reversal_of([files])

    def apply(self, reversal: Reversal, holder: str, key: str | None = None) -> Reversed:
        """All of it or none, even across a crash. Raises `Conflict` if it has conflicts or the disk has moved on."""
        from bridge.hub.checkpoints.applying import ReversalWriter, outcome_of

        if reversal.conflicts:
            paths = {each.path or each.root for each in reversal.conflicts}
            raise Conflict(f"Later changes to {listed(paths)} are in the way. Nothing was changed.")
        roots = sorted({*(each.root for each in (*reversal.files, *reversal.folders)), *reversal.steps})
        with self._vault.using() as db, contextlib.ExitStack() as stack:
            locks = {root: stack.enter_context(self._vault.working_in(db, root)) for root in roots}
            if key and outcome_of(db, key):
                raise Conflict("That rewind has been carried out already.")
            writer = ReversalWriter(db, self._vault.histories, without_programs_in(self._env, *roots), reversal)
            return writer.apply(locks, holder, key or secrets.token_hex(16))

    def applied(self, key: str) -> Reversed | None:
        """After a crash, whether the `apply` that was given this unique key took effect."""
        from bridge.hub.checkpoints.applying import outcome_of

        with self._vault.using() as db:
            self._vault.recover(db)
            return outcome_of(db, key)

    def recover(self) -> list[str]:
        """Finishes or undoes what a crash cut short, and returns sentences for the person. Call it at the start."""
        if self._vault.exists:
            with self._vault.using() as db:
                self._vault.recover(db)
        said, self._vault.recovered = self._vault.recovered, []
        return said

    def head_of(self, checkpoint: str) -> str | None:
        """The commit that was checked out."""
        from bridge.hub.checkpoints.copying import own_state

        with self._vault.using() as db:
            state = own_state(db, Manifest.load(db, checkpoint))
            return state.commit if state else None

    def write_into(self, checkpoint: str, target: str, *, git: bool = True) -> None:
        """Makes the files of `target`, a new folder or worktree, those of the checkpoint.

        With `git`, the branch that a linked worktree has checked out and its index become as they were too.
        """
        from bridge.hub.checkpoints.copying import plan_copy

        target, holder = os.path.realpath(target), f"copy-{secrets.token_hex(8)}"
        try:
            found = self.take(target, holder)
            with self._vault.using() as db:
                manifests = Manifest.load(db, checkpoint), Manifest.load(db, found)
                reversal = plan_copy(db, self._files(db, target), *manifests, git)
            self.apply(reversal, holder)
        finally:
            self.drop(holder)

    def hold(self, holder: str, checkpoints: Collection[str]) -> None:
        """Keeps them for one more holder, such as a fork."""
        with self._vault.using() as db:
            db.hold(holder, [each for each in checkpoints if db.has(each)])

    def holders(self) -> dict[str, float]:
        """Each holder, with the time at which it last took or held a checkpoint."""
        if not self._vault.exists:
            return {}
        with self._vault.using() as db:
            return dict(db.rows("SELECT holder, max(time) FROM holds GROUP BY holder"))

    def drop(self, holder: str, before: float | None = None) -> int:
        """Lets go of its checkpoints, or of those last taken before a time. Returns how many. `collect` frees them."""
        if not self._vault.exists:
            return 0
        with self._vault.using() as db, db.transaction() as writing:
            query = "DELETE FROM holds WHERE holder = ? AND time < coalesce(?, time + 1)"
            return writing.execute(query, (holder, before)).rowcount

    def reclaimable(self, holders: Collection[str], before: float | None = None) -> tuple[int, int]:
        """How many checkpoints `drop` would let go of for these holders, and about the bytes that `collect` gains."""
        if not self._vault.exists:
            return 0, 0
        with self._vault.using() as db:
            holds = db.rows("SELECT holder, checkpoint, time FROM holds")
            staying = [
                name for each, name, time in holds if each not in holders or (before is not None and time >= before)
            ]
            return len(holds) - len(staying), self._vault.reclaimable(db, set(staying))

    def collect(self) -> int:
        """Frees what nobody holds, and returns the bytes gained. Checkpoints wait meanwhile."""
        if not self._vault.exists:
            return 0
        with self._vault.using(alone=True) as db:
            before = self.size()
            self._vault.collect(db)
            return max(0, before - self.size())

    def size(self) -> int:
        """The bytes on disk."""
        return size_of(self.folder)

    def copy_to(self, target: Path) -> None:
        """A consistent copy in a new folder, which can be opened as a store."""
        with self._vault.using():
            self._vault.copy_to(target)

    def close(self) -> None:
        self._vault.close()
