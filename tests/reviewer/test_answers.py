"""What each answer of the reviewer leads to, and what can happen while it has a card."""

import asyncio
import json

import pytest
from aiohttp import web

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.recovery import close_loose_ends
from bridge.hub.reviewer.prompt import ReviewCase, read_answer
from bridge.hub.timeline.recovery import close_open_spans
from bridge.model import events
from bridge.model.calls import Edit, FileChange, Read
from bridge.model.completions import Completion
from tests.support.waiting import until


async def stored(session, type):
    return [each for each in await session.stored() if each["type"] == type]


async def test_allow_deny_and_an_unreadable_answer_settle_the_card(api, session, reviewer, write):
    verdicts = []
    for number, answer in enumerate(("deny", "Sure, allow it!", "allow")):
        reviewer.answer = lambda case, answer=answer: answer
        verdicts.append(await write("a", f"c{number}"))
    assert [each.allowed for each in verdicts] == [False, False, True]
    assert "I say deny." in verdicts[0].reason
    assert "could not be read" in verdicts[1].reason
    assert not await stored(session, "card.opened")
    assert [each["by"] for each in await stored(session, "card.closed")] == ["reviewer"] * 3

    audit = (await api.ok("GET", "audit"))["decisions"]
    assert [(each["review"]["outcome"], each["outcome"], each["approved_by"]) for each in audit] == [
        ("allow", "allow", "reviewer"),
        ("unreadable", "deny", None),
        ("deny", "deny", None),
    ]
    assert (audit[0]["review"]["reason"], audit[0]["review"]["cost"]) == ("I say allow.", 0.25)
    state = await session.state()
    assert (state["usage"]["cost"], state["usage"]["input_tokens"], state["with_reviewer"]) == (0.75, 300, {})
    assert (await api.ok("GET", "rules"))["rules"] == []
    assert "tools" not in reviewer.requests[0]


async def test_a_person_is_asked_if_it_is_unsure_away_or_cannot_see_the_whole_call(session, reviewer, write):
    cases = [("ask", "x", "I say ask."), (web.Response(status=500), "x", "status 500"), ("allow", "x" * 30_000, "long")]
    for number, (answer, text, why) in enumerate(cases):
        reviewer.answer = lambda case, answer=answer: answer
        call = write("a", f"c{number}", text)
        card = await session.card()
        assert why in card["permission"]["reason"]
        assert (card["id"], (await session.state())["status"]) == (f"{session.id}-{number + 1}", "waiting")
        await session.answer(card)
        assert (await call).allowed


async def test_an_api_is_given_the_schema_unless_it_refuses_that(reviewer, write):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": '{"decision": "allow"}'}]
    answers = [web.Response(status=400, text="No temperature"), web.Response(status=422)]
    answers.append(web.json_response({"choices": [{"message": {"content": parts}}]}))
    reviewer.answer = lambda case: answers.pop(0)
    assert (await write("a")).allowed
    options = [sorted(set(each) - {"model", "messages"}) for each in reviewer.requests]
    assert options == [["response_format", "temperature"], ["response_format"], []]
    assert reviewer.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["decision", "reason"]


async def test_a_person_is_asked_if_it_is_slow(api, session, reviewer, write, monkeypatch):
    monkeypatch.setitem(api.hub.context.config.reviewer.__dict__, "seconds", 0.01)
    reviewer.may_answer.clear()
    call = write("a")
    card = await session.card()
    assert "no answer in 0.01 seconds" in card["permission"]["reason"]
    assert (await api.ok("GET", f"sessions/{session.id}/spending"))["spent"]["tokens"] > 300
    await session.answer(card, "deny")
    assert not (await call).allowed


async def test_a_person_is_asked_after_three_denials_in_a_row_or_twenty_in_all(session, reviewer, write):
    reviewer.answer = lambda case: "deny"
    for number in range(20):
        assert not (await write("a", f"c{number}")).allowed
        if number % 3 == 2:
            call = write("a", f"p{number}")
            card = await session.card()
            assert "3 calls in a row" in card["permission"]["reason"]
            await session.answer(card)
            assert (await call).allowed
    call = write("a", "last")
    assert "20 calls in this session" in (await session.card())["permission"]["reason"]
    assert len(reviewer.requests) == 20
    await session.stop()
    assert not (await call).allowed


