import json
from pathlib import Path

import pytest

from bridge.hub.context import Context
from bridge.scripted import script
from tests.support.api import hub_api
from tests.support.cli import Screen, bridge
from tests.support.repository import git, make_repository


@pytest.mark.release
async def test_a_worktree_is_made_shown_and_merged_or_discarded_with_no_hub(bare_env, workspace):
    make_repository(workspace)
    env = bare_env | {"PATH": "/usr/bin:/bin"}

    async def new_worktree():
        screen = Screen(env, "new", "--host", "codex", "--cwd", workspace, "--worktree")
        try:
            await screen.shows("[ASK]")
            screen.type("/quit")
            await screen.shows("bridge diff|merge|discard")
            assert await screen.exit_code() == 0
        finally:
            screen.close()
        [folder] = Path(env["BRIDGE_HOME"]).glob("worktrees/*/project")
        (folder / "a.txt").write_text("two\x1b[2J\n")
        return folder.parent.name

    session = await new_worktree()
    assert (await bridge(env, "diff", session)).out == "modified a.txt (+1 -1)\n@@ -1 +1 @@\n-one\n+two\\x1b[2J\n"
    refused = await bridge(env, "discard", session)
    assert (refused.code, "a.txt" in refused.err) == (1, True)
    assert (await bridge(env, "discard", "--force", session)).code == 0
    assert (await bridge(env, "diff", "--stat", session)).out.startswith("Its worktree was discarded.")

    session = await new_worktree()
    [folder] = Path(env["BRIDGE_HOME"]).glob("worktrees/*/project")
    (folder / ".env").write_text("A=1\n")
    (workspace / ".git/hooks/pre-commit").write_text("#!/bin/sh\necho Too long; exit 1\n")
    (workspace / ".git/hooks/pre-commit").chmod(0o755)
    refused = await bridge(env, "commit", "-m", "Count on", session)
    assert (refused.code, "Too long" in refused.err, "--no-verify" in refused.err) == (1, True, True)
    assert (await bridge(env, "commit", "-nm", "Count on", session)).out.endswith("to commit it:\n  .env\n")
    assert "Count on" in (await bridge(env, "diff", "--stat", session)).out

    (folder / "unseen.txt").write_text("late\n")
    assert "changed since its diff was shown" in (await bridge(env, "merge", session)).err
    (folder / "unseen.txt").unlink()
    git(workspace, "switch", "-qc", "release")
    assert (await bridge(env, "merge", "-m", " ", session)).code == 2
    merged = await bridge(env, "merge", session)
    assert f"into release in {workspace}\nCommits:\n" in merged.out, merged
    assert git(workspace, "log", "--format=%s", "a.txt") == "Count on\nFirst\n"


@pytest.mark.release
@pytest.mark.hosts
async def test_a_turn_is_shown_and_reverted_in_a_folder_without_git(machine, workspace, screen):
    (file := workspace / "list.txt").write_text(before := "".join(f"{number}\n" for number in range(20)))
    steps = script.prompt([{"shell": "cat list.txt"}, {"shell": "sed -i 's/^1$/one/; s/^18$/eighteen/' list.txt"}])
    assert (
        await bridge(machine.env, "run", "--host", "codex", "--mode", "workspace", "--cwd", workspace, steps)
    ).code == 0
    [session] = (line.split()[0] for line in (await bridge(machine.env, "ls")).out.splitlines()[1:])
    file.write_text(file.read_text().replace("\n10\n", "\nmine\n"))

    [shown] = json.loads((await bridge(machine.env, "diff", "--json", "--turn", "last", session)).out)["files"]
    terminal = screen("diff", session)
    await terminal.shows(f"@@ [{shown['hunk_ids'][1]}]")
    done = await bridge(machine.env, "revert", "--hunk", shown["hunk_ids"][1], session, "./list.txt")
    assert done.out.startswith("Reverted the change at line 19 of list.txt.\n"), done
    assert file.read_text() == before.replace("\n1\n", "\none\n").replace("\n10\n", "\nmine\n")
    assert (await bridge(machine.env, "revert", "--undo", session)).code == 0
    assert "eighteen" in file.read_text()
    assert (await bridge(machine.env, "revert", session)).code == 2


@pytest.mark.release
async def test_the_diff_and_a_revert_name_what_they_do(bare_env, workspace):
    """The quick form of the tests above, with no host."""
    make_repository(workspace)
    env = bare_env | {"PATH": "/usr/bin:/bin"}
    async with hub_api(Context.of(env)) as api:
        session = await api.session("codex", workspace)
    (workspace / "a.txt").write_text("two\n")
    assert (await bridge(env, "diff", "--all", session.id)).out == "modified a.txt (+1 -1)\n@@ -1 +1 @@\n-one\n+two\n"
    assert (await bridge(env, "revert", "--all", session.id, "a.txt")).out.startswith("Reverted the changes to a.txt.")
    assert (workspace / "a.txt").read_text() == "one\n"
