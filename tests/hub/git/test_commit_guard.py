"""An agent's commit or push asks first if it would take a key or the person's uncommitted work, or skip their hooks."""

import asyncio
import itertools
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.repository import git, make_repository
from tests.support.waiting import until

_ids = itertools.count()


@pytest.fixture
def agent_in(api, fake):
    async def agent_in(folder, mode="full", **more):
        session = await api.session("fake", folder, mode, **more)
        await session.send("begin")
        agent = await fake.prompted()

        async def asks(command):
            """The reason on the card, which is then declined, or None."""
            waiting = agent.call(command, id=f"c{next(_ids)}")
            await until(lambda: waiting.done() or api.hub.cards())
            if waiting.done():
                return None if waiting.result().allowed else waiting.result().reason
            [card] = api.hub.cards()
            assert (card.permission.rule, card.permission.always) == ("sensitive-commit", ())
            await api.ok("POST", f"cards/{card.id}", {"answer": "deny"})
            await asyncio.wait([waiting])
            return card.permission.reason

        return Path(agent.spec.cwd), asks

    return agent_in


async def test_keys_and_hooks(agent_in, workspace, api):
    _, asks = await agent_in(workspace)
    (workspace / "web").mkdir()
    (workspace / "web/.env").write_text("A=1\n")
    assert "it would commit web/.env, which may hold keys" in await asks("git init && git add . && git commit -m x")
    make_repository(workspace)
    git(workspace, "rm", "-q", "--cached", "--ignore-unmatch", "web/.env")
    git(workspace, "commit", "-q", "--amend", "--no-edit")
    git(workspace, "config", "alias.save", "!git add -A && git commit -m")
    await api.ok("POST", "rules", {"kind": "prefix", "pattern": "git commit", "decision": "allow"})
    taking = [
        "git add -A; git commit -m x",
        "cd web && git add . && git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\"",
        "git -C web add .env && env A=1 git commit -m x",
        "bash -c 'git add \"*\" && git commit -m x'",
        "git ls-files -o | xargs git add && git commit -m x",
        "git save x",
    ]
    assert [line for line in taking if "web/.env" not in (await asks(line) or "")] == []
    leaving = [
        "git add -A",
        "git commit -am 'Leave web/.env alone' --no-verify",
        "git add a.txt && git commit -m . && git push",
        "git add -A -- . ':!web/.env' && git commit -m x",
        "git add . && git reset -q web/.env && git commit -m x",
        "git add -u && git commit -m x",
    ]
    assert [line for line in leaving if await asks(line)] == []

    assert ".env.local," in await asks("echo A=1 > .env.local && git add .env.local && git commit -m x")
    git(workspace, "add", "web/.env")
    assert (bool(await asks("git commit -m x")), await asks("git commit -m x a.txt")) == (True, None)
    git(workspace, "commit", "-qm", "By a script")
    git(workspace, "revert", "--no-edit", "HEAD")
    assert "it would push web/.env" in await asks("git push origin HEAD")

    (workspace / ".git/hooks/pre-commit").touch(0o755)
    switches = ("HUSKY=0 git", "export HUSKY='0'; git", "env SKIP=ruff git", "git -c core.hooksPath=/dev/null")
    for line in ("git commit -nm x", *(f"{each} commit -m x" for each in switches)):
        assert "it would skip the user's hooks (pre-commit)" in await asks(line)
    assert await asks("SKIP=1 ls; git commit -uno -m -n -m 'Explain HUSKY=0 here'") is None
    assert "it would push web/.env" in await asks("gh pr create --fill")
    (workspace / ".git/hooks/pre-push").touch(0o755)
    assert "skip the user's hooks (pre-push)" in await asks("git push --no-verify")

    git(workspace, "switch", "-qc", "theirs")
    (workspace / ".env.test").write_text("A=1\n")
    git(workspace, "add", ".env.test")
    git(workspace, "commit", "-qnm", "Theirs")
    git(workspace, "switch", "-q", "-")
    git(workspace, "merge", "--no-ff", "--no-commit", "theirs")
    assert await asks("git commit --no-edit") is None


async def test_the_persons_uncommitted_work_in_a_worktree(agent_in, workspace, api):
    make_repository(workspace)
    (workspace / "a.txt").write_text("one\nmine\n")
    (workspace / "diary.txt").write_text("Dear diary\n")
    copy, asks = await agent_in(workspace, worktree=True)
    (copy / "own.txt").write_text("own\n")
    assert "commit the user's own uncommitted work in a.txt, diary.txt." in await asks("git add -A && git commit -m x")
    assert "work in a.txt." in await asks("git commit -am x")
    assert await asks("git add own.txt && git commit -m x && git push origin HEAD") is None
    route = f"sessions/{api.hub.sessions()[0].id}"
    taking = [
        "mv diary.txt n && git add n && git commit -m x",
        "git stash && git checkout stash -- a.txt && git commit -m x",
        "git stash && git cherry-pick -m1 stash@{0}",
        "git stash -u && git push origin stash:refs/heads/x",
        "git stash && git stash pop && git commit -am x",
        "git stash && git add -A && git commit -m x",
        "uv run git -c alias.c=commit c -am x",
    ]
    assert [line for line in taking if "uncommitted work" not in (await asks(line) or "")] == []
    leaving = [
        "git stash -u && touch n && git add -A && git commit -m x && git stash pop",
        "mkdir t && cd t && git init && git add -A && git commit -m x",
    ]
    assert [line for line in leaving if await asks(line)] == []
    git(copy, "add", "-N", ".")
    assert await asks("git add own.txt && git commit -m x") is None
    git(copy, "reset", "-q")
    _, another_asks = await agent_in(workspace)
    assert "work in a.txt." in await another_asks(f"git -C {copy} commit -am x")

    await api.ok("POST", f"{route}/commit", {"message": "Own"})
    assert git(copy, "status", "--short") == " M a.txt\n?? diary.txt\n"
    (copy / "a.txt").write_text("one\nmine\ntheirs\n")
    files = (await api.ok("GET", f"{route}/changes"))["files"]
    assert [(file["path"], file["added"], file["personal"]) for file in files] == [
        ("a.txt", 1, True),
        ("own.txt", 1, False),
    ]
    error = (await api.request("POST", f"{route}/commit", {"message": "Both"}))[1]["error"]
    assert (error["code"], "work in a.txt," in error["message"]) == ("would_carry", True)
    await api.ok("POST", f"{route}/commit", {"message": "Both", "personal": True})
    assert git(copy, "status", "--short") == "?? diary.txt\n"
    assert "push the user's own uncommitted work in a.txt." in await asks("git push")

    (copy / "a.txt").write_text("one\nmine\nmore\n")
    (copy / "diary.txt").rename(copy / "notes.txt")
    assert await asks("git commit -am x") is None
    assert "work in notes.txt." in await asks("git add . && git commit -m x")


async def test_what_the_person_committed_before_the_session_is_pushed_with_no_card(agent_in, workspace):
    make_repository(workspace)
    (workspace / ".env.test").write_text("A=1\n")
    git(workspace, "add", ".env.test")
    identity = {"GIT_COMMITTER_NAME": "Ada", "GIT_COMMITTER_EMAIL": "ada@example.invalid"}
    env = {"PATH": os.defpath, "GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z", **identity}  # a clock that runs ahead
    await asyncio.to_thread(
        subprocess.run, ["git", "commit", "-q", "--amend", "--no-edit"], cwd=workspace, env=env, check=True
    )
    _, asks = await agent_in(workspace)
    assert await asks("git push") is None
