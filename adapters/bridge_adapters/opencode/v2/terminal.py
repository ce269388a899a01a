"""Giving a conversation to the user's own database, where OpenCode's terminal finds it. All of it blocks."""

from pathlib import Path

from bridge.model.errors import Conflict
from bridge_adapters.opencode.v2 import copying
from bridge_adapters.opencode.v2.database import (
    create_like,
    migrations_of,
    reading,
    reading_users,
    session_row,
    writing,
)
from bridge_adapters.opencode.v2.upgrading import Converted


def keep_up(private: Path, conversation: str, users: Path) -> None:
    """Adds the new turns to a copy that is there already, unless the terminal is in a turn of its own."""
    with reading_users(users) as theirs:
        if not theirs or not (row := session_row(theirs, conversation)) or row.get("time_suspended"):
            return
        with reading(private) as own:
            if not own or not migrations_of(own) <= migrations_of(theirs):
                return
    _give(private, conversation, users)


def hand_over(private: Path, conversation: str, users: Path, converted: Converted | None) -> None:
    """`converted` has the turns that were held under version 1, if there are any."""
    with reading_users(users) as theirs, reading(converted.file if converted else None) as older:
        if converted and older:
            create_like(older, private)
            with writing(private) as db:
                copying.take_in(db, conversation, theirs, older, converted.news(older, conversation))
                copying.note_seen(db, "version 1", conversation, converted.ids)
        is_there = session_row(theirs, conversation)
    with reading(private) as own:
        if not own or not session_row(own, conversation):
            if is_there:
                return
            raise Conflict(f"OpenCode no longer has the conversation {conversation}.")
        if not users.exists():
            create_like(own, users)
        with reading_users(users) as theirs:
            if not theirs or not migrations_of(own) <= migrations_of(theirs):
                raise Conflict(
                    f"{users} is in the format of an earlier OpenCode, and bridge does not convert it. "
                    "Start OpenCode 2 once, which does, and hand the session back again."
                )
    _give(private, conversation, users)


def _give(private: Path, conversation: str, users: Path) -> None:
    with reading(private) as own, writing(users) as theirs:
        assert own
        is_first = session_row(theirs, conversation) is None
        given = copying.give_out(own, conversation, theirs)
    # Only now, since a message that was listed but never arrived would count as undone.
    with writing(private) as db:
        for session, ids in given.items():
            copying.note_seen(db, "version 2", session, ids, anew=is_first)
