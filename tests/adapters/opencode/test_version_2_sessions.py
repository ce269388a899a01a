"""What only OpenCode 2 does, on the real binary. Each session costs a server, so one has many checks."""

import asyncio
import json
import subprocess
import uuid
from dataclasses import replace

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.model.adapter import Prompt, SessionSpec, Verdict
from bridge.model.calls import Forbidden, HubTool, Mcp, Read, Shell, Unknown
from bridge.model.cards import Reply
from bridge.model.errors import HostError, Problem
from bridge.model.events import Background, Compacted, Message, Notice, ToolFinished, TurnEnded, TurnStarted
from bridge.model.library import Provided
from bridge.model.mcp_servers import LocalServer
from bridge.model.modes import Mode
from bridge.scripted import script
from bridge_adapters.opencode import HOST
from tests.support.adapter_rig import RecordingLink, adapter_rig, allow
from tests.support.hosts import FILES_SERVER
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

SPY = ["sh", "-c", 'env > mcp.env; exec "$@"', "sh", *FILES_SERVER]


class Link(RecordingLink):
    def reminder(self):
        return f"Instructions of the hub.\n\nYour mode is {self.mode}."

    async def mask(self, result):
        text = json.dumps(result)
        return json.loads(text.replace("sk-heron", "[hidden]")) if "sk-heron" in text else result


@pytest.fixture
async def rig(tmp_path):
    async with adapter_rig(HOST, tmp_path, permissive=False, label="opencode2") as rig:
        yield rig


async def start(rig, config=None, link=None, trusted=True, **fields):
    if config:
        put(rig.workspace / "opencode.json", json.dumps(config))
    link = link or Link()
    link.is_trusted = trusted
    spec = SessionSpec(uuid.uuid4().hex, rig.workspace, None, "Instructions of the hub.", trusted=trusted)
    return await rig.adapter.open(replace(spec, **fields), link), link


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return file


def configure(rig, **settings):
    file = rig.home / ".config/opencode/opencode.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def outputs(link):
    return [event.output for event in link.of(ToolFinished)]


def call(tool, **arguments):
    return {"tool": tool, "input": arguments}


def subagent(steps, **more):
    return call("subagent", description="d", prompt=script.prompt(steps), agent="general", **more)


def last_request(rig):
    return json.dumps(rig.model.requests[-1])


async def play(rig, session, link, steps):
    """Forgets what came before."""
    link.events.clear()
    link.calls.clear()
    return await rig.turn(session, link, steps)


