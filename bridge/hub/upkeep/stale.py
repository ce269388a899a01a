"""Finding the files that pruning frees. Only a name that bridge would have given is ever looked at. All blocks."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.locks import is_locked
from bridge.hub.upkeep.files import entries_of, extent_of, users_of
from bridge.model.sessions import Session
from bridge.model.upkeep import DataKind, Freed

SESSION_ID = re.compile(r"[0-9a-f]{12}")
_OF_A_SESSION = re.compile(r"(?P<session>[0-9a-f]{12})(\.\w+)?")
_UNBORN_RUN = re.compile(r"\.[0-9a-f]{16}")
_SET_ASIDE = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


class Stale(NamedTuple):
    paths: tuple[Path, ...]
    freed: Freed


def if_unchanged(
    since: float, kind: DataKind, reason: str, *paths: Path, session: str | None = None
) -> Iterator[Stale]:
    """The first path names them all."""
    extent = extent_of(*paths)
    if os.path.lexists(paths[0]) and extent.changed < since:
        yield Stale(paths, Freed(kind=kind, what=str(paths[0]), reason=reason, bytes=extent.bytes, session=session))


def ownerless(data: DataFolder, sessions: Sequence[Session], waiting: Collection[str], since: float) -> Iterator[Stale]:
    """What no session needs. `waiting` are the deleted sessions, whose files a sweep takes when it may."""
    yield from _of_lost_sessions(data, sessions, waiting, since)
    yield from _installs(data, sessions, since)
    asked = {call for each in sessions for call in each.open_cards.values()}
    for folder in entries_of(data.control / "set-aside"):
        if _SET_ASIDE.fullmatch(folder.name) and f"set-aside-{folder.name}" not in asked:
            yield from if_unchanged(since, "other", "These control files were set aside long ago.", folder)
    for folder in entries_of(data.runs):
        if _UNBORN_RUN.fullmatch(folder.name) and not is_locked(folder):
            yield from if_unchanged(since, "run", "Its process has ended.", folder)


def lost_conversations(data: DataFolder, held: Collection[str], since: float) -> Iterator[Stale]:
    """A crash before a new conversation's id was stored leaves one. `held` are the ids that are known."""
    for host in entries_of(data.conversations):
        for folder in (each for each in entries_of(host) if each.is_dir() and each.name not in held):
            yield from if_unchanged(since, "log", "No session has this conversation.", folder)


def _of_lost_sessions(
    data: DataFolder, sessions: Sequence[Session], waiting: Collection[str], since: float
) -> Iterator[Stale]:
    """A crash before a session was stored leaves these, and so does a log that was replaced."""
    known = {*waiting, *(each.id for each in sessions)}
    places: dict[Path, DataKind] = {
        data.root / "scratch": "scratch",
        data.root / "attachments": "attachments",
        data.root / "workspaces": "workspaces",
        data.runs: "run",
        **dict.fromkeys((data.lending, data.provenance, data.root / "diffs-shown"), "other"),
    }
    for place, kind in places.items():
        for entry in entries_of(place):
            name = _OF_A_SESSION.fullmatch(entry.name)
            if name and name["session"] not in known and not users_of(entry, sessions):
                yield from if_unchanged(since, kind, "The log has no such session.", entry, session=name["session"])


def _installs(data: DataFolder, sessions: Sequence[Session], since: float) -> Iterator[Stale]:
    merged = [each.worktree for each in sessions if each.worktree and each.worktree.state == "merged"]
    for mark in (data.root / "installs").glob("*.workspace"):
        workspace = Path(os.fsdecode(mark.read_bytes()))
        # If the folder above is gone too, it may be on a disk that is not plugged in.
        is_gone = not os.path.lexists(workspace) and (workspace.parent.is_dir() or workspace.is_relative_to(data.root))
        # A merged `.pnp.cjs` still names the archives there.
        pnp = (Path(each.origin, ".pnp.cjs") for each in merged if workspace.is_relative_to(each.path))
        if is_gone and not any(map(os.path.exists, pnp)):
            yield from if_unchanged(since, "installs", f"{workspace} is gone.", mark.with_suffix(""), mark)
