"""What the data folder takes, by kind and by session."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.upkeep.files import entries_of, extent_of
from bridge.model.sessions import Session
from bridge.model.upkeep import DataKind, DiskUse, PartUse, SessionUse
from bridge.store import space

_TITLES: dict[DataKind, str] = {
    "log": "Conversations",
    "checkpoints": "Checkpoints",
    "worktrees": "Worktrees",
    "workspaces": "Research workers' folders",
    "scratch": "Scratch folders",
    "attachments": "Attachments",
    "kept": "Work that was set aside",
    "installs": "Pythons and Yarn archives",
    "hosts": "Installed hosts",
    "chat": "Chat channels",
    "run": "Sandboxes' overlays",
    "other": "Settings and the rest",
}


def _kind_of(entry: Path, data: DataFolder) -> DataKind:
    if entry.name.startswith(data.database.name) or entry == data.conversations:
        return "log"
    return next((kind for kind in _TITLES if kind == entry.name and kind != "log"), "other")


def disk_use(data: DataFolder, sessions: Sequence[Session], rule: str) -> DiskUse:
    """Blocks."""
    by_kind, by_name = Counter[DataKind](), Counter(space.bytes_by_session(data.database))
    for entry in entries_of(data.root):
        if entry in data.of_sessions:
            for folder in entries_of(entry):
                by_name[folder.name] += (size := extent_of(folder).bytes)
                by_kind[_kind_of(entry, data)] += size
        else:
            by_kind[_kind_of(entry, data)] += extent_of(entry).bytes
    holders = {(each.host, each.conversation): each.id for each in sessions}
    for folder in data.conversations.glob("*/*/"):
        by_name[holders.get((folder.parent.name, folder.name), "")] += extent_of(folder).bytes
    own = (
        SessionUse(session=each.id, title=each.title, updated_at=each.updated_at, bytes=by_name[each.id])
        for each in sessions
    )
    return DiskUse(
        folder=str(data.root),
        bytes=by_kind.total(),
        free=shutil.disk_usage(data.root).free,
        parts=tuple(
            PartUse(kind=kind, title=_TITLES[kind], bytes=size) for kind, size in by_kind.most_common() if size
        ),
        sessions=tuple(sorted(own, key=lambda each: -each.bytes)),
        rule=rule,
    )
