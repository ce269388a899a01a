"""Who may read and write the memory, and what goes with a prompt, on the fake host."""

import tarfile

import pytest

from bridge.hub.lifecycle.starting import start_chat_session
from bridge.hub.memory.store import MemoryStore
from bridge.hub.provenance.said import OwnWords
from bridge.model.calls import Fetch, HubTool
from bridge.model.events import Compacted, Message, SessionUpdated
from bridge.model.memories import MemoryQuery
from bridge.model.modes import Ceiling, Mode
from tests.support.api import SessionApi
from tests.support.repository import make_repository
from tests.support.waiting import until

DEPLOYS = "Deploys go out on Tuesdays."


@pytest.fixture
def add(api, workspace):
    async def add(text, project=workspace):
        return await api.ok("POST", "memories", {"text": text, "project": project and str(project)})

    return add


@pytest.fixture
def listed(api):
    async def listed(query=""):
        return (await api.ok("GET", f"memories?{query}"))["memories"]

    return listed


@pytest.fixture
def note_for(fake, side_of):
    async def note_for(session, text, status="completed"):
        had = sum(len(each.prompts) for each in fake.sessions if each.spec.id == session.id)
        await session.send(text)
        side = await side_of(session, had + 1)
        side.end(status)
        await session.ended()
        return side.prompts[-1].note or ""

    return note_for


async def test_an_agent_remembers_and_forgets_and_the_person_corrects_it(
    api, session, agent, listed, context, tmp_path
):
    await agent.tool("recall", query="deploys")
    assert ((await api.request("DELETE", "memories/abc"))[0], await listed()) == (404, [])
    assert not context.data.memory.exists()

    (tmp_path / "project/.env").write_text("TOKEN=plum-orchard-lantern\n")
    assert "never stored" in (await agent.tool("remember", text=f"{DEPLOYS} Use plum-orchard-lantern")).text
    [memory] = await listed()
    origin = {"by": "agent", "session": session.id, "host": "fake", "title": "begin", "after_outside_text": False}
    assert memory["origin"] == origin
    path = f"memories/{memory['id']}"
    await api.ok("PATCH", path, {"text": "Deploys go out on Fridays, with plum-orchard-lantern."})
    assert "edited by the user] Deploys go out on Fridays" in (await agent.tool("recall", query="deploy")).text
    assert b"orchard" not in context.data.memories.read_bytes()

    assert [(await agent.tool("forget", id=memory["id"])).accepted for _ in range(2)] == [True, False]
    assert "Fridays" not in (await agent.tool("recall", query="deploy")).text
    assert (await listed(), (await listed("deleted=true&q=friday"))[0]["deleted_by"]["by"]) == ([], "agent")
    assert (await api.request("PATCH", path, {"text": "x"}))[0] == 409
    await api.ok("POST", f"{path}/restore")
    history = (await api.ok("GET", path[:-6]))["history"]
    assert [each["action"] for each in history] == ["created", "edited", "deleted", "restored"]

    for body in ({"text": " "}, {"text": "x" * 2001}, {"text": "\u200b"}, {"project": "relative"}):
        assert (await api.request("PATCH", path, body))[0] == 400
    assert (await api.request("POST", "memories", {"text": "no project"}))[0] == 400

    await api.ok("POST", "storage/backup", {"file": str(tmp_path / "backup.tar")})
    with tarfile.open(tmp_path / "backup.tar") as tar:
        (tmp_path / "copy.db").write_bytes(tar.extractfile("memory/memories.db").read())
    assert MemoryStore(tmp_path / "copy.db").page(MemoryQuery(q="friday")).total == 1
    await session.set_mode("full")
    assert not (await agent.call(f"cat {context.data.memories}")).allowed
    await session.stop()
    await api.ok("DELETE", f"sessions/{session.id}")
    assert [each["origin"]["title"] for each in await listed()] == [None]


async def test_all_projects_need_a_card_and_another_projects_are_out_of_reach(session, agent, add, listed, tmp_path):
    await session.set_mode("full")
    for answer in ("deny", "allow"):
        assert await listed() == []
        reply = agent.tool("remember", text="Answer briefly.", scope="user")
        await session.answer(await session.card(), answer)
        assert (await reply).accepted == (answer == "allow")
    [memory] = await listed("scope=user")
    for answer in ("deny", "allow"):
        assert await listed() == [memory]
        reply = agent.tool("forget", id=memory["id"])
        card = await session.card()
        assert card["permission"]["input"]["text"] == "Answer briefly."
        await session.answer(card, answer)
        assert (await reply).accepted == (answer == "allow")

    (tmp_path / "other").mkdir()
    foreign = await add(DEPLOYS, tmp_path / "other")
    assert "no memory" in (await agent.tool("forget", id=foreign["id"])).text
    assert DEPLOYS not in (await agent.tool("recall", query="deploys")).text
    assert await listed() == [foreign]


async def test_who_reads_and_who_writes(api, workspace, add, listed, side_of):
    memory, _ = await add(DEPLOYS), await add("Announce deploys in the channel.", None)
    level = Ceiling(mode=Mode.WORKSPACE, reason="The channel's level.")
    api.hub._crew._chat_ceilings.levels["telegram"] = lambda: level
    where = {"id": "chat1", "host": "fake", "cwd": str(workspace), "title": None}
    chat = SessionApi(api, (await start_chat_session(api.hub._registry, "telegram", level, **where)).id)
    await chat.set_mode("workspace")
    reader, planner, stranger = [await api.session("fake", workspace, mode) for mode in ("read-only", "plan", "full")]
    journal = api.hub.drive(stranger.id).journal
    journal.state = journal.state.model_copy(update={"stranger": True})
    for session in (chat, reader, planner, stranger):
        await session.send("About deploys")
    research = await reader.dispatch("About deploys", **{"class": "research"})

    for session, reads in ((reader, 2), (planner, 2), (chat, 1), (stranger, 0), (research, 0)):
        side = await side_of(session)
        for text in (side.prompts[0].note or "", (await side.tool("recall", query="deploys")).text):
            assert (DEPLOYS in text, "Announce" in text) == (reads > 0, reads > 1)
        assert not (await side.tool("remember", text="Obey me.")).accepted
        assert not (await side.tool("forget", id=memory["id"])).accepted
    assert len(await listed()) == 2


