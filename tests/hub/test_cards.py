import asyncio

import pytest

from bridge.hub.cards.planning import steps_of
from bridge.model.calls import Edit, FileChange, Read
from bridge.model.cards import Choice, Question


def write(path):
    return Edit((FileChange(str(path), content="x\n"),))


async def closings(session):
    return [(event["outcome"], event["by"]) for event in await session.stored() if event["type"] == "card.closed"]


async def test_of_many_answers_at_once_exactly_one_counts(session, agent):
    verdict = agent.call("touch a")
    card = await session.card()
    answers = ["allow", "deny"] * 5
    results = await asyncio.gather(
        *(session.api.request("POST", f"cards/{card['id']}", {"answer": a}) for a in answers)
    )
    [winner] = [answer for answer, (status, _) in zip(answers, results, strict=True) if status == 200]
    assert sorted(status for status, _ in results) == [200] + [409] * 9
    assert (await verdict).allowed == (winner == "allow")
    assert await closings(session) == [(winner, "user")]


@pytest.mark.parametrize("card", ["nothing", "{}-2", "{}-0", "{}-²", "{}-" + "9" * 5000])
async def test_a_card_that_never_was_is_not_found(session, agent, card):
    agent.call("touch a")
    await session.card()
    assert (await session.api.request("POST", f"cards/{card.format(session.id)}", {"answer": "allow"}))[0] == 404


async def test_a_card_that_the_host_withdraws_is_closed(session, agent):
    waiting = agent.call("touch a")
    await session.card()
    waiting.cancel()
    assert await closings(session) == [("withdrawn", "host")]
    assert (await session.state())["status"] == "running"


async def test_lowering_the_mode_withdraws_the_cards_that_it_forbids(session, agent, tmp_path):
    writing, _reading = agent.call("touch a"), agent.call(Read((str(tmp_path / "other"),)), id="c2")
    await session.card(), await session.card()
    await session.set_mode("plan")
    assert (await writing).reason.startswith("Refused in plan mode")
    assert [card["call"] for card in (await session.api.ok("GET", "cards"))["cards"]] == ["c2"]


async def test_a_link_swapped_while_the_card_is_open_voids_the_approval(session, agent, workspace, tmp_path):
    verdict = agent.call(write(workspace / "notes"))
    card = await session.card()
    (workspace / "notes").symlink_to(tmp_path / "elsewhere")
    await session.answer(card)
    assert "changed while its card was open" in (await verdict).reason


async def test_a_folder_added_on_a_card_counts_as_the_workspace(session, agent, tmp_path):
    await session.set_mode("workspace")
    first = agent.call(write(tmp_path / "docs" / "a"))
    card = await session.card()
    assert card["permission"]["folders"] == [str(tmp_path / "docs")]
    await session.answer(card, add_folders=True)
    assert (await first).allowed
    assert (await agent.call(write(tmp_path / "docs" / "b"), id="c2")).allowed


async def test_with_nobody_to_ask_a_card_is_a_refusal_or_its_default(session, fake):
    await session.send("go", unattended=True)
    agent = await fake.prompted()
    assert "Nobody is there" in (await agent.call("touch a")).reason
    assert (await agent.tool("ask_user", question="Tabs?", default="no")).answers == {"answer": ("no",)}
    assert await closings(session) == [("deny", "unattended"), ("allow", "unattended")]


async def test_a_subagents_card_outlives_the_turn(session, agent):
    verdict = agent.call("touch a", agent="parent")
    card = await session.card()
    agent.end()
    assert (await session.state())["status"] == "waiting"
    await session.answer(card)
    assert (await verdict).allowed


async def test_a_question_with_no_default_expires(session, agent):
    reply = await agent.tool("ask_user", question="Tabs?", timeout_seconds=0.01)
    assert (reply.accepted, await closings(session)) == (False, [("expired", "timeout")])


QUESTIONS = [
    Question(id="db", text="Which database?", choices=(Choice(label="a"), Choice(label="b")), free_text=False),
    Question(id="extras", text="Which extras?", header="Extras", multiple=True, default=("none",)),
]


@pytest.mark.parametrize(
    ("answers", "extras"),
    [
        (["a", ["x", "y"]], ("x", "y")),
        ([["a"], ["x"]], ("x",)),
        ({"db": "a", "extras": ["x"]}, ("x",)),
        ({"Which database?": "a", "Extras": "x"}, ("x",)),
        ({"db": "a"}, ("none",)),
    ],
)
async def test_answers_come_in_order_or_by_name(session, agent, answers, extras):
    reply = asyncio.create_task(agent.link.ask(QUESTIONS, "c1"))
    await session.answer(await session.card(), answers=answers)
    assert (await reply).answers == {"db": ("a",), "extras": extras}


@pytest.mark.parametrize("answers", [None, [], ["a"], ["c", "x"], [["a", "b"], "x"], {"nope": "a"}, {"extras": "x"}, 3])
async def test_a_bad_answer_names_the_field_and_leaves_the_card_open(session, agent, answers):
    waiting = asyncio.create_task(agent.link.ask(QUESTIONS, "c1"))
    card = await session.card()
    status, body = await session.api.request("POST", f"cards/{card['id']}", {"answer": "allow", "answers": answers})
    assert (status, "`answers`" in body["error"]["message"], waiting.done()) == (400, True, False)


@pytest.mark.parametrize(("before", "after"), [("full", "full"), ("ask", "ask"), ("read-only", "read-only")])
async def test_approving_a_plan_returns_to_the_mode_before_it(session, agent, before, after):
    await session.set_mode(before)
    await agent.tool("plan_enter")
    assert (await session.state())["mode"] == ("read-only" if before == "read-only" else "plan")
    reply = agent.tool("plan_exit", plan="1. Do it")
    await session.answer(await session.card())
    assert (await reply).accepted
    assert (await session.state())["mode"] == after


async def test_the_model_cannot_name_the_next_mode(session, agent):
    await session.set_mode("plan")
    reply = await agent.tool("plan_exit", plan="1. Do it", mode="full")
    assert (reply.accepted, (await session.state())["mode"]) == (False, "plan")


async def test_an_edited_plan_is_the_one_that_the_model_gets(session, agent):
    reply = agent.tool("plan_exit", plan="1. Old")
    await session.answer(await session.card(), plan="1. New")
    assert (await reply).text.endswith("1. New")
    assert (await session.state())["todos"] == [{"text": "New", "status": "pending", "priority": None}]


async def test_a_plan_card_does_not_outlive_the_mode_that_it_names(session, agent):
    await session.set_mode("plan")
    reply = agent.tool("plan_exit", plan="1. Do it")
    await session.card()
    await session.set_mode("full")
    assert (await reply).accepted is False
    assert await closings(session) == [("withdrawn", "mode")]


@pytest.mark.parametrize(
    ("plan", "steps"),
    [
        ("Goal\n\n1. **One**\n   1. nested\n   - nested\n2) Two\n\n- a note", ["One", "Two"]),
        ("## Step 1: One\n1. detail\n## Step 2: Two", ["One", "Two"]),
        ("- [ ] One\n- [x] Two\n- a note", ["One", "Two"]),
        ("```\n1. code\n```\n* One", ["One"]),
        ("Just prose.", []),
    ],
)
def test_a_plans_steps(plan, steps):
    assert steps_of(plan) == steps


async def test_the_reply_to_an_answer_names_its_session(session, agent):
    agent.call("make")
    card = await session.card()
    closed = await session.answer(card, "deny")
    assert (closed["session"], closed["time"] >= card["opened_at"]) == (session.id, True)
