"""Seatbelt behind the real gate. Commands run unconfined here, and print the rules that macOS would have been given."""

import ast
import os

import pytest

from bridge.model.decisions import Writes
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.probe import SandboxStatus
from bridge.sandbox.seatbelt.notes import notes
from bridge.sandbox.steps import steps_for
from tests.sandbox.conftest import git, home, shell_in  # noqa: F401
from tests.seatbelt.model import Profile
from tests.seatbelt.test_trial import PROVED
from tests.support.fake_host import fake_context
from tests.support.waiting import until


@pytest.fixture
def context(tmp_path, fake, home, pretend):  # noqa: F811
    context = fake_context(tmp_path, fake)
    status = {"back_end": BackEnd.SEATBELT, "overlays": True, "capabilities": tuple(PROVED)}
    vars(context)["sandbox"] = SandboxStatus(available=True, summary="", **status)
    return context


@pytest.mark.parametrize("mode", [pytest.param("read-only", marks=pytest.mark.release), "plan", "workspace"])
async def test_each_mode_gets_its_run_plan(shell_in, git, workspace, home, context, mode):  # noqa: F811
    (home / ".ssh").mkdir()
    shell = await shell_in(mode)
    verdict, carded = await shell.verdict("ls" if mode == "read-only" else "./build")
    _, output = await shell.start(verdict, 'echo "$TMPDIR"; printenv RULES >"$TMPDIR/rules"')
    temporary = os.path.realpath(output.strip())
    with open(f"{temporary}/rules") as file:
        rules = Profile(*ast.literal_eval(file.read()))
    paths = (workspace / "tracked", temporary + "/a", home / ".ssh/id", home / "notes", context.data.root / "token")
    assert (carded, [rules.allows("file-read-data", str(path)) for path in paths]) == (False, [1, 1, 0, 0, 0])
    assert [rules.allows("file-write-data", str(path)) for path in paths] == [mode == "workspace", 1, 0, 0, 0]
    for name in (".git/config", ".git/hooks/pre-commit", "a/.envrc", ".bridge/project.toml"):
        assert not rules.allows("file-write-create", f"{workspace}/{name}")
    assert rules.allows("network-bind", "local tcp localhost:3000") is (mode != "read-only")


async def test_a_moved_in_control_file_is_set_aside_and_the_rest_is_the_sessions_work(shell_in, git, workspace, api):  # noqa: F811
    shell = await shell_in("workspace")
    ran = await shell.script('mkdir "$TMPDIR/a"; echo run | tee "$TMPDIR/a/.envrc" >"$TMPDIR/a/b"; mv "$TMPDIR/a" .')
    assert (ran.code, ran.carded) == (0, False)
    await until(api.hub.cards)
    (card,) = api.hub.cards()
    assert (card.permission.title, os.listdir(workspace / "a")) == ("Put a/.envrc in place", ["b"])
    await api.ok("POST", f"cards/{card.id}", {"answer": "allow"})
    await shell.script("true")
    assert (workspace / "a/.envrc").read_text() == "run\n"


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("touch: /usr/local/a b: Operation not permitted", "`# bridge: write /usr/local/a b`"),
        ("cat: /nowhere/.ssh/id: Operation not permitted", "holds keys or logins"),
        ("PermissionError: [Errno 1] Operation not permitted: '.envrc'", "keeps /project/.envrc as it is"),
        ("cat: ./kept: Operation not permitted", "The user's rules keep"),
        ("Error: connect EPERM 127.0.0.1:5432", "bridge grant"),
        ("curl: (6) Could not resolve host: example.com", "has no DNS"),
        ("1 failed in /usr/local", ""),
    ],
)
def test_a_refusal_gets_its_next_step(output, said):
    order = {"paths": {"/usr": "read", "/project": "write"}, "steps": steps_for(Writes.WORKSPACE, True, None)}
    order |= {"kept": ["/project/kept"], "denied": [], "secrets": ["/nowhere/.ssh"], "data": "/data"}
    assert [said in note for note in notes(order, output, "/project")] == [True] * bool(said)
