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
    assert (await bridge(env, "diff", "--stat", session)).out == "Its worktree was discarded.\n"

    session = await new_worktree()
    assert (await bridge(env, "merge", "-m", " ", session)).code == 2
    assert (await bridge(env, "merge", "-m", "Count on", session)).out == f"Merged into {workspace}.\n"
    assert git(workspace, "log", "--format=%s", "a.txt") == "Count on\nFirst\n"
