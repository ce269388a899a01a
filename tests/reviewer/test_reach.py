"""Which cards never reach the reviewer."""

from dataclasses import replace

import pytest

from bridge.hub.reviewer.outside import is_plain_outside
from bridge.model import calls
from bridge.model.calls import Connect, Edit, FileChange, Mcp, Read, Shell
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.model.pushes import Push, RefUpdate
from bridge.model.rules import StandingRule
from bridge.policy.decide import decide
from bridge.policy.reviewable import is_reviewable
from tests.support.fake_host import FakeAdapter, fake_context


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reach")
    files = {"project/.env": "", "notes/a": "", "other/.env": "", "other/src/a": "", "repo/.git/HEAD": ""}
    files |= {"big/a": "x" * 2000, "keys/deploy": f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}"}
    for name, text in files.items():
        (path := folder / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    context = fake_context(folder, FakeAdapter())
    facts = context.facts(context.places(str(folder / "home" / "project"), "s"))
    rules = [
        StandingRule("prefix", "terraform", decision=Ruling.ASK),
        StandingRule("domain", "asked.example.com", decision=Ruling.ASK),
    ]
    return replace(facts, sandboxed=True, rules=rules, search_path=[str(folder / "home" / "bin")])


def edit(path):
    return Edit((FileChange(path, "x"),))


def push(kind):
    return Push("origin", "https://example.com/a.git", "example.com", (RefUpdate("refs/heads/main", kind),))


def reaches(action, facts):
    decision = decide(action, Mode.AUTO, facts)
    assert decision.ruling is decide(action, Mode.WORKSPACE, facts).ruling is Ruling.ASK
    return is_reviewable(action, decision, facts) and is_plain_outside(action, decision, facts, 1000, ["AGENTS.md"])


@pytest.mark.parametrize(
    "action",
    [
        *(edit("../notes/a"), edit("../new/deep/b"), Read(("../notes/a",)), Read(("../other/src",), recursive=True)),
        *(Shell("echo x >> ../notes/a"), Shell("cat ../other/src/a"), Shell("ls ../other")),
        *(Connect("example.com", 443), push("update"), calls.Fetch("https://example.com/made-up")),
        Mcp("tracker", "create_issue", {"title": "x"}),
    ],
    ids=str,
)
def test_it_gets_ordinary_cards(action, facts):
    assert reaches(action, facts)


@pytest.mark.parametrize(
    "action",
    [
        *map(edit, (".git/hooks/pre-commit", ".fake/x", "../.bashrc", "../repo/.git/hooks/x", "../other/.envrc")),
        *map(edit, ("../other/AGENTS.md", "../.config/tool/x", "../bin/git", "../other/.env", "../big/a")),
        *(Read(("../other/.env",)), Read(("../other",), recursive=True), Read(("../keys/deploy",))),
        *map(Shell, ("cp .env ../notes/b", "grep -r KEY ../other", "cd ../repo && make", "rm -r ../notes")),
        *map(Shell, ("docker ps", "ls # bridge: unconfined", "terraform apply > ../notes/a")),
        Shell("echo x > ../notes/a; echo x > .mcp.json"),
        Shell("curl http://192.168.1.1/ -o ../notes/a"),
        *(Connect("asked.example.com", 443), Connect("10.0.0.1", 80, ("10.0.0.1",))),
        *(Connect("a.example.com", 80, ("10.0.0.1",), looked_up=True), Connect("example.com", 443, lends="a login")),
        *(calls.Fetch("http://192.168.1.1/"), push("force"), push("delete")),
        *(calls.Unknown("odd"), calls.RepositoryChange("a scheduled task"), calls.Remote("schedules an agent")),
        *(calls.Grant(network=True), Edit(()), Mcp("git", "git_push", {"force": True})),
    ],
    ids=str,
)
def test_a_person_gets_the_rest(action, facts):
    assert not reaches(action, facts)


def test_with_no_sandbox_it_lets_no_program_run(facts):
    assert not reaches(Shell("make"), replace(facts, sandboxed=False))
