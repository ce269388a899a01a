"""A session that is started in the home folder."""

import os

import pytest


@pytest.mark.parametrize("is_home", [True, False])
async def test_a_command_cannot_replace_the_programs_that_the_user_runs(shell_in, workspace, context, is_home):
    programs = (".local/bin/claude", ".tool/bin/tool", ".local/share/tool/version-1", ".bash_aliases")
    ordinary = ("code/.venv/bin/pytest", "notes")
    for name in (*programs, *ordinary):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text("old")
    (workspace / ".local/bin/linked").symlink_to("../share/tool/version-1")
    context.env["PATH"] += f"{os.pathsep}{workspace}/.tool/bin{os.pathsep}{workspace}/code/.venv/bin"
    if is_home:
        context.env["HOME"] = str(workspace)
    shell = await shell_in("workspace")
    await shell.script("".join(f"printf new > {name}; " for name in (*programs, *ordinary, ".local/bin/git")))
    assert {(workspace / name).read_text() for name in programs} == {"old" if is_home else "new"}
    assert (workspace / ".local/bin/git").exists() != is_home
    assert {(workspace / name).read_text() for name in ordinary} == {"new"}
