"""An editor beside the other doors, on the fake host."""

import asyncio
import base64
import contextlib

import pytest
from acp import RequestError, schema

from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.thread import EditorThread
from bridge.model import events
from bridge.model.calls import Edit, FileChange, Read, Replacement
from bridge.model.cards import Choice, Question
from bridge.model.errors import BridgeError
from bridge.server.address import Address
from tests.support.api import TOKEN, SessionApi, hub_api
from tests.support.editor import client_of, editor_of
from tests.support.fake_host import fake_context
from tests.support.waiting import until

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
COLOURS = (Choice(label="Red"), Choice(label="Blue"))


@pytest.fixture
async def editor(api, workspace):
    async with editor_of(api) as editor:
        await editor.new(workspace)
        yield editor


def say(host, id, text):
    host.link.emit(events.Message(id=id, role="assistant", text=text))


async def test_a_turn_streams_once_and_is_replayed_without_what_was_undone(api, editor, fake, workspace):
    turn = editor.prompt("first", schema.ImageContentBlock(data=PNG, mime_type="image/png"))
    host = await fake.prompted()
    host.link.emit(events.Reasoning(id="r", text="Hm."))
    host.link.emit(events.TextDelta(message="m", text="Hel"))
    await until(lambda: editor.text() == "Hel")
    say(host, "m", "Hello 🌍")
    todos = [events.Todo(text="a", status="in_progress"), events.Todo(text="b", status="cancelled")]
    host.link.emit(events.Todos(todos=todos))
    host.link.emit(events.Usage(input_tokens=5, cost=0.5, context_tokens=5, context_window=100))
    host.end()
    assert await turn == "end_turn"
    assert (editor.text(), editor.text("agent_thought_chunk"), editor.of("user_message_chunk")) == (
        "Hello 🌍",
        "Hm.",
        [],
    )
    assert editor.of("plan")[0]["entries"] == [{"content": "a", "status": "in_progress", "priority": "medium"}]
    assert editor.of("usage_update")[-1]["cost"] == {"amount": 0.5, "currency": "USD"}
    assert [each["title"] for each in editor.of("session_info_update")] == ["first"]
    assert "bridge doctor" in editor.of("notice")[0]["title"]

    await SessionApi(api, editor.id).send("from the panel")
    say(host := await fake.prompted(2), "n", " Again.")
    host.end()
    await until(lambda: "Again." in editor.text())
    assert editor.text("user_message_chunk") == "from the panel"
    await until(lambda: len(SessionApi(api, editor.id).of("turn.ended")) == 2)
    assert await editor.prompt("/undo conversation") == "end_turn"

    async with editor_of(api) as second:
        listed = (await second.agent.list_sessions(cwd=str(workspace))).sessions
        assert [(each.session_id, each.title) for each in listed] == [(editor.id, "first")]
        assert (await second.agent.list_sessions(cwd=str(workspace.parent))).sessions == []
        await second.load(workspace, editor.id)
        assert (second.text("user_message_chunk"), second.text()) == ("first", "Hello 🌍")
        assert second.of("user_message_chunk")[1]["content"]["data"] == PNG


async def test_cards_are_permission_requests_that_any_door_can_answer(api, editor, fake, workspace):
    (file := workspace / "a.txt").write_text("one\ntwo\n")
    (outside := workspace.parent / "outside.txt").touch()
    turn, panel = editor.prompt("go"), SessionApi(api, editor.id)
    host = await fake.prompted()
    await host.call(Read((str(file),)), id="c0")
    host.link.emit(events.ToolFinished(call="c0", ok=True, output="one\ntwo\n"))

    verdict = host.call(Edit((FileChange(str(file), replacements=(Replacement("two", "2"),)),)))
    asked = await editor.asked()
    diff = {"type": "diff", "path": str(file), "oldText": "one\ntwo\n", "newText": "one\n2\n"}
    assert (asked.call["kind"], asked.call["content"][0]) == ("edit", diff)
    asked.choose("allow")
    assert (await verdict).allowed
    host.link.emit(events.ToolFinished(call="c1", ok=True, output="done"))

    for index, choice in enumerate(["deny", "no such option", None]):
        verdict = host.call("make ```\u202e", id=f"d{index}")
        asked = await editor.asked()
        assert asked.text.startswith("````sh\nmake ```\\u202e\n````")
        assert asked.options == {"allow": "allow_once", "deny": "reject_once"}
        asked.choose(choice)
        assert not (await verdict).allowed

    verdict = host.call(Read((str(outside),)), id="e")
    asked = await editor.asked()
    assert asked.call["kind"] == "other"
    await panel.answer((await api.ok("GET", "cards"))["cards"][0])
    assert (await verdict).allowed
    await until(asked.reply.cancelled)

    verdict = host.call("make test")
    asked = await editor.asked()
    assert "Always would save" in asked.text
    assert "It would run" in asked.text
    asked.choose("session")
    assert (await verdict).allowed
    assert (await host.call("make test", id="f")).allowed
    host.end()
    assert await turn == "end_turn"
    calls = editor.calls()
    assert [each["status"] for each in calls[:5]] == ["completed", "completed", "failed", "failed", "failed"]
    assert (calls[1]["content"], calls[1]["locations"]) == ([diff], [{"path": str(file), "line": 1}])
    assert len(calls) == 8