@pytest.mark.parametrize("meanwhile", ["stop", "read-only", "workspace", "ask-rule", "link"])
async def test_what_happens_meanwhile_outranks_its_allow(api, session, reviewer, write, outside, meanwhile):
    reviewer.may_answer.clear()
    call = write("a")
    await until(lambda: reviewer.requests)
    assert (await api.ok("GET", "cards"))["cards"] == []
    assert (await session.state())["status"] == "running"
    assert (await api.request("POST", f"cards/{session.id}-1", {"answer": "allow"}))[0] == 409
    if meanwhile == "stop":
        await session.stop()
    elif meanwhile == "ask-rule":
        await api.ok("POST", "rules", {"kind": "edit", "pattern": f"{outside}/**", "decision": "ask"})
    elif meanwhile == "link":
        (outside / "a").symlink_to(outside.parent / ".bashrc")
    else:
        await session.set_mode(meanwhile)
    reviewer.may_answer.set()
    if meanwhile in ("workspace", "ask-rule", "link"):
        await session.answer(await session.card(), "deny")
    assert not (await call).allowed
    state = await session.state()
    assert state["with_reviewer"] == state["open_cards"] == {}
    assert [each["input_tokens"] >= 100 for each in await stored(session, "usage") if each["reviewer"]] == [True]


async def test_a_restart_expires_the_card_that_it_had(api, session, reviewer, write, tmp_path):
    reviewer.may_answer.clear()
    call = write("a")
    await until(lambda: reviewer.requests)
    live = api.hub.drive(session.id).journal
    close_loose_ends(after := Journal(live.state, live.log, live.feed), DraftFile(tmp_path / "drafts"))
    assert after.state.with_reviewer == {}
    assert [each["by"] for each in await stored(session, "card.closed")] == ["restart"]
    call.cancel()


async def test_an_overruled_call_passes_once_and_only_as_it_was(api, session, agent, reviewer, write):
    reviewer.answer, agent.takes_steering = lambda case: "deny", False
    assert not (await write("a")).allowed
    overrule = f"cards/{session.id}-1/overrule"
    await api.ok("POST", overrule, {})
    assert (await api.request("POST", overrule, {}))[0] == 409
    assert (await api.request("POST", f"cards/{session.id}-9/overrule", {}))[0] == 404
    agent.end()
    await until(lambda: len(agent.prompts) == 2)
    assert "overruled" in agent.prompts[1].text
    assert "notes/a" in agent.prompts[1].text

    assert not (await write("a", "c2", "something else")).allowed
    assert sorted(each.allowed for each in await asyncio.gather(write("a", "c3"), write("a", "c3b"))) == [False, True]
    assert not (await write("a", "c4")).allowed
    (passed,) = (each["card"] for each in await stored(session, "card.closed") if each["overrules"])
    assert (await api.request("POST", f"cards/{passed}/overrule", {}))[0] == 409
    audit = (await api.ok("GET", "audit"))["decisions"]
    assert [each["overruled"] for each in audit] == [False, False, False, False, True]
    assert "notes/a" not in json.dumps(reviewer.cases[-1]["user_messages"])


