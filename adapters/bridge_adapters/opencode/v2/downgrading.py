"""Giving version 1 what was said under version 2, which OpenCode itself converts only the other way. All blocks."""

import base64
import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from bridge.model.adapter import HostContext
from bridge_adapters.common.history import parsed
from bridge_adapters.common.schema import Json, as_count, as_object, as_objects, as_text
from bridge_adapters.opencode import locations
from bridge_adapters.opencode.v2 import copying
from bridge_adapters.opencode.v2.database import insert, private_database, reading, reading_users, session_row, writing
from bridge_adapters.opencode.v2.launch import NO_CODE_MODE
from bridge_adapters.opencode.v2.messages import MessageRow, new_id
from bridge_adapters.opencode.v2.upgrading import RENAMED_RULES

_TOOLS = {"shell": "bash", "subagent": "task", "patch": "apply_patch"}
_ARGUMENTS = {
    **{tool: {"path": "filePath"} for tool in ("read", "edit", "write")},
    "subagent": {"agent": "subagent_type", "sessionID": "task_id"},
    "skill": {"id": "name"},
}
_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def version_2_database(context: HostContext) -> Path:
    """The user's. `context` is that of version 1, which may have been pointed at a database of its own."""
    own = context.env.get("OPENCODE_DB") == locations.SECOND_DATABASE
    return locations.database({**context.env, "OPENCODE_DB": ""} if own else context.env)


def is_in_version_2(context: HostContext, conversation: str) -> bool:
    with reading(private_database(context, conversation)) as own, reading_users(version_2_database(context)) as users:
        return bool(session_row(own, conversation) or session_row(users, conversation))


def bring_back(context: HostContext, conversation: str, version_1: Path) -> None:
    """Adds the messages that are later than version 1's last. Subagents' results come along, but not their own."""
    private = private_database(context, conversation)
    with contextlib.ExitStack() as stack:
        own = stack.enter_context(reading(private))
        users = stack.enter_context(reading_users(version_2_database(context)))
        if not (source := own if session_row(own, conversation) else users):
            return
        if not (session := session_row(source, conversation)):
            return
        db = stack.enter_context(writing(version_1))
        had = dict(db.execute("SELECT id, time_created FROM message WHERE session_id = ?", [conversation]))
        last = max(had.values(), default=0)
        whole = copying.merged(conversation, own, users, [])
        new = [each for each in whole if each.created > last and each.id not in had and each.type != "system"]
        if had and not any(each.type == "user" for each in new):
            return
        for project in source.execute("SELECT * FROM project WHERE id = ?", [session["project_id"]]):
            insert(db, "project", dict(project), "ON CONFLICT DO NOTHING")
        row = session | {"title": session["title"] or "", "revert": None, "metadata": None}
        row["permission"] = _denials(session["permission"])
        insert(db, "session", row, "ON CONFLICT DO NOTHING")
        _end_undo(db, conversation)
        writer = _Writer(db, session, whole)
        for message in new:
            writer.add(message)
    if own:
        with writing(private) as db:
            copying.note_seen(db, "version 1", conversation, writer.written)


def _denials(rules: str | None) -> str | None:
    names = {new: old for old, new in RENAMED_RULES.items()}
    denials = [
        {"permission": names.get(rule["action"], rule["action"]), "pattern": rule["resource"], "action": "deny"}
        for rule in as_objects(json.loads(rules or "[]"))
        if rule.get("effect") == "deny" and rule != NO_CODE_MODE
    ]
    return json.dumps(denials) if denials else None


def _end_undo(db: sqlite3.Connection, session: str) -> None:
    """As a prompt does. Otherwise the new messages would count as undone too."""
    undone = parsed(db.execute("SELECT revert FROM session WHERE id = ?", [session]).fetchone()[0]).get("messageID")
    later = "(time_created, id) >= (SELECT time_created, id FROM message WHERE id = ?)"
    db.execute(f"DELETE FROM message WHERE session_id = ? AND {later}", [session, undone])
    db.execute("UPDATE session SET revert = NULL WHERE id = ?", [session])


