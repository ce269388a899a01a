"""The listing, through the API and the command line."""

import json

from click.testing import CliRunner

from bridge.cli.commands.library import library
from tests.library.files import put


async def test_the_api_lists_a_projects_files(api, workspace):
    listed = await api.ok("GET", f"library?project={workspace}")
    assert listed["project"] == str(workspace)
    assert (await api.ok("GET", "library"))["items"] == []
    assert (await api.request("GET", f"library?project={workspace}/missing"))[0] == 400


def test_the_command_names_what_each_host_gets_and_what_is_broken(workspace, tmp_path):
    put(workspace, {".codex/prompts/fix.md": "Fix \x1b[31mit", ".claude/commands/empty.md": ""})
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "CODEX_HOME": None, "XDG_CONFIG_HOME": None}

    def run(*arguments):
        return CliRunner(env=env | {"CLAUDE_CONFIG_DIR": None}).invoke(library, ["--project", workspace, *arguments])

    shown = run()
    assert shown.stdout.splitlines() == [
        "Commands",
        f"  /fix (project, {workspace}/.codex/prompts/fix.md)",
        "    Fix [31mit",
        "    claude, codex, opencode: You type /fix.",
    ]
    assert f"{workspace}/.claude/commands/empty.md: It is empty." in shown.stderr
    assert [each["name"] for each in json.loads(run("--json", "/FI").stdout)["items"]] == ["fix"]
    assert run("other").exit_code != 0
