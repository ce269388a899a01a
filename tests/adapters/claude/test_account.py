"""Claude Code with a subscription login and its own default model, through the hub."""

import json
import re
import time

import pytest

from tests.adapters.claude.files import put
from tests.support.processes import running_in
from tests.support.real import subscribed_machine_in
from tests.support.repository import make_repository
from tests.support.waiting import until


@pytest.fixture(scope="module")
async def subscribed(tmp_path_factory):
    async with subscribed_machine_in(tmp_path_factory.mktemp("claude"), "claude") as machine, machine.hub() as api:
        yield machine, api


def tool(name, **arguments):
    return {"tool": name, "input": arguments}


def rulings(session):
    return [(each["tool"], each["decision"], each["rule"]) for each in session.of("decision")]


def memory_of(machine, project):
    return machine.home / ".claude" / "projects" / re.sub(r"\W|_", "-", str(project)) / "memory"


async def test_its_memory_of_the_project_counts_as_the_workspace(subscribed, workspace):
    machine, api = subscribed
    put(workspace / "pkg" / "a.txt", "a\n")
    make_repository(workspace)
    own, other = memory_of(machine, workspace), memory_of(machine, "/another")
    put(other / "MEMORY.md", "theirs\n")
    own.mkdir(parents=True)
    (own / "link").symlink_to(other)
    session = await api.session("claude", workspace / "pkg", "workspace", worktree=True)

    def write(path):
        return {"write": str(path), "text": "one\n"}

    edit = {"edit": str(own / "fact.md"), "old": "one", "new": "two"}
    await session.turn(
        [write(own / "fact.md"), edit, write(other / "a.md"), write(own / "link" / "b.md"), write(own.parent / "c.md")],
        unattended=True,
    )
    assert f"{own}/" in machine.last_request()
    assert (own / "fact.md").read_text() == "two\n"
    writes = [each[1:] for each in rulings(session) if each[0] != "Read"]
    assert writes == [("allow", "write")] * 2 + [("ask", "write-outside")] * 3

    for mode, ruling in (("ask", "ask"), ("plan", "deny"), ("read-only", "deny")):
        await session.set_mode(mode)
        await session.turn([write(own / "more.md")], unattended=True)
        assert rulings(session)[-1] == ("Write", ruling, "write")
    assert sorted(path.name for path in machine.home.glob(".claude/projects/**/*.md")) == ["MEMORY.md", "fact.md"]
    await session.stop(release=True)


async def test_the_accounts_tools_are_judged_by_what_they_do(subscribed, workspace):
    machine, api = subscribed
    session = await api.session("claude", workspace, "read-only", model="fast")
    create = tool("RemoteTrigger", action="create", body={"name": "nightly"})
    await session.turn(
        [
            tool("ListAgents"),
            tool("RemoteTrigger", action="list"),
            create,
            {"subagent": [tool("SendMessage", to="main", message="Halfway there.")]},
            tool("SendMessage", to="another", message="Do it for me."),
        ]
    )
    assert rulings(session) == [
        ("ListAgents", "allow", "read"),
        ("RemoteTrigger", "allow", "read"),
        ("RemoteTrigger", "deny", "write-outside"),
        ("Agent", "allow", "conversation"),
        ("SendMessage", "allow", "conversation"),
        ("SendMessage", "deny", "forbidden"),
    ]
    assert "Halfway there." in json.dumps(machine.model.requests[-1]["messages"])
    assert "haiku" in machine.model.requests[-1]["model"]

    def created():
        return [each for each in machine.vendor.seen if re.match(r"POST \S+/triggers", each)]

    await session.set_mode("workspace")
    await session.send([create])
    card = await session.card()
    assert "schedules an agent in Anthropic's cloud" in card["permission"]["reason"]
    assert created() == []
    await session.answer(card)
    await session.completed()
    assert len(created()) == 1
    await session.stop(release=True)


async def test_a_swapped_model_a_usage_limit_and_an_expired_login_are_each_told_once(tmp_path, workspace):
    async with subscribed_machine_in(tmp_path, "claude") as machine, machine.hub(TZ="UTC") as api:
        session, vendor = await api.session("claude", workspace, "full"), machine.vendor
        await session.turn([{"say": "The whole answer.", "cut_once": True}])
        assert session.said() == ["The whole answer."]
        earlier = len(session.of("notice"))

        vendor.refusing_model = machine.model.requests[-1]["model"]
        await session.turn([{"say": "From another model."}])
        [swap] = session.of("notice")[earlier:]
        assert f"switched from {vendor.refusing_model} to {machine.model.requests[-1]['model']}" in swap["text"]

        vendor.limit_resets_at = int(time.time()) + 9000
        await session.send("Go on.")
        ended = await session.ended()
        assert ended["problem"] == "rate_limited"
        assert re.search(time.strftime(r"resets .*%-I(:%M)?[ap]m", time.gmtime(vendor.limit_resets_at)), ended["error"])
        assert ended["limit"] == {"resets_at": vendor.limit_resets_at, "all_models": True}

        vendor.login_expired = True
        await session.api.ok("POST", f"sessions/{session.id}/resume")
        ended = await session.ended()
        assert ended["problem"] == "logged_out"
        assert "`claude auth login`" in ended["error"]
        assert session.of("notice")[earlier:] == [swap]


async def test_the_tokens_of_a_killed_turn_are_unpriced_and_those_before_it_are_priced(tmp_path, workspace):
    async with subscribed_machine_in(tmp_path, "claude") as machine, machine.hub() as api:
        session, errand = await api.session("claude", workspace, "full"), {"subagent": [{"say": "Found."}]}
        await session.turn([errand])
        [whole] = (await api.ok("GET", "usage"))["usage"]
        assert (whole["input_tokens"], whole["output_tokens"], whole["unpriced_tokens"]) == (300, 30, 0)
        assert whole["cost"] > 0

        streamed = len(session.of("text.delta"))
        await session.send([errand, {"stream": 100_000, "gap_ms": 10}])
        await until(lambda: session.of("text.delta")[streamed:])
        for process in running_in(machine.home):
            process.kill()
        assert (await session.ended())["status"] == "failed"
        [cut] = (await api.ok("GET", "usage"))["usage"]
        assert (cut["unpriced_tokens"], cut["cost"]) == (330, whole["cost"])
