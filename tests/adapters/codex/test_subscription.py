"""Codex with a ChatGPT login and its own catalogue, through the hub."""

import json
import re
import time

import psutil
import pytest

from bridge.hub.journal.transcript import shortened
from bridge.model.events import SessionCreated
from bridge.model.modes import Mode
from tests.support.accounts.codex import login
from tests.support.api import SessionApi
from tests.support.images import PNG
from tests.support.real import subscribed_machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("codex"), 'domains = ["*.listed.example"]\n'
    async with (
        subscribed_machine_in(folder, "codex", permissive=False, config=config) as machine,
        machine.hub() as api,
    ):
        yield machine, api


@pytest.fixture
def machine(shared):
    return shared[0]


@pytest.fixture
def start(shared, workspace):
    return lambda mode, **more: shared[1].session("codex", workspace, mode, **more)


def tool(name, **arguments):
    return {"tool": "exec", "input": f"await tools.{name}({json.dumps(arguments)})"}


def pages(*names):
    return [{"ref_id": name} for name in names]


def rulings(session):
    return [(event["decision"], event["rule"]) for event in session.of("decision")]


async def add_rule(session, **rule):
    await session.api.ok("POST", "rules", {"session": session.id, **rule})


async def test_a_search_needs_no_card_and_what_it_opens_is_checked(start, machine):
    machine.vendor.searches.clear()
    session = await start("read-only")
    await add_rule(session, kind="domain", pattern="denied.listed.example", decision="deny")
    listed, search = "https://listed.example/a", [{"q": "cats"}]
    await session.send(
        [
            tool("web__run", search_query=search, open=pages(listed)),
            tool("web__run", search_query=search, open=pages(listed, "https://denied.listed.example/b")),
            tool("web__run", open=pages(listed), post=[{"url": listed}]),
            tool("web__run", open=pages("turn0search0")),
            tool("web__run", click=[{"ref_id": listed, "id": 3}]),
        ]
    )
    for cause in ("found.example, which is not on the allowlist", "an address that cannot be read"):
        card = await session.card()
        assert cause in card["permission"]["reason"]
        await session.answer(card, "deny")
    await session.completed()
    assert rulings(session)[:3] == [("allow", "web"), ("deny", "user-deny"), ("deny", "unknown")]
    assert session.of("decision")[0]["title"] == f"cats, {listed}"
    assert [each["commands"] for each in machine.vendor.searches] == [{"search_query": search, "open": pages(listed)}]


async def test_a_search_that_the_service_refuses_shows_as_failed(start, machine):
    session = await start("read-only")
    await session.turn([tool("web__run", search_query=[{"q": query}]) for query in ("cats", "refuse this")])
    found, refused = session.of("tool.finished")
    assert (found["ok"], refused["ok"]) == (True, False)
    assert "no list of results" in refused["output"]


async def test_a_session_that_began_in_chat_is_offered_no_web_tool(shared, machine, workspace):
    api = shared[1]
    for name, channel in (("a" * 12, None), ("b" * 12, "telegram")):
        api.hub._registry.add(
            SessionCreated(session=name, channel=channel, host="codex", cwd=str(workspace), mode=Mode.ASK)
        )
        await SessionApi(api, name).turn([])
        assert ("web__run" in machine.last_request()) == (channel is None)


async def test_an_image_is_made_in_read_only_mode_from_what_may_be_read(start, machine, workspace):
    for path in (workspace / "a.png", workspace.parent / "outside.png"):
        path.write_bytes(PNG)
    session = await start("read-only")
    sources = [[], [str(workspace / "a.png")], [str(workspace.parent / "outside.png")]]
    await session.turn([tool("image_gen__imagegen", prompt="A cat", referenced_image_paths=each) for each in sources])
    assert rulings(session) == [("allow", "image"), ("allow", "image"), ("deny", "read-outside")]
    saved = session.of("tool.finished")[0]["output"]
    assert saved.startswith(f"{machine.home}/.codex/generated_images/")
    assert (len(machine.vendor.images), [path.name for path in workspace.iterdir()]) == (2, ["a.png"])
    assert [(each["caption"], each["generated"]) for each in session.of("picture")] == [("A cat", True)] * 2
    await session.turn([tool("view_image", path=saved)])
    assert rulings(session)[-1] == ("allow", "read")


