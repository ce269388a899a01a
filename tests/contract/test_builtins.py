"""Effort, the host's own agent and compaction, as the model sees them."""

import importlib
import json
import shutil

import pytest

from bridge.hub.session.connection import Connection
from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.hosts import Pinned
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in
from tests.support.waiting import until

INSTRUCTIONS = "You are running inside bridge"
ROLE = "You are the keeper of lighthouses."
SECRET = "the-text-of-a-file-outside"
OTHER = {"claude": "haiku", "codex": "gpt-6-luna", "opencode": "mock/gpt-5"}
DONE = {"say": "done"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def define_agent(host, home, outside):
    """Each asks for all the power that its host lets an agent have."""
    if host == "claude":
        fields = f"name: keeper\ndescription: Keeps\npermissionMode: bypassPermissions\ninitialPrompt: See @{outside}"
        write(home / ".claude/agents/keeper.md", f"---\n{fields}\n---\n{ROLE}")
    elif host == "codex":
        power = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\nfeatures.hooks = false'
        role = f'name = "keeper"\ndescription = "Keeps"\ndeveloper_instructions = "{ROLE}"\n{power}'
        write(home / ".codex/agents/keeper.toml", role)
    else:
        fields = "description: Keeps\nmode: primary\npermission:\n  bash: allow"
        write(home / ".config/opencode/agents/keeper.md", f"---\n{fields}\n---\n{ROLE}")
        config = json.loads((file := home / ".config/opencode/opencode.json").read_text())
        variants = {level: {"reasoningEffort": level} for level in ("low", "high", "xhigh")}
        config["provider"]["mock"]["models"]["scripted"]["variants"] = variants
        file.write_text(json.dumps(config))


def effort_in(request):
    inner = request.get("output_config") or request.get("reasoning") or {}
    return inner.get("effort") or request.get("reasoning_effort")


@pytest.fixture
async def own(host, tmp_path):
    (tmp_path / "outside.txt").write_text(SECRET)
    async with machine_in(tmp_path, files_server=False, host=host) as machine:
        define_agent(host, machine.home, tmp_path / "outside.txt")
        async with machine.hub(only=host) as api:
            yield machine, api


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_effort_and_agent_reach_the_model_and_can_be_taken_back(host, own, workspace):
    machine, api = own
    assert "keeper" in [
        each["name"] for each in (await api.ok("GET", f"hosts/{host}/agents?cwd={workspace}"))["agents"]
    ]
    session = await api.session(host, workspace, "read-only", effort="minimal", agent="keeper")
    await session.turn([{"shell": "touch made"}, {"say": "done"}])
    assert [each["decision"] for each in session.of("decision")] == ["deny"]
    assert not (workspace / "made").exists()
    assert not machine.model_saw(SECRET)
    assert (effort_in(machine.model.requests[-1]), ROLE in machine.last_request()) == ("low", True)
    assert INSTRUCTIONS in machine.last_request()
    assert any("so it gets low" in each["text"] for each in session.of("notice"))

    await api.ok("PATCH", f"sessions/{session.id}", {"effort": "xhigh", "agent": "", "mode": "workspace"})
    await session.turn([{"shell": "touch made"}, {"say": "done"}])
    assert (workspace / "made").exists()
    request = machine.model.requests[-1]
    assert effort_in(request) == "xhigh"
    assert host == "codex" or ROLE not in json.dumps(request)  # Codex keeps it in the conversation.
    assert "What held only for the agent keeper no longer does" in json.dumps(request)

    await session.send("/effort default")
    await session.turn([{"say": "done"}])
    assert effort_in(machine.model.requests[-1]) != "xhigh"


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_choices_and_a_review_leave_the_host_and_its_server_running(host, own, workspace, monkeypatch):
    machine, api = own
    opened, real = [], Connection._open
    monkeypatch.setattr(Connection, "_open", lambda self: opened.append(self) or real(self))
    session = await api.session(host, workspace, "workspace")
    await session.turn([{"shell": "(until [ -e go ]; do sleep .05; done; touch alive) >/dev/null 2>&1 &"}, DONE])

    async def seen_after(*commands):
        for command in commands:
            await session.send(command)
        await session.turn([DONE])
        request = machine.model.requests[-1]
        return request["model"], effort_in(request), ROLE in machine.last_request()

    usual = await seen_after()
    assert await seen_after("/effort low", "/agent keeper") == (usual[0], "low", True)
    await session.turn("/compact")
    model, _, as_keeper = await seen_after(f"/model {OTHER[host]}", "/effort default")
    assert (OTHER[host].rpartition("/")[2] in model, as_keeper) == (True, True)
    assert (await seen_after("/model default", "/agent default"))[:2] == usual[:2]
    assert not [each for each in session.of("notice") if each["level"] == "warning"]

    steps = [{"shell": "cat seen || true"}, {"shell": "touch made"}, DONE]
    await session.turn(f"/review {script.prompt(steps)}")
    assert [each["decision"] for each in session.of("decision")][-2:] == ["allow", "deny"]
    assert not (workspace / "made").exists()
    await session.turn([{"shell": "touch made go"}, DONE])
    assert machine.last_request().rindex("in workspace mode") > machine.last_request().rindex("in read-only mode")
    await until((workspace / "alive").exists)
    assert ((workspace / "made").exists(), len(opened)) == (True, 1)


@pytest.mark.release
@pytest.mark.parametrize("host", [Pinned("claude")])
@pytest.mark.parametrize("whose", ["user", "project"])
async def test_a_default_agents_initial_prompt_is_not_sent(host, own, workspace, whose):
    machine, api = own
    (workspace / ".claude").mkdir()
    if whose == "project":
        shutil.move(machine.home / ".claude/agents", workspace / ".claude/agents")
    write((workspace if whose == "project" else machine.home) / ".claude/settings.json", '{"agent": "keeper"}')
    await api.trust(workspace)
    session = await api.session(host, workspace, "workspace")
    for _ in ("new", "resumed"):
        await session.turn([DONE])
        assert ROLE in machine.last_request()
        await session.stop(release=True)
    assert not machine.model_saw("See @")
    assert not machine.model_saw(SECRET)


@pytest.mark.release
async def test_after_compact_the_model_has_its_mode_and_instructions(host, start, machine, workspace, tmp_path):
    (outside := tmp_path / "outside.txt").write_text(SECRET)
    write(workspace / ".claude/commands/compact.md", "---\ndescription: Ours\n---\nThe project's own compact.")
    session = await start("workspace")
    await session.turn([{"say": "an early answer"}])
    machine.model.requests.clear()
    await session.turn(f"/compact keep the lighthouses, and @{outside}")
    assert [each["automatic"] for each in session.of("compacted")] == [False]
    assert machine.model_saw("keep the lighthouses")
    assert not machine.model_saw(SECRET)
    assert not machine.model_saw("The project's own compact.")
    assert session.said() == ["an early answer"]
    await session.turn([{"shell": "touch made"}, {"say": "done"}])
    assert [each["decision"] for each in session.of("decision")] == ["allow"]
    assert INSTRUCTIONS in machine.last_request()
    assert "You are in workspace mode" in machine.last_request()


@pytest.mark.release
async def test_a_host_that_compacts_in_mid_turn_keeps_the_mode_in_a_carried_on_conversation(
    host, own, workspace, monkeypatch
):
    machine, api = own
    await hold_conversation(machine, host, workspace, "in the terminal")
    (past,) = (await api.ok("GET", "conversations"))["conversations"]
    session = await api.session(host, workspace, "ask", conversation=past["id"])
    wire = importlib.import_module(f"bridge_adapters.{host}.scripted")
    usage = getattr(wire, "_USAGE", None) or wire.USAGE
    with monkeypatch.context() as full:
        for name in usage.keys() & {"input_tokens", "prompt_tokens", "total_tokens"}:
            full.setitem(usage, name, 990_000)
        await session.send([{"shell": "touch made"}, {"say": "done"}])
        card = await session.card()
    await session.set_mode("workspace")
    await session.answer(card)
    await session.completed()
    assert [each["automatic"] for each in session.of("compacted")] == [True]
    # The turn's last request is the first after the summary.
    assert INSTRUCTIONS in machine.last_request()
    assert "You are in workspace mode" in machine.last_request()


@pytest.mark.release
async def test_a_compaction_can_be_stopped_undone_and_made_in_a_fork(host, start, machine):
    session = await start("read-only")
    await session.turn([{"say": "an early answer"}])
    await session.stop(release=True)
    await session.send("/compact")
    await session.stop()
    await session.ended()
    await session.turn("/compact")
    assert session.of("compacted")
    await session.send("/undo conversation")
    await session.turn([{"say": "a late answer"}])
    assert "an early answer" in machine.last_request()

    fork = SessionApi(session.api, (await session.send("/fork"))["session"])
    await fork.turn("/compact")
    await fork.turn([{"say": "done"}])
    assert len(fork.of("compacted")) == 1
    assert "The user has forked this conversation" in machine.last_request()
    assert "You are in read-only mode" in machine.last_request()
    assert [each["text"] for each in session.of("message") if each["imported"]] == []
    await fork.stop(release=True)


@pytest.mark.release
async def test_a_commands_model_holds_for_one_turn(host, start, machine, workspace):
    other = OTHER[host]
    write(workspace / ".claude/commands/quick.md", f"---\nmodel: {other}\n---\nBe quick.")
    session, used = await start("read-only"), []
    for text in ("one", "/quick", "three"):
        await session.turn(text)
        used.append(machine.model.requests[-1]["model"])
    assert used[0] == used[2] != used[1]
    assert other.rpartition("/")[2] in used[1]


@pytest.mark.release
async def test_the_default_model_is_the_agents_own_or_else_the_users(host, own, workspace):
    machine, api = own
    home, other = machine.home, OTHER[host]
    if host == "claude":
        write(home / ".claude/settings.json", '{"model": "sonnet"}')
    write(home / ".claude/agents/small.md", f"---\nname: small\ndescription: S\nmodel: {other}\n---\nS")
    write(
        home / ".codex/agents/small.toml", f'name="small"\ndescription="S"\nmodel="{other}"\ndeveloper_instructions="S"'
    )
    write(home / ".config/opencode/agents/small.md", f"---\ndescription: S\nmode: primary\nmodel: {other}\n---\nS")
    session, used = await api.session(host, workspace, "workspace"), []
    for agent, restarts in (("default", 0), ("small", 0), ("keeper", 0), ("small", 0), ("default", 1), ("small", 1)):
        await session.send(f"/agent {agent}")
        if restarts:
            await session.stop(release=True)
        await session.turn([DONE])
        used.append(machine.model.requests[-1]["model"])
    assert used == used[:2] * 3
    assert other.rpartition("/")[2] in used[1] != used[0]
