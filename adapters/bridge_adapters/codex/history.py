"""Codex's own conversations: the rollouts under `sessions/`, of which its state database is only an index.

A fork or a rewind starts a new rollout, whose first line says how much of an older one comes before it.
"""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bridge.model.history import PastConversation, PastMessage
from bridge_adapters.codex.home import codex_home
from bridge_adapters.common.history import (
    HEAD_BYTES,
    as_title,
    joined,
    last_records,
    latest_time,
    newest_first,
    records,
    seconds,
)
from bridge_adapters.common.schema import Json, as_count, as_object, as_objects, as_text

_NAME = re.compile(r"rollout-[\dT-]{19}-(?P<thread>[0-9a-f-]{36})(?:_(?P<rollout>[0-9a-f-]{36}))?\.jsonl")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


class _Rollout(NamedTuple):
    id: str
    thread: str
    path: str
    changed: float


def conversations(env: Mapping[str, str], limit: int) -> list[PastConversation]:
    store = _Store(env)
    return list(islice(filter(None, map(store.describe, store.threads)), max(limit, 0)))


def conversation(env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
    store = _Store(env)
    if id not in store.threads or not (past := store.describe(id)):
        return None
    messages: list[PastMessage] = []
    for row in store.events(id):
        event = as_object(row.get("payload"))
        if message := _message(row):
            messages.append(message)
        elif event.get("type") == "thread_rolled_back" and (turns := as_count(event.get("num_turns"))):
            # Older versions rewound in this way.
            prompts = [index for index, each in enumerate(messages) if each.role == "user"]
            del messages[min(prompts[-turns:], default=0) :]
    return past, messages


def last_said_at(env: Mapping[str, str], id: str) -> float:
    for rollout in _rollouts(codex_home(env) / "sessions", f"*/*/*/*{glob.escape(id)}*.jsonl"):
        # Codex also adds rows when a turn is over, and when it resumes a thread.
        return rollout.changed if (time := latest_time(rollout.path, b'"event_msg"', _message)) is None else time
    return 0


def developer_texts(env: Mapping[str, str], id: str) -> Iterator[str]:
    """The instructions that the model has been given in a thread, in order."""
    store = _Store(env)
    for row in store.rows(id, "response_item") if id in store.threads else ():
        if (item := as_object(row.get("payload"))).get("role") == "developer":
            yield "\n".join(as_text(part.get("text")) for part in as_objects(item.get("content")))


class _Store:
    def __init__(self, env: Mapping[str, str]) -> None:
        folder = codex_home(env)
        live = _rollouts(folder / "sessions", "*/*/*/*.jsonl")
        self._rollouts = {each.id: each for each in (*_rollouts(folder / "archived_sessions", "*.jsonl"), *live)}
        # Ids rise with time, so a thread's greatest is the rollout in use.
        current = {each.thread: each for each in sorted(live, key=lambda each: (each.id != each.thread, each.id))}
        self.threads = {each.thread: each for each in live if current[each.thread] is each}
        """The most recent first."""
        index = records(str(folder / "session_index.jsonl"))
        self._names = {as_text(entry.get("id")): as_text(entry.get("thread_name")).strip() for entry in index}

    def describe(self, thread: str) -> PastConversation | None:
        rollout = self.threads[thread]
        meta = _meta(rollout)
        if meta.get("parent_thread_id") or as_object(meta.get("source")).keys() & {"subagent", "internal"}:
            return None
        messages = filter(None, map(_message, self.events(thread, HEAD_BYTES)))
        if not (first := next((each.text for each in messages if each.role == "user"), None)):
            return None
        turns = [row for row in last_records(rollout.path, b'"turn_context"') if row.get("type") == "turn_context"]
        if not (
            cwd := as_text(as_object(turns[-1].get("payload")).get("cwd") if turns else None)
            or as_text(meta.get("cwd"))
        ):
            return None
        title = as_title(self._names.get(thread) or first)
        return PastConversation(host="codex", id=thread, cwd=cwd, title=title, updated_at=rollout.changed)

    def events(self, thread: str, max_bytes: int | None = None) -> Iterator[Json]:
        """What Codex's own terminal shows. The model's side of a rollout mixes context in with the person's words."""
        return self.rows(thread, "event_msg", max_bytes)

    def rows(self, thread: str, kind: str, max_bytes: int | None = None) -> Iterator[Json]:
        ends: dict[str, int | None] = {}
        rollout: _Rollout | None = self.threads[thread]
        end = max_bytes
        while rollout and rollout.path not in ends:
            ends[rollout.path] = end
            base = as_object(_meta(rollout).get("history_base"))
            rollout, end = self._rollouts.get(as_text(base.get("thread_id"))), as_count(base.get("end_byte_offset"))
            end = min(end, max_bytes or end)
        for path, end in reversed(ends.items()):
            for row in records(path, f'"{kind}"'.encode(), end=end):
                if row.get("type") == kind:
                    yield row


def _rollouts(folder: Path, pattern: str) -> list[_Rollout]:
    return [
        _Rollout(name["rollout"] or name["thread"], name["thread"], path, changed)
        for changed, path in newest_first(folder, pattern)
        if (name := _NAME.fullmatch(os.path.basename(path)))
    ]


def _meta(rollout: _Rollout) -> Json:
    first = next(records(rollout.path, end=1), {})
    return as_object(first.get("payload")) if first.get("type") == "session_meta" else {}


def _message(row: Json) -> PastMessage | None:
    event, time = as_object(row.get("payload")), seconds(row.get("timestamp"))
    item = as_object(event.get("item")) if event.get("type") == "item_completed" else event
    content = as_objects(item.get("content"))
    said = joined(
        [as_text(item.get("message")), as_text(item.get("text")), *(as_text(each.get("text")) for each in content)]
    )
    match item.get("type"):
        case "UserMessage" | "user_message":
            if said.startswith("# ") and _AFTER_EDITOR_CONTEXT in said:
                said = said.partition(_AFTER_EDITOR_CONTEXT)[2].strip()
            if not said and any("image" in as_text(each.get("type")) for each in content):
                said = "[Image]"
            return PastMessage("user", said, time) if said else None
        case "AgentMessage" | "agent_message" | "Plan" if said:
            return PastMessage("assistant", said, time)
    return None
