import asyncio
import shutil
from pathlib import Path

import psutil
import pytest

from tests.support.disk import snapshot
from tests.support.waiting import until


def quiet(shell, ran):
    return ran.code == 0 and "[bridge]" not in ran.output and not shell.session.api.hub.cards() and not ran.carded


async def test_file_calls_give_what_they_give_in_a_terminal(shell, workspace, terminal):
    shutil.copy(Path(__file__).with_name("file_calls.py"), workspace)
    line = "mkdir -p {0} && cd {0} && /usr/bin/python3 ../../file_calls.py"
    expected = terminal(line.format("bare/the-place"))
    ran = await shell.script(line.format("confined/the-place"))
    assert "unnamed 7\npipe True\npipe_with_no_reader ETIME\nterminal b'here'\nunder_signals None" in expected
    assert ran.output.splitlines() == expected.splitlines()


async def test_only_uv_gets_a_copy_for_a_link_between_mounts_and_never_as_a_control_file(shell, workspace):
    shutil.copy("/bin/ln", workspace / "uv")
    (workspace / "kept").write_text("mine\n")
    ran = await shell.script(
        "head -c 17000000 /dev/urandom > /tmp/a; chmod 750 /tmp/a; mkfifo /tmp/pipe; ./uv /tmp/a a && cmp /tmp/a a; "
        "echo $?; exec 2>/dev/null; ln /tmp/a b; ./uv /tmp/pipe c; ./uv /tmp/a kept; "
        "echo x > /tmp/x; ./uv /tmp/x .envrc"
    )
    assert ran.output.startswith("0\n")
    assert ((workspace / "a").stat().st_mode & 0o777, (workspace / "a").stat().st_nlink) == (0o750, 1)
    assert [name for name in ("b", "c", ".envrc") if (workspace / name).exists()] == []
    assert (workspace / "kept").read_text() == "mine\n"


async def test_nothing_appears_in_the_project_or_at_home_while_a_command_runs(shell_in, workspace, home):
    for folder in (workspace, home):
        before, shell = snapshot(folder), await shell_in("workspace", folder)
        ran = await shell.script("ls -A; sleep 300 >/dev/null 2>&1 &")
        assert (ran.output.split(), snapshot(folder)) == ([".gitconfig"] if folder is home else [], before)


WORK = {
    "init": "git init -q new && cd new && git config user.name Bo && git commit -qm A --allow-empty && git gc -q",
    "clone and push": "git init -q --bare r.git && git clone -q . c && cd c && git remote add r ../r.git && "
    "git push -qu r HEAD && git remote set-url r ../other && cd .. && rm -rf c r.git",
    "worktree": "git worktree add -q trees/a && cat trees/a/.fake/skill trees/a/.envrc && git worktree move trees/a b "
    "&& test -z $(git -C b status --porcelain) && git worktree remove b",
    "upstream": "git branch -q c && git branch -q -u c && git branch -m c d && git branch -qD d",
    "nested": "mv nested moved && rm -rf moved && test ! -e moved",
    "made anew": "rm -rf nested && mkdir nested && touch nested/a && test ! -e nested/.envrc",
    "packages": "mkdir -p node_modules/.a/.vscode .venv/lib/site-packages/b/.fake && echo x > node_modules/.a/.envrc "
    "&& echo x > node_modules/.a/.vscode/tasks.json && mv node_modules/.a node_modules/a "
    "&& echo x > .venv/lib/site-packages/b/.fake/c && rm -r node_modules",
    "template": """mkdir -p app/.vscode && cd app/.vscode && echo '{"recommendations": ["a.b"],}' > extensions.json """
    """&& echo '{"editor.tabSize": 2 /* two */}' > settings.json && cat *""",
    "copy": "mkdir $TMPDIR/copy copy && cp -a .envrc .fake copy && cp -a copy $TMPDIR && cmp .envrc copy/.envrc",
    "no repository": "mkdir -p src/objects src/refs src/hooks && echo x > src/hooks/use && echo x > src/config",
    "copy of a part": "mkdir dist && cp nested/.envrc dist && cmp nested/.envrc dist/.envrc",
    "temporary worktree": "for w in $TMPDIR/w /tmp/bridge-test-tree; do git worktree add -q --detach $w "
    "&& git -C $w diff --quiet && git worktree remove $w || exit; done; test ! -e .git/worktrees",
    "clone with husky": "git clone -q husky.git h && git -C h diff --quiet && test -x h/.husky/pre-push",
    "process ids": "mkdir .run && echo 1 > .run/app.pid && cat .run/app.pid",
    "large files": "git init -q l && cd l && git lfs install --local && test -x .git/hooks/pre-push",
    "copy with hooks": "git init -q k && cp .git/hooks/post-rewrite k/.git/hooks && git config core.commentChar ';'",
    "hook managers": "for h in .husky/_/h .git/hooks/post-rewrite; do rm $h; echo true > $h; chmod +x $h; done",
    "same again": "cp .envrc $TMPDIR/a && cp $TMPDIR/a .envrc && touch .envrc",
}
HUSKY = """
git init -q far; cd far; mkdir .husky; echo far > .husky/pre-push; chmod +x .husky/*; git add .; git commit -qm A
git clone -q --bare . ../husky.git; cd ..; rm -rf far
"""


