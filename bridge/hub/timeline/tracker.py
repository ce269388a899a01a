"""Cutting a session's time into intervals, at the start and the end of each call that writes. All of it blocks.

A *cut* takes a checkpoint, closes the folder's open interval with it, and opens the next if anything can still write.
What the open intervals claim is kept in a file, so that a start after a crash can close them.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field

import psutil

from bridge.hub.context import Context
from bridge.hub.timeline.intervals import Interval, SavedFolders
from bridge.hub.timeline.saving import FolderSaver, Gap, failure, relative
from bridge.hub.timeline.witnesses import TouchedList, leaders, open_for_writing
from bridge.model.checkpoints import Span
from bridge.model.errors import BridgeError
from bridge.model.events import FilesChanged
from bridge.model.places import is_within
from bridge.policy.undoing import Target, Writing

_DISK_CLOCK_STEP_NS = 12_000_000


@dataclass(frozen=True, slots=True)
class Cut:
    folders: SavedFolders
    seq: int
    running: Sequence[Writing] = ()
    """The calls that go on after it."""
    starting: Writing | None = None
    accepted: Collection[Gap] = ()
    """What a person has agreed that the starting call may go without."""
    unsaved_in_turn: Collection[str] = ()
    """The folders of which this turn has no whole checkpoint yet."""
    processes: Callable[[], list[psutil.Process]] | None = None
    """Finds those of the session's commands. None if there can be none."""
    blame_jobs: bool = False
    """An unconfined command in the background that has ended by now is taken to have made all the changes."""
    others: Sequence[Span] = ()
    not_ours: Callable[[Interval, str], Sequence[str]] = lambda interval, after: ()


@dataclass
class CutResult:
    changed: list[FilesChanged] = field(default_factory=list)
    checkpoints: dict[str, str] = field(default_factory=dict)
    """The whole ones, by folder."""
    gaps: list[Gap] = field(default_factory=list)
    """If there are any, the starting call may not run."""
    missed: list[Gap] = field(default_factory=list)
    """What could not be saved of changes that have been made."""


