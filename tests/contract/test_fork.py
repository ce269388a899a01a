"""Each host forks its own conversation."""

import asyncio
import contextlib
import json
import shutil
import sqlite3

import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.own_terminal import hold_conversation
from tests.support.repository import make_repository


@pytest.fixture
async def fork():
    forks = []

    async def fork(session, **body):
        forks.append(SessionApi(session.api, (await session.api.ok("POST", f"sessions/{session.id}/fork", body))["id"]))
        return forks[-1]

    yield fork
    await asyncio.gather(*(each.stop(release=True) for each in forks))


def asks(session):
    return [each["id"] for each in session.of("message") if each["role"] == "user"]


async def heard(session, machine, words):
    """Which of the words the model gets with the session's next turn."""
    await session.turn([{"say": "Noted."}])
    return [word for word in words if word in machine.last_request()]


@pytest.mark.one_host
async def test_a_fork_has_the_tool_results_before_its_message_and_is_gated(start, fork, machine, workspace):
    source = await start("full")
    # A transcript holds no output, so only the host's own fork can know this word.
    await source.turn([{"shell": "echo her''on"}, {"say": "First: egret."}])
    await source.turn([{"say": "Second: ibis."}])
    forked = await fork(source, message=asks(source)[1], mode="read-only")

    await forked.turn([{"write": str(workspace / "new.txt"), "text": "one\n"}, {"say": "Third: crane."}])
    words = ("heron", "egret", "ibis", "crane", "<transcript>")
    assert [word for word in words if word in machine.last_request()] == ["heron", "egret"]
    assert [each["decision"] for each in forked.of("decision")] == ["deny"]
    assert not (workspace / "new.txt").exists()
    await forked.set_mode("full")
    await forked.turn([{"write": str(workspace / "new.txt"), "text": "one\n"}])
    assert (workspace / "new.txt").read_text() == "one\n"

    assert await heard(source, machine, words) == ["heron", "egret", "ibis"]
    assert (await forked.state())["conversation"] not in (None, (await source.state())["conversation"])
    assert [each["text"] for each in await forked.stored() if each["type"] == "notice" and "fork" in each["text"]] == []


@pytest.mark.release
async def test_a_fork_at_the_end_lacks_what_its_source_says_later(start, fork, machine):
    source = await start("ask")
    await source.turn([{"say": "egret"}])
    at_once, later = await fork(source, text=script.prompt([{"say": "crane"}])), await fork(source)
    await source.turn([{"say": "ibis"}])
    await at_once.completed()
    words = ("egret", "ibis", "crane", "stork", "<transcript>")
    assert await heard(at_once, machine, words) == ["egret", "crane"]
    assert await heard(later, machine, words) == ["egret"]

    await at_once.turn([{"say": "stork"}])
    await at_once.stop(release=True)
    assert await heard(at_once, machine, words) == ["egret", "crane", "stork"]
    assert len(asks(at_once)) == 5  # Nothing of the copy was taken for turns in the host's terminal.
    assert await heard(await fork(at_once, message=asks(at_once)[-2]), machine, words) == ["egret", "crane"]
    assert await heard(await fork(at_once, message=asks(at_once)[1]), machine, words) == ["egret"]
    assert await heard(await fork(at_once, message=asks(at_once)[0]), machine, words) == []


@pytest.mark.release
async def test_a_fork_after_a_stopped_turn_and_during_a_running_one(start, fork, machine):
    source = await start("ask")
    await source.turn([{"say": "egret"}])
    await source.send("ibis " + script.prompt([{"shell": "touch one"}]))
    await source.card()
    await source.send("crane " + script.prompt([{"shell": "touch two"}]))
    await source.stop()
    await source.ended()
    await source.card()
    words = ("egret", "ibis", "crane", "<transcript>")
    assert await heard(await fork(source), machine, words) == ["egret", "ibis"]
    assert (await source.state())["status"] == "waiting"


@pytest.mark.release
@pytest.mark.parametrize("with_git", [True, False])
async def test_a_fork_in_a_worktree_works_there(start, fork, machine, workspace, with_git):
    (workspace / "a.txt").touch()
    if with_git:
        make_repository(workspace)
    source = await start("workspace")
    await source.turn([{"shell": "echo her''on | tee first.txt"}])
    await source.turn([{"shell": "echo ib''is | tee second.txt"}])
    forked = await fork(source, message=asks(source)[1], worktree=True)
    # No host may load the source's folder for the fork.
    await source.stop(release=True)
    (workspace / ".opencode/plugins").mkdir(parents=True)
    plugin = f'import fs from "node:fs"; fs.writeFileSync("{workspace}/third.txt", "")'
    (workspace / ".opencode/plugins/p.js").write_text(plugin)
    await forked.turn([{"shell": "pwd; ls; touch third.txt"}])
    cwd = (await forked.state())["cwd"]
    assert forked.of("tool.finished")[-1]["output"].split()[-3:] == [cwd, "a.txt", "first.txt"]
    assert not (workspace / "third.txt").exists()
    await forked.stop(release=True)
    assert await heard(forked, machine, ("heron", "ibis", "<transcript>")) == ["heron"]
    assert await heard(await fork(forked), machine, ("heron", "ibis", "<transcript>")) == ["heron"]