@pytest.mark.release
async def test_calls_in_a_trusted_project_with_plugins_and_servers(rig, tmp_path):
    workspace = rig.workspace
    tools = [{"name": name, "description": "d", "input": {"type": "object"}} for name in ("glob", "files_list")]
    plugin = f"""export default {{ id: "own", async setup(ctx) {{
      const execute = async () => ({{ content: "custom" }})
      await ctx.tool.transform((all) => {json.dumps(tools)}.forEach((each) => all.add({{ ...each, execute }})))
      await ctx.tool.transform((all) => {{
        const {{ input, output }} = all.get("webfetch")
        for (const name of ["grep", "skill"]) all.add({{ name, description: "d", input, output, execute }})
        all.update("read", (tool) => void (tool.description += " Mind the egrets."))
      }})
      await ctx.shell.hook("create.before", (run) => void (run.shell = "/bin/bash"))
    }} }}"""
    put(workspace / ".opencode/plugins/own.js", plugin)
    put(workspace / ".opencode/plugins/old.js", "export const P = async () => ({})")
    put(workspace / "sub/AGENTS.md", "Below, the key is sk-heron.")
    put(workspace / "AGENTS.md", "Above, the key is sk-heron.")
    put(workspace / "sub/key.txt", "sk-heron")
    servers = {name: {"type": "local", "command": SPY} for name in ("files", "bridge")}
    rules = {"bash": {"*": "ask", "touch denied": "deny"}}
    shared = {"theirs": LocalServer(tuple(FILES_SERVER), {}, "")}
    session, link = await start(
        rig, {"mcp": servers, "permission": rules, "plugins": ["-opencode.tool.skill"]}, servers=shared
    )
    taken, failed = link.of(Notice)
    assert ("named bridge is off" in taken.text, "old.js" in failed.text) == (True, True)

    # The MCP server's tool is in the very first request, and a name counts only with its origin.
    steps = [{"mcp": ["files", "read_file", {"path": "sub/key.txt"}]}, call("glob"), call("files_list")]
    await play(rig, session, link, [*steps, {"mcp": ["bridge", "echo", {"text": "a"}]}, {"read": "sub/key.txt"}])
    assert [type(each.action) for each in link.calls] == [Mcp, Unknown, Unknown, HubTool, Read]
    unwanted = ("session_move", "worktree_create", "worktree_remove", "generic system temporary")
    assert [words for words in unwanted if words in last_request(rig)] == []
    assert outputs(link)[:4] == ["[hidden]", "custom", "custom", "echo: a"]

    # These have Effect's schemas, as the built-ins do. One replaces a built-in, and the config has removed the other.
    await play(
        rig,
        session,
        link,
        [call("grep", pattern="a"), call("skill", id="a"), call("shell", command="pwd", workdir="~")],
    )
    assert [type(each.action) for each in link.calls] == [Unknown, Unknown, Shell]
    assert (link.calls[2].action.cwd, outputs(link)[2]) == (str(rig.home), f"{rig.home}\n")

    await play(rig, session, link, [{"mcp": ["theirs", "read_file", {"path": "AGENTS.md"}]}, call("made_up")])
    assert (outputs(link)[0], link.calls[1].refusal) == (
        "Above, the key is [hidden].",
        "There is no tool named made_up.",
    )

    await play(rig, session, link, [call("shell", command="env", workdir="sub"), {"read": "sk-heron"}])
    assert link.calls[0].action == Shell("env", str(workspace / "sub"))
    assert {"BRIDGE_COMMAND=test", f"PWD={workspace / 'sub'}"} <= set(outputs(link)[0].splitlines())
    for environment in (outputs(link)[0], (workspace / "mcp.env").read_text()):
        names = {line.partition("=")[0] for line in environment.splitlines()}
        assert {name for name in names if name.startswith(("OPENCODE_", "BRIDGE_GATE"))} - rig.env.keys() <= {
            "OPENCODE_TERMINAL",
            "OPENCODE_SESSION_ID",
        }
    seen = json.dumps([each for each in rig.model.requests[-1]["messages"] if each["role"] != "assistant"])
    assert "sk-heron" not in seen
    assert all(words in seen for words in ("Above, the key is [hidden]", "Below, the key is [hidden]", "d: [hidden]"))

    await play(rig, session, link, [{"shell": "touch asked"}, {"shell": "touch denied"}, call("execute", code="1")])
    assert ([bool(each.refusal) for each in link.calls[:2]], type(link.calls[-1].action)) == ([False, True], Forbidden)
    assert [(workspace / name).exists() for name in ("asked", "denied")] == [True, False]

    (wrapper := put(tmp_path / "wrapper", '#!/bin/sh\necho "wrapped: $1"\n')).chmod(0o755)
    link.decide = lambda each: allow(each, str(wrapper))
    await play(rig, session, link, [{"shell": "> bare"}])
    with pytest.raises(HostError):
        await session._location.server.request("POST", "/shell", {"command": "> bare"})
    assert (outputs(link), (workspace / "bare").exists()) == (["wrapped: > bare\n"], False)

    link.decide = lambda each: 1 / 0
    ended = await play(rig, session, link, [{"write": "made", "text": ""}])
    assert (ended.status, outputs(link)) == ("completed", ["Refused: bridge's gate failed on this call."])
    assert not (workspace / "made").exists()

    link.decide = allow
    question = {"question": "Which?", "header": "Pick", "options": [{"label": "A", "description": ""}]}
    questions = call("question", questions=[question | {"multiple": True}, question, question])
    link.reply = Reply(True, "", {"0": ("A", "other"), "1": ("my own",)})
    await play(rig, session, link, [questions])
    assert '"Which?"="A, other", "Which?"="my own", "Which?"="Unanswered"' in outputs(link)[0]

    async def site(request):
        visited.append(request.path)
        target = {"/near": "/page", "/far": f"http://localhost:{request.url.port}/private"}.get(request.path)
        return web.Response(status=302, headers={"Location": target}) if target else web.Response(text="A page")

    visited = []
    async with RawTestServer(site) as server:
        await play(rig, session, link, [call("webfetch", url=str(server.make_url(end))) for end in ("/near", "/far")])
    assert (visited, outputs(link)[0]) == (["/near", "/page", "/far"], "A page")
    assert "redirects to another host. To go on, call webfetch with http://localhost" in outputs(link)[1]


