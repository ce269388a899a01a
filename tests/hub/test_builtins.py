"""The built-in commands, where no host matters."""

import pytest

from bridge.hub.lifecycle import moving
from bridge.model.adapter import ModelInfo
from bridge.model.choices import AgentInfo, nearest_effort
from bridge.model.events import Background, Compacted, Usage
from bridge.model.slash import BUILTINS
from tests.support.waiting import until


async def refusal(session, text, **options):
    status, body = await session.api.request("POST", f"sessions/{session.id}/messages", {"text": text, **options})
    assert status in (400, 409), body
    return body["error"]


async def messages(session):
    return [event["text"] for event in await session.stored() if event["type"] == "message"]


@pytest.fixture
def offered(fake):
    fake.offered = [
        ModelInfo(id="big", name="Big", default=True, efforts=("low", "high")),
        ModelInfo(id="acme/small", name="Small"),
        ModelInfo(id="acme/free", name="Free", needs_pick=True),
    ]
    fake.own_agents = [AgentInfo(name="Keeper", description="Keeps")]


@pytest.fixture
async def talked(session, agent):
    """The host's side of a session that has had one turn."""
    agent.link.remember("c1")
    agent.link.emit(Usage(input_tokens=9, context_tokens=150_000, context_window=200_000))
    agent.end()
    await session.completed()
    return agent


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/compct", "Did you mean /compact"),
        ("/clear", "Did you mean /new?"),
        ("/mode full /nonesuch 3", "no command /nonesuch"),
        ("/plan /compact", "a message of its own"),
        ("/effort highest", "must be one of none, minimal"),
        ("/model bgi", "Did you mean big?"),
        ("/model free", "Did you mean acme/free?"),
        ("/agent nobody", "It has Keeper."),
        ("/help nonesuch", "no command /nonesuch"),
        ("/context now", "takes nothing"),
    ],
)
async def test_a_mistake_is_named_and_changes_nothing(session, offered, typed, said):
    before = await session.stored()
    assert said in (await refusal(session, typed))["message"]
    assert await session.stored() == before


async def test_paths_and_other_peoples_text_stay_text(session, workspace):
    (workspace / "src").mkdir()
    own = ["/src is untidy", "/robots.txt is missing", "/api/users fails", "/ is the root", "// a comment"]
    for text in own:
        await session.send(text)
    for text in (forwarded := ["/nonesuch", "/model other-1", "/new", "/review"]):
        await session.send(text, may_raise_mode=False)
    assert await messages(session) == [*own, *forwarded]
    assert (await session.state())["model"] is None


async def test_help_and_the_route_list_the_same(session, api, workspace):
    names = [each.name for each in BUILTINS]
    for route in (f"sessions/{session.id}/commands", f"commands?cwd={workspace}"):
        assert [each["name"] for each in (await api.ok("GET", route))["commands"]] == names
    lines = (await session.send("/HELP"))["note"].splitlines()
    assert [line.split()[0].strip("/:") for line in lines] == names


async def test_choices_reach_the_host_and_follow_a_fork_and_a_new_session(session, api, fake, offered, talked):
    assert (await session.send("/effort MAX"))["note"] == "Effort: max."
    assert "so it gets high" in (await session.send("/effort"))["note"]
    assert "has no levels" in (await session.send("/model small"))["note"]
    await session.send("/agent keeper")
    await session.send("go on")
    host = await fake.prompted(2)
    assert (host.spec.model, host.spec.effort, host.spec.agent) == ("acme/small", "max", "Keeper")
    assert "switched you to the agent Keeper" in host.prompts[0].note
    for command in ("/fork", "/new"):
        other = await api.ok("GET", f"sessions/{(await session.send(command))['session']}")
        assert (other["model"], other["effort"], other["agent"]) == ("acme/small", "max", "Keeper")
    for command in ("/model", "/effort", "/agent"):
        await session.send(f"{command} default")
    state = await session.state()
    assert (state["model"], state["effort"], state["agent"]) == ("", None, None)


@pytest.mark.parametrize(
    ("wanted", "offered", "given"),
    [
        ("medium", ("low", "high"), "low"),
        ("ultra", ("low", "max"), "max"),
        ("none", ("low",), "low"),
        ("low", (), None),
    ],
)
def test_a_model_gets_its_nearest_level(wanted, offered, given):
    assert nearest_effort(wanted, offered) == given


async def test_a_class_gives_its_effort_and_agent_unless_the_dispatch_names_others(session, context, offered, side_of):
    context.data.classes.write_text('[deep]\nmode = "read-only"\neffort = "High"\nagent = { fake = "Keeper" }')
    for more, wanted in (({}, ("high", "Keeper")), ({"effort": "low", "agent": ""}, ("low", None))):
        spec = (await side_of(await session.dispatch("think", **{"class": "deep"}, **more))).spec
        assert (spec.effort, spec.agent) == wanted
    status, _ = await session.api.request("POST", f"sessions/{session.id}/workers", {"task": "x", "agent": "nobody"})
    assert status == 400


