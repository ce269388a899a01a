"""Checkpoints of the files outside a session's folders that the reviewer lets a call change. All of it blocks."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass

from bridge.hub.context import Context
from bridge.hub.timeline.intervals import Interval
from bridge.hub.timeline.saving import Gap, failure, relative
from bridge.hub.timeline.tracker import CutResult
from bridge.model.errors import BridgeError
from bridge.model.events import FilesChanged


@dataclass
class _Saved:
    call: str
    folder: str
    name: str
    """Empty if the whole folder is saved."""
    before: str
    began: int
    is_new: bool


class OutsideFiles:
    """What is open is also kept in a file, so that a start after a crash can still record the change."""

    def __init__(self, context: Context, session: str) -> None:
        self._context, self._session = context, session
        self._limit = context.config.checkpoints.ask_above_mib << 20
        self.state_file = context.data.open_spans / f"{session}.outside"
        self.open: list[_Saved] = []

    def begin(self, call: str, paths: Sequence[str], seq: int) -> list[Gap]:
        for path in paths:
            folder = path if _is_folder(path) else os.path.dirname(path)
            while not os.path.isdir(folder):
                folder = os.path.dirname(folder)
            name = relative(path, folder)
            if any((each.folder, each.name) == (folder, name) and each.call == call for each in self.open):
                continue
            try:
                self.open.append(_Saved(call, folder, name, self._take(folder, name), seq, not os.path.lexists(path)))
            except (OSError, BridgeError) as error:
                return [failure(path, error)]
        self._store()
        return []

    def _take(self, folder: str, name: str) -> str:
        store, limit = self._context.checkpoints, self._limit
        if name:
            return store.take(folder, self._session, only=[name], limit=limit)
        return store.take(folder, self._session, also=list(_files_below(folder)), limit=limit)

    def cut(self, seq: int, running: Collection[str], keep_all: bool = False) -> CutResult:
        """`keep_all` is for when a command may still write in the background."""
        result, taken = CutResult(), set[str]()
        for saved in self.open:
            path = os.path.join(saved.folder, saved.name)
            try:
                if (changed := self._close(saved, seq)) and path not in taken:  # Two calls can have the same file.
                    result.changed.append(changed.model_copy(update={"outside": True}))
                taken.add(path)
            except (OSError, BridgeError) as error:
                result.missed.append(failure(path, error))
        self.open = [each for each in self.open if keep_all or each.call in running]
        self._store()
        return result

    def _close(self, saved: _Saved, seq: int) -> FilesChanged | None:
        store, path, whole = self._context.checkpoints, os.path.join(saved.folder, saved.name), not saved.name
        interval = Interval(saved.folder, saved.before, saved.began, whole, {saved.name} - {""}, opaque=whole)
        if saved.is_new and _is_folder(path) and (made := [f"{saved.name}/{each}" for each in _files_below(path)]):
            # A checkpoint of one name tells nothing of the files in a folder that has since been made under it.
            interval.before, interval.paths = store.take_absent(saved.folder, self._session, made), set(made)
            after = store.take(saved.folder, self._session, only=made, limit=self._limit)
            saved.folder, saved.name, saved.before = path, "", self._take(path, "")
        else:
            saved.before = after = self._take(saved.folder, saved.name)
        saved.began, saved.is_new = seq, saved.is_new and bool(saved.name) and not os.path.isfile(path)
        return interval.closed(store, after, whole, (), ())

    def _store(self) -> None:
        with contextlib.suppress(OSError):
            if not self.open:
                self.state_file.unlink(missing_ok=True)
                return
            self.state_file.parent.mkdir(mode=0o700, exist_ok=True)
            draft = self.state_file.with_suffix(".outside-new")
            draft.write_text(json.dumps([asdict(each) for each in self.open]))
            draft.replace(self.state_file)

    def load(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            self.open = [_Saved(**each) for each in json.loads(self.state_file.read_text())]


def _files_below(top: str) -> Iterator[str]:
    """Naming them has a checkpoint hold even those that it would leave out as large or as dependencies."""
    for folder, _, files in os.walk(top):
        yield from (relative(os.path.join(folder, name), top) for name in files)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
