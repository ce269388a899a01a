import asyncio

import pytest

from bridge.hub.git.changes import changes
from bridge.hub.git.worktrees import create, merge
from bridge.model.worktrees import Merge
from tests.sandbox.conftest import context, home, shell_in

__all__ = ["context", "home", "shell_in"]


@pytest.mark.parametrize("has_git", [True, False])
async def test_an_agent_commits_in_its_worktree(context, shell_in, workspace, has_git):
    (workspace / "old").write_text("old\n")
    if has_git:
        init = await asyncio.create_subprocess_exec("git", "init", "-q", cwd=workspace, env=context.env)
        assert await init.wait() == 0
    worktree, cwd = create(str(workspace), workspace.with_name("own"), "one", context.env)
    shell = await shell_in("workspace", cwd=cwd)
    ran = await shell("echo new > new && git add new && git commit -m 'Add it'")
    assert (ran.code, ran.carded) == (0, False), ran.output
    seen = changes(cwd, worktree.base, context.env, lambda _: False, worktree=worktree)
    assert [each.subject for each in seen.commits] == ["Add it"]
    assert [(file.path, file.uncommitted) for file in seen.files] == [("new", False)]
    assert merge(worktree, Merge(), context.env).paths == ("new",)