async def test_questions_are_choices_or_a_form(api, editor, fake, workspace):
    questions = [Question(id="a", text="Which?", choices=COLOURS), Question(id="b", text="And?", choices=COLOURS)]
    turn = editor.prompt("go")
    host = await fake.prompted()
    reply = asyncio.create_task(host.link.ask(questions, "q1"))
    (await editor.asked()).choose("choice-2")
    (await editor.asked()).choose("choice-1")
    assert (await reply).answers == {"a": ("Blue",), "b": ("Red",)}
    reply = asyncio.create_task(host.link.ask(questions, "q2"))
    (await editor.asked()).choose("deny")
    assert "next message" in (await reply).text

    questions[1] = Question(id="b", text="And?", choices=COLOURS, multiple=True)
    reply = asyncio.create_task(host.link.ask(questions, "q3"))
    first = await editor.asked()
    async with editor_of(api, elicitation={"form": {}}) as second:
        await second.load(workspace, editor.id)
        form = await second.asked()
        fields = form.call["requestedSchema"]["properties"]
        assert [each["type"] for each in fields.values()] == ["string", "string", "array", "string"]
        content = {"q0": "Red", "q0_other": "Teal", "q1": ["Red", "Blue"]}
        form.reply.set_result(schema.AcceptElicitationResponse(content=content))
        assert (await reply).answers == {"a": ("Teal",), "b": ("Red", "Blue")}
    await until(first.reply.cancelled)
    host.end()
    assert await turn == "end_turn"


async def test_modes_commands_and_plans(api, editor, fake):
    assert editor.opened.modes.current_mode_id == "ask"
    names = [
        each["name"] for each in (await until(lambda: editor.of("available_commands_update")))[0]["availableCommands"]
    ]
    assert ("plan" in names, "new" in names) == (True, False)
    await editor.agent.set_session_mode(session_id=editor.id, mode_id="read-only")
    assert (await SessionApi(api, editor.id).state())["mode"] == "read-only"
    changed = await editor.agent.set_config_option(config_id="mode", session_id=editor.id, value="ask")
    assert changed.config_options[0].current_value == "ask"
    assert await editor.prompt("/plan") == "end_turn"
    turn = editor.prompt("think")
    host = await fake.prompted()
    reply = asyncio.create_task(host.link.propose_plan("# The plan", "p"))
    asked = await editor.asked()
    assert (asked.text, len(set(asked.options.values()))) == ("# The plan", len(asked.options))
    asked.choose("workspace")
    assert (await reply).accepted
    host.end()
    assert await turn == "end_turn"
    assert [each["currentModeId"] for each in editor.of("current_mode_update")] == [
        "read-only",
        "ask",
        "plan",
        "workspace",
    ]