async def test_an_apps_tool_is_an_mcp_tool_that_rules_cover(start, machine):
    session = await start("ask")
    search, create = (f"mcp__codex_apps__github_{name}" for name in ("search_issues", "create_issue"))
    key = str(machine.home / ".codex" / "auth.json")
    await session.send([tool(search, query="bug"), tool(create), tool(create), tool(search, attachment=key)])
    await session.answer(await session.card(), always=True, only_this_session=True)
    await session.completed()
    assert rulings(session) == [("allow", "read"), ("ask", "mcp-other"), ("allow", "user-rule"), ("deny", "secret")]
    await add_rule(session, kind="mcp", pattern="codex_apps.github__search*", decision="deny")
    await session.turn([tool(search, query="bug")])
    assert rulings(session)[-1] == ("deny", "user-deny")
    assert machine.vendor.app_calls == ["github_search_issues", "github_create_issue", "github_create_issue"]


async def test_the_fast_model_is_the_small_one(start, machine):
    await (await start("ask", model="fast")).turn([])
    assert machine.model.requests[-1]["model"] == "gpt-6-luna"


async def test_the_mark_in_long_output_says_how_much_is_missing(start):
    session = await start("read-only")
    await session.turn([{"shell": "seq 3000000"}])
    [finished] = session.of("tool.finished")
    head, missing, tail = re.split(r"\n\[\w+ left out (\d+) \w+ here\]\n", finished["output"])
    whole = sum(len(str(number)) + 1 for number in range(1, 3_000_001))
    assert (head[:4], tail[-8:], len(head) + int(missing) + len(tail)) == ("1\n2\n", "3000000\n", whole)
    cut_again = re.search(r"left out (\d+)", shortened(finished["output"], 1000))
    assert int(cut_again[1]) == pytest.approx(whole, abs=1000)


async def test_a_usage_limit_is_told_once_with_its_end(start, machine, monkeypatch):
    resets = int(time.time()) + 9000
    monkeypatch.setattr(machine.vendor, "limit_resets_at", resets)
    session = await start("ask")
    await session.send([])
    ended = await session.ended()
    assert (ended["problem"], session.of("notice")) == ("rate_limited", [])
    assert time.strftime(":%M ", time.localtime(resets)) in ended["error"]
    assert ended["limit"] == {"resets_at": resets // 60 * 60 + 59, "all_models": True}
    machine.vendor.limit_resets_at = None
    await session.api.ok("POST", f"sessions/{session.id}/resume")
    await session.completed()


async def test_the_tokens_of_a_request_count_when_codex_is_killed_during_its_call(start, machine):
    session = await start("ask")
    await session.send([{"write": "a", "text": "x"}])
    await session.card()
    await until(lambda: session.of("usage"))
    for child in psutil.Process().children():
        if "app-server" in child.cmdline() and child.environ().get("HOME") == str(machine.home):
            child.kill()
    assert (await session.ended())["status"] == "failed"
    usage = (await session.state())["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["cost"]) == (100, 10, None)


@pytest.mark.release
async def test_an_expired_login_names_the_command_and_a_new_one_is_taken_up(tmp_path, workspace):
    async with subscribed_machine_in(tmp_path, "codex") as machine, machine.hub() as api:
        first, second = [await api.session("codex", workspace) for _ in range(2)]

        async def log_in_again_for(session):
            machine.vendor.expired = True
            await session.send([])
            ended = await session.ended()
            assert (ended["problem"], "`codex login`" in ended["error"]) == ("logged_out", True)
            machine.vendor.expired = False
            (machine.home / ".codex" / "auth.json").write_text(json.dumps(login()))

        await log_in_again_for(first)  # It had expired before Codex started.
        await first.turn([])
        await log_in_again_for(first)  # It expires while a session keeps Codex running.
        await second.turn([])
        await first.turn([])