class Tracker:
    def __init__(self, context: Context, session: str) -> None:
        self._context, self._session = context, session
        self.intervals: dict[str, Interval] = {}
        self.state_file = context.data.open_spans / f"{session}.json"
        self.touched = TouchedList(context.data.open_spans / f"{session}.touched")
        self._savers: dict[str, FolderSaver] = {}
        self._jobs: list[psutil.Process] = []
        self.saw_processes = False

    def saver(self, folder: str) -> FolderSaver:
        limit = self._context.config.checkpoints.ask_above_mib
        return self._savers.setdefault(folder, FolderSaver(self._context.checkpoints, folder, self._session, limit))

    def warm_up(self, folder: str) -> None:
        if not self.intervals and not (saver := self.saver(folder)).proven:
            saver.warm_up()

    def foresee(self, writing: Writing, folders: SavedFolders) -> list[Gap]:
        """Returns the gaps that a cut for this call would find, so that its card can name them."""
        gaps = []
        for folder in folders.all:
            saver = self.saver(folder)
            if _reaches(writing, folder, folders) and (not saver.proven or (writing.command and writing.targets)):
                gaps += self._take(folder, True, _named([writing], folder, folders), writing.targets)[2]
        return gaps

    def cut(self, cut: Cut) -> CutResult:
        result, taken = CutResult(), dict[str, tuple[str | None, bool]]()
        began = time.time_ns() - _DISK_CLOCK_STEP_NS
        # A file that is opened after this reading is in the next, and one that was opened before it is still open.
        self.catch_up(cut.folders)
        processes = cut.processes() if cut.processes else []
        self.saw_processes = bool(processes)
        held, calls = open_for_writing(processes), [*cut.running, *filter(None, [cut.starting])]
        self._follow_jobs(processes, cut)
        for folder in dict.fromkeys((*cut.folders.all, *self.intervals)):
            old = self.intervals.get(folder)
            starts = cut.starting if cut.starting and _reaches(cut.starting, folder, cut.folders) else None
            if starts or (old and old.claims_any):
                whole = bool(processes) or not all(map(_is_edit, calls)) or bool(old and old.whole and old.claims_any)
                whole = whole or bool(starts and folder in cut.unsaved_in_turn)
                files = {*_named(calls, folder, cut.folders), *(old.files if old else ())}
                checkpoint, whole, gaps = self._take(folder, whole, files, starts.targets if starts else ())
                taken[folder] = checkpoint, whole
                if starts and not set(gaps) <= set(cut.accepted):
                    result.gaps += gaps
                else:
                    self.saver(folder).accept(gaps)
                    result.missed += () if starts else gaps
        self._claim(late := self.touched.read(), cut.folders)
        for folder, (checkpoint, whole) in taken.items():
            if checkpoint is None:
                continue  # The interval stays open, and a later cut can still close it.
            if (old := self.intervals.get(folder)) and (changed := self._close(old, checkpoint, whole, cut)):
                result.changed.append(changed)
            new = self.intervals[folder] = Interval(folder, checkpoint, cut.seq, whole, taken=began)
            going_on = cut.running if result.gaps else calls
            new.files = _named(going_on, folder, cut.folders)
            new.watched = whole and any(call.watched for call in going_on)
            new.claim((*held, *late) if whole else (), cut.folders)
            for call in going_on:
                new.claim(call.named if whole or _is_edit(call) else (), cut.folders)
                new.opaque = new.opaque or (call.opaque and whole)
            result.checkpoints |= {folder: checkpoint} if whole else {}
        return result

    def _follow_jobs(self, processes: list[psutil.Process], cut: Cut) -> None:
        """One that ends by itself was a job, such as a build, and not a server that runs beside the person's work."""
        alive = [job for job in self._jobs if job in processes]
        if cut.blame_jobs and alive != self._jobs:
            for interval in self.intervals.values():
                interval.opaque = interval.whole
        in_a_call = any(call.command for call in cut.running)
        self._jobs = [] if not cut.blame_jobs else alive if in_a_call else leaders(processes)

    def catch_up(self, folders: SavedFolders) -> None:
        self._claim(self.touched.read(), folders)

    def _claim(self, paths: Collection[str], folders: SavedFolders) -> None:
        for interval in self.intervals.values():
            interval.claim(paths if interval.whole else (), folders)

    def _take(
        self, folder: str, whole: bool, files: Collection[str], targets: Sequence[Target]
    ) -> tuple[str | None, bool, list[Gap]]:
        saver = self.saver(folder)
        try:
            checkpoint, gaps = saver.whole(files, targets) if whole and not saver.given_up else (None, [])
            if checkpoint:
                return checkpoint, True, gaps
            checkpoint, more = saver.files(files) if files else (None, [])
            return checkpoint, False, [*gaps, *more]
        except (OSError, BridgeError) as error:
            saver.proven = False
            # A folder that is gone, as a worktree after its merge, has nothing to lose.
            return None, False, [failure(folder, error)] if os.path.isdir(folder) else []

    def _close(self, old: Interval, after: str, whole: bool, cut: Cut) -> FilesChanged | None:
        store = self._context.checkpoints
        if not store.has(old.before):
            return None
        not_ours = [*cut.folders.inside(old.folder), *cut.not_ours(old, after)]
        return old.closed(store, after, whole and old.whole, not_ours, cut.others)

    def rest(self) -> None:
        """For when nothing of the session's can write any more."""
        self.intervals = {folder: each for folder, each in self.intervals.items() if each.claims_any}
        self._jobs = []

    def save(self, folders: SavedFolders) -> None:
        if not self.intervals:
            self.state_file.unlink(missing_ok=True)
            return
        intervals = [vars(each) | {"paths": [*each.paths], "files": [*each.files]} for each in self.intervals.values()]
        state = {"folders": asdict(folders), "offset": self.touched.offset, "intervals": intervals}
        # On a full disk the work goes on, and only a crash would lose track of it.
        with contextlib.suppress(OSError):
            self.state_file.parent.mkdir(mode=0o700, exist_ok=True)
            (draft := self.state_file.with_suffix(".new")).write_text(json.dumps(state))
            draft.replace(self.state_file)

    def load(self) -> SavedFolders | None:
        try:
            state = json.loads(self.state_file.read_text())
        except (OSError, ValueError):
            return None
        self.touched.offset = state["offset"]
        for each in state["intervals"]:
            self.intervals[each["folder"]] = Interval(**each | {"paths": {*each["paths"]}, "files": {*each["files"]}})
        return SavedFolders(tuple(state["folders"]["all"]), tuple(state["folders"]["git_folders"]))

    def clear(self) -> None:
        for file in (self.state_file, self.touched.file):
            file.unlink(missing_ok=True)


def _is_edit(writing: Writing) -> bool:
    return not (writing.command or writing.opaque)


def _reaches(writing: Writing, folder: str, folders: SavedFolders) -> bool:
    anywhere = (writing.watched or writing.opaque) and folder in folders.all
    return anywhere or any(folders.owner(path) == folder for path in writing.named)


def _named(calls: Sequence[Writing], folder: str, folders: SavedFolders) -> set[str]:
    return files_in(folder, [path for call in calls if not call.command for path in call.named], folders)


def files_in(folder: str, paths: Collection[str], folders: SavedFolders) -> set[str]:
    own = (relative(path, folder) for path in paths if is_within(path, folder) and folders.owner(path) == folder)
    return {path for path in own if path and ".git" not in path.split("/")}
