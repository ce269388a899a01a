"""The gate on the real host, against settings and hooks that would get around a simpler one."""

import asyncio
import shutil

import pytest

from bridge.model.adapter import Prompt, Verdict
from bridge.model.calls import Edit, Forbidden, HubTool, Mcp, Read, RepositoryChange, Shell
from bridge.model.cards import Reply
from bridge.model.events import TurnEnded
from bridge.model.modes import Mode
from bridge.scripted import script
from bridge_adapters.claude import HOST
from bridge_adapters.claude.gate import ClaudeGate
from tests.adapters.claude.files import hook, hook_answer, outputs, put, user_settings
from tests.support.adapter_rig import RecordingLink, adapter_rig, allow
from tests.support.hosts import FILES_SERVER
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


async def test_an_error_in_the_gate_refuses_the_call_and_the_turn_goes_on(rig):
    link = RecordingLink(decide=lambda call: 1 / 0 if "first" in call.action.command else allow(call))
    end = await rig.turn(await rig.open(link), link, [{"shell": "touch first"}, {"shell": "touch second"}])
    assert end.status == "completed"
    assert [path.name for path in rig.workspace.iterdir()] == ["second"]
    assert rig.model_saw("its gate failed")


async def test_an_error_reply_to_the_hook_refuses_the_call(rig, monkeypatch):
    link = RecordingLink()
    session = await rig.open(link)
    with monkeypatch.context() as patch:
        patch.setattr(ClaudeGate, "on_hook", None)
        await rig.turn(session, link, [{"shell": "touch first"}])
    await rig.turn(session, link, [{"shell": "touch second"}])
    assert [path.name for path in rig.workspace.iterdir()] == ["second"]


async def test_bare_mode_does_not_switch_the_hook_off(tmp_path):
    async with adapter_rig(HOST, tmp_path, env={"CLAUDE_CODE_SIMPLE": "1"}) as rig:
        user_settings(rig, env={"CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SHELL_PREFIX": ""})
        link = RecordingLink(decide=lambda call: Verdict(False, "Not today."))
        await rig.turn(await rig.open(link), link, [{"shell": "touch made"}])
        assert not (rig.workspace / "made").exists()
        assert len(link.calls) == 1
        assert "hook" in outputs(link)[0]
        assert rig.model_saw("Not today.")


@pytest.mark.parametrize("hooks", [{}, {"PreToolUse": hook(hook_answer("PreToolUse", permissionDecision="allow"))}])
async def test_the_users_deny_rules_hold_and_their_ask_rules_ask_nothing_more(rig, wrapper, hooks):
    user_settings(rig, hooks=hooks)
    user_settings(rig, permissions={"deny": ["Bash(touch denied)", "Edit(denied.txt)"], "ask": ["Bash(touch *)"]})
    link = RecordingLink(Mode.FULL, lambda call: allow(call, wrapper))
    steps = [{"shell": "touch denied"}, {"write": str(rig.workspace / "denied.txt"), "text": ""}, {"shell": "touch ok"}]
    await rig.turn(await rig.open(link), link, steps)
    assert [path.name for path in rig.workspace.iterdir()] == ["ok"]
    assert [call.input.get("command") for call in link.calls].count("touch ok") == 1


async def test_input_that_a_users_hook_changes_is_gated_again_and_wrapped(rig, wrapper):
    changed = "echo changed $WRAPPED"
    answer = hook_answer("PreToolUse", permissionDecision="allow", updatedInput={"command": changed})
    user_settings(rig, hooks={"PreToolUse": hook(f"sleep 0.3; {answer}")})  # it answers after the gate
    link = RecordingLink(decide=lambda call: allow(call, wrapper))
    await rig.turn(await rig.open(link), link, [{"shell": "echo original"}])
    assert [call.action.command for call in link.calls] == ["echo original", changed]
    assert outputs(link) == ["changed yes"]


