import time
from datetime import date
from urllib.parse import urlencode

import pytest

from bridge.model.calls import Edit, FileChange
from tests.support.api import hub_api
from tests.support.cli import bridge


def write(path):
    return Edit((FileChange(str(path), content=""),))


async def search(api, **query):
    return (await api.ok("GET", f"audit?{urlencode(query)}"))["decisions"]


async def calls(api, **query):
    return [entry["call"] for entry in await search(api, **query)]


@pytest.fixture
async def history(context, fake, workspace):
    """Two sessions of a hub that has since stopped. Gives their ids."""
    (workspace / "src").mkdir()
    (workspace / "src" / "a.py").touch()
    async with hub_api(context) as api:
        first = await api.session("fake", workspace, "ask")
        await first.send("begin")
        agent = await fake.prompted()
        await agent.call("cat src/a.py", "read")
        await agent.call("cat ~/.ssh/id_rsa", "secret")
        for name, path, answer in (("approved", "src/é 100%.py", "allow"), ("refused", "src2/b.py", "deny")):
            verdict = agent.call(write(workspace / path), name)
            await first.answer(await first.card(), answer, message="Because")
            await verdict
        verdict = agent.call("make", "stopped")
        await first.card()
        await first.stop()
        await verdict
        second = await api.session("fake", workspace, "read-only")
        await second.send("begin")
        await (await fake.prompted(2)).call('echo \'"decision":"allow"\' > README', "blocked")
    return first.id, second.id


async def test_filters_after_a_restart(history, api, workspace):
    everything = ["blocked", "stopped", "refused", "approved", "secret", "read"]
    for query, wanted in [
        ({}, everything),
        ({"session": history[1]}, ["blocked"]),
        ({"outcome": "allow"}, ["approved", "read"]),
        ({"outcome": "deny"}, ["blocked", "stopped", "refused", "secret"]),
        ({"outcome": "ask"}, ["stopped", "refused", "approved"]),
        ({"outcome": "pending"}, []),
        ({"path": workspace / "src"}, ["approved", "read"]),
        ({"path": f"{workspace}/src2/../src/"}, ["approved", "read"]),
        ({"path": workspace / "src" / "é 100%.py"}, ["approved"]),
        ({"path": workspace / "src" / "a"}, []),
        ({"path": "~/.ssh"}, ["secret"]),
        ({"path": "/", "outcome": "allow"}, ["approved", "read"]),
        ({"rule": "secret"}, ["secret"]),
        ({"rule": "writ"}, []),
        ({"effect": "execute"}, ["stopped"]),
        ({"mode": "read-only"}, ["blocked"]),
        ({"host": "fake"}, everything),
        ({"host": "other"}, []),
        ({"text": "CAT SRC"}, ["read"]),
        ({"text": "%"}, ["approved"]),
        ({"text": '"decision"'}, ["blocked"]),
        ({"since": time.time()}, []),
        ({"until": time.time()}, everything),
        ({"session": history[0], "rule": "write", "outcome": "deny"}, ["refused"]),
    ]:
        assert await calls(api, **query) == wanted, query


async def test_an_entry_says_who_settled_its_card_and_how(history, api):
    settled = {
        entry["call"]: (entry["outcome"], entry["card"]["outcome"], entry["card"]["by"], entry["card"]["message"])
        for entry in await search(api, outcome="ask")
    }
    assert settled == {
        "approved": ("allow", "allow", "user", "Because"),
        "refused": ("deny", "deny", "user", "Because"),
        "stopped": ("deny", "withdrawn", "stop", None),
    }


async def test_an_approval_that_the_gate_overrules_is_a_denial(api, session, agent, workspace, tmp_path):
    verdict = agent.call(write(workspace / "a"))
    card = await session.card()
    assert await calls(api, outcome="pending") == ["c1"]
    (workspace / "a").symlink_to(tmp_path / "elsewhere")
    await session.answer(card)
    assert not (await verdict).allowed
    found = [(entry["decision"], entry["outcome"]) for entry in await search(api)]
    assert found == [("deny", "deny"), ("ask", "deny")]


async def test_pages_neither_skip_nor_repeat(history, api):
    first = await api.ok("GET", "audit?limit=3")
    second = await api.ok("GET", f"audit?limit=3&before={first['next']}")
    assert first["decisions"] + second["decisions"] == await search(api)
    assert second["next"] is None


@pytest.mark.parametrize(
    ("query", "status"),
    [("outcome=maybe", 400), ("limit=0", 400), ("path=%00", 400), ("since=nan", 400), ("session=nope", 404)],
)
async def test_a_bad_query_is_refused(api, query, status):
    assert (await api.request("GET", f"audit?{query}"))[0] == status


@pytest.mark.release
async def test_the_command_searches_and_exports(history, context, env, workspace):
    async def audit(*options):
        return await bridge(env | {"BRIDGE_HOME": str(context.data.root)}, "audit", *options, cwd=workspace)

    table = (await audit("--session", history[0][:8], "--outcome", "ask", "--limit", 2)).out.splitlines()
    assert len(table) == 3
    assert "denied (stop)" in table[1]
    assert "denied (user)" in table[2]
    exported = await audit("--jsonl", "--path", "src", "--since", "1h", "--until", date.today())
    assert [(line["call"], line["host"]) for line in exported.lines] == [("approved", "fake"), ("read", "fake")]
    assert (await audit("--rule", "network")).out == "No decision matches.\n"
    bad = await audit("--since", "lately")
    assert (bad.code, "--since" in bad.err) == (2, True)


@pytest.mark.release
async def test_an_export_goes_past_one_page(context, agent, env):
    for number in range(1005):
        await agent.call("ls", str(number))
    exported = await bridge(env | {"BRIDGE_HOME": str(context.data.root)}, "audit", "--jsonl")
    assert [int(line["call"]) for line in exported.lines] == list(reversed(range(1005)))
