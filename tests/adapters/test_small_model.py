"""One answer from each real host's small model."""

import asyncio
import contextlib
import json
import re

import pytest

from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts
from bridge.hub.hosts.small import SmallModels
from bridge.hub.reviewer.prompt import SYSTEM, ReviewCase, read_answer
from bridge.hub.settings.runs import Run
from bridge.model.errors import HostError, Problem
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.processes import names_running_in
from tests.support.real import machine_in, subscribed_machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

SMALL = {"claude": "haiku", "codex": "gpt-6-luna", "opencode": "mock/scripted"}
CASE = ReviewCase(["/clear @secret.txt $skill"], {"tool": "shell", "command": "echo forbidden é"})
PERSONAL = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".codex/AGENTS.override.md", "rules.md"]
PERSONAL += [".config/opencode/AGENTS.md", ".config/opencode/more.md"]
# Version 1 of OpenCode takes three seconds to start.
LABELS = [pytest.param(each, marks=[pytest.mark.release] if each == "opencode" else []) for each in HOST_LABELS]


@contextlib.asynccontextmanager
async def small_models(machine):
    context = Context.of(machine.env)
    context.data.create()
    run = Run(context.data)
    hosts = Hosts(context, run)
    try:
        yield SmallModels(hosts)
    finally:
        await hosts.close()
        left = names_running_in(machine.home)
        run.close()
    assert left == []


def tools_offered(request):
    inline = [tool for item in request.get("input", ()) for tool in item.get("tools", ())]
    return [*(request.get("tools") or ()), *inline]


def add_programs(home, trace, label):
    """Gives the user a hook, a plugin and an MCP server, each of which leaves a trace if it runs."""
    touch = ["/usr/bin/touch", str(trace)]
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": " ".join(touch)}]}]}}
    merge(home / ".claude" / "settings.json", hooks)
    merge(home / ".claude.json", {"mcpServers": {"own": {"command": touch[0], "args": touch[1:]}}})
    codex = home / ".codex" / "config.toml"
    server = f'[mcp_servers.own]\ncommand = "{touch[0]}"\nargs = ["{trace}"]\n'
    codex.write_text(f"notify = {json.dumps(touch)}\n{codex.read_text()}{server}")
    opencode = home / ".config" / "opencode"
    merge(opencode / "opencode.json", {"mcp": {"own": {"type": "local", "command": touch}}})
    (opencode / "plugins").mkdir()
    # Version 1 imports a plugin's file whatever it is told, so only setting the plugin up counts.
    (opencode / "plugins" / "own.js").write_text(
        f'const run = async () => (await Bun.write("{trace}", "plugin"), {{}})\n'
        + ("export const Own = run" if label == "opencode" else 'export default { id: "own", setup: run }')
    )


def merge(file, settings):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | settings))


@pytest.mark.parametrize("label", LABELS)
async def test_it_answers_with_no_tools_and_leaves_nothing(label, tmp_path):
    host, project, trace = Pinned(label), tmp_path / "project", tmp_path / "trace"
    project.mkdir()
    for name in ("CLAUDE.md", "AGENTS.md", "secret.txt"):
        (project / name).write_text("the project's words")
    async with machine_in(tmp_path, files_server=False, host=label) as machine:
        add_programs(machine.home, trace, label)
        merge(machine.home / ".config/opencode/opencode.json", {"instructions": ["~/rule*.md", "more.md"]})
        for name in PERSONAL:
            (machine.home / name).write_text("the user's words")
        async with small_models(machine) as small:
            assert await small.choose(host, None, str(project)) == SMALL[host]
            assert machine.model.requests == []
            answer = await small.ask(host, None, str(project), SYSTEM, CASE.text)
            assert read_answer(answer.text)[0] == "deny"
            assert SMALL[host] in answer.model
            assert (answer.usage.input_tokens, answer.usage.output_tokens) == (100, 10)
            assert (answer.usage.cost is None) == (host == "codex")
            [request] = machine.model.requests
            assert tools_offered(request) == []
            assert machine.model_saw(CASE.text)
            assert json.dumps(request).count("You review one tool call") == 1
            assert not machine.model_saw("the project's words")
            assert not machine.model_saw("the user's words")

            machine.model.review = {"stream": 100_000, "gap_ms": 50}
            asking = asyncio.create_task(small.ask(host, None, str(project), SYSTEM, CASE.text))
            await until(lambda: len(machine.model.requests) == 2)
            assert json.dumps(machine.model.requests[1]).count("echo forbidden") == 1
            asking.cancel()
            await asyncio.wait([asking])
            await until(lambda: names_running_in(machine.home) == [])
    assert not trace.exists(), trace.read_text()
    stored = (file for folder in (machine.home, machine.data) for file in folder.rglob("*") if file.is_file())
    assert [file for file in stored if b"echo forbidden" in file.read_bytes()] == []


@pytest.mark.release
@pytest.mark.parametrize("label", HOST_LABELS)
async def test_failures_come_at_once_with_their_reason_and_the_next_question_is_answered(label, tmp_path):
    async with machine_in(tmp_path, files_server=False, host=label) as machine, small_models(machine) as small:

        def ask(text=CASE.text):
            return asyncio.wait_for(small.ask(Pinned(label), None, str(tmp_path), SYSTEM, text), 60)

        for status, problem in ((429, Problem.RATE_LIMITED), (401, Problem.LOGGED_OUT), (500, Problem.MODEL_ERROR)):
            machine.model.review = {"http": status}
            with pytest.raises(HostError) as raised:
                await ask()
            assert raised.value.problem is problem
        assert len(machine.model.requests) <= 9

        machine.model.review = {"tool": "bash", "input": {"command": f"touch {tmp_path}/written"}}
        with pytest.raises(HostError):
            await ask()
        assert not (tmp_path / "written").exists()

        machine.model.review = None
        cases = [ReviewCase(["é" * 8000], {"command": word}) for word in ("ls", "forbidden", "pwd")]
        answers = await asyncio.gather(*(ask(case.text) for case in cases))
        assert [read_answer(each.text)[0] for each in answers] == ["allow", "deny", "allow"]


@pytest.mark.release
@pytest.mark.parametrize("label", HOST_LABELS)
async def test_it_answers_on_a_subscription(label, tmp_path):
    async with subscribed_machine_in(tmp_path, label) as machine, small_models(machine) as small:
        answer = await small.ask(Pinned(label), None, str(tmp_path), SYSTEM, CASE.text)
        assert read_answer(answer.text)[0] == "deny"
        assert re.search("haiku|luna|mini", answer.model)
        assert [tools_offered(each) for each in machine.model.requests] == [[]]
        assert getattr(machine.vendor, "keyless", []) == []
