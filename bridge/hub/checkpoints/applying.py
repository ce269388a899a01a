"""Carrying a reversal out: all of it or none, even across a crash.

Each folder's notes say what is about to be done there. One row in the database then says that all of it was. Whoever
next locks a folder that has notes finishes the work if that row exists, and undoes it otherwise.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bridge.hub.checkpoints import disk
from bridge.hub.checkpoints.database import CheckpointDatabase
from bridge.hub.checkpoints.history import HistoryCopy, lay_out
from bridge.hub.checkpoints.layout import NOTES
from bridge.hub.checkpoints.placing import Placement, moved_on, write_version
from bridge.hub.checkpoints.records import CheckpointSpan, Reversal, Reversed
from bridge.hub.checkpoints.repositories import RepositoryState, capture, named_commits, repository_at
from bridge.hub.checkpoints.repository_step import RepositoryStep, git_folders
from bridge.hub.checkpoints.trees import Manifest, between, is_covered, is_folder, of_files
from bridge.hub.git.repository import Repository
from bridge.model.errors import BridgeError, Conflict
from bridge.model.textfiles import write_atomically


@dataclass
class _Work:
    """What is done for one folder."""

    file: Path
    key: str
    root: str
    placements: list[Placement] = field(default_factory=list)
    updates: list[RepositoryStep] = field(default_factory=list)
    has_begun: bool = False

    def note(self) -> None:
        notes = {
            **{name: getattr(self, name) for name in ("key", "root", "has_begun")},
            **{name: [vars(each) for each in getattr(self, name)] for name in ("placements", "updates")},
        }
        write_atomically(self.file, json.dumps(notes), sync=True)

    @classmethod
    def noted_in(cls, file: Path) -> "_Work":
        notes: dict[str, Any] = json.loads(file.read_text())
        notes["placements"] = [Placement(**each) for each in notes["placements"]]
        notes["updates"] = [RepositoryStep(**each) for each in notes["updates"]]
        return cls(file, **notes)

    def finish(self) -> list[str]:
        said = [sentence for each in self.placements if (sentence := each.finish())]
        self.file.unlink(missing_ok=True)
        return said

    def undo(self, env: Mapping[str, str]) -> list[str]:
        """A part that cannot be undone is told of, and does not hold up the rest or later checkpoints."""
        said: list[str] = []
        for step in self.updates[::-1] if self.has_begun else ():
            with _telling(said, f"The repository in {step.state.top} is partly rewound"):
                step.turned_around().carry_out(step.repository(env), is_undoing=True)
        for each in self.placements[::-1]:
            with _telling(said, f"The earlier files of {each.root} are in {each.holding} there"):
                said += filter(None, [(each if self.has_begun else Placement(each.root, each.holding)).undo()])
        self.file.unlink(missing_ok=True)
        return said


@contextlib.contextmanager
def _telling(said: list[str], outcome: str) -> Iterator[None]:
    try:
        yield
    except (BridgeError, OSError) as error:
        said.append(f"{outcome}, since undoing a rewind that was cut short failed: {error}")


def outcome_of(db: CheckpointDatabase, key: str) -> Reversed | None:
    found = db.rows("SELECT spans FROM reversals WHERE key = ?", key)
    return Reversed(tuple(CheckpointSpan(*pair) for pair in json.loads(found[0][0]))) if found else None


def recover(db: CheckpointDatabase, file: Path, env: Mapping[str, str]) -> list[str]:
    """The caller holds the folder's lock."""
    work = _Work.noted_in(file)
    if outcome_of(db, work.key):
        return work.finish()
    return [f"A rewind in {work.root} was cut short, and is undone.", *work.undo(env)]


