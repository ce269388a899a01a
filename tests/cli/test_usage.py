import io
import json
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from bridge.cli.card_dialog import CardDialog
from bridge.cli.main import main
from bridge.cli.overview import DAILY, TOPICS
from bridge.cli.terminal import Terminal, harmless
from bridge.model.errors import InvalidInput
from tests.support.cli import BRIDGE, bridge
from tests.support.hosts import HOST_NAMES


@pytest.mark.parametrize(
    ("arguments", "code", "wanted"),
    [
        (["run", "--host", "nope", "hi"], 2, "must be one of claude, codex, opencode"),
        (["run", "--host", "codex", "--mode", "yolo", "hi"], 2, "'yolo' is not one of"),
        (["run", "--host", "codex", "--cwd", "/no/such", "hi"], 2, "does not exist"),
        (["run", "--host", "codex", " "], 2, "The prompt is empty."),
        (["run", "--host", "codex", "/plan"], 2, "nothing for the agent"),
        (["run", "--host", "codex", "--mode", "read-only", "/mode full hi"], 2, "would raise the mode"),
        (["run", "--host", "codex", "--mode", "plan", "/build hi"], 2, "would raise the mode"),
        (["run", "--host", "codex", "hi"], 1, f"Run `{shlex.quote(BRIDGE)} hosts install codex`"),
        (["send", "abc", "hi"], 1, f"Start one with `{shlex.quote(BRIDGE)} serve`"),
        (["diff"], 1, "No session works in"),
        (["rules", "add", "allow", "npm test"], 2, "--prefix 'npm test' for a command"),
        (["rules", "add", "allow", "--prefix", "npm", "test"], 2, "'test' is left over"),
        (["attach", "abc"], 1, "There is no session abc."),
        (["hosts", "install", "nope"], 2, "must be one of"),
        (["hosts", "install"], 1, "npm is not on PATH"),
    ],
)
async def test_a_mistake_gets_its_exit_code_and_a_remedy(bare_env, arguments, code, wanted):
    result = await bridge(bare_env, *arguments)
    assert (result.code, wanted in result.err, "Traceback" in result.err) == (code, True, False), result


@pytest.mark.release
async def test_a_hint_says_bridge_only_if_that_is_this_program(bare_env, tmp_path):
    on_path, started = Path(bare_env["PATH"], "bridge"), tmp_path / "my tools" / "bridge"
    for link in (on_path, started):
        link.parent.mkdir()
        link.symlink_to(BRIDGE)

    async def hinted():
        result = await bridge(bare_env, "ls", program="./bridge", cwd=started.parent)
        return shlex.split(result.out.split("`")[1])[:2]

    assert await hinted() == ["bridge", "new"]
    on_path.unlink()
    assert await hinted() == [str(started), "new"]
    on_path.touch(0o755)  # another program of that name
    assert await hinted() == [str(started), "new"]


def test_the_help_names_each_command_once_and_describes_the_daily_ones():
    brief, whole = (CliRunner().invoke(main, [each], terminal_width=78).output for each in ("--help", "--help-all"))
    assert sorted(name for names in (DAILY | TOPICS).values() for name in names) == sorted(main.commands)
    assert set(main.commands) <= set(brief.split())
    assert len(brief.splitlines()) < 50
    assert ("List the sessions." in brief, "Back up the data folder" in brief) == (True, False)
    for name, command in main.commands.items():
        assert f"{name} {command.get_short_help_str(200)}" in " ".join(whole.split())


def test_no_summary_is_cut_short_in_the_help():
    for group in (each for each in main.commands.values() if isinstance(each, click.Group)):
        listing = click.Context(group, terminal_width=78).get_help().partition("Commands:")[2]
        assert listing
        assert "..." not in listing


async def test_doctor_gives_each_missing_part_its_remedy(bare_env):
    result = await bridge(bare_env, "doctor")
    assert result.code == 1
    assert all(f"`{shlex.quote(BRIDGE)} hosts install {host}`" in result.out for host in HOST_NAMES)
    assert "commands run in Landlock, since bubblewrap is not installed" in result.out


@pytest.mark.hosts
@pytest.mark.release
async def test_doctor_tells_a_logged_in_host_from_a_logged_out_one(machine, tmp_path):
    ready = await bridge(machine.env, "doctor", "--json")
    assert [(each["ready"], each["remedy"]) for each in json.loads(ready.out)["hosts"]] == [(True, None)] * 3

    for config in (".codex/config.toml", ".claude.json"):
        (machine.home / config).unlink()
    (machine.home / ".config/opencode/opencode.json").write_text('{"enabled_providers": []}')
    env = {name: value for name, value in machine.env.items() if not name.endswith("_KEY")}
    logged_out = await bridge(env, "doctor")
    assert (logged_out.code, logged_out.out.count("Log in to")) == (1, 3), logged_out.out


def test_an_agents_text_cannot_redraw_the_terminal():
    assert harmless("rm -rf x\r\x1b[2Kls\u202e\tok\r\n") == "rm -rf x\\r\\x1b[2Kls\\u202e\tok\n"


def dialog(kind, **details):
    return CardDialog({"id": "c", "kind": kind, "permission": None, "plan": None} | details, Terminal(io.StringIO()))


@pytest.mark.parametrize("typed", ["", "yes but not that", "a", "ok", "y full"])
def test_only_a_clear_yes_allows(typed):
    with pytest.raises(InvalidInput):
        dialog("permission", permission={"folders": [], "always": []}).read(typed)


def test_a_plan_is_approved_into_a_mode_or_sent_back():
    plan = dialog("plan", plan={"text": "1. Do it", "return_mode": "ask"})
    assert plan.read("Y workspace") == {"answer": "allow", "plan": "1. Do it", "mode": "workspace"}
    assert plan.read("no, add tests") == {"answer": "deny", "message": "add tests"}