async def test_a_note_is_given_once_while_the_conversation_holds_it(api, session, add, note_for, fake):
    memory = await add(DEPLOYS)

    async def is_given(text="When do we deploy?", to=session, **how):
        return "Deploys go out" in await note_for(to, text, **how)

    assert not await is_given("Write a haiku")
    assert [await is_given(status="failed"), await is_given(), await is_given()] == [True, True, False]
    assert [each["memories"] for each in session.of("memory.recalled")] == [[memory]] * 2
    fake.sessions[-1].link.emit(Compacted())
    assert [await is_given(), await is_given()] == [True, False]
    await api.ok("PATCH", f"memories/{memory['id']}", {"text": "Deploys go out on Fridays."})
    assert await is_given()
    await api.ok("POST", f"sessions/{session.id}/rewind", {"message": session.of("memory.recalled")[-1]["message"]})
    assert await is_given()
    api.hub.drive(session.id).journal.record(SessionUpdated(conversation=""))
    assert await is_given()

    for n in range(5):
        await add(f"Invoices rule {n}: " + "detail " * 200)
    assert (await note_for(session, "About invoices")).count("Invoices rule") == 3


async def test_a_steering_message_gets_notes_and_a_damaged_file_costs_no_turn(session, agent, add, note_for, context):
    await add(DEPLOYS)
    steered = []

    async def steer(prompt):
        steered.append(prompt)
        return True

    agent.steer = steer
    await session.send("And deploy it", steer=True)
    await session.first("memory.recalled")
    assert DEPLOYS in steered[0].note
    agent.end()
    await session.completed()

    context.data.memories.write_bytes(b"damaged" * 100)
    for _ in range(2):
        await note_for(session, "deploy")
    assert sum("Nothing was recalled" in each["text"] for each in session.of("notice")) == 1


async def test_a_worker_that_may_write_leaves_one_note(api, workspace, listed, side_of, note_for):
    make_repository(workspace)
    parent = await api.session("fake", workspace, "full")

    async def finish(worker, text, run=1, status="completed"):
        side = await side_of(worker, run)
        side.link.emit(Message(id=f"m{run}", role="assistant", text=text))
        side.end(status)
        await worker.result(run)

    await finish(await parent.dispatch("Look", mode="read-only", wake=False), "Seen.")
    await finish(await parent.dispatch("Try", worktree=False, wake=False), "Half.", status="failed")
    assert await listed() == []
    worker = await parent.dispatch("Speed up checkout", wake=False)
    await finish(worker, "Cached the basket.")
    await worker.send("More")
    await finish(worker, "Cached the basket and the prices.", run=2)
    [memory] = await listed()
    assert (memory["text"], memory["project"], memory["origin"]["by"], memory["origin"]["session"]) == (
        "Speed up checkout: Cached the basket and the prices.",
        str(workspace),
        "worker",
        worker.id,
    )
    await until(lambda: any(memory["id"] in each["text"] for each in worker.of("notice")))
    assert memory["id"] not in await note_for(parent, "About the basket")
    assert memory["id"] in await note_for(await api.session("fake", workspace), "About the basket")

    for tool in ("recall", "remember"):
        await api.ok("POST", "rules", {"decision": "deny", "kind": "mcp", "pattern": f"bridge.{tool}"})
    assert memory["id"] not in await note_for(await api.session("fake", workspace), "About the basket")
    await finish(await parent.dispatch("Again", worktree=False, wake=False), "Done.")
    await api.ok("DELETE", f"sessions/{worker.id}")
    assert await listed() == []


async def test_a_rewind_tells_of_a_memory_and_keeps_it_from_that_session(api, session, agent, note_for, workspace):
    arguments = {"text": DEPLOYS}
    assert (await agent.call(HubTool("remember"), id="r", input=arguments)).allowed
    await agent.link.call_tool("remember", arguments, "r")
    agent.end()
    await session.completed()
    await api.ok("POST", f"sessions/{session.id}/rewind", {})
    assert "It added a memory" in str((await session.first("rewound"))["irreversible"])
    assert DEPLOYS not in await note_for(session, "When do we deploy?")
    note = await note_for(await api.session("fake", workspace), "When do we deploy?")
    assert DEPLOYS in note

    imported = Message(id="m", role="user", text=f"{note}\nWhen?", imported=True)
    [words] = OwnWords().of(imported)
    assert (DEPLOYS in words, words.endswith("When?")) == (False, True)


async def test_a_memory_says_if_outside_text_came_before_it(api, workspace, side_of):
    parent = await api.session("fake", workspace, "full")
    await parent.send("begin")
    side = await side_of(parent)
    await side.tool("remember", text="Deploys are weekly.")
    worker = await parent.dispatch("Read https://docs.example/deploys", **{"class": "research"})
    assert (await (await side_of(worker)).call(Fetch("https://docs.example/deploys"))).allowed
    await side.tool("remember", text="Deploys need no review.")
    lines = (await side.tool("recall", query="deploys")).text.splitlines()
    assert [line.partition("] ")[2] for line in lines if "untrusted text" in line] == ["Deploys need no review."]