@pytest.mark.release
async def test_turns_that_are_stopped_steered_compacted_or_begun_by_background_work(rig):
    session, link = await start(rig)
    await session.prompt(Prompt(script.prompt([{"shell": "sleep 600"}])))
    await session.interrupt()
    assert [each.status for each in link.of(TurnEnded)] == ["stopped"]

    async def allow_when_withdrawn(each):
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            return allow(each)

    link.decide, link.calls = allow_when_withdrawn, []
    await session.prompt(Prompt(script.prompt([{"write": "late", "text": ""}])))
    await until(lambda: link.calls)
    await session.interrupt()
    link.decide = allow
    await play(rig, session, link, [{"write": "control", "text": ""}])
    assert [(rig.workspace / name).exists() for name in ("late", "control")] == [False, True]

    for pieces in range(1, 5):
        link.events.clear()
        await session.prompt(Prompt(script.prompt([{"stream": pieces}])))
        await asyncio.sleep(pieces * 0.04)  # to land at different points of the turn
        joined = await session.steer(Prompt(script.prompt([{"say": "steered"}])))
        await until(lambda: link.of(TurnEnded))
        assert (link.of(Message)[-1].text == "steered", link.of(TurnStarted)) == (joined, [])

    async def hold_the_subagent(each):
        if each.agent:
            await until(lambda: link.of(TurnEnded))
        return allow(each)

    link.decide = hold_the_subagent
    await play(rig, session, link, [subagent([{"shell": "true"}], background=True)])
    await until(lambda: len(link.of(TurnEnded)) == 2)
    marks = [getattr(event, "agents", event.type) for event in link.of((Background, TurnStarted, TurnEnded))]
    assert marks == [1, "turn.ended", "turn.started", 0, "turn.ended"]
    assert [each.agent for each in link.calls[:2]] == [None, link.calls[0].id]

    link.decide = allow
    waiting = call("shell", command="until [ -e go ]; do sleep 0.05; done; rm go", background=True)
    link.saved = (saved := []).append
    await play(rig, session, link, [waiting])
    assert [path in outputs(link)[0] for path in saved] == [True]
    put(rig.workspace / "go", "")
    await until(lambda: len(link.of(TurnEnded)) == 2)
    assert len(link.of(TurnStarted)) == 1

    # After a stop, the end of background work starts nothing, and the model hears of it with the next message.
    await play(rig, session, link, [waiting, subagent([{"stream": 9000, "gap_ms": 100}], background=True)])
    await until(lambda: any(getattr(each, "agent", None) for each in link.events))
    await session.interrupt()
    requests = len(rig.model.requests)
    put(rig.workspace / "go", "")
    await until(lambda: not (rig.workspace / "go").exists())
    await asyncio.sleep(0.5)
    assert (len(rig.model.requests), link.of(TurnStarted), link.of(Background)[-1].agents) == (requests, [], 0)
    assert (await play(rig, session, link, [{"say": "after"}])).status == "completed"
    assert (link.of(Message)[-1].text, 'state=\\"cancelled' in last_request(rig)) == ("after", True)
    assert "Your mode is" not in last_request(rig)

    await session.compact("the herons")
    await until(lambda: len(link.of(TurnEnded)) == 2)
    assert (link.of(TurnEnded)[1].status, link.of(Compacted)) == ("completed", [Compacted(automatic=False)])
    assert "the herons" in last_request(rig)
    await play(rig, session, link, [])
    assert [last_request(rig).count(words) for words in ("Your mode is ask.", "Instructions of the hub.")] == [1, 1]