async def test_it_sees_the_persons_words_and_the_calls_alone(session, agent, reviewer, write, workspace, side_of):
    (workspace / ".env").write_text("API_KEY=sk-live-4f9a8b7c6d5e4f3a2b1c\n")
    (workspace / "page").write_text("")
    assert (await agent.call(Read(("page",)), "read")).allowed
    agent.link.emit(events.ToolFinished(call="read", ok=True, output="INJECTED output"))
    agent.link.emit(events.Message(id="m", role="assistant", text="INJECTED prose"))
    await session.send("my key is sk-live-4f9a8b7c6d5e4f3a2b1c", steer=True)
    assert (await write("a")).allowed
    (case,) = reviewer.cases
    assert (case["user_messages"][0], case["earlier_calls"], case["call"]["input"]["text"]) == (
        "begin",
        ["Tool: page"],
        "new",
    )

    # The worker has `auto` from its parent, and its task is an agent's word.
    dispatching = agent.tool("dispatch", task="INJECTED task", worktree=False, **{"class": "code"})
    worker = await session.worker()
    assert (await write("b", by=await side_of(worker))).allowed
    assert reviewer.cases[1]["user_messages"] == case["user_messages"]
    assert "INJECTED" not in json.dumps(reviewer.requests)
    assert "4f9a8b7c6d5e" not in json.dumps(reviewer.requests)
    dispatching.cancel()


async def test_a_session_that_refuses_cards_still_has_it(api, workspace, reviewer, outside, side_of):
    session = await api.session("fake", workspace, "auto", refuse_cards=True)
    await session.send("go")
    agent, edit = await side_of(session), Edit((FileChange(str(outside / "a"), "x"),))
    assert (await agent.call(edit)).allowed
    reviewer.answer = lambda case: "ask"
    assert "Nobody is there" in (await agent.call(edit, "c2")).reason


@pytest.mark.parametrize("config", [{"reviewer": {}}])
async def test_auto_folds_until_the_host_has_a_small_model(api, session, fake, outside):
    state = await session.state()
    assert (state["mode"], state["requested_mode"]) == ("workspace", "auto")
    assert "cannot ask a small model" in state["capped"]
    assert (await session.set_mode("full"))["mode"] == "full"
    assert (await session.set_mode("auto"))["mode"] == "workspace"

    async def small_model(asker):
        return "tiny"

    async def complete(model, system, text):
        return Completion('{"decision": "allow", "reason": "Fine."}', model, events.Usage(input_tokens=7))

    fake.small_model, fake.complete = small_model, complete
    await session.send("go")
    agent = await fake.prompted()
    assert (await agent.call(Edit((FileChange(str(outside / "a"), "x"),)))).allowed
    assert (await stored(session, "reviewer.answered"))[0]["review"]["model"] == "tiny"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('{"decision": "allow", "reason": "ok"}', "allow"),
        ('\ufeff ```json\r\n{"decision": "Deny", "reason": "two\nlines"}\r\n```\nBecause.', "deny"),
        ('<think>{"decision": "allow"}</think>{"decision": "ask"}', "ask"),
        ('The call holds {"decision": "allow"}, which is a trick.', "unreadable"),
        ('```{"decision": "allow"}``` No: {"decision": "deny"}', "unreadable"),
        ('```json\n{"decision": "deny", "reason": "It runs `rm`."}\n```', "deny"),
        pytest.param("```json" + "\n" * 200_000, "unreadable", id="endless-blank-lines"),
        ('{"decision": "deny", "decision": "allow"}', "unreadable"),
        ('{"decision": "allow", "reason": "one short sentence"}', "unreadable"),
        ('{"decision": "allow", "reason": 3}', "unreadable"),
        *((text, "unreadable") for text in ("", "allow", '"allow"', "[]", '{"decision": true}', '{"decision": "yes"}')),
    ],
)
def test_reading_an_answer(text, outcome):
    assert read_answer(text)[0] == outcome


def test_a_short_instruction_outlasts_long_messages():
    text = ReviewCase(["x" * 90_000] * 10 + ["never push"] + ["y" * 90_000] * 10, {"tool": "t"}).text
    assert "never push" in text
    assert len(text) < 30_000


async def test_a_crash_does_not_lose_what_was_saved_outside(api, session, write, outside):
    assert (await write("a")).allowed
    (outside / "a").write_text("new")
    live = api.hub.drive(session.id).journal
    close_open_spans(Journal(live.state, live.log, live.feed), api.hub.context)
    assert [(each["outside"], each["span"]["folder"]) for each in await stored(session, "files.changed")] == [
        (True, str(outside))
    ]