class _Writer:
    def __init__(self, db: sqlite3.Connection, session: Json, whole: list[MessageRow]) -> None:
        self._db, self._session = db, session
        answer = next((each.data() for each in reversed(whole) if each.type == "assistant"), {})
        model = parsed(session["model"]) or as_object(answer.get("model"))
        self._model = {"providerID": as_text(model.get("providerID")), "modelID": as_text(model.get("id"))}
        self._agent = session["agent"] or "build"
        self._prompt = next((each.id for each in whole if each.type == "user"), "")
        self._time = 0
        self.written: list[str] = []

    def add(self, message: MessageRow) -> None:
        data = message.data()
        text = {"type": "text", "text": as_text(data.get("text"))}
        match message.type:
            case "user":
                self._ask(message.id, message, [text, *self._files(message, as_objects(data.get("files")))])
            case "synthetic":
                self._ask(message.id, message, [text | {"synthetic": True}])
            case "assistant":
                self._answer(message.id, message, data, list(self._parts(message, data)))
            case "compaction" if summary := as_text(data.get("summary")):
                part: Json = {"type": "compaction", "auto": False}
                if kept := as_text(as_object(data.get("metadata")).get("keepID")):
                    part["tail_start_id"] = kept
                self._ask(message.id, message, [part])
                id = new_id("msg", message.created + 1)
                self._answer(id, message, {}, [text | {"text": summary}], summary=True)

    def _ask(self, id: str, message: MessageRow, parts: list[Json]) -> None:
        self._prompt = id
        self._write(id, message, {"role": "user", "agent": self._agent, "model": self._model}, parts)

    def _answer(self, id: str, message: MessageRow, data: Json, parts: list[Json], **more: object) -> None:
        folder, model = self._session["directory"], as_object(data.get("model"))
        about = {"role": "assistant", "parentID": self._prompt, "mode": self._agent, "agent": self._agent}
        about |= {"providerID": model["providerID"], "modelID": model["id"]} if model else self._model
        about |= {"path": {"cwd": folder, "root": folder}, "cost": data.get("cost", 0)}
        about |= {"tokens": data.get("tokens", _TOKENS), "finish": data.get("finish", "stop")}
        self._write(id, message, about | more, parts)

    def _write(self, id: str, message: MessageRow, about: Json, parts: list[Json]) -> None:
        # Version 1 sorts by time, and version 2 stores a queued prompt with the time at which it was typed.
        self._time = time = max(message.created, self._time + 1)
        about["time"] = {"created": time} | ({"completed": time} if about["role"] == "assistant" else {})
        row = {"session_id": self._session["id"], "time_created": time, "time_updated": time}
        insert(self._db, "message", row | {"id": id, "data": json.dumps(about)})
        for count, part in enumerate(parts):
            names = {"id": new_id("prt", time, count), "message_id": id}
            insert(self._db, "part", row | names | {"data": json.dumps(part)})
        self.written.append(id)

    def _parts(self, message: MessageRow, data: Json) -> Iterator[Json]:
        """Reasoning is left out, since each version keeps a provider's signature of it in another form."""
        for part in as_objects(data.get("content")):
            if part.get("type") == "text":
                yield {"type": "text", "text": as_text(part.get("text"))}
            elif part.get("type") == "tool":
                name, state = as_text(part.get("name")), as_object(part.get("state"))
                renamed = _ARGUMENTS.get(name, {})
                old: Json = {"time": {"start": message.created, "end": as_count(message.updated)}}
                old["input"] = {renamed.get(key, key): value for key, value in as_object(state.get("input")).items()}
                if state.get("status") == "completed":
                    output = "\n".join(each["text"] for each in as_objects(state.get("content")) if "text" in each)
                    old |= {"status": "completed", "output": output, "title": "", "metadata": {}}
                else:
                    why = as_text(as_object(state.get("error")).get("message"))
                    old |= {"status": "error", "error": why or "The call was interrupted."}
                yield {"type": "tool", "callID": as_text(part.get("id")), "tool": _TOOLS.get(name, name), "state": old}

    def _files(self, message: MessageRow, files: list[Json]) -> Iterator[Json]:
        blobs = message.blobs(self._session["id"]) if files else []
        for file in files:
            apart = (each["data"] for each in blobs if each["hash"] in as_text(file.get("uri")))
            mime = as_text(file.get("mime"))
            if content := as_text(file.get("data")) or base64.b64encode(next(apart, b"")).decode():
                yield {"type": "file", "mime": mime, "url": f"data:{mime};base64,{content}"}