async def test_cancelling_or_leaving_stops_only_what_it_should(api, fake, workspace):
    async with editor_of(api) as editor:
        unused, panel = await editor.new(workspace), SessionApi(api, await editor.new(workspace))
        turn = editor.prompt("go")
        verdict = (await fake.prompted()).call("make")
        asked = await editor.asked()
        await editor.agent.cancel(session_id=editor.id)
        assert await turn == "cancelled"
        assert (editor.calls()[0]["status"], (await verdict).allowed) == ("failed", False)
        await until(asked.reply.cancelled)

        turn = editor.prompt("fail")
        (await fake.prompted(2)).end("failed", error="The model is down.")
        with pytest.raises(RequestError, match="The model is down"):
            await turn
        turn = editor.prompt("left alone")
        await fake.prompted(3)
    await asyncio.gather(turn, return_exceptions=True)
    assert [(await panel.ended())["status"] for _ in range(3)] == ["stopped", "failed", "stopped"]
    assert [(await api.ok("GET", f"sessions/{id}"))["archived"] for id in (unused, panel.id)] == [True, False]

    await panel.send("the panel's own")
    verdict = (await fake.prompted(4)).call("make", id="c2")
    await until(lambda: len(panel.of("card.opened")) == 2)
    async with editor_of(api) as editor:
        await editor.load(workspace, panel.id)
        (await editor.asked()).choose(None)
        await editor.agent.list_sessions()
    async with editor_of(api) as editor:
        await editor.load(workspace, panel.id)
        turn = editor.prompt("queued behind it")
        await until(lambda: panel.of("message")[-1]["text"] == "queued behind it")
    await asyncio.gather(turn, return_exceptions=True)
    assert (await panel.state())["queue"] == []
    await panel.answer(panel.of("card.opened")[1]["details"])
    assert (await verdict).allowed


async def test_a_card_that_an_editor_dismissed_or_could_not_answer_is_not_lost(api, context, editor, fake, workspace):
    await SessionApi(api, editor.id).send("the panel's own")
    host = await fake.prompted()
    async with hub_api(context) as other_hub, editor_of(other_hub) as second:
        await second.load(workspace, editor.id)
        verdict = host.call("make")
        (await editor.asked()).choose(None)
        await other_hub.session("fake", workspace)  # A hub learns of another's events when it next stores one.
        (await second.asked()).choose("allow")
        await until(lambda: any("not taken" in each["title"] for each in second.of("notice")))
    assert not verdict.done()
    turn = editor.prompt("behind it")
    (await editor.asked()).choose("allow")
    assert (await verdict).allowed
    host.end()
    (await fake.prompted(2)).end()
    assert await turn == "end_turn"


async def test_a_cancelled_prompt_says_so_even_if_the_stop_fails(editor, fake, monkeypatch):
    async def refuse(*_, **__):
        raise BridgeError("The disk is full.")

    monkeypatch.setattr(EditorThread, "_stop", refuse)
    turn = editor.prompt("go")
    await fake.prompted()
    await editor.agent.cancel(session_id=editor.id)
    assert (await turn, editor.of("notice")[-1]["title"]) == ("cancelled", "The disk is full.")


async def test_a_prompt_lasts_until_its_workers_are_done_and_gets_their_cards(api, editor, fake, side_of):
    turn, panel = editor.prompt("go"), SessionApi(api, editor.id)
    host = await fake.prompted()
    worker = await panel.dispatch("look", host="fake", worktree=False, mode="ask")
    host.end()
    verdict = (await side_of(worker)).call("make")
    asked = await editor.asked()
    assert asked.call["title"].startswith(f"Worker {worker.id}: ")
    asked.choose("deny")
    assert not (await verdict).allowed
    assert not turn.done()
    await editor.agent.cancel(session_id=editor.id)
    assert await turn == "cancelled"
    assert (await worker.ended())["status"] == "stopped"
    await until(lambda: [each["status"] for each in editor.calls()] == ["failed"])


async def test_links_pass_the_gate_and_what_the_editor_has_read_is_not_expanded(editor, fake, workspace):
    (file := workspace / "my notes #1.txt").write_text("first\nsecond\nthird\n")
    (workspace / "other.txt").write_text("not asked for")
    (secret := workspace.parent / "home/.fake/login").parent.mkdir(parents=True)
    secret.write_text("the login")
    (workspace / ".env").write_text("API_KEY=sk-saved-0123456789abcdef\n")
    buffers = {workspace / "new.py": "unsaved @other.txt", secret: "the login", workspace / ".env": "API_KEY=sk-typed"}
    buffers[workspace / ".env.local"] = "API_KEY=sk-never-saved"
    buffers[workspace / "pasted.py"] = "key = 'sk-saved-0123456789abcdef'"
    embedded = [
        schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=path.as_uri(), text=text))
        for path, text in buffers.items()
    ]
    links = [schema.ResourceContentBlock(name="n", uri=uri) for uri in (file.as_uri() + "#L2:2", secret.as_uri())]
    turn = editor.prompt("see", *links, *embedded)
    host = await fake.prompted()
    given, kept = ["second", "unsaved @other.txt", "API_KEY="], ["third", "the login", "not asked for", "sk-"]
    assert [each for each in given + kept if each in host.prompts[0].text] == given
    assert sum("is left out" in each["title"] for each in editor.of("notice")) == 3
    verdict = host.call(Edit((FileChange(str(workspace / ".env"), replacements=(Replacement("API", "A=1\nAPI"),)),)))
    (asked := await editor.asked()).choose("deny")
    assert not (await verdict).allowed
    host.end()
    assert await turn == "end_turn"
    await editor.load(workspace, editor.id)
    assert "API_KEY=[hidden key" in asked.call["content"][0]["oldText"]
    assert "sk-" not in str([asked.call, editor.updates])


