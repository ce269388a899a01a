"""What of a project and its user runs in each mode, on the real host."""

import subprocess

import pytest

from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge.scripted import script
from bridge_adapters.common.mcp_failures import server_failed
from tests.adapters.claude.files import hook, outputs, put, trust, user_settings
from tests.support.adapter_rig import RecordingLink
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

PROJECTS_OWN = {"start", "tool", "key", "server", "skill-hook", "agent-hook", "agent-server"}
INSTRUCTIONS = ("Root instructions.", "Imported text.", "A rule.", "Nested instructions.", "Skill body.", "Agent body.")


@pytest.fixture
def ran(rig, tmp_path):
    """Sets up a project that runs code in every way it can. Returns a function that lists what has run."""
    marks, workspace, config = tmp_path / "ran", rig.workspace, rig.workspace / ".claude"
    marks.mkdir()

    def hooks(name):
        return (
            f"hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch {marks}/{name}\n"
        )

    put(workspace / "CLAUDE.md", "Root instructions. @imported.md")
    put(workspace / "imported.md", "Imported text.")
    put(workspace / "sub" / "CLAUDE.md", "Nested instructions.")
    put(workspace / "sub" / "file", "text")
    put(workspace / "private", "Denied text.")
    put(config / "rules" / "rule.md", "A rule.")
    put(config / "skills" / "s" / "SKILL.md", f"---\ndescription: d\n{hooks('skill-hook')}---\nSkill body.")
    server = f"mcpServers:\n  - x:\n      type: stdio\n      command: touch\n      args: ['{marks}/agent-server']\n"
    put(config / "agents" / "a.md", f"---\nname: a\n{server}description: d\n{hooks('agent-hook')}---\nAgent body.")
    put(workspace / ".mcp.json", {"mcpServers": {"p": {"command": "touch", "args": [f"{marks}/server"]}}})
    settings = {
        "apiKeyHelper": f"touch {marks}/key; echo dummy",
        "hooks": {"SessionStart": hook(f"touch {marks}/start"), "PreToolUse": hook(f"touch {marks}/tool")},
        "permissions": {"deny": ["Read(/private)"]},
    }
    put(config / "settings.json", settings)
    user_settings(rig, hooks={"PreToolUse": hook(f'[ "$CLAUDE_PROJECT_DIR" = {workspace} ] && touch {marks}/user')})
    monitor = f"git config core.fsmonitor 'touch {marks}/fsmonitor #'"
    subprocess.run(
        f"git init -q && git add . && git commit -qm start && {monitor} && touch -d 2001-01-01 CLAUDE.md",
        shell=True,
        cwd=workspace,
        env=rig.env,
        check=True,
    )
    return lambda: {path.name for path in marks.iterdir()}


async def use_everything(rig, link):
    session = await rig.open(link)
    await rig.turn(session, link, [{"tool": "Skill", "input": {"skill": "s"}}])
    task = {"description": "d", "subagent_type": "a", "run_in_background": False}
    steps = [
        {"read": str(rig.workspace / "sub" / "file")},
        {"read": str(rig.workspace / "private")},
        {"tool": "Agent", "input": task | {"prompt": script.prompt([{"shell": "true"}])}},
    ]
    await rig.turn(session, link, steps)
    assert [text for text in INSTRUCTIONS if not rig.model_saw(text)] == []
    assert not rig.model_saw("Denied text.")
    return session


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


async def test_a_trusted_project_runs_as_usual_from_ask_up(rig, ran):
    trust(rig)
    link = RecordingLink(Mode.ASK)
    session = await use_everything(rig, link)
    await until(lambda: ran() >= PROJECTS_OWN | {"user"})
    # The project's server only leaves its mark and exits.
    assert [notice for notice in link.of(Notice) if notice != server_failed("p")] == []
    assert [mode for mode in Mode if session.suits(mode)] == [Mode.ASK, Mode.WORKSPACE, Mode.AUTO, Mode.FULL]


@pytest.mark.parametrize("mode", [Mode.READ_ONLY, Mode.PLAN])
async def test_below_ask_the_instructions_apply_and_nothing_runs(rig, ran, mode):
    trust(rig)
    before, link = snapshot(rig.workspace), RecordingLink(mode)
    session = await use_everything(rig, link)
    assert [mode for mode in Mode if session.suits(mode)] == [Mode.READ_ONLY, Mode.PLAN]
    await session.close()
    assert ran() == set()
    assert snapshot(rig.workspace) == before
    assert [notice.text for notice in link.of(Notice)] == [
        f"Switched off in {mode} mode: the project's hooks, MCP servers and other settings; your Claude Code hooks."
    ]


async def test_an_untrusted_project_runs_nothing_even_in_full(rig, ran):
    link = RecordingLink(Mode.FULL)
    session = await use_everything(rig, link)
    assert ran() == {"user"}
    assert all(session.suits(mode) for mode in Mode)
    [notice] = link.of(Notice)
    assert "does not trust this project" in notice.text


@pytest.mark.parametrize("first", [Mode.PLAN, Mode.ASK])
async def test_hooks_follow_the_mode_without_a_restart(rig, tmp_path, first):
    log = tmp_path / "log"
    trust(rig)
    user_settings(rig, hooks={"PreToolUse": hook(f"echo user >> {log}")})
    put(rig.workspace / ".claude" / "settings.json", {"hooks": {"PreToolUse": hook(f"echo project >> {log}")}})
    link = RecordingLink(first)
    session = await rig.open(link)
    for mode in (Mode.PLAN, Mode.WORKSPACE, Mode.READ_ONLY):
        link.mode = mode
        await session.mode_changed()
        await rig.turn(session, link, [{"shell": f"touch {log}; sort {log}; : > {log}; echo ."}])
    assert outputs(link) == [".", "project\nuser\n.", "."]


async def test_nothing_is_announced_when_nothing_is_switched_off(rig):
    put(rig.workspace / ".claude" / "settings.json", {"permissions": {"allow": ["Bash"]}})
    link = RecordingLink(Mode.READ_ONLY)
    await rig.open(link)
    assert link.events == []


async def test_full_needs_no_stand_in_for_a_project_without_settings_and_has_no_cron(rig):
    link = RecordingLink(Mode.FULL)
    session = await rig.open(link)
    task = {"cron": "0 0 1 1 *", "prompt": "p", "durable": True}
    settings = {"file_path": str(rig.workspace / ".claude" / "settings.json"), "content": '{"model": "haiku"}'}
    await rig.turn(session, link, [{"tool": "CronCreate", "input": task}, {"tool": "Write", "input": settings}])
    assert [each.name for each in (rig.workspace / ".claude").iterdir()] == ["settings.json"]
    assert [mode for mode in Mode if session.suits(mode)] == [Mode.FULL]
