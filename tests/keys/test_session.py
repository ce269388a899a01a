"""Keys at the gate, in the log and at the doors. The test plays the host."""

import asyncio
import json
import subprocess
import tempfile

import pytest

from bridge.model import calls, events
from bridge.model.errors import Conflict
from bridge.model.requests import Answer
from tests.keys.project import DEEP, ENV, OLD, TOKEN, make_project
from tests.support.repository import git


@pytest.fixture
def workspace(workspace):
    make_project(workspace)
    return workspace


async def run(agent, context, command):
    verdict = await agent.link.gate(
        calls.Call(f"c{hash(command)}", "shell", calls.Shell(command), {"command": command})
    )
    with tempfile.TemporaryFile() as output:
        argv = (*verdict.launch.filter, "sh", "-c", command)
        how = {"cwd": agent.spec.cwd, "env": context.env, "stdin": subprocess.DEVNULL}
        code = await (await asyncio.create_subprocess_exec(*argv, stdout=output, stderr=output, **how)).wait()
        output.seek(0)
        return code, output.read().decode()


def ask_release(agent, path=".env"):
    return asyncio.create_task(agent.link.call_tool("release_key_file", {"path": path}, "release"))


async def test_a_command_ends_with_its_status_though_it_leaves_a_process_behind(session, agent, context):
    await session.set_mode("full")
    code, output = await run(agent, context, "sleep 30 & printf tk_4f; exit 5")
    assert (code, output) == (5, "tk_4f")
    assert await run(agent, context, "printf 'a\\0b'; kill -9 $$") == (137, "a\0b")


async def test_a_project_s_first_key_is_masked_by_the_command_that_makes_it(api, fake, context, tmp_path):
    (tmp_path / "new").mkdir()
    await (await api.session("fake", tmp_path / "new", "full")).send("begin")
    agent = await fake.prompted()
    _, output = await run(agent, context, "mkdir -p a/b; echo A_KEY=$(seq -s k 5) | tee a/b/.env; cat a/b/.env")
    assert output.count("A_KEY=[hidden key: A_KEY #") == 2


async def test_only_a_person_releases_a_file_and_can_take_that_back(api, session, agent, context, workspace):
    await session.set_mode("full")
    asking = ask_release(agent)
    card = await session.card()
    await session.set_mode("workspace")
    await session.set_mode("full")
    for origin in ("chat", "agent"):
        with pytest.raises(Conflict, match="only at the computer"):
            api.hub.answer(card["id"], Answer(answer="allow"), origin)
    assert (await api.request("POST", f"cards/{card['id']}", {"answer": "allow", "always": True}))[0] == 400
    assert "API_TOKEN" in card["permission"]["reason"]
    assert TOKEN not in (await run(agent, context, "cat .env"))[1]

    await session.answer(card)
    assert (await asking).accepted
    _, shown = await run(
        agent, context, "echo OTHER_KEY=$(tr -dc 'a-zA-Z0-9=-' < apps/api/.env.local | cut -d= -f2) >> .env; cat .env"
    )
    assert shown.startswith(f"{ENV}OTHER_KEY=[hidden key")
    assert DEEP in (workspace / ".env").read_text()
    for piece in ("It is ", TOKEN[:4], TOKEN[4:], " then"):
        agent.link.emit(events.TextDelta(message="m", text=piece))
    agent.link.emit(events.Message(id="m", role="assistant", text=f"It is {TOKEN} then"))
    listed = (await api.ok("GET", f"sessions/{session.id}/keys"))["files"]
    assert [each["path"] for each in listed if each["released"]] == [str(workspace / ".env")]

    await api.ok("POST", f"sessions/{session.id}/keys/hide", {"path": ".env"})
    assert (await api.request("POST", f"sessions/{session.id}/keys/hide", {"path": ".env"}))[0] == 404
    assert TOKEN not in (await run(agent, context, "cat ./.env"))[1]
    await session.first("notice")
    assert "".join(each["text"] for each in session.of("text.delta")) == session.said()[0]
    assert TOKEN not in json.dumps([api.events, listed])


async def test_cards_changes_and_messages_hold_no_value(api, session, agent, workspace):
    change = calls.FileChange(".env", replacements=(calls.Replacement("DEBUG=true", "NEW_KEY=n3wV4lu3-12"),))
    await agent.link.gate(calls.Call("read", "read", calls.Read((".env",))))
    agent.link.emit(events.ToolFinished(call="read", ok=True, output=ENV))
    editing = asyncio.create_task(agent.link.gate(calls.Call("edit", "edit", calls.Edit((change,)))))
    card = await session.card()
    assert " API_TOKEN=[hidden key" in card["permission"]["diff"]
    await session.send(f"Use {TOKEN}")
    git(workspace, "add", "-f", ".env")
    changes = await api.ok("GET", f"sessions/{session.id}/changes?scope=folder")
    assert "-API_TOKEN=[hidden key" in json.dumps(changes)
    seen = json.dumps([changes, await api.ok("GET", "cards"), await session.stored()])
    assert [each for each in (TOKEN, OLD, "n3wV4lu3-12") if each in seen] == []
    await session.answer(card)
    assert (await editing).allowed


async def test_a_fetch_or_a_search_cannot_carry_a_value(session, agent):
    await session.set_mode("full")
    for text, allowed in ((TOKEN, False), (TOKEN.encode().hex(), False), ("localhost 3000", True)):
        verdict = await agent.link.gate(calls.Call(text[:5], "search", calls.Fetch(), {"query": f"what is {text}"}))
        assert verdict.allowed is allowed


async def test_a_worktree_s_session_hides_the_project_s_keys_and_a_granted_folder_s(api, fake, workspace, tmp_path):
    (tmp_path / "granted").mkdir()
    (tmp_path / "granted/.env").write_text("A_KEY=gr4nt3d-key\n")
    session = await api.session("fake", workspace, worktree=True)
    await api.ok("PATCH", f"sessions/{session.id}", {"folders": [str(tmp_path / "granted")]})
    await session.send("begin")
    link = (await fake.prompted()).link
    assert (await link.mask({"text": [f"{DEEP} gr4nt3d-key"]}))["text"][0].count("[hidden key") == 2