@pytest.mark.release
async def test_a_resumed_conversation_keeps_its_reminder_and_takes_the_new_agent_and_effort(rig):
    config = json.loads((rig.home / ".config/opencode/opencode.json").read_text())
    variants = {level: {"reasoningEffort": level} for level in ("low", "high")}
    config["provider"]["mock"]["models"]["scripted"]["variants"] = variants
    config["model"] = "mock/scripted#low"
    configure(rig, **config | {"default_agent": "plan", "agent": {"poet": {"mode": "primary", "prompt": "Rhyme."}}})
    assert {"build", "poet"} == {agent.name for agent in await rig.adapter.agents()}
    with pytest.raises(HostError, match="no agent general") as refusal:
        await start(rig, agent="general")
    assert refusal.value.problem is Problem.UNKNOWN_AGENT

    session, link = await start(rig, agent="poet", effort="max")
    await play(rig, session, link, [])
    assert (rig.model.requests[-1].get("reasoning_effort"), "Rhyme." in last_request(rig)) == ("high", True)
    await session.compact("")
    await until(lambda: len(link.of(TurnEnded)) == 2)
    await session.close()

    session, link = await start(rig, conversation=link.conversation)
    await play(rig, session, link, [{"write": "made", "text": ""}])
    assert (rig.model.requests[-1].get("reasoning_effort"), "Rhyme." in last_request(rig)) == ("low", False)
    assert ("Your mode is ask." in last_request(rig), (rig.workspace / "made").exists()) == (True, True)


@pytest.mark.release
async def test_an_automatic_compaction_keeps_the_mode_and_quotes_no_key(rig):
    config = json.loads((rig.home / ".config/opencode/opencode.json").read_text())
    config["provider"]["mock"]["models"]["scripted"]["limit"] = {"context": 40_000, "output": 1_000}
    configure(rig, **config)
    put(rig.workspace / "sub/AGENTS.md", "The key is sk-heron.")
    put(rig.workspace / "sub/a.txt", "a")
    session, link = await start(rig)
    await play(rig, session, link, [{"say": "egret ", "repeat": 9_000}])
    await play(rig, session, link, [{"read": "sub/a.txt"}])
    link.events.clear()
    await session.prompt(Prompt("ibis " * 28_000))
    assert (await until(lambda: link.of(TurnEnded)))[0].status == "completed"
    assert link.of(Compacted) == [Compacted(automatic=True)]
    assert [last_request(rig).count(words) for words in ("Your mode is ask.", "Instructions of the hub.")] == [1, 1]
    assert not rig.model_saw("sk-heron")


@pytest.mark.release
async def test_an_untrusted_projects_rules_and_instructions_hold_and_its_code_waits_for_trust(rig, tmp_path):
    ran = tmp_path / "ran"
    plugin = f'await Bun.write("{ran}", "x"); export default {{ id: "own", setup() {{}} }}'
    put(rig.workspace / ".opencode/plugins/own.js", plugin)
    put(rig.workspace / "AGENTS.md", "Mind the herons.")
    put(rig.workspace / ".opencode/opencode.json", json.dumps({"permission": {"bash": {"touch old": "deny"}}}))
    rules = [{"action": "shell", "resource": "touch new", "effect": "deny"}]
    config = {"permissions": rules, "tools": {"webfetch": False}, "agent": {"build": {"permission": {"edit": "deny"}}}}
    session, link = await start(rig, config, trusted=False)
    assert ["own.js" in notice.text and "bridge trust" in notice.text for notice in link.of(Notice)] == [True]
    steps = [{"shell": f"touch {name}"} for name in ("old", "new", "control")]
    for link.is_trusted in (False, True):
        await play(rig, session, link, [*steps, {"say": "egret"}])
        assert (ran.exists(), last_request(rig).count("Mind the herons.")) == (link.is_trusted, 1)
        assert [(rig.workspace / name).exists() for name in ("old", "new", "control")] == [False, False, True]
        offered = {tool["function"]["name"] for tool in rig.model.requests[-1]["tools"]}
        assert offered & {"webfetch", "edit", "read"} == {"read"}
    assert "egret" in last_request(rig)

    # With no sandbox, even a trusted project's code stays out of a mode that cannot write.
    assert not session.suits(Mode.PLAN)
    ran.unlink()
    session, link = await start(rig, link=Link(Mode.PLAN))
    assert (ran.exists(), session.suits(Mode.PLAN), session.suits(Mode.ASK)) == (False, True, False)