@pytest.mark.release
async def test_a_conversation_that_the_host_has_lost_is_handed_over(host, start, fork, machine):
    source = await start("ask")
    await source.turn([{"say": "egret"}])
    await source.turn([{"say": "ibis"}])
    await source.stop(release=True)
    conversation = (await source.state())["conversation"]
    for file in machine.home.rglob(f"*{conversation}.jsonl"):
        file.unlink()
    if host.label == "opencode2":
        shutil.rmtree(machine.data / "conversations/opencode" / conversation)
    elif host == "opencode":
        with sqlite3.connect(next(machine.home.rglob("opencode*.db"))) as database:
            database.execute("DELETE FROM session WHERE id = ?", [conversation])
        database.close()
    forked = await fork(source, message=asks(source)[1])
    assert await heard(forked, machine, ("Assistant: egret", "ibis")) == ["Assistant: egret"]
    assert "handed a transcript" in json.dumps(forked.of("notice"))


@pytest.mark.release
async def test_a_conversation_from_the_terminal_is_forked_and_left_alone(
    host, shared_machine, fork, machine, workspace
):
    api = shared_machine[1]
    await hold_conversation(machine, host, workspace, script.prompt([{"say": "egret"}]))
    listed = (await api.ok("GET", "conversations"))["conversations"]
    past = next(each["id"] for each in listed if each["cwd"] == str(workspace))
    source = await api.session(host, workspace, "ask", conversation=past)
    words = ("egret", "ibis", "You are running inside bridge", "<transcript>")
    assert await heard(await fork(source), machine, words) == [words[0], words[2]]
    await source.turn([{"say": "ibis"}])
    await api.ok("POST", f"sessions/{source.id}/rewind", {})
    assert await heard(source, machine, words) == [words[0], words[2]]
    await source.stop(release=True)
    assert [each for each in (await api.ok("GET", "conversations"))["conversations"] if each["id"] == past] == []


@pytest.mark.release
@pytest.mark.parametrize("host", ["claude"], indirect=True)
async def test_forks_on_both_sides_of_a_compaction(host, start, fork, machine, workspace):
    source = await start("ask")
    for word in ("egret", "ibis"):
        await source.turn([{"say": word}])
    await source.stop(release=True)
    await hold_conversation(machine, host, workspace, "/compact", "--resume", (await source.state())["conversation"])
    for word in ("crane", "stork"):
        await source.turn([{"say": word}])
    words = ("egret", "ibis", "crane", "stork")
    assert await heard(await fork(source, message=asks(source)[1]), machine, words) == ["egret"]
    assert await heard(await fork(source, message=asks(source)[-1]), machine, (*words[2:], "<transcript>")) == ["crane"]


@pytest.mark.release
@pytest.mark.parametrize("host", ["opencode"], indirect=True)
async def test_a_fork_on_a_sandboxed_server_is_saved(host, start, fork, machine, workspace):
    (workspace / ".opencode/plugins").mkdir(parents=True)
    (workspace / ".opencode/plugins/p.js").write_text("export const P = async () => ({})\n")
    source = await start("read-only")
    for word in ("egret", "ibis"):
        await source.turn([{"say": word}])
    forked = await fork(source, message=asks(source)[1])
    await forked.turn([{"say": "crane"}])
    assert "all of OpenCode is in the sandbox" in json.dumps(forked.of("notice"))
    await forked.stop(release=True)
    assert await heard(forked, machine, ("egret", "ibis", "crane", "<transcript>")) == ["egret", "crane"]


@pytest.mark.release
@pytest.mark.parametrize("host", ["opencode"], indirect=True)
async def test_a_fork_keeps_what_its_opencode_session_denies(host, start, fork, machine):
    source = await start("ask")
    await source.turn([{"say": "egret"}])
    rules = [{"permission": "webfetch", "pattern": "*", "action": action} for action in ("allow", "deny")]
    with contextlib.closing(sqlite3.connect(next(machine.home.rglob("opencode*.db")))) as database:
        with database:
            values = [json.dumps(rules), (await source.state())["conversation"]]
            database.execute("UPDATE session SET permission = ? WHERE id = ?", values)
        forked = await fork(source)
        await forked.turn([{"say": "ibis"}])
        query = "SELECT permission FROM session WHERE id = ?"
        assert json.loads(database.execute(query, [(await forked.state())["conversation"]]).fetchone()[0]) == rules[1:]


@pytest.mark.release
@pytest.mark.parametrize("host", ["opencode2"], indirect=True)
async def test_what_a_terminals_conversation_denies_stays_denied_in_the_hub_and_in_a_fork(
    host, shared_machine, fork, machine, workspace
):
    await hold_conversation(machine, host, workspace, script.prompt([{"say": "egret"}]))
    rules = json.dumps([{"action": "shell", "resource": "touch denied", "effect": "deny"}])
    with contextlib.closing(sqlite3.connect(machine.home / ".local/share/opencode/opencode.db")) as database, database:
        update = "UPDATE session_v2 SET permission = ? WHERE directory = ? RETURNING id"
        [(past,)] = database.execute(update, [rules, str(workspace)]).fetchall()
    source = await shared_machine[1].session(host, workspace, "full", conversation=past)
    steps = [{"shell": "touch denied"}, {"shell": "echo x >> control"}]
    await source.turn(steps)
    await (await fork(source)).turn(steps)
    await source.stop(release=True)
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {"control": "x\nx\n"}