async def test_new_keeps_the_restrictions_and_none_of_the_conversation(session, api, context, fake, talked):
    await session.send("/mode workspace")
    await session.send("/plan")
    await api.ok("POST", "rules", {"decision": "deny", "kind": "prefix", "pattern": "ls", "session": session.id})
    first, again = [await session.send("/new start over", key="the-same-key") for _ in range(2)]
    assert first == again
    host = await fake.prompted(2)
    assert (host.spec.id, host.spec.conversation, host.prompts[0].text) == (first["session"], None, "start over")
    assert "begin" not in host.prompts[0].note
    assert not (await host.call("ls -l")).allowed
    assert (await host.call("pwd", id="c2")).allowed
    new = await api.ok("GET", f"sessions/{first['session']}")
    assert (new["mode"], new["return_mode"], len(api.hub.sessions())) == ("plan", "workspace", 2)


async def test_compact_waits_for_the_turn_and_takes_no_steering(session, fake, agent):
    agent.link.remember("c1")
    assert (await session.send("/compact the tests", steer=True))["queued"]
    agent.end()
    await until(lambda: agent.compactions == ["the tests"])
    assert (await session.send("and then", steer=True))["queued"]
    agent.link.emit(Compacted())
    agent.end()
    await fake.prompted(2)
    assert [each.text for each in agent.prompts] == ["begin", "and then"]
    assert "You are in ask mode" in agent.prompts[1].note


async def test_compact_uses_up_no_note_and_context_shows_it(session, fake, offered, talked):
    assert "150,000 of 200,000 tokens (75%). /compact" in (await session.send("/context"))["note"]
    await session.send("/agent Keeper")
    await session.send("/compact")
    host = (await until(lambda: [each for each in fake.sessions if each.compactions]))[0]
    host.link.emit(Compacted())
    host.end()
    await session.completed()
    assert [(each["automatic"], each["tokens_before"]) for each in session.of("compacted")] == [(False, 150_000)]
    assert (await session.send("/context"))["context"] == {"tokens": None, "window": 200_000, "compactions": 1}
    await session.send("next")
    await fake.prompted(2)
    assert "switched you" in host.prompts[0].note


async def test_there_is_nothing_to_compact_before_a_conversation(session, fake):
    assert (await session.send("/compact"))["note"] == "There is nothing to compact yet."
    await session.send("begin")
    await session.send("/compact")
    (host := await fake.prompted()).end("failed", error="No.")
    await session.ended()
    await session.completed()
    assert host.compactions == []


@pytest.mark.parametrize(
    ("typed", "given"),
    [
        ("/review", ("uncommitted changes", "Try to disprove each finding")),
        ("/plan /review the branch cache", ("Review this: the branch cache", "Change nothing")),
        ("/init in French", ("AGENTS.md", "The user adds: in French")),
    ],
)
async def test_the_model_gets_the_task_and_the_log_what_was_typed(session, fake, typed, given):
    await session.send(typed)
    text = (await fake.prompted()).prompts[0].text
    assert [each for each in given if each not in text] == []
    assert await messages(session) == [typed.removeprefix("/plan ")]


async def test_an_unknown_command_stops_a_fork_or_an_edit_before_it_begins(session, api, talked):
    (message,) = [each["id"] for each in await session.stored() if each["type"] == "message"]
    for route, more in (("fork", {}), ("rewind", {"message": message, "files": False})):
        _, body = await api.request("POST", f"sessions/{session.id}/{route}", {"text": "/nonesuch", **more})
        assert body["error"]["code"] == "unknown_command"
    assert (len(api.hub.sessions()), [each for each in await session.stored() if each["type"] == "rewound"]) == (1, [])


async def test_a_review_cannot_write_by_any_route_and_waits_for_a_turn_of_its_own(session, agent, fake):
    async def can_write(id):
        return (await agent.call("touch made", id)).allowed

    await session.set_mode("full")
    assert (await session.send("/review", steer=True))["queued"]
    assert await can_write("before")
    agent.end()
    await fake.prompted(2)
    assert not await can_write("during")
    assert not (await agent.link.propose_plan("1. Fix it", "p1")).accepted
    agent.link.emit(Background(agents=1))
    agent.end()
    await until(lambda: len(session.of("turn.ended")) == 2)
    assert not await can_write("its subagent")
    await session.send("fix it")
    await fake.prompted(3)
    assert await can_write("after")
    await session.send("/review")
    agent.end()
    await fake.prompted(4)
    await agent.tool("dispatch", task="Fix it", mode="full")
    assert (await (await session.worker()).state())["mode"] == "read-only"


async def test_effort_follows_a_move(session, api, fake, talked, monkeypatch):
    monkeypatch.setattr(moving, "_check", lambda *_: None)  # There is only one fake host.
    await session.send("/effort high")
    moved = await api.ok("POST", f"sessions/{session.id}/move", {"host": (await session.state())["host"]})
    await api.ok("POST", f"sessions/{moved['id']}/messages", {"text": "go on"})
    assert (await fake.prompted(2)).spec.effort == "high"
