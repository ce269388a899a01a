"""Taking in what version 1 has of a conversation. OpenCode 2 converts a copy, and never sees the original."""

import asyncio
import contextlib
import json
import secrets
import sqlite3
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge.sandbox.processes import Child
from bridge_adapters.common.schema import as_objects, as_text
from bridge_adapters.opencode import database as version_1
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.v2.copying import seen_in
from bridge_adapters.opencode.v2.database import (
    conversion_time,
    family_of,
    reading,
    reading_users,
    session_row,
    tables_of,
    writing,
)
from bridge_adapters.opencode.v2.messages import MessageRow, messages_of
from bridge_adapters.opencode.versions import database_setting

RENAMED_RULES = {"bash": "shell", "task": "subagent"}

_SECONDS = 120
# An answer that was cut short has no end, and version 2 would wait for it for ever.
_END_ANSWERS = """
    UPDATE message SET data = json_set(data, '$.time.completed', time_updated)
    WHERE json_valid(data) AND json_extract(data, '$.role') = 'assistant'
"""
# Converting would bring back what an undo keeps only for a redo.
_END_UNDOS = """
    DELETE FROM message WHERE (time_created, id) >= (
        SELECT undone.time_created, undone.id FROM session JOIN message AS undone
            ON undone.id = CASE WHEN json_valid(revert) THEN json_extract(revert, '$.messageID') END
        WHERE session.id = message.session_id
    )
"""


@dataclass
class Converted:
    file: Path
    since: int
    """The user's own OpenCode 2 converted all that came before this, and they may have undone some of it since."""
    known: set[str]
    ids: list[str] = field(default_factory=list)
    """Those of the conversation's messages in version 1."""

    def news(self, db: sqlite3.Connection, conversation: str) -> dict[str, list[MessageRow]]:
        """By session. `db` is `file`, opened."""
        news = {}
        for session in family_of(db, conversation):
            all_of_them = messages_of(db, session)
            first = next((i for i, each in enumerate(all_of_them) if self._is_new(each)), len(all_of_them))
            news[session] = all_of_them[first:]
        return news

    def _is_new(self, message: MessageRow) -> bool:
        # Converting adds messages of its own, such as one that tells the model how its tools have changed.
        return message.type in ("user", "assistant") and message.created > self.since and message.id not in self.known


async def convert(context: HostContext, conversation: str, private: Path) -> Converted | None:
    """None if version 1 has nothing that version 2 lacks. The caller removes the file's folder."""
    if not (converted := await asyncio.to_thread(_copy, context, conversation, private)):
        return None
    env = {**context.env, "OPENCODE_DB": str(converted.file), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    # No request is sent, so it loads no project and no plugin. Its password is one that nobody knows.
    argv = [context.executable, "serve", "--stdio", "--port", "0"]
    child = await Child.start(argv, env | {"OPENCODE_PASSWORD": secrets.token_hex()}, converted.file.parent)
    try:
        async with asyncio.timeout(_SECONDS):
            if not await child.stdout.readline():
                raise HostError(Problem.HOST_FAILED, f"Converting from version 1 failed. {await child.exit_report()}")
            while not await asyncio.to_thread(_is_done, converted.file):
                await asyncio.sleep(0.05)
    except TimeoutError:
        detail = f"OpenCode did not convert {conversation} from version 1 in {_SECONDS} s. Its log says why."
        raise HostError(Problem.HOST_FAILED, detail) from None
    finally:
        await child.end()
    await asyncio.to_thread(_keep_denials, converted.file)
    return converted


def _keep_denials(file: Path) -> None:
    """Converting drops a conversation's own rules."""
    with writing(file) as db:
        for session, rules in db.execute("SELECT id, permission FROM session WHERE permission NOT NULL").fetchall():
            denials = [
                {"action": RENAMED_RULES.get(name, name), "resource": rule.get("pattern"), "effect": "deny"}
                for rule in as_objects(json.loads(rules))
                if rule.get("action") == "deny" and (name := as_text(rule.get("permission")))
            ]
            db.execute("UPDATE session_v2 SET permission = ? WHERE id = ?", [json.dumps(denials), session])


def _is_done(file: Path) -> bool:
    with reading(file) as db:
        return conversion_time(db) > 0


def _copy(context: HostContext, conversation: str, private: Path) -> Converted | None:
    source = locations.database({**context.env, **database_setting(context.env)})
    if not source.is_file():
        return None
    with contextlib.closing(version_1.open_to_read(source)) as db:
        if "session" not in tables_of(db):
            return None
        if not db.execute("SELECT 1 FROM session WHERE id = ?", [conversation]).fetchone():
            return None
        times = dict(db.execute("SELECT id, time_created FROM message WHERE session_id = ?", [conversation]))
    with reading_users(locations.database(context.env)) as users, reading(private) as own:
        since = conversion_time(users) if session_row(users, conversation) else 0
        known = seen_in(own, "version 1", conversation) | {each.id for each in messages_of(own, conversation)}
        is_held = session_row(users, conversation) or session_row(own, conversation)
    if is_held and not any(time > since and id not in known for id, time in times.items()):
        return None
    file = Path(tempfile.mkdtemp(prefix="converting-", dir=context.folder), "opencode.db")
    version_1.seed(source, file, conversation, converting=True)
    with writing(file) as db:
        db.execute(_END_UNDOS)
        db.execute(_END_ANSWERS)
    return Converted(file, since, known, list(times))