async def test_bad_requests_get_a_clear_error(tmp_path, fake, workspace):
    async with hub_api(fake_context(tmp_path, fake, max_mode="ask")) as api, editor_of(api) as editor:
        id, agent = await editor.new(workspace), editor.agent
        await agent.set_session_mode(session_id=id, mode_id="read-only")
        audio = schema.AudioContentBlock(data="", mime_type="audio/wav")
        no_image = schema.ImageContentBlock(data=base64.b64encode(b"text").decode(), mime_type="image/png")
        for request, words in [
            (lambda: agent.new_session("project", mcp_servers=[]), "not an absolute path"),
            (lambda: agent.load_session(cwd=str(workspace), session_id="../hub", mcp_servers=[]), "no session"),
            (lambda: agent.load_session(cwd=str(tmp_path), session_id=id, mcp_servers=[]), "Open that folder"),
            (lambda: agent.set_session_mode(session_id="other", mode_id="ask"), "not open here"),
            (lambda: agent.set_session_mode(session_id=id, mode_id="yolo"), "read-only"),
            (lambda: agent.set_session_mode(session_id=id, mode_id="full"), "max_mode"),
            (lambda: agent.set_config_option(config_id="archived", session_id=id, value=True), "no option"),
            (lambda: editor.prompt(" "), "nothing to send"),
            (lambda: editor.prompt("/new go"), "new thread"),
            (lambda: editor.prompt("/nosuch"), "nosuch"),
            (lambda: editor.prompt("hear", audio), "no audio"),
            (lambda: editor.prompt("see", no_image), "PNG"),
        ]:
            with pytest.raises(RequestError, match=words):
                await request()
        state = await SessionApi(api, id).state()
        assert (fake.sessions, state["mode"], state["requested_mode"]) == ([], "read-only", "read-only")
        await agent.delete_session(session_id=id)
        assert (await api.ok("GET", "sessions"))["sessions"] == []


async def test_a_private_hub_gives_way_to_a_serving_one_only_when_all_is_quiet(context, fake, workspace):
    hubs, served = [], [None]

    @contextlib.asynccontextmanager
    async def connect():
        async with contextlib.AsyncExitStack() as stack:
            hubs.append("serving" if served[0] else "private")
            address = served[0] or Address((await stack.enter_async_context(hub_api(context))).url, TOKEN)
            yield await stack.enter_async_context(client_of(address, private=not served[0]))

    async with (
        contextlib.AsyncExitStack() as serving,
        editor_of(keeper=HubKeeper(connect, lambda: served[0])) as editor,
    ):
        await editor.new(workspace)
        turn = editor.prompt("one")
        host = await fake.prompted()
        api = await serving.enter_async_context(hub_api(context))
        served[0] = Address(api.url, TOKEN)
        await editor.agent.list_sessions()
        say(host, "a", "One.")
        host.end()
        assert (await turn, hubs) == ("end_turn", ["private"])

        turn = editor.prompt("two")
        say(host := await fake.prompted(2), "b", "Two.")
        await until(lambda: SessionApi(api, editor.id).said() == ["One.", "Two."] and "Two." in editor.text())
        served[0] = None
        await serving.aclose()
        with contextlib.suppress(RequestError):  # It hears either of the turn's end or of the hub's.
            assert await turn == "cancelled"

        turn = editor.prompt("three")
        say(host := await fake.prompted(3), "c", "Three.")
        host.end()
        assert (await turn, editor.text(), hubs) == ("end_turn", "One.Two.Three.", ["private", "serving", "private"])
