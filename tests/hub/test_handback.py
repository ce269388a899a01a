"""When a session is handed back to its host's terminal, and what the person is told."""

import shlex
import subprocess

import pytest


async def hand_back(session, **body):
    return await session.api.request("POST", f"sessions/{session.id}/handback", body)


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "it's a $(project)").mkdir()
    return folder


async def test_the_host_is_freed_and_the_command_starts_it_in_the_workspace(session, agent, fake, workspace):
    agent.link.remember("talk 1")
    agent.end()
    await session.completed()
    (workspace / ".env").write_text("API_KEY=made-up-0123456789abcdef\n")
    await session.set_mode("plan")

    status, answer = await hand_back(session)
    assert (status, agent.closed, answer["argv"][1:]) == (200, True, ["--resume", "talk 1"])
    line = answer["command"].replace(shlex.quote(answer["argv"][0]), 'printf "%s\n" "$PWD"')
    printed = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [str(workspace), "--resume", "talk 1"]
    assert ["plan mode" in answer["notes"][0], "markers" in answer["notes"][1]] == [True, True]
    assert "gate does not go with it" in (await session.first("notice"))["text"]

    await session.send("Go on.")
    assert (await fake.prompted(2)).spec.conversation == "talk 1"


async def test_work_is_ended_only_on_request(session, agent):
    agent.link.remember("talk")
    await session.send("Queued.")
    status, refusal = await hand_back(session)
    assert (status, "`--stop`" in refusal["error"]["message"], agent.closed) == (409, True, False)

    assert (await hand_back(session, stop=True))[0] == 200
    state = await session.state()
    assert (state["status"], state["queue"], agent.closed, len(agent.prompts)) == ("idle", [], True, 1)
    assert (await session.ended())["status"] == "stopped"


async def test_a_conversation_that_the_host_does_not_have_yet_is_refused(api, session, agent, workspace):
    agent.link.remember("talk")
    agent.end()
    await session.completed()
    fork = await api.ok("POST", f"sessions/{session.id}/fork", {})
    for id in (fork["id"], (await api.session("fake", workspace)).id):
        status, refusal = await api.request("POST", f"sessions/{id}/handback", {"stop": True})
        assert (status, "a message first" in refusal["error"]["message"]) == (409, True)
