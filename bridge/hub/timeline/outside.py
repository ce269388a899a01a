"""Checkpoints of the files outside a session's folders that the reviewer lets a call change. All of it blocks."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass

from bridge.hub.context import Context
from bridge.hub.timeline.intervals import Interval
from bridge.hub.timeline.saving import Gap, failure, relative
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


class OutsideFiles:
    """What is open is also kept in a file, so that a start after a crash can still record the change."""

    def __init__(self, context: Context, session: str) -> None:
        self._context, self._session = context, session
        self.state_file = context.data.open_spans / f"{session}.outside"
        self.open: list[_Saved] = []

    def begin(self, call: str, paths: Sequence[str], seq: int) -> list[Gap]:
        for path in paths:
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            folder = path if is_folder else os.path.dirname(path)
            while not os.path.isdir(folder):
                folder = os.path.dirname(folder)
            name = relative(path, folder)
            if any((each.folder, each.name) == (folder, name) and each.call == call for each in self.open):
                continue
            try:
                self.open.append(_Saved(call, folder, name, self._take(folder, name), seq))
            except (OSError, BridgeError) as error:
                return [failure(path, error)]
        self._store()
        return []

    def _take(self, folder: str, name: str) -> str:
        store, limit = self._context.checkpoints, self._context.config.checkpoints.ask_above_mib << 20
        if name:
            return store.take(folder, self._session, only=[name], limit=limit)
        return store.take(folder, self._session, also=list(_files_below(folder)), limit=limit)

    def cut(self, seq: int, running: Collection[str], keep_all: bool = False) -> list[FilesChanged]:
        """Returns what has changed. `keep_all` is for when a command may still write in the background."""
        changes, taken = [], set[tuple[str, str]]()
        for saved in self.open:
            with contextlib.suppress(OSError, BridgeError):  # The checkpoint from before still holds the old text.
                after, whole = self._take(saved.folder, saved.name), not saved.name
                paths = set() if whole else {saved.name}
                interval = Interval(saved.folder, saved.before, saved.began, whole, paths, opaque=whole)
                changed = interval.closed(self._context.checkpoints, after, whole, (), ())
                if changed and (saved.folder, saved.name) not in taken:  # Two calls can have the same file.
                    changes.append(changed.model_copy(update={"outside": True}))
                taken.add((saved.folder, saved.name))
                saved.before, saved.began = after, seq
        self.open = [each for each in self.open if keep_all or each.call in running]
        self._store()
        return changes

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