class ReversalWriter:
    def __init__(self, db: CheckpointDatabase, histories: Path, env: Mapping[str, str], reversal: Reversal) -> None:
        self._db, self._histories, self._env, self._reversal = db, histories, env, reversal

    def apply(self, locks: Mapping[str, Path], holder: str, key: str) -> Reversed:
        """`locks` has the locked folder of each root, which takes its notes."""
        works = [_Work(folder / NOTES, key, root) for root, folder in locks.items()]
        try:
            for work in works:
                self._prepare(work)
            before = [self._record(work.root, is_before=True) for work in works]
            self._db.hold(holder, before)
            self._db.sync()
            for work in works:
                work.has_begun = True
                work.note()
                for placement in work.placements:
                    placement.apply()
                for step in work.updates:
                    step.carry_out(step.repository(self._env))
            pairs = [(old, self._record(work.root, is_before=False)) for old, work in zip(before, works, strict=True)]
            self._db.hold(holder, [new for _, new in pairs])
            self._db.rows("INSERT INTO reversals VALUES (?, ?)", key, json.dumps(pairs))
        except BaseException as error:
            if (said := [each for work in works[::-1] for each in work.undo(self._env)]) and isinstance(
                error, Exception
            ):
                raise Conflict(f"{error} {' '.join(said)}") from error
            raise
        self._db.sync()
        notes = [sentence for work in works for sentence in work.finish()]
        return Reversed(tuple(CheckpointSpan(*pair) for pair in pairs), tuple(notes))

    def _record(self, root: str, is_before: bool) -> str:
        """A checkpoint of just what the reversal touches. Files are as planned, since a save after it is not ours."""
        changes = [each for each in (*self._reversal.files, *self._reversal.folders) if each.root == root]
        known = {each.path: None for each in changes} | {
            each.path: version for each in changes if (version := each.old if is_before else each.new)
        }
        states = {}
        for step in self._reversal.steps.get(root, ()):
            repository = repository_at(step.state.top, self._env)
            if name := repository and capture(self._db, self._histories, repository):
                states[step.state.top] = name
            if is_before and step.action != "restore" and not (name and self._is_as(name, step.state)):
                raise moved_on([step.state.own])
        tree = disk.read_paths(self._db, root, known, known=known)
        return Manifest(root, tree, states, sorted(known)).save(self._db)

    def _is_as(self, name: str, planned: RepositoryState) -> bool:
        return RepositoryState.load(self._db, name) == planned

    def _prepare(self, work: _Work) -> None:
        """All that can be done without changing what the person sees."""
        root, steps = work.root, self._reversal.steps.get(work.root, ())
        if os.path.realpath(root) != root:
            raise moved_on([root])
        os.makedirs(root, exist_ok=True)
        placement = self._new_placement(work, root)
        files, folders = (
            [x for x in some if x.root == root] for some in (self._reversal.files, self._reversal.folders)
        )
        placement.prepare(self._db, files, folders)
        placement.going.extend(git_folders(root, steps, "remove"))
        placement.coming.extend(git_folders(root, steps, "restore"))
        for step in sorted(steps, key=lambda step: step.state.own):
            state, path = step.state, os.path.relpath(step.state.own, root)
            if step.action == "restore":
                self._rebuild(step, placement.draft_of(path))
            elif step.action == "update":
                self._bring_objects(step, step.repository(self._env))
                work.updates.append(step)
                for folder, old, new in (
                    (state.own, state.progress, step.progress),
                    (state.common, state.setup, step.setup),
                ):
                    if changes := [each for each in between(self._db, folder, old, new) if is_covered(each)]:
                        inner = [each for each in changes if is_folder(each.old or each.new)]
                        self._new_placement(work, folder).prepare(
                            self._db, [*filter(None, map(of_files, changes))], inner
                        )

    @staticmethod
    def _new_placement(work: _Work, folder: str) -> Placement:
        work.placements.append(Placement.at(folder))
        work.note()
        return work.placements[-1]

    def _bring_objects(self, step: RepositoryStep, repository: Repository) -> None:
        history = HistoryCopy(self._db, self._histories / step.history, self._env)
        files = between(self._db, "", "", step.progress)
        texts = {each.path: self._db.read(each.new.content) for each in files if each.new and each.new.kind == "file"}
        step.bring_objects(repository, history, named_commits(texts) & history.kept() if texts else set())

    def _rebuild(self, step: RepositoryStep, folder: Path) -> None:
        """Its own settings come last, since they may name a folder that is not there yet."""
        lay_out(folder, step.state.object_format)
        files = [each for tree in (step.progress, step.setup) for each in between(self._db, "", "", tree)]
        versions = {each.path: each.new for each in files if each.new and each.new.kind in ("file", "link")}
        if shallow := versions.pop("shallow", None):
            write_version(self._db, folder / "shallow", shallow)
        repository = Repository(folder, folder, folder, self._env)
        self._bring_objects(step, repository)
        replace(step, action="update").carry_out(repository)
        for path, version in versions.items():
            (folder / path).unlink(missing_ok=True)
            write_version(self._db, folder / path, version)