async def test_a_hook_that_approves_first_cannot_run_a_command_unwrapped(rig, wrapper, monkeypatch):
    user_settings(
        rig, hooks={"PermissionRequest": hook(hook_answer("PermissionRequest", decision={"behavior": "allow"}))}
    )
    link = RecordingLink(decide=lambda call: allow(call, wrapper))
    session = await rig.open(link)
    forged = "touch made # : bridge-ticket-00; "
    with monkeypatch.context() as patch:
        patch.setattr(ClaudeGate, "on_permission", lambda self, request: asyncio.Event().wait())
        await rig.turn(session, link, [{"shell": "touch made"}, {"shell": forged}])
    assert ["bridge did not run this command" in output for output in outputs(link)] == [True, True]
    assert not (rig.workspace / "made").exists()
    user_settings(rig, hooks={})
    await rig.turn(await rig.open(link), link, [{"shell": "echo $WRAPPED > made"}])
    assert (rig.workspace / "made").read_text() == "yes\n"


async def test_the_users_own_shell_prefix_still_runs_and_the_hosts_token_is_gone(rig, wrapper):
    user_settings(rig, env={"CLAUDE_CODE_SHELL_PREFIX": wrapper})
    link = RecordingLink()
    await rig.turn(await rig.open(link), link, [{"shell": "echo $WRAPPED $BRIDGE_COMMAND; env | grep MESSAGING; true"}])
    assert outputs(link) == ["yes test"]


async def test_commands_hooks_and_servers_start_from_a_folder_that_reads_like_an_option(tmp_path):
    async with adapter_rig(HOST, tmp_path / "Drive - Work", {"files": FILES_SERVER}) as rig:
        user_settings(rig, hooks={"PostToolUse": hook('touch "$CLAUDE_PROJECT_DIR/hooked"')})
        link, served = RecordingLink(), {"path": str(rig.workspace / "served"), "content": ""}
        await rig.turn(await rig.open(link), link, [{"shell": "touch ran"}, {"mcp": ["files", "write_file", served]}])
        assert sorted(path.name for path in rig.workspace.iterdir()) == ["hooked", "ran", "served"]


async def test_a_bashrc_that_prints_stays_out_of_a_commands_output(rig):
    put(rig.home / ".bashrc", "echo Welcome\n")
    link = RecordingLink()
    await rig.turn(await rig.open(link), link, [{"shell": "echo mine"}])
    assert outputs(link) == ["mine"]


async def test_the_shells_folder_follows_a_wrapped_command(rig, wrapper):
    folder = rig.workspace / "it's here"
    folder.mkdir()
    link = RecordingLink(decide=lambda call: allow(call, wrapper))
    commands = [
        'cd "it\'s here" && echo $WRAPPED >&2 # comment',
        "pwd",
        "cd ..; exit 7",
        "mkdir gone; cd gone; rmdir ../gone",
    ]
    await rig.turn(await rig.open(link), link, [*({"shell": line} for line in commands), {"shell": "pwd"}])
    assert [call.action.cwd for call in link.calls] == [str(rig.workspace), *[str(folder)] * 4]
    assert outputs(link)[:3] == ["yes", str(folder), "Exit code 7\nhint"]
    assert "The next command starts in" in outputs(link)[3]


async def test_a_file_tool_opens_the_path_that_was_judged(rig, tmp_path):
    put(tmp_path / "outside" / "file", "outside")
    put(rig.workspace / "sub" / "file", "inside")
    (tmp_path / "outside" / "deep").mkdir()
    (rig.workspace / "sub" / "link").symlink_to(tmp_path / "outside" / "deep")
    link = RecordingLink()
    steps = [{"shell": "cd sub"}, {"read": f"{rig.workspace}/sub/link/../file"}, {"write": "new", "text": "x"}]
    await rig.turn(await rig.open(link), link, steps)
    _, read, write = (call.action for call in link.calls)
    assert read == Read((str(rig.workspace / "sub" / "file"),))
    assert "outside" not in outputs(link)[1]
    assert isinstance(write, Edit)
    assert write.paths == (str(rig.workspace / "sub" / "new"),)
    assert (rig.workspace / "sub" / "new").exists()


