import json
import os
import uuid

import pytest

from bridge_adapters.codex import history
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in

A, B, C, D, E = (str(uuid.UUID(int=number)) for number in range(1, 6))


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path / "home"), "CODEX_HOME": str(tmp_path)}


@pytest.fixture
def write(tmp_path):
    def write(name, *rows, changed=1000, folder="sessions/2026/01/02", **meta):
        path = tmp_path / folder / f"rollout-2026-01-02T03-04-05-{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = [{"type": "session_meta", "payload": {"cwd": "/work", "source": "cli", **meta}}, *rows]
        path.write_text("".join(row if isinstance(row, str) else json.dumps(row) + "\n" for row in rows))
        os.utime(path, (changed, changed))
        return path

    return write


def event(type, **fields):
    return {"type": "event_msg", "payload": {"type": type, **fields}}


def item(type, text):
    return event("item_completed", item={"type": type, "content": [{"type": "text", "text": text}]})


def turn(text):
    return item("UserMessage", text), item("AgentMessage", text.upper())


def said(env, id):
    return [message.text for message in history.conversation(env, id)[1]]


def titles(env, limit=50):
    return [each.title for each in history.conversations(env, limit)]


def test_the_newest_come_first_and_only_real_conversations_count(env, write):
    write(A, *turn("older"), changed=1)
    write(B, *turn("newer"), {"type": "turn_context", "payload": {"cwd": "/moved"}}, changed=2)
    write(C, {"type": "response_item", "payload": {"role": "user", "content": [{"text": "# AGENTS.md"}]}})
    write(D, *turn("a subagent's task"), source={"subagent": "review"})
    write(E, *turn("archived"), folder="archived_sessions")
    assert titles(env) == ["newer", "older"]
    [first] = history.conversations(env, 1)
    assert (first.host, first.id, first.cwd, first.updated_at) == ("codex", B, "/moved", 2)
    assert [history.conversation(env, id) for id in (C, D, E)] == [None] * 3


def test_the_last_name_is_the_title(env, write, tmp_path):
    write(A, *turn("one"))
    names = (json.dumps({"id": A, "thread_name": name}) for name in ("Old", "New"))
    (tmp_path / "session_index.jsonl").write_text("\n".join(names))
    assert titles(env) == ["New"]


def test_a_rewind_and_a_fork_begin_with_part_of_an_older_rollout(env, write):
    base = {"thread_id": A, "end_byte_offset": write(A, *turn("one")).stat().st_size}
    write(A, *turn("one"), *turn("wrong"), changed=3)
    rewound = write(f"{A}_{B}", *turn("two"), history_base=base, changed=1)
    write(C, *turn("fork"), history_base={"thread_id": B, "end_byte_offset": rewound.stat().st_size}, changed=2)
    assert [(each.id, each.title) for each in history.conversations(env, 50)] == [(C, "one"), (A, "one")]
    assert said(env, A) == ["one", "ONE", "two", "TWO"]
    assert said(env, C) == ["one", "ONE", "two", "TWO", "fork", "FORK"]


def test_the_older_format_is_read(env, write):
    write(
        A,
        event("user_message", message="# Context from my IDE setup:\n\na.py\n\n## My request for Codex:\none"),
        event("agent_message", message="ONE"),
        event("user_message", message="wrong"),
        event("agent_message", message="WRONG"),
        event("thread_rolled_back", num_turns=1),
        event("item_completed", item={"type": "Plan", "text": "1. Do it"}),
    )
    assert said(env, A) == ["one", "ONE", "1. Do it"]


def test_damage_costs_only_the_damaged_lines(env, write):
    junk = ["\0\n", '["event_msg"]\n', {"type": "event_msg", "payload": 3}, event("item_completed", item=[])]
    write(A, *junk, *turn("one"), '{"type": "event_msg", "pay', history_base={"thread_id": A, "end_byte_offset": "x"})
    write(B, *turn("two"), history_base={"thread_id": E, "end_byte_offset": 9})
    write(C).write_text("")
    assert sorted(titles(env)) == ["one", "two"]
    assert said(env, A) == ["one", "ONE"]


def test_the_time_of_the_last_message_is_not_that_of_later_rows(env, write):
    asked, answered = turn("one")
    rows = {"10": asked, "20": answered, "30": event("task_complete")}
    write(A, *(row | {"timestamp": f"1970-01-01T00:00:{second}.000Z"} for second, row in rows.items()))
    assert [message.time for message in history.conversation(env, A)[1]] == [10, 20]
    assert [history.last_said_at(env, id) for id in (A, B, "*")] == [20, 0, 0]


def test_what_is_not_there_is_not_found(env, write):
    assert titles(env) == []
    write(A, *turn("one"))
    for id in ("", "*", "../x", "\0", B):
        assert history.conversation(env, id) is None


@pytest.mark.hosts
async def test_the_real_hosts_fork_is_followed(tmp_path, workspace):
    async with machine_in(tmp_path, files_server=False) as machine:
        await hold_conversation(machine, "codex", workspace, "one")
        [source] = history.conversations(machine.env, 50)
        await hold_conversation(machine, "codex", workspace, "two", "fork", source.id, "-")
    [fork] = [each for each in history.conversations(machine.env, 50) if each.id != source.id]
    assert said(machine.env, source.id) == ["one", "done"]
    assert said(machine.env, fork.id) == ["one", "done", "two", "done"]
