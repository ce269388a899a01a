from pathlib import Path

from tests.support.cli import Screen, bridge
from tests.support.repository import git, make_repository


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
