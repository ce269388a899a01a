"""A question's context and a todo's priority, from where they come to each door."""

from bridge.chat.card_text import question_text
from bridge.model.cards import Question
from bridge_adapters.claude.questions import read_questions
from bridge_adapters.opencode.output import todos
from tests.keys.project import TOKEN, make_project


async def test_the_hub_s_tools_carry_both_with_keys_masked(session, agent, workspace):
    make_project(workspace)
    await agent.link.mask("")
    reply = agent.tool("ask_user", question="Rotate it?", context=f"It is {TOKEN}.", choices=["Yes"])
    card = await session.card()
    shown = question_text([Question.model_validate(each) for each in card["questions"]], "7")
    assert shown.startswith("Rotate it?\nIt is [hidden key: API_TOKEN")
    await session.answer(card, answers=["Yes"])
    assert (await reply).accepted

    assert not (await agent.tool("set_todos", todos=[{"text": "Fix", "priority": "soon"}])).accepted
    await agent.tool("set_todos", todos=[{"text": "Fix", "priority": "high"}, {"text": "Rest"}])
    assert [each["priority"] for each in (await session.state())["todos"]] == ["high", None]


def test_the_hosts_own_tools_carry_them_too():
    options = [{"label": "Wide", "preview": "+--+\n|  |"}, {"label": "None"}]
    [question] = read_questions({"questions": [{"question": "Layout?", "options": options}]})
    assert question.context == "Wide:\n\n    +--+\n    |  |"
    listed = todos([{"content": "a", "priority": "low"}, {"content": "b", "priority": ["odd"]}], None)
    assert [each.priority for each in listed.todos] == ["low", None]