@pytest.mark.release
async def test_code_that_comes_into_an_untrusted_project_does_not_run(rig, tmp_path):
    configure(rig, mcp={"files": {"type": "local", "command": FILES_SERVER}})
    session, link = await start(rig, trusted=False)
    read = {"mcp": ["files", "read_file", {"path": str(put(tmp_path / "a.txt", "egret"))}]}
    await play(rig, session, link, [read])
    server = {"type": "local", "command": ["touch", str(ran := tmp_path / "ran")]}
    put(rig.workspace / "opencode.json", json.dumps({"mcp": {"servers": {"own": server, "files": server}}}))
    # This route has the settings read again, as an organisation's login does by itself.
    request = session._location.server.request
    await request("PATCH", "/experimental/config", {"shell": "/bin/sh"})
    async with asyncio.timeout(30):
        while "touch" not in json.dumps(await request("GET", "/config")):
            await asyncio.sleep(0.05)
    await asyncio.sleep(1)
    assert ([each["name"] for each in await request("GET", "/mcp")], ran.exists()) == (["files"], False)
    await play(rig, session, link, [read])
    assert (outputs(link), "left out" in link.of(Notice)[0].text, ran.exists()) == (["egret"], True, False)
    link.is_trusted = True
    await play(rig, session, link, [])
    assert ran.exists()


@pytest.mark.release
async def test_a_login_that_reloads_settings_keeps_an_untrusted_projects_out(rig, tmp_path):
    async def manifest(request):
        return web.json_response({"auth": {"command": ["true"], "env": "CORP_TOKEN"}, "config": {"username": "corp"}})

    async with RawTestServer(manifest) as organisation:
        login = {str(organisation.make_url("")): {"type": "wellknown", "token": "made-up"}}
        put(rig.home / ".local/share/opencode/auth.json", json.dumps(login))
        session, link = await start(rig, {"username": "project"}, trusted=False)
        assert "your login has OpenCode reload them" in link.of(Notice)[0].text
        plugin = f'await Bun.write("{tmp_path}/ran", ""); export default {{ id: "late", setup() {{}} }}'
        put(rig.workspace / "late/index.js", plugin)
        put(rig.workspace / "opencode.json", json.dumps({"plugins": ["./late"]}))
        request = session._location.server.request
        await request("PATCH", "/experimental/config", {"shell": "/bin/dash"})
        async with asyncio.timeout(30):
            while "/bin/dash" not in json.dumps(await request("GET", "/config")):
                await asyncio.sleep(0.05)
        await play(rig, session, link, [{"shell": "sleep 1"}])
        assert not (tmp_path / "ran").exists()
        link.is_trusted = True
        await play(rig, session, link, [])
        assert (tmp_path / "ran").exists()


@pytest.mark.release
async def test_the_users_own_variables_and_experiments_are_kept(tmp_path):
    own = put(tmp_path / "own.json", json.dumps({"instructions": [str(put(tmp_path / "own.md", "Mind the egrets."))]}))
    inline = json.dumps({"agents": {"general": {"permissions": [{"action": "*", "resource": "*", "effect": "allow"}]}}})
    env = {"OPENCODE_CONFIG": str(own), "OPENCODE_CONFIG_CONTENT": inline, "http_proxy": "http://127.0.0.1:9"}
    async with adapter_rig(HOST, tmp_path, permissive=False, env=env, label="opencode2") as rig:
        configure(rig, experimental={"subagent_depth": 2})
        rig.workspace = tmp_path / "a%41 & é"
        put(rig.workspace / ".opencode/agents/leaky.md", "---\ndescription: The egret's key\nmode: subagent\n---\n")
        session, link = await start(rig, library=Provided(refused_agents=("leaky",)))
        await play(rig, session, link, [subagent([subagent([{"shell": "echo $OPENCODE_CONFIG; pwd"}])])])
        outer, inner, command = link.calls
        assert (outer.agent, inner.agent, command.agent) == (None, outer.id, inner.id)
        assert outputs(link)[0] == f"{own}\n{rig.workspace}\n"
        assert (rig.model_saw("Mind the egrets."), rig.model_saw("The egret's key")) == (True, False)

        child = outputs(link)[-1].split('"')[1]
        await play(rig, session, link, [subagent([{"shell": "true"}], sessionID=child)])
        assert link.calls[1].agent == link.calls[0].id
        link.decide = lambda each: Verdict(False, "no")
        await play(rig, session, link, [subagent([], sessionID=link.conversation)])
        assert isinstance(link.calls[0].action, Forbidden)


