import json
import os
import uuid

import pytest

from bridge_adapters.claude import history
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path / "home"), "CLAUDE_CONFIG_DIR": str(tmp_path / "moved [1]")}


@pytest.fixture
def write(tmp_path):
    def write(*rows, changed=1000, id=None, folder="-work"):
        """Each row is the child of the one before, unless it says otherwise. A string is a line as it is."""
        path = tmp_path / "moved [1]" / "projects" / folder / f"{id or uuid.uuid4()}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines, parent = [], None
        for number, row in enumerate(rows):
            if isinstance(row, dict) and row["type"] in ("user", "assistant", "system", "attachment"):
                linked = {"parentUuid": parent, "uuid": f"row{number}", "cwd": "/work"} | row
                parent = linked["uuid"]
                lines.append(json.dumps(linked))
            else:
                lines.append(row if isinstance(row, str) else json.dumps(row))
        path.write_text("\n".join(lines))
        os.utime(path, (changed, changed))
        return path

    return write


def user(content, **more):
    return {"type": "user", "message": {"content": content}, **more}


def agent(text, model="opus", **more):
    return {"type": "assistant", "message": {"model": model, "content": [{"type": "text", "text": text}]}, **more}


def said(env, id):
    return [message.text for message in history.conversation(env, id)[1]]


def titles(env, limit=50):
    return [each.title for each in history.conversations(env, limit)]


def test_the_newest_come_first_and_only_real_conversations_count(env, write):
    write(user("oldest"), changed=1)
    write(user("older"), changed=2)
    newest = write(user("new\n  est"), changed=3)
    write(user("a stale copy"), changed=2.5, id=newest.stem, folder="-elsewhere")
    write()
    write(user("<command-name>/context</command-name>"))
    write(user("a subagent's task", isSidechain=True))
    write(user("a subagent's task"), id="agent-a1")
    os.mkfifo(newest.with_stem(str(uuid.uuid4())))
    assert titles(env, 2) == ["new est", "older"]
    first = history.conversations(env, 1)[0]
    assert (first.host, first.id, first.cwd, first.updated_at) == ("claude", newest.stem, "/work", 3)


def test_a_name_beats_a_made_title_which_beats_the_first_prompt(env, write):
    made = {"type": "ai-title", "aiTitle": "Made"}
    names = [{"type": "custom-title", "customTitle": name} for name in ("Old name", "Name")]
    write(user("first"), agent("x" * 1_000_000), *names, made, changed=3)
    write(user("first"), made, changed=2)
    write(user([{"type": "image", "source": "x" * 1_000_000}, {"type": "text", "text": "y" * 500}]), changed=1)
    assert titles(env) == ["Name", "Made", "y" * 99 + "…"]


def test_only_what_was_typed_and_said_is_kept(env, write):
    context = "<system-reminder>be good</system-reminder>\n<ide_opened_file>a.py</ide_opened_file>"
    path = write(
        user("Caveat", isMeta=True),
        user("<command-name>/model</command-name>"),
        user("<local-command-stdout>Set</local-command-stdout>"),
        user("<bash-input>ls</bash-input>"),
        user(f"{context}<div> is broken"),
        agent("Looking."),
        user([{"type": "tool_result", "content": "output"}]),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and the css"}},
        user("An agent finished", origin={"kind": "task-notification"}),
        user("[Request interrupted by user]"),
        agent("No response requested.", model="<synthetic>"),
        user(
            "<command-message>init</command-message>\n<command-name>/init</command-name><command-args>a</command-args>"
        ),
        user([{"type": "image"}]),
    )
    assert said(env, path.stem) == ["<div> is broken", "Looking.", "and the css", "/init a", "[Image]"]
    assert titles(env) == ["<div> is broken"]


def test_a_branch_that_was_rewound_is_left_out(env, write):
    path = write(user("one"), agent("1"), user("wrong"), agent("no"), user("two", parentUuid="row1"), agent("2"))
    assert said(env, path.stem) == ["one", "1", "two", "2"]


def test_the_folder_is_the_one_in_which_it_was_started(env, write):
    write(user("forked", cwd="/source"), agent("1", cwd="/my.fork"), agent("2", cwd="/my.fork/sub"), folder="-my-fork")
    assert history.conversations(env, 1)[0].cwd == "/my.fork"


def test_damage_costs_only_the_damaged_lines(env, write):
    junk = ["\0\0", "[1]", "[" * 5000, '{"type": "user", "message": 3, "uuid": [], "parentUuid": 1}']
    path = write(*junk, user("cut \ud83d"), agent("1"), user("two", parentUuid="lost"), '{"parentUuid": "row6", "ty')
    assert said(env, path.stem) == ["cut ?", "1", "two"]


def test_what_is_not_there_is_not_found(env, write):
    assert titles(env) == []
    path = write(user("one"))
    for id in ("", "*", "../x", f"../-work/{path.stem}", "\0", str(uuid.uuid4())):
        assert history.conversation(env, id) is None


@pytest.mark.hosts
async def test_the_real_hosts_compaction_name_and_fork_are_followed(tmp_path, workspace):
    async with machine_in(tmp_path) as machine:
        for text, *options in (["one"], ["/compact", "-c"], ["two", "-c", "--name", "Birds"]):
            await hold_conversation(machine, "claude", workspace, text, *options)
        await hold_conversation(machine, "claude", workspace, "three", "-c", "--fork-session")
    fork, source = history.conversations(machine.env, 50)
    assert (source.title, source.cwd) == ("Birds", str(workspace))
    assert said(machine.env, source.id) == ["one", "done", "two", "done"]
    assert said(machine.env, fork.id)[-4:] == ["two", "done", "three", "done"]
