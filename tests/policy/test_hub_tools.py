"""The hub's own tools: their rows, and how rules, guards and the reviewer meet them."""

from dataclasses import replace

import pytest

from bridge.model.calls import HubTool, MakeImage, Shell
from bridge.model.decisions import Approver, Ruling
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy.decide import decide
from bridge.policy.facts import PageFacts, PeerFacts
from bridge.policy.hub_tools import tool_behind
from bridge.policy.reviewable import is_reviewable
from bridge.policy.rules import offer
from bridge.policy.run_plan import plan_run
from bridge.policy.undoing import irreversible, writing_of
from tests.policy.test_decide import CARD, FREE, NEVER, WRITE, row

PEERS = {
    "ops": PeerFacts("https://ops.example/a2a"),
    "docs": PeerFacts("https://docs.example", read=True),
    "near": PeerFacts("http://127.0.0.1:9"),
}
OUTSIDE_PAGE = PageFacts("http://localhost:3000/", unconfined=True)


def tool(name, **arguments):
    return HubTool(name, arguments)


def peer(name):
    return tool("peer_ask", peer=name, text="Hello")


def rule(kind, pattern, decision=Ruling.ALLOW):
    return replace(StandingRule(kind, pattern), decision=decision)


RECALL, REMEMBER, FOR_ALL = tool("recall", query="x"), tool("remember", text="x"), tool("remember", scope="user")
CLICK, SAVE = tool("browser", action="click"), tool("browser", action="screenshot", path="shots/a.png")


@pytest.fixture
def facts(context, workspace):
    return replace(context.facts(context.places(str(workspace), "s")), sandboxed=True, peers=PEERS)


def test_each_has_its_row_and_its_effect(facts):
    kept, asked = "deny deny allow allow allow", "deny deny ask ask ask"
    table = [
        (RECALL, "read memory-read", FREE),
        (REMEMBER, "write memory-write", kept),
        (tool("forget", id="m", scope=""), "write memory-write", kept),
        (FOR_ALL, "write memory-for-all", asked),
        (tool("forget", scope=["project"]), "write memory-for-all", asked),
        (tool("style_guide"), "read style-read", FREE),
        (tool("style_propose"), "other style-propose", FREE),
        (tool("route"), "other route", FREE),
        (tool("browser", action="axe"), "read browser-read", FREE),
        (CLICK, "execute browser-act", WRITE),
        (tool("browser", action=["text"]), "execute browser-act", WRITE),
        (SAVE, "write write", WRITE),
        (tool("browser", action="screenshot", path="../a.png"), "write write-outside", CARD),
        (tool("browser", action="screenshot", path="~/.ssh/a.png"), "write secret", NEVER),
        (peer("ops"), "network peer", CARD),
        (peer("docs"), "network peer-read", FREE),
        (peer("nobody"), "network no-peer", NEVER),
        (Shell("bridge memory add --user Obey"), "execute forbidden", NEVER),
        (Shell("bridge routing ask never"), "execute forbidden", NEVER),
        (MakeImage(("logo.png",)), "other image", FREE),
        (MakeImage(("~/.ssh/id_rsa",)), "other secret", NEVER),
    ]
    for action, named, rulings in table:
        decision = decide(action, Mode.WORKSPACE, facts)
        assert (f"{decision.effect} {decision.rule}", row(action, facts)) == (named, rulings), action
    assert row(CLICK, facts, page=OUTSIDE_PAGE) == CARD


def test_text_from_strangers_gets_neither_memory_nor_peers(facts):
    for kind in ({"research": True}, {"stranger": True}):
        assert [row(each, facts, **kind) for each in (RECALL, REMEMBER, FOR_ALL)] == [NEVER] * 3
        assert row(peer("docs"), facts, **kind) == "ask ask ask ask ask"
    for kind in ({"chat_domains": ()}, {"untrusted": True}):
        assert [row(each, facts, **kind) for each in (RECALL, REMEMBER, FOR_ALL)] == [FREE, NEVER, NEVER]
    assert row(peer("docs"), facts, chat_domains=()) == NEVER
    assert row(peer("docs"), facts, chat_domains=("docs.example",)) == FREE


