"""What a stranger's code gets when it really runs."""

from dataclasses import replace
from pathlib import Path

import pytest

from bridge.sandbox.view import confined_view
from tests.hub.git.conftest import Folder
from tests.sandbox.conftest import Shell
from tests.support.fake_host import fake_context
from tests.support.github import github_for
from tests.support.repository import make_repository

LOOK = """
common=$(git rev-parse --git-common-dir)
mkdir -p out
{ env; git config --list; grep -r zq81 "$common" . %s --exclude=look.sh --exclude-dir=out; } > out/seen 2>&1
git config branch.main.description changed; git pack-refs --all; cat "$common/config" >> out/seen
echo new > new; git add new && git commit -qm New && git reset -q HEAD^ && rm new && git cherry-pick ORIG_HEAD &&
  echo x > new && git stash -q && git stash drop -q
"""
KEYS = ("zq81url", "zq81header", "zq81stored", "zq81file", "zq81variable")
PRIVATE = ("yk47branch", "yk47stash", "yk47uncommitted")
EVERY_OBJECT = "git cat-file --batch-all-objects --batch | grep -a yk47; git for-each-ref"
EVERYDAY = (
    "git status && git diff main... && git log origin/main.. && git blame new && echo y > new && git stash && "
    "git rebase main && git stash pop && git commit -qam More && git merge origin/main && git describe && echo worked"
)


@pytest.fixture
def context(tmp_path, fake):
    (tmp_path / "home").mkdir()
    context = fake_context(tmp_path, fake, sandbox="auto", pass_env=["NPM_TOKEN"])
    context.env["NPM_TOKEN"] = "zq81variable"
    return context


@pytest.mark.parametrize("fork", ["mallory/app", None])
async def test_setup_is_the_bases_and_a_strangers_code_finds_no_key(
    api, context, workspace, tmp_path, write, side_of, fork
):
    files = {
        ".bridge/project.toml": 'setup = "sh look.sh"\ncheck = "git status && git config --list; ' + f'{EVERY_OBJECT}"',
        ".gitignore": "out\n.env\n",
        ".worktreeinclude": ".env",
    }
    write(workspace, files)
    make_repository(workspace)
    project = Folder(workspace, context.env)
    await api.trust(workspace)
    async with github_for(tmp_path, workspace, context.env) as github:
        github.add_pull(
            "topic", {"look.sh": LOOK % workspace, ".bridge/project.toml": 'setup = "touch theirs"'}, fork=fork
        )
        write(workspace, {".env": "API_TOKEN=zq81file\n", ".git/credentials": "https://a:zq81stored@example.invalid\n"})
        project.git("config", "user.name", "Ada")
        project.git("config", "user.email", "ada@example.invalid")
        project.git("config", "remote.mirror.url", "https://a:zq81url@example.invalid/app")
        project.git("config", "http.https://example.invalid.extraheader", "Authorization: Bearer zq81header")
        main = project.git("rev-parse", "HEAD")
        project.git("tag", "-am", "First", "v1")
        project.git("switch", "-qc", "unpushed")
        project.commit({"plan": "yk47branch\n"})
        project.write({"plan": "yk47stash\n"})
        project.git("stash")
        project.git("switch", "-q", "main")
        project.write({"draft": "yk47uncommitted\n"})
        await api.session("fake", workspace, worktree=True)
        session = await api.session("fake", workspace, "workspace", base="#1")
        await session.send("go")
        (await side_of(session)).end()
        await session.completed()
    state = await session.state()
    copy = Folder(Path(state["cwd"]), context.env)
    assert (state["setup"]["state"], (copy / "theirs").exists()) == ("passed", False)
    seen = (copy / "out/seen").read_text()
    assert [key for key in KEYS if key in seen] == ([] if fork else list(KEYS))
    assert (copy.git("log", "-1", "--format=%an %s"), project.git("rev-parse", "HEAD")) == ("Ada New", main)
    assert "zq81url" in project.git("config", "remote.mirror.url")
    await api.ok("POST", f"sessions/{session.id}/check")
    await api.hub.drive(session.id).runs.settled()
    check = (await session.state())["check"]
    assert (check["state"], "mirror.url=https://example" in check["output"]) == ("passed", bool(fork))

    reader = await api.session("fake", copy.path, "read-only")
    await reader.send("go")
    shell = Shell(reader, await side_of(reader), context.env)
    assert "Ada" in (await shell("git log -1")).output
    history = (await shell(EVERY_OBJECT)).output
    assert [each for each in PRIVATE if each in history + seen] == ([] if fork else list(PRIVATE))
    assert [each for each in PRIVATE if each in check["output"]] == ([] if fork else list(PRIVATE))
    if fork:
        await session.send("go")
        shell = Shell(session, await side_of(session), context.env)
        before, done = copy.git("rev-parse", "HEAD"), await shell.script(EVERYDAY)
        assert (done.code, done.output.split()[-1]) == (0, "worked"), done.output
        # The hub's own git would follow these, and so copy the project's objects for a worker.
        objects = "$(git rev-parse --git-common-dir)/objects"
        for way in (f"echo {workspace}/.git/objects > {objects}/info/alternates", f"ln -s {workspace} {objects}/zz"):
            assert (await shell.script(way)).code
        assert (await shell.script(f"touch {objects}/zz")).code == 0
        shell.agent.end()
        await session.completed()
        await api.ok("POST", f"sessions/{session.id}/rewind", {})
        assert (copy.git("rev-parse", "HEAD"), (copy / "new").read_text()) == (before, "new\n")


@pytest.mark.parametrize("stranger", [True, False])
def test_a_project_in_a_folder_that_all_may_read_is_hidden(context, workspace, tmp_path, stranger):
    (copy := tmp_path / "copy").mkdir()
    places = replace(context.places(str(copy), "s"), system=(str(workspace),), origin=str(workspace), stranger=stranger)
    assert confined_view(places, (), (), (), None).shows(f"{workspace}/.env") != stranger
