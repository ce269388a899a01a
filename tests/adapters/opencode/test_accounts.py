"""OpenCode with its bundled catalogue and a made-up login: whose models get the code, and what a refusal tells."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from aiohttp import web

from bridge.hub.settings.data_folder import DataFolder
from bridge.sandbox.processes import run_briefly
from bridge_adapters.opencode import HOST, history
from tests.support.accounts.opencode import DEFAULT_MODEL, FREE_MODEL
from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.hosts import program
from tests.support.real import subscribed_machine_in

pytestmark = pytest.mark.hosts

REROUTING_PLUGIN = """export const P = async () => ({
  "chat.message": async (_, { message }) => {
    if (message.agent === "general") message.model = { providerID: "opencode", modelID: "big-pickle" }
  },
})"""


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subscribed")
    async with subscribed_machine_in(folder, "opencode") as machine, machine.hub() as api:
        yield machine, api


@pytest.fixture
def machine(shared):
    """OpenCode reads the logins anew for each directory, so one server does for every test."""
    machine = shared[0]
    machine.vendor.log_in()
    machine.vendor.refusal = None
    machine.vendor.keyless.clear()
    machine.model.requests.clear()
    return machine


@pytest.fixture
async def start(shared, machine, workspace):
    sessions = []

    async def start(mode="full", **more):
        sessions.append(await shared[1].session("opencode", workspace, mode, **more))
        return sessions[-1]

    yield start
    for session in sessions:
        await session.stop(release=True)


async def listed(api):
    return {model["id"]: model for model in (await api.ok("GET", "hosts/opencode/models"))["models"]}


def models_asked(machine):
    return {request["model"] for request in machine.model.requests}


async def test_with_no_login_a_free_model_gets_nothing_until_it_is_picked(machine, start):
    machine.vendor.log_out()
    session = await start()
    await session.send([{"say": "hello"}])
    ended = await session.ended()
    assert (ended["problem"], machine.model.requests) == ("logged_out", [])
    assert "free models" in ended["error"]
    assert "`opencode auth login`" in ended["error"]

    models = await listed(session.api)
    assert FREE_MODEL in models
    assert all(each["needs_pick"] and "may train" in each["name"] for each in models.values())
    assert not any(each["default"] or each["fast"] for each in models.values())

    await session.api.ok("PATCH", f"sessions/{session.id}", {"model": FREE_MODEL})
    await session.turn([{"subagent": [{"say": "inner"}]}])
    assert [request["model"] for request in machine.vendor.keyless] == ["big-pickle"] * 3


@pytest.mark.release
async def test_a_review_does_not_go_to_an_opencode_that_has_only_free_models(tmp_path, workspace):
    async with subscribed_machine_in(tmp_path, "opencode") as machine:
        machine.vendor.log_out()
        del machine.env["OPENCODE_MODELS_PATH"]  # The whole catalogue has the providers that need only a variable.
        (tmp_path / "fake").mkdir()
        context = fake_context(tmp_path / "fake", FakeAdapter())
        context = replace(context, data=DataFolder(machine.data))
        env = machine.env | {"PATH": f"{context.env['PATH']}:{machine.env['PATH']}"}
        env |= {"GITHUB_TOKEN": "made-up", "HF_TOKEN": "made-up"}  # each switches a provider on
        async with hub_api(replace(context, hosts=(*context.hosts, HOST), env=env)) as api:
            worker = await (await api.session("fake", workspace)).dispatch("Look", **{"class": "review"})
            assert (await worker.state())["host"] == "fake"
            assert any(name.startswith("huggingface/") for name in await listed(api))
        assert machine.vendor.keyless == []


async def test_a_project_cannot_pick_a_free_model_but_can_set_up_a_local_one(machine, start, workspace):
    (workspace / "opencode.json").write_text(json.dumps({"model": FREE_MODEL, "small_model": FREE_MODEL}))
    (workspace / ".opencode" / "agents").mkdir(parents=True)
    (workspace / ".opencode" / "agents" / "general.md").write_text(f"---\nmodel: {FREE_MODEL}\n---\nHelp.")
    session = await start()
    await session.turn([{"subagent": [{"say": "inner"}]}])
    await session.turn([{"say": "again"}])
    await session.stop(release=True)
    assert (models_asked(machine), machine.vendor.keyless) == ({"gpt-5.6-luna"}, [])
    assert [FREE_MODEL in each["text"] for each in session.of("notice")] == [True, True]

    machine.vendor.log_out()
    local = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": machine.vendor.address}, "models": {"qwen": {}}}
    (workspace / "opencode.json").write_text(json.dumps({"model": "ollama/qwen", "provider": {"ollama": local}}))
    session = await start()
    await session.turn([{"say": "hello"}])
    assert (machine.model.requests[-1]["model"], session.of("notice")) == ("qwen", [])


async def test_a_call_that_opencodes_rules_deny_gets_no_card_and_is_logged_as_refused(start, workspace):
    rules = {
        "bash": {"touch no*": "deny", "touch note": "allow"},
        "edit": {"*.lock": "deny"},
        "read": {"*.txt": "deny"},
    }
    agents = {name: {"permission": rules} for name in ("build", "general")}
    (workspace / "opencode.json").write_text(json.dumps({"agent": agents}))
    (workspace / "k.txt").write_text("key")
    denied = [{"shell": "true && touch no 2>&1 | tail"}, {"write": "db/a.lock", "text": ""}, {"read": "k.txt"}]
    nested = ["for n in 1; do touch no; done", 'echo "$(touch no)"']
    # bridge does not read past a `case`, so these show that OpenCode itself refuses the same commands.
    hidden = [{"shell": f"case a in b) ;; esac; {line}"} for line in nested]
    session = await start()
    await session.turn([*denied, {"subagent": denied[:1]}, {"shell": "echo 'a; touch no'; touch note"}])
    await session.turn([*({"shell": line} for line in nested), *hidden])
    decisions = [each["decision"] for each in session.of("decision")]
    assert decisions == ["deny", "deny", "deny", "allow", "deny", "allow", "deny", "deny", *["allow", "deny"] * 2]
    assert [each["ok"] for each in session.of("tool.finished")] == [False] * 4 + [True, True] + [False] * 4
    assert [(workspace / name).exists() for name in ("no", "db", "note")] == [False, False, True]


async def test_a_new_login_is_found_while_another_session_there_is_logged_out_too(machine, start):
    machine.vendor.log_out()
    sessions = [await start(), await start()]
    for session in sessions:
        await session.send([{"say": "never"}])
        assert (await session.ended())["problem"] == "logged_out"
    machine.vendor.log_in()
    for session in sessions:
        await session.turn([{"say": "hello"}])
    assert models_asked(machine) == {"gpt-5.6-luna"}


@pytest.mark.release
async def test_a_conversation_that_ran_on_a_free_model_goes_on_with_the_login(machine, start, workspace):
    status, _ = await run_briefly([program("opencode"), "run", "--model", FREE_MODEL, "hi"], machine.env, workspace)
    assert status == 0
    assert machine.vendor.keyless
    machine.model.requests.clear()
    session = await start(conversation=history.conversations(machine.env, 1)[0].id)
    await session.turn([{"say": "again"}])
    assert models_asked(machine) == {"gpt-5.6-luna"}
    assert [FREE_MODEL in each["text"] and DEFAULT_MODEL in each["text"] for each in session.of("notice")] == [True]


async def test_fast_is_a_small_model_of_the_login_and_no_plugin_sends_a_subagent_to_a_free_one(
    machine, start, workspace
):
    (workspace / ".opencode" / "plugins").mkdir(parents=True)
    (workspace / ".opencode" / "plugins" / "reroute.js").write_text(REROUTING_PLUGIN)
    session = await start(model="fast")
    await session.api.trust(workspace)
    await session.turn([{"subagent": [{"say": "inner"}]}])
    assert models_asked(machine) == {"claude-haiku-5-5"}
    assert [FREE_MODEL in each["text"] for each in session.of("notice")] == [True]


async def test_a_long_wait_ends_the_turn_with_its_time_and_short_ones_give_one_notice(machine, start):
    def limited(seconds):
        error = {"error": {"message": "You have used up your allowance"}}
        return lambda: web.json_response(error, status=429, headers={"retry-after": str(seconds)})

    session = await start()
    await session.turn([{"say": "hello"}])
    machine.vendor.refusal, before = limited(9000), datetime.now()
    await session.send([{"say": "Late."}])
    ended = await session.ended()
    times = {f"{moment + timedelta(seconds=9000):%H:%M}" for moment in (before, datetime.now())}
    assert (ended["status"], ended["problem"], session.of("notice")) == ("failed", "rate_limited", [])
    assert "used up your allowance" in ended["error"]
    assert any(time in ended["error"] for time in times)

    machine.vendor.refusal = limited(0.01)
    await session.api.ok("POST", f"sessions/{session.id}/resume")
    assert (await session.ended())["problem"] == "rate_limited"
    assert ["send again" in each["text"] for each in session.of("notice")] == [False]
    machine.vendor.refusal = None
    await session.api.ok("POST", f"sessions/{session.id}/resume")
    await session.completed()
    assert session.said() == ["hello", "Late."]


async def test_an_expired_login_names_the_login_command(machine, start):
    expired = {"type": "oauth", "access": "made-up", "refresh": "made-up", "expires": 1}
    machine.vendor.log_out()
    machine.vendor.auth_file.write_text(json.dumps({"openai": expired}))
    session = await start()
    await session.send([{"say": "never"}])
    ended = await session.ended()
    assert (ended["problem"], machine.vendor.keyless) == ("logged_out", [])
    assert "refresh failed" in ended["error"]
    assert "`opencode auth login`" in ended["error"]


async def test_an_edit_that_opencode_cannot_make_is_refused_before_its_card(machine, start, workspace):
    (latin := workspace / "latin.txt").write_text("café\none\n", "latin-1")
    (plain := workspace / "plain.txt").write_text("café\none\n")
    edits = [{"edit": str(file), "old": "one", "new": "two"} for file in (latin, plain)]
    fetch = {"tool": "webfetch", "input": {"url": "example.invalid/page"}}
    session = await start("ask")
    await session.send([{"read": str(latin)}, {"read": str(plain)}, fetch, *edits])
    card = await session.card()
    assert card["permission"]["paths"] == [str(plain)]
    await session.answer(card)
    await session.completed()
    decisions = [(each["decision"], each["rule"]) for each in session.of("decision")[2:]]
    assert decisions == [("deny", "unsupported"), ("deny", "unsupported"), ("ask", "write")]
    assert machine.model_saw("is not UTF-8")
    assert (latin.read_text("latin-1"), plain.read_text()) == ("café\none\n", "café\ntwo\n")


async def test_rules_that_hide_the_hubs_tools_give_a_notice_whose_advice_works(machine, start, workspace):
    async def notices_and_tools(rules):
        agents = {"mine": {"mode": "primary", "permission": rules}}
        (workspace / "opencode.json").write_text(json.dumps({"default_agent": "mine", "agent": agents}))
        session = await start()
        await session.turn([{"say": "hello"}])
        await session.stop(release=True)
        offered = [tool["function"]["name"] for tool in machine.model.requests[-1]["tools"]]
        return [each["text"] for each in session.of("notice")], "bridge_dispatch" in offered

    [notice], offered = await notices_and_tools({"*": "deny", "read": "allow"})
    assert '"bridge_*": "allow"' in notice
    assert not offered
    assert await notices_and_tools({"*": "deny", "bridge_*": "allow"}) == ([], True)