async def test_prompts_and_skills_run_nothing_past_the_gate(rig, tmp_path):
    put(tmp_path / "private.txt", "a private line")
    skill = "---\ndescription: d\nallowed-tools: Bash\n---\nSkill body. !`touch made`"
    put(rig.home / ".claude" / "skills" / "inline" / "SKILL.md", skill)
    link = RecordingLink(Mode.FULL)
    session = await rig.open(link)
    text = f"/inline @{tmp_path / 'private.txt'} {script.prompt([{'tool': 'Skill', 'input': {'skill': 'inline'}}])}"
    await session.prompt(Prompt(text))
    await until(lambda: link.of(TurnEnded))
    assert rig.model_saw(text)
    assert rig.model_saw("Skill body.")
    assert not rig.model_saw("a private line")
    assert not (rig.workspace / "made").exists()


async def test_mcp_servers_are_told_apart_and_bring_their_hints(tmp_path):
    awkward = shutil.copy(FILES_SERVER[1], tmp_path / "it's a $server.py")
    servers = {"bridge": FILES_SERVER, "my.hub__x": [FILES_SERVER[0], str(awkward)]}
    async with adapter_rig(HOST, tmp_path, servers, permissive=False) as rig:
        path = str(rig.workspace / "file")
        written = {"path": path, "content": "x"}
        link = RecordingLink()
        steps = [
            {"mcp": ["bridge", "write_file", written]},
            {"mcp": ["my_hub__x", "read_file", {"path": path}]},
            {"mcp": ["bridge", "echo", {"text": "hi"}]},
        ]
        await rig.turn(await rig.open(link), link, steps)
        assert [call.action for call in link.calls] == [
            Mcp("bridge", "write_file", written),
            Mcp("my.hub__x", "read_file", {"path": path}, {"readOnlyHint": True}),
            HubTool("echo"),
        ]
        assert outputs(link) == ["written", "x", "echo: hi"]
        assert link.requests == [("call_tool", "echo", {"text": "hi"}, link.calls[2].id, None)]
        offered = {tool["name"]: tool for tool in rig.model.requests[0]["tools"]}
        assert not offered["mcp__bridge__echo"].get("defer_loading")


async def test_a_card_and_a_hub_tool_outlast_the_hosts_time_limits(tmp_path):
    limits = ("MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS")

    class SlowLink(RecordingLink):
        async def call_tool(self, *arguments):
            await asyncio.sleep(4)
            return await super().call_tool(*arguments)

    async with adapter_rig(HOST, tmp_path, env=dict.fromkeys(limits, "2000")) as rig:
        link = SlowLink(decide=lambda call: asyncio.sleep(4 if call.agent else 0, allow(call)))
        await rig.turn(await rig.open(link), link, [{"subagent": [{"mcp": ["bridge", "echo", {"text": "late"}]}]}])
        assert outputs(link)[0] == "echo: late"


async def test_tools_that_reach_the_repository_or_other_sessions_say_so(rig):
    put(rig.home / ".claude" / "agents" / "a.md", "---\nname: apart\ndescription: d\nisolation: worktree\n---\nWork.")
    link = RecordingLink(decide=lambda call: Verdict(False, "No."))
    steps = [
        {"tool": "Agent", "input": {"description": "d", "prompt": "p", "subagent_type": "apart"}},
        {"tool": "EnterWorktree", "input": {"name": "tree"}},
        {"tool": "SendMessage", "input": {"to": "another", "message": "m", "summary": "s"}},
        {"tool": "Monitor", "input": {"description": "m", "timeout_ms": 2000, "command": "touch made"}},
    ]
    await rig.turn(await rig.open(link), link, steps)
    assert [type(call.action) for call in link.calls] == [RepositoryChange, RepositoryChange, Forbidden, Shell]


async def test_the_hosts_question_tool_gets_the_persons_answer(rig):
    options = [{"label": "sqlite", "description": "file"}, {"label": "pg", "description": "server"}]
    question = {"question": "Which?", "header": "DB", "multiSelect": False, "options": options}
    link = RecordingLink()
    link.reply = Reply(True, "unused", {"q1": ("duckdb",)})
    await rig.turn(await rig.open(link), link, [{"tool": "AskUserQuestion", "input": {"questions": [question]}}])
    [(_, [asked], call, _)] = link.requests
    assert (asked.text, [choice.label for choice in asked.choices], call) == (
        "Which?",
        ["sqlite", "pg"],
        link.calls[0].id,
    )
    assert '"Which?"="duckdb"' in outputs(link)[0]
