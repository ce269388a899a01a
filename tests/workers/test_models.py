"""Which model a worker or a session gets."""

from bridge.model.adapter import ModelInfo

FREE = ModelInfo(id="free/pickle", name="Pickle", needs_pick=True)
PAID = ModelInfo(id="paid/large", name="Large", default=True)


async def test_only_a_person_can_choose_a_model_that_may_train_on_the_code(session, agent, fake):
    fake.offered = [FREE, PAID]
    await session.set_mode("workspace")
    listed = (await agent.tool("catalogue", host="fake")).text
    assert (PAID.id in listed, FREE.id in listed) == (True, False)

    refused = await agent.tool("dispatch", task="Look", model=FREE.id, worktree=False)
    assert (refused.accepted, "only the user can choose it" in refused.text) == (False, True)
    assert (await agent.tool("dispatch", task="Look", model=PAID.id, worktree=False)).accepted
    await session.dispatch("Look", model=FREE.id, worktree=False)
    await fake.prompted(3)
    assert {each.spec.model for each in fake.sessions[1:]} == {PAID.id, FREE.id}


async def test_fast_says_so_when_it_falls_back_to_the_default(api, fake, workspace):
    fake.offered = [PAID]
    session = await api.session("fake", workspace, model="fast")
    await session.send("hello")
    assert (await fake.prompted()).spec.model == ""
    assert "lists no small model" in (await session.first("notice"))["text"]