async def test_ordinary_work_needs_no_card(shell, workspace, terminal):
    terminal("mkdir .fake; echo skill > .fake/skill; echo use > .envrc; git add .; git commit -qm Control")
    terminal("mkdir -p .husky/_; for h in .husky/_/h .git/hooks/post-rewrite; do echo true > $h; chmod +x $h; done")
    terminal(HUSKY)
    for name, line in WORK.items():
        terminal("rm -rf nested; git init -q nested; echo a > nested/.envrc; echo b > nested/.git/hooks/pre-push")
        ran = await shell.script(line)
        assert quiet(shell, ran), (name, ran)


async def test_a_cloned_hook_that_git_would_run_is_set_aside(shell, workspace, terminal):
    terminal(HUSKY + "git config --global core.hooksPath .husky")
    ran = await shell.script("git clone -q husky.git h")
    assert (ran.code, (workspace / "h/.husky/pre-push").exists()) == (1, False)


async def test_a_test_that_cleans_up_opens_no_card_and_learns_why_its_file_was_missing(shell):
    ran = await shell.script("mkdir t; echo x > t/.envrc; cat t/.envrc; rm -r t")
    assert (ran.code, "Never written" in ran.output, shell.session.api.hub.cards()) == (0, True, [])


async def test_a_command_whose_supervisor_is_ended_fails_and_says_why(shell, workspace, context):
    running = asyncio.ensure_future(shell.script(": > up; until [ -e go ]; do :; done; echo x > .envrc; true"))
    await until((workspace / "up").exists)
    [lock] = context.data.control.glob("locks/*")
    [supervisor] = [each for each in psutil.process_iter(["open_files"]) if str(lock) in str(each.info["open_files"])]
    supervisor.kill()
    (workspace / "go").touch()
    ran = await running
    assert (ran.code, "supervisor was ended" in ran.output, (workspace / ".envrc").exists()) == (1, True, False)


async def test_git_init_works_in_the_top_folder(shell_in, workspace):
    shell = await shell_in("workspace")
    ran = await shell.script("git init -q && git remote add origin git@example.invalid:a/b && git status -s")
    assert (quiet(shell, ran), ran.output) == (True, "")


async def test_a_submodule_brings_the_control_files_of_its_pinned_commit(shell, workspace, terminal):
    terminal(
        "git init -q lib; cd lib; echo use > .envrc; git add .; git commit -qm A;"
        "cd ..; git clone -q --bare lib lib.git;"
        "rm -rf lib; git -c protocol.file.allow=always submodule -q add ./lib.git sub; git commit -qm Sub;"
        "git submodule -q deinit sub; rm -rf .git/modules"
    )
    ran = await shell.script("git -c protocol.file.allow=always submodule -q update --init && cat sub/.envrc")
    assert (quiet(shell, ran), ran.output[-4:]) == (True, "use\n")
    assert (await shell.script("git -C sub config core.fsmonitor x")).code != 0


@pytest.mark.parametrize("ends", ["by itself", "by stop"])
async def test_a_server_goes_on_writing_and_its_supervisor_ends_with_it(shell, workspace, ends):
    await shell.script("(until [ -e go ]; do sleep 0.02; done; touch late; [ -e end ] || sleep 300) >/dev/null 2>&1 &")
    commands = shell.session.api.hub._registry.driven()[0].commands
    (workspace / ("end" if ends == "by itself" else "stay")).touch()
    (workspace / "go").touch()
    await until((workspace / "late").exists)
    if ends == "by stop":
        await shell.session.stop()
    for _ in range(200):
        if not await commands.any_running():
            return
    pytest.fail("The supervisor is still there.")


async def test_gits_ordinary_lines_pass_the_gate_with_no_card(shell, terminal):
    terminal("mkdir .fake; echo a > .fake/a; echo a > .envrc; git add .; git commit -qm A; rm .envrc .fake/a")
    for line in [
        "git init -q sub && cd sub && git config user.email a@b && git config commit.gpgSign false",
        "git clone -q . copy && rm -rf copy",
        "git config user.name Bo && git config core.pager; git remote add up https://example.invalid/a",
        "git restore .envrc && git checkout -q HEAD -- ./.fake/ && git diff --quiet",
    ]:
        ran = await shell(line)
        assert quiet(shell, ran), (line, ran)
    for line in ["git config core.pager less", "git config --unset core.pager", "git remote set-url up ../b"]:
        ran = await shell(line)
        assert (ran.carded, ran.code) == (True, 0), (line, ran)
