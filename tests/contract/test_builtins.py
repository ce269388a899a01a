"""Effort, the host's own agent and compaction, as the model sees them."""

import importlib
import json

import pytest

from tests.support.api import SessionApi
from tests.support.own_terminal import hold_conversation
from tests.support.real import machine_in

INSTRUCTIONS = "You are running inside bridge"
ROLE = "You are the keeper of lighthouses."
SECRET = "the-text-of-a-file-outside"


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
    other = {"claude": "haiku", "codex": "gpt-6-luna", "opencode": "mock/gpt-5"}[host]
    write(workspace / ".claude/commands/quick.md", f"---\nmodel: {other}\n---\nBe quick.")
    session, used = await start("read-only"), []
    for text in ("one", "/quick", "three"):
        await session.turn(text)
        used.append(machine.model.requests[-1]["model"])
    assert used[0] == used[2] != used[1]
    assert other.rpartition("/")[2] in used[1]
