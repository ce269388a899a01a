import pytest

PLAN = "# Plan\n\n1. Write the file\n2. Check it\n"
ASK = {"question": "Which database?", "choices": ["sqlite", "postgres"]}


@pytest.mark.parametrize("by_subagent", [False, True], ids=["agent", "subagent"])
@pytest.mark.one_host
async def test_a_question_is_a_card_and_the_model_gets_the_answer(start, machine, by_subagent):
    session = await start("read-only")
    steps = [{"mcp": ["bridge", "ask_user", ASK]}]
    await session.send([{"subagent": steps}] if by_subagent else steps)
    card = await session.card()
    assert [choice["label"] for choice in card["questions"][0]["choices"]] == ["sqlite", "postgres"]
    asking = next(event for event in session.of("tool.started") if "ask_user" in event["tool"])
    assert (card["call"], card["agent"]) == (asking["call"], asking["agent"])
    assert (card["agent"] is not None) == by_subagent
    await session.answer(card, answers=["duckdb, please"])
    await session.completed()
    assert machine.model_saw("Which database? duckdb, please")


@pytest.mark.one_host
async def test_an_unanswered_question_takes_its_default(start, machine):
    session = await start("ask")
    await session.turn([{"mcp": ["bridge", "ask_user", ASK | {"default": "sqlite", "timeout_seconds": 0.2}]}])
    assert [(each["outcome"], each["by"]) for each in session.of("card.closed")] == [("allow", "timeout")]
    assert machine.model_saw("Which database? sqlite")


@pytest.mark.one_host
async def test_the_model_plans_and_goes_on_in_the_mode_that_approval_picks(start, workspace, machine):
    session = await start("ask")
    early, late = ({"write": str(workspace / name), "text": "x\n"} for name in ("early", "late"))
    hand_in = {"mcp": ["bridge", "plan_exit", {"plan": PLAN}]}
    await session.send([{"mcp": ["bridge", "plan_enter", {}]}, early, hand_in, early, hand_in, late])
    card = await session.card()
    unedited = {"text": PLAN, "return_mode": "ask", "starts_session": False, "edited": None, "mode": None}
    assert (card["kind"], card["plan"]) == ("plan", unedited)
    await session.answer(card, "deny", message="add a test")
    edit = {"plan": f"{PLAN}\nMind the heron.", "mode": "workspace"}
    await session.api.ok("PATCH", f"cards/{(await session.card())['id']}", edit)
    await session.send("/build")
    await session.completed()

    assert [path.name for path in workspace.iterdir()] == ["late"]
    assert [(each["mode"], each["by"]) for each in session.of("mode.changed")] == [
        ("plan", "model"),
        ("workspace", "user"),
    ]
    assert [todo["text"] for todo in (await session.state())["todos"]] == ["Write the file", "Check it"]
    assert machine.model_saw("add a test")
    assert machine.model_saw("Mind the heron.")


@pytest.mark.one_host
async def test_plan_mode_is_explained_once_and_recalled_each_turn(start, machine):
    session = await start("ask")
    for text in ("/plan the cache", "go on", "and again"):
        await session.turn(text)
    assert machine.last_request().count("You are in plan mode") == 1
    assert machine.last_request().count("Plan mode is still on") == 2
    assert machine.model_saw("the cache")
    assert not machine.model_saw("/plan the cache")