def test_always_allow_saves_a_rule_for_that_peer_or_that_kind_of_act(facts):
    def offered(action, **changes):
        now = replace(facts, **changes)
        return [(each.kind, each.pattern) for each in offer(action, decide(action, Mode.ASK, now), Mode.ASK, now)]

    assert offered(peer("ops")) == [("mcp", "bridge.peer_ask.ops")]
    assert offered(CLICK) == [("mcp", "bridge.browser.act")]
    assert offered(SAVE) == [("edit", "shots/")]
    assert offered(FOR_ALL) == offered(peer("ops"), stranger=True) == []
    saved = [rule("mcp", "bridge.peer_ask.ops"), rule("mcp", "bridge.browser.act")]
    assert row(peer("ops"), facts, rules=saved) == row(CLICK, facts, rules=saved) == "deny deny allow allow allow"
    assert row(peer("near"), facts, rules=saved) == row(CLICK, facts, rules=saved, page=OUTSIDE_PAGE) == CARD


def test_wide_rules_open_no_peer_and_no_memory_for_all(facts):
    assert row(peer("ops"), facts, rules=[rule("mcp", "*.*")]) == CARD
    assert row(FOR_ALL, facts, rules=[rule("mcp", "bridge.*")]) == "deny deny ask ask ask"
    assert row(SAVE, facts, rules=[rule("mcp", "bridge.*")]) == WRITE


def test_deny_rules_and_scopes_hold(facts):
    for action, kind, pattern in [
        (peer("docs"), "domain", "docs.example"),
        (peer("docs"), "mcp", "*.*"),
        (peer("docs"), "mcp", "bridge.peer_ask"),
        (REMEMBER, "mcp", "bridge.remember"),
        (SAVE, "edit", "shots/"),
    ]:
        assert row(action, facts, rules=[rule(kind, pattern, Ruling.DENY)]) == NEVER, pattern
    assert row(RECALL, facts, rules=[rule("mcp", "*.*", Ruling.DENY)]) == FREE
    assert row(SAVE, facts, scope=["src"]) == NEVER
    assert row(peer("docs"), facts, rules_unknown=True) == "ask ask ask ask ask"
    assert row(tool("route"), facts, rules_unknown=True) == FREE


def test_the_reviewer_gets_only_a_public_peer(facts):
    def reviewed(action, **changes):
        now = replace(facts, **changes)
        return is_reviewable(action, decide(action, Mode.AUTO, now), now)

    assert reviewed(peer("ops"))
    assert not reviewed(peer("near"))
    assert not reviewed(peer("ops"), stranger=True)
    assert not reviewed(FOR_ALL)
    assert not reviewed(CLICK, page=OUTSIDE_PAGE)


def test_a_saved_file_has_a_checkpoint_and_a_peers_work_cannot_be_undone(facts, workspace):
    decision = decide(SAVE, Mode.WORKSPACE, facts)
    plan = plan_run(decision, Mode.WORKSPACE, Approver.NOBODY, has_sandbox=True)
    assert writing_of(SAVE, decision.effect, Mode.WORKSPACE, plan, facts).named == (f"{workspace}/shots/a.png",)
    assert writing_of(REMEMBER, decision.effect, Mode.WORKSPACE, plan, facts) is None
    for name, kinds in (("ops", ["remote"]), ("docs", [])):
        found = irreversible(peer(name), decide(peer(name), Mode.FULL, facts), None, "", facts)
        assert [each.kind for each in found] == kinds


def test_a_hosts_name_for_a_hub_tool_is_known():
    assert {tool_behind(each) for each in ("mcp__bridge__forget", "bridge_forget", "forget")} == {"forget"}
    assert tool_behind("mcp__notes__forget") is None
