"""Classes, ceilings and the card of a dispatch."""

import itertools

import pytest

from bridge.model.calls import Edit, FileChange, Read
from bridge.model.modes import Mode
from tests.support.api import hub_api
from tests.support.fake_host import fake_context


def write(side, name="new.txt"):
    return side.call(Edit((FileChange(name, content="x"),)), id=name)


async def test_no_worker_is_above_its_parent(api, workspace):
    for parent_mode, asked in itertools.product([each for each in Mode if each is not Mode.AUTO], repeat=2):
        worker = await (await api.session("fake", workspace, parent_mode)).dispatch("x", mode=asked, worktree=False)
        state = await worker.state()
        most = parent_mode if parent_mode.can_write else Mode.READ_ONLY
        assert (state["requested_mode"], state["mode"]) == (asked, min(asked, most, key=lambda mode: mode.rank))
        assert bool(state["capped"]) == (state["mode"] != asked)


async def test_a_worker_from_a_plan_is_read_only_for_life(parent, side_of):
    await parent.send("/plan go")
    reply = await (await side_of(parent)).tool("dispatch", task="build it", mode="full", worktree=True)
    assert "requested mode full, effective mode read-only" in reply.text
    assert "implementation after the plan is approved" in reply.text
    worker = await parent.worker()
    side = await side_of(worker)
    await parent.set_mode("full")
    await worker.send("/mode workspace")
    approving = side.tool("plan_exit", plan="1. Write")
    await worker.answer(await worker.card(), mode="full")
    await approving
    state = await worker.state()
    assert (state["mode"], state["worktree"], (await write(side)).allowed) == ("read-only", None, False)


async def test_lowering_a_parent_lowers_its_tree_until_it_is_raised_again(parent, side_of):
    child = await parent.dispatch("one", mode="full", worktree=False)
    grandchild = await child.dispatch("two", mode="ask", worktree=False)
    side = await side_of(grandchild)
    pending = write(side, "asked.txt")
    await grandchild.card()
    await parent.set_mode("plan")
    assert [(await pending).allowed, (await write(side)).allowed] == [False, False]
    assert (await grandchild.state())["capped"] == "Its parent is now in read-only mode."
    await parent.set_mode("full")
    assert [(await each.state())["mode"] for each in (child, grandchild)] == ["full", "ask"]
    assert (await write(await side_of(child))).allowed


async def test_a_message_to_an_older_worker_is_no_way_around_the_ceiling(parent, side_of, finish):
    await parent.send("go")
    worker = await parent.dispatch("one", worktree=False)
    await finish(worker)
    await parent.set_mode("plan")
    assert (
        "effective mode read-only" in (await (await side_of(parent)).tool("worker_send", id=worker.id, text="w")).text
    )
    assert not (await write(await side_of(worker, 2))).allowed


async def test_the_return_mode_of_a_planning_worker_is_under_the_ceiling(parent):
    worker = await parent.dispatch("one", mode="full", worktree=False)
    await worker.set_mode("plan")
    await parent.set_mode("ask")
    assert (await worker.state())["return_mode"] == "ask"


async def test_in_ask_the_card_shows_the_route_and_can_change_it(api, session, agent):
    asking = agent.tool("dispatch", task="fix it", **{"class": "code"})
    card = await session.card()
    route = card["permission"]["route"]
    assert (route["hosts"], route["mode"], route["playbook"], route["worktree"]) == (["fake"], "ask", "code", True)
    status, failure = await api.request("POST", f"cards/{card['id']}", {"answer": "allow", "route": {"host": "nope"}})
    assert (status, "`host`" in failure["error"]["message"], asking.done()) == (400, True, False)
    await session.answer(card, route={"class": "review", "model": "big"})
    state = await (await session.worker()).state()
    assert (state["worker"]["task_class"], state["mode"], state["model"]) == ("review", "read-only", "big")
    refused = agent.tool("dispatch", task="again")
    await session.answer(await session.card(), "deny", message="Do it yourself.")
    assert ("Do it yourself." in (await refused).text, len(session.of("dispatched"))) == (True, 1)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({}, "`task` is required"),
        ({"task": " \n"}, "`task` cannot be blank"),
        ({"task": "x", "class": "cook"}, "`class` must be one of explore"),
        ({"task": "x", "clas": "code"}, "Did you mean `class`"),
        ({"task": "x", "host": "nope"}, "`host`"),
        ({"task": "x", "scope": "src"}, "`scope`"),
        ({"task": "x", "scope": ["../other/**"]}, "`scope`"),
        ({"task": "x", "about": "nobody"}, "`about`"),
    ],
)
async def test_a_bad_dispatch_names_its_field_and_makes_nothing(api, parent, body, named):
    status, failure = await api.request("POST", f"sessions/{parent.id}/workers", body)
    assert (status, named in failure["error"]["message"]) == (400, True), failure
    assert len((await api.ok("GET", "sessions"))["sessions"]) == 1


async def test_the_users_classes_extend_the_shipped_ones_with_no_restart(api, context, parent, side_of):
    text = '[code]\nmode = "Ask"\n[docs]\nmodel = {fake = "small"}\nscope = ["docs"]\ninstructions = "Be brief."'
    context.data.classes.write_text(text, encoding="utf-8-sig", newline="\r\n")
    code = await parent.dispatch("x", **{"class": "code"})
    assert ((await code.state())["mode"], (await code.first("briefed"))["playbook"]) == ("ask", "code")
    await parent.send("go")
    await (await side_of(parent)).tool("dispatch", task="x", scope=["**"], **{"class": "docs"})
    docs = await parent.worker(1)
    spec, worker = (await side_of(docs)).spec, (await docs.state())["worker"]
    assert (spec.model, "Be brief." in spec.instructions) == ("small", True)
    assert (worker["scope"], worker["scope_fixed"]) == (["docs"], True)
    context.data.classes.write_text('[code]\nmdoe = "read-only"')
    status, failure = await api.request("POST", f"sessions/{parent.id}/workers", {"task": "x"})
    assert (status, "classes.toml, in [code]: `mdoe`" in failure["error"]["message"]) == (400, True)


async def test_a_playbook_is_read_at_each_dispatch_and_a_bad_one_is_reported(context, parent, side_of):
    context.data.playbooks.mkdir()
    (context.data.playbooks / "code.md").write_text("Always use tabs.")
    assert "Always use tabs." in (await side_of(await parent.dispatch("x", **{"class": "code"}))).spec.instructions
    (context.data.playbooks / "code.md").write_text("")
    assert "tabs." not in (await side_of(await parent.dispatch("x", **{"class": "code"}))).spec.instructions
    assert "code.md" in (await parent.first("notice"))["text"]


async def test_research_cannot_see_the_project_even_where_others_may_read_it(tmp_path, fake, workspace, side_of):

    async with hub_api(fake_context(tmp_path, fake, external_directory="allow", readable=[str(workspace)])) as api:
        parent = await api.session("fake", tmp_path / "project", "full")
        research = await parent.dispatch("x", mode="full", **{"class": "research"})
        workers = (await parent.dispatch("x"), research, await research.dispatch("x"))
        reads = [(await side_of(each)).call(Read((str(workspace / "a.txt"),))) for each in workers]
        assert [(await read).allowed for read in reads] == [True, False, False]
        assert (await research.set_mode("full"))["mode"] == "read-only"