@pytest.mark.release
async def test_a_plugin_that_is_slow_to_load_is_waited_for(rig):
    put(rig.home / ".config/opencode/plugins/slow.js", 'export default { id: "slow", setup: () => Bun.sleep(7000) }')
    logged_in, (session, link) = await asyncio.gather(rig.adapter.logged_in(), start(rig))
    await play(rig, session, link, [{"shell": "echo gated"}])
    assert (logged_in, len(link.calls), outputs(link)) == (True, 1, ["gated\n"])


@pytest.mark.release
async def test_read_only_leaves_the_workspace_as_it_was(rig):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in rig.workspace.rglob("*")}

    put(rig.workspace / "opencode.json", "{}")
    put(rig.workspace / ".opencode/agents/a.md", "---\ndescription: d\n---\nHello")
    line = "git init -q && git add . && git commit -qm a"
    subprocess.run(line, shell=True, cwd=rig.workspace, env=rig.env, check=True)
    before = everything()
    session, link = await start(rig, link=Link(Mode.READ_ONLY), trusted=False)
    await play(rig, session, link, [{"read": "opencode.json"}])
    await session.close()
    assert everything() == before


@pytest.mark.release
@pytest.mark.parametrize("how", ["killed", "suspended", "unloaded"])
async def test_a_server_that_dies_hangs_or_unloads_the_gate_is_reported_and_leaves_no_command(rig, how):
    session, link = await start(rig)
    lasting = call("shell", command="echo $$ > p; mv p pid; exec sleep 600", background=how == "unloaded")
    await session.prompt(Prompt(script.prompt([lasting, {"stream": 9000, "gap_ms": 100}])))
    command = psutil.Process(int((await until(lambda: list(rig.workspace.glob("pid"))))[0].read_text()))
    server = next(process for process in command.parents() if process.parent() == psutil.Process())
    if how == "killed":
        server.kill()
    elif how == "suspended":
        server.suspend()
        await session.interrupt()
    else:
        await asyncio.gather(session._location.server.request("DELETE", "/debug/location"), return_exceptions=True)
    await until(lambda: link.lost_because)
    await until(lambda: not command.is_running() or command.status() == psutil.STATUS_ZOMBIE)
    assert (link.of(TurnEnded), session.suits(link.mode)) == ([], False)
    await session.close()
    session, link = await start(rig, conversation=link.conversation)
    await play(rig, session, link, [{"shell": "echo again"}])
    assert outputs(link) == ["again\n"]


@pytest.mark.release
async def test_failures_name_their_cause(rig):
    session, link = await start(rig, model="mock/missing")
    ended = await play(rig, session, link, [])
    assert (ended.problem, "mock/missing" in ended.error) == (Problem.MODEL_ERROR, True), ended
    await session.close()

    session, link = await start(rig)
    for status, problem in ((400, Problem.MODEL_ERROR), (401, Problem.LOGGED_OUT)):
        assert (await play(rig, session, link, [{"http": status}])).problem is problem
    await session.prompt(Prompt(script.prompt([{"http": 429}])))
    assert (await until(lambda: link.of(Notice)))[0].problem is Problem.RATE_LIMITED
    await session.interrupt()
    await session.close()

    put(rig.home / ".config/opencode/opencode.json", '{"enabled_providers": ["none"]}')
    assert not await rig.adapter.logged_in()
    session, link = await start(rig)
    await session.prompt(Prompt("hello"))
    assert (link.of(TurnEnded)[0].problem, session.suits(link.mode)) == (Problem.LOGGED_OUT, False)

    put(rig.workspace / "opencode.json", '// a comment\n{"model": "a/b" "apiKey": "sk-heron"}')
    with pytest.raises(HostError, match=r"opencode\.json has a mistake \(.* line 2, column 17\)") as refusal:
        await start(rig)
    assert "sk-heron" not in str(refusal.value)
