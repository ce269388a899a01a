"""What to save when a confined command is about to change a file that its checkpoint may lack. All of it blocks."""

import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from bridge.hub.checkpoints.coverage import MAX_IGNORED_FILE_BYTES
from bridge.hub.checkpoints.store import CheckpointStore
from bridge.hub.git.differences import folders_above
from bridge.hub.timeline.intervals import Interval
from bridge.hub.timeline.saving import Gap, relative
from bridge.model.places import is_within
from bridge.policy.undoing import Target
from bridge.sandbox.control.supervisor.unsaved import CHANGES, DESTROYS, EDITS

_MAX_SAVED_ALONE = 8
"""In one turn, of the files of a large folder. A command that goes on from there is taken to be after all of them."""
_MAX_EDITED_BYTES = 256 << 20
"""Each command that writes to a database may make another version of it to store."""
_is_output = re.compile(
    r"(?:^|/)(?:_?build|(?:cmake-)?build[-_][^/]*|dist|target|obj|coverage|Pods|DerivedData|[^/]*cache|\.dart_tool)(?:/|$)"
).search
"""Every build replaces what is in these, and none should wait for a copy of it."""


class Rescue:
    def __init__(self, store: CheckpointStore) -> None:
        self._store = store
        self._saved_alone: Counter[str] = Counter()
        self._waived: dict[str, bool] = {}
        """What the person has agreed to go without, and whether that holds beyond the turn."""
        self._refused: dict[Gap, None] = {}

    def begin_turn(self) -> None:
        self._saved_alone.clear()
        self._waived = {path: True for path, standing in self._waived.items() if standing}

    def waive(self, gaps: Iterable[Gap]) -> None:
        for gap in gaps:
            self._waived |= {os.path.normpath(f"{gap.folder}/{path}"): gap.standing for path in gap.paths or [""]}

    def take_refused(self) -> list[Gap]:
        """No card can open while a call is held back, so the next command's card asks about these."""
        gaps, self._refused = list(self._refused), {}
        return gaps

    def _is_waived(self, path: str) -> bool:
        return not self._waived.keys().isdisjoint((path, *folders_above(path)))

    def _large_in(self, folder: str) -> list[str]:
        paths = (f"{folder}/{path}" for path in self._store.too_large_in(folder) if not _is_output(path))
        return [path for path in paths if not self._is_waived(path)]

    def watch(self, intervals: Collection[Interval]) -> tuple[int, list[str], int]:
        """When to ask again: for a file that changed after this time, lies in one of these, or is larger than this."""
        if not intervals:
            return sys.maxsize, [], sys.maxsize
        large = [path for each in intervals for path in self._large_in(each.folder)]
        return min(each.taken for each in intervals), large, MAX_IGNORED_FILE_BYTES

    def wanted(self, interval: Interval, how: str, path: str) -> list[Target]:
        """Returns nothing if the call can go on with the checkpoint that there is."""
        name = relative(path, interval.folder)
        if self._is_waived(path) or not interval.paths.isdisjoint((name, *folders_above(name))):
            return []
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        if not (omissions := self._store.omitted(interval.before, name)):
            return [Target(path)] if not is_folder and os.lstat(path).st_ctime_ns >= interval.taken else []
        if how == CHANGES or all(each.reason != "large" or _is_output(each.path) for each in omissions):
            return []
        if how == EDITS:
            # To bring back only some files of a large folder, such as a database server's, would damage it.
            is_alone = not any(is_within(os.path.dirname(path), each) for each in self._large_in(interval.folder))
            return [Target(path, lost=False)] if is_alone and os.lstat(path).st_size <= _MAX_EDITED_BYTES else []
        if is_folder:
            return [Target(path, lost=False)]
        self._saved_alone[group := self._group(interval.folder, path)] += 1
        return [Target(group if self._saved_alone[group] > _MAX_SAVED_ALONE else path, lost=how == DESTROYS)]

    def _group(self, folder: str, path: str) -> str:
        above = os.path.dirname(path)
        return next((each for each in self._large_in(folder) if is_within(above, each)), above)

    def refusal(self, interval: Interval, how: str, path: str, asked_at: Interval, gaps: Sequence[Gap]) -> str:
        """For after the checkpoint. Returns what the model is told if the call may not go on."""
        is_held = interval is not asked_at and not self._store.omitted(interval.before, relative(path, interval.folder))
        own = [gap for gap in gaps if gap.folder == interval.folder]
        if is_held or how != DESTROYS or not own:
            return ""
        gap = own[-1]
        self._refused[Gap(gap.folder, gap.paths, gap.why, standing=bool(gap.paths))] = None
        return (
            f"No checkpoint holds {gap}, so the command could not destroy that. Send it again, and the user is asked."
        )
