"""A sandbox that was built ahead gives what one that is built at the command's start would, or is not used."""

import asyncio
import contextlib
import os
from subprocess import DEVNULL, PIPE, STDOUT

import psutil
import pytest

from bridge.hub.gate.started import COMMAND_MARK
from bridge.model.calls import Shell
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.sandbox import census, session
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox
from tests.support.waiting import until

WAY = "grep -qa 'fd/[0]' /proc/$PPID/cmdline && echo ahead || echo anew"


def descendants(word):
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [process] if (words := process.cmdline()) and word(words) else []
    return found


def is_waiting(words):
    return words[0] == "/bin/sh" and words[-1].endswith("fd/0")


class Sandbox:
    def __init__(self, context, workspace, folder):
        self.places, self.env = context.places(str(workspace), "s"), dict(context.env)
        os.makedirs(self.places.scratch_folder, exist_ok=True)
        self.sandbox = open_sandbox(context.sandbox, folder, context.env, {}, (), print)

    async def built(self, writes=Writes.WORKSPACE, hidden=()):
        """Returns the wrapper once a shell waits in its sandbox."""
        wrapper = await self.sandbox.wrapper_for(RunPlan(SandboxKind.CONFINED, writes), self.places, Denied(hidden))
        await until(lambda: descendants(is_waiting))
        return wrapper

    async def run(self, wrapper, command, before=(), given=None):
        streams = {"stdin": DEVNULL if given is None else PIPE, "stdout": PIPE, "stderr": STDOUT}
        argv = [*before, wrapper, f"{WAY}; {command}"]
        process = await asyncio.create_subprocess_exec(*argv, cwd=self.places.workspace, env=self.env, **streams)
        way, _, output = os.fsdecode((await process.communicate(given))[0]).partition("\n")
        return way, output, process.returncode


@pytest.fixture
async def box(context, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "STANDBY_SECONDS", 600)
    box = Sandbox(context, workspace, tmp_path / "sandbox")
    yield box
    await box.sandbox.end_commands(discard_overlay=True)


async def test_a_command_gets_the_same_either_way(box):
    box.env |= {"QUOTES": "a'b\"$(c)\\\n`d` \udc81é", "odd.name": "1", "OPTIND": "5", "EMPTY": "", "A_TOKEN": "t"}
    command = "tr '\\0' '\\n' </proc/$$/environ | grep -av '^_=\\|^SHLVL=' | sort; ls /proc/$$/fd; pwd >&2; umask; "
    command += "grep -E '^(Sig[IB]|Cap|NoNew|Seccomp)' /proc/$$/status; exit 7"
    ahead, anew = await box.run(await box.built(), command), await box.run(await box.built(), command, given=b"")
    assert (ahead[0], anew[0], ahead[1:]) == ("ahead", "anew", anew[1:])
    assert (ahead[2], "odd.name=1" in ahead[1], "A_TOKEN" in ahead[1]) == (7, True, False)
    masked = ["/bin/sh", "-c", 'umask 077; exec "$@"', "sh"]
    assert await box.run(await box.built(), "umask", before=masked) == ("anew", "0077\n", 0)


async def test_a_hidden_file_that_is_saved_anew_before_the_start_stays_hidden(box, workspace):
    (secret := workspace / "secret").write_text("old")
    wrapper = await box.built(hidden=(str(secret),))
    (workspace / "draft").write_text("new")
    (workspace / "draft").replace(secret)
    assert await box.run(wrapper, "cat secret 2>/dev/null; true") == ("anew", "", 0)
    assert await box.run(await box.built(), "cat secret") == ("ahead", "new", 0)


async def test_a_plan_sees_what_was_saved_just_before_the_start(box, workspace):
    (workspace / "file").write_text("old")
    first, second = await box.built(Writes.OVERLAY), "cat file later 2>/dev/null"
    assert await box.run(first, second) == ("ahead", "old", 1)
    wrapper = await box.built(Writes.OVERLAY)
    # Another of the plan's commands would make the overlay remember these.
    assert not os.path.exists(f"{box.sandbox.cell_root()}{workspace}/later")
    (workspace / "later").write_text(" later")
    (workspace / "draft").write_text("new")
    (workspace / "draft").replace(workspace / "file")
    assert await box.run(wrapper, second) == ("ahead", "new later", 0)


async def test_git_gets_its_layer_whether_it_was_expected_or_not(box, workspace):
    plan, line = RunPlan(SandboxKind.CONFINED, Writes.NOTHING, only_reads=True), ": git; touch file && ls"
    for expected, way in ((line, "ahead"), ("true", "anew")):
        wrapper = await box.sandbox.wrapper_for(plan, box.places, Denied(), command=Shell(expected))
        ran = await box.run(wrapper, line)
        assert (ran[0], ran[1].split()[0], os.listdir(workspace)) == (way, "file", [])


async def test_a_wrapper_serves_once_and_not_for_an_enclosed_process(box, workspace, context):
    wrapper = await box.built()
    enclosed = [context.sandbox.program, "--unshare-user", "--dev-bind", "/", "/"]
    assert (await box.run(wrapper, "touch escaped", before=enclosed))[2] == 126
    wrapper = await box.built()
    os.unlink(wrapper.removesuffix(".sh") + ".order")
    assert (await box.run(wrapper, "touch taken-back"))[2] == 126
    wrapper = await box.built()
    assert await box.run(wrapper, "touch allowed") == ("ahead", "", 0)
    assert (os.listdir(workspace), os.path.exists(wrapper)) == (["allowed"], False)


async def test_a_neighbour_cannot_give_the_waiting_shell_its_script(box, workspace):
    wrapper = await box.built()
    neighbour = await box.sandbox.wrapper_for(RunPlan(SandboxKind.CONFINED, Writes.NOTHING), box.places, Denied())
    await box.run(neighbour, "for each in /proc/[0-9]*/fd/0; do echo 'touch planted' >$each; done")
    assert (await box.run(wrapper, "touch own"), os.listdir(workspace)) == (("ahead", "", 0), ["own"])


async def test_a_command_counts_as_running_only_once_it_has_started(shell_in, context, monkeypatch):
    monkeypatch.setattr(session, "STANDBY_SECONDS", 600)
    shell = await shell_in("workspace")
    verdict, _ = await shell.verdict("sleep 300")
    await until(lambda: descendants(is_waiting))
    mark = verdict.launch.env[COMMAND_MARK]
    [ticket] = context.data.root.rglob(mark)
    [cell] = descendants(lambda words: words == ["cat"])

    def owners():
        return set(census.by_command(COMMAND_MARK, {mark: ticket.stat().st_ino}, cell.ppid()))

    assert owners() == set()
    running = asyncio.create_task(shell.start(verdict, "sleep 300"))
    await until(lambda: descendants(lambda words: words == ["sleep", "300"]))
    assert owners() == {mark}
    await shell.session.stop()
    await running


async def test_a_command_runs_when_the_launchers_have_been_ended(box):
    wrapper = await box.built()
    for launcher in descendants(lambda words: words[-1] == "resident" and str(box.sandbox._folder) in words[-2]):
        with contextlib.suppress(psutil.Error):
            launcher.kill()
    assert await box.run(wrapper, "echo ran") == ("anew", "ran\n", 0)
