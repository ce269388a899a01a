"""The prompt of `bridge attach`, key by key, on a real hub. The test plays the host."""

import asyncio
import contextlib
import io
from types import SimpleNamespace

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.formatted_text import to_plain_text
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.plain_text import PlainTextOutput

from bridge.cli.client import Client
from bridge.cli.keyboard import keyboard_for
from bridge.cli.recall import history_in
from bridge.server.address import Address
from tests.support.api import TOKEN
from tests.support.waiting import until

UP, DOWN, ENTER, CLEAR = "\x1b[A", "\x1b[B", "\r", "\x15"


@pytest.fixture
def attached(api, session):
    @contextlib.asynccontextmanager
    async def attached():
        client, state, screen = Client(Address(api.url, TOKEN), False), await session.state(), io.StringIO()
        with (
            create_pipe_input() as keys,
            create_app_session(keys, PlainTextOutput(screen)),
            keyboard_for(client, state, await history_in(client, state["cwd"]), []) as keyboard,
        ):

            async def follow(seen=0):
                while True:
                    for event in api.events[seen : (seen := len(api.events))]:
                        keyboard.note(event)
                        keyboard.refresh()
                    await asyncio.sleep(0.01)

            def offered():
                return [each.text for each in buffer.complete_state.completions] if buffer.complete_state else []

            buffer = keyboard._prompt.default_buffer
            tasks = [asyncio.create_task(each) for each in (keyboard.listen(), follow())]
            try:
                yield SimpleNamespace(
                    keyboard=keyboard,
                    press=keys.send_text,
                    asks=lambda text: until(lambda: text in to_plain_text(keyboard._message())),
                    prints=lambda text: until(lambda: text in screen.getvalue()),
                    holds=lambda text: until(lambda: buffer.text == text),
                    offers=lambda text: until(lambda: offered()[:1] == [text]),
                )
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    return attached


def sent(session):
    return [each for each in session.of("message") if each["role"] == "user"]


async def test_a_card_is_answered_by_arrows_and_never_by_a_bare_enter(attached, session, agent):
    async with attached() as prompt:
        verdict = agent.call("touch a", id="a")
        await prompt.asks("Always allow")
        prompt.press(ENTER + UP + UP + ENTER)
        await prompt.holds("n ")
        prompt.press("use b" + ENTER)
        assert "use b" in (await verdict).reason

        verdict = agent.call("touch b", id="b")
        await prompt.prints("$ touch b")
        prompt.press(DOWN + "n" + ENTER)
        assert not (await verdict).allowed

        verdict = agent.call("touch c", id="c")
        await prompt.prints("$ touch c")
        prompt.press(DOWN + ENTER)
        assert (await verdict).allowed

        reply = agent.tool(
            "ask_user", question="Which?", context="Two\x1b ways.", choices=["2", "b", "c"], multiple=True
        )
        await prompt.prints("Two\\x1b ways.")
        prompt.press(DOWN + " " + DOWN + DOWN + " " + ENTER)
        assert (await reply).answers == {"answer": ("2", "c")}


async def test_keys_that_were_meant_for_a_completion_do_not_answer_a_card(attached, session, agent):
    async with attached() as prompt:
        prompt.press("see @")
        await prompt.holds("see @")
        verdict = agent.call("touch a")
        await prompt.asks("Always allow")
        prompt.press(DOWN + ENTER + "n" + ENTER)
        assert not (await verdict).allowed
        await prompt.holds("see @")


async def test_paths_are_completed_files_attached_and_messages_recalled(attached, session, workspace):
    (workspace / "my notes").mkdir()
    (workspace / "my notes/é.txt").write_text("text")
    await session.send("from the panel")
    async with attached() as prompt:
        prompt.press("/attach missing" + ENTER)
        await prompt.prints("Cannot read")
        prompt.press("/attach my\\ notes/é.txt" + ENTER + "/mode" + ENTER)
        await prompt.prints("Mode: ask.")
        await prompt.asks("+1 file")
        prompt.press("see @my")
        await prompt.offers('@"my notes/"')
        prompt.press(DOWN + ENTER)
        await prompt.offers('@"my notes/é.txt" ')
        prompt.press("\tand\x1b\rmore" + ENTER)
        [_, message] = await until(lambda: sent(session)[1:] and sent(session))
        assert message["text"] == 'see @"my notes/é.txt" and\nmore'
        assert [each["name"] for each in message["files"]] == ["é.txt"]
        await prompt.prints("Queued")
    async with attached() as prompt:
        await prompt.prints("[ASK]")
        prompt.press(UP * 3)
        await prompt.holds("from the panel")


async def test_commands_are_completed_and_a_refused_one_can_be_recalled(attached, session):
    async with attached() as prompt:
        prompt.press("/mod")
        await prompt.offers("/mode ")
        prompt.press("\t" + ENTER + "wo")
        await prompt.offers("workspace ")
        prompt.press(CLEAR + "/nosuch thing" + ENTER)
        await prompt.prints("brings your text back")
        await prompt.holds("")
        prompt.press(UP)
        await prompt.holds("/nosuch thing")
        prompt.press(CLEAR + "/new" + ENTER)
        assert await until(lambda: prompt.keyboard.next_session) != session.id
    assert sent(session) == []


async def test_a_running_command_s_last_lines_stand_above_the_prompt(attached, api, session, agent):
    async with attached() as prompt:
        output = api.hub.drive(session.id).transcript.outputs.open("c", None)
        output.write("".join(f"line {n}\n" for n in range(100)).encode() + "1%\r2%\u202e".encode())
        await prompt.asks("  │ line 99\n  │ 2%\\u202e\n")
        await prompt.asks("working")
        assert "line 90" not in to_plain_text(prompt.keyboard._message())
        output.close()
        await until(lambda: "│" not in to_plain_text(prompt.keyboard._message()))


async def test_ctrl_c_stops_the_turn_and_keeps_the_draft(attached, session, agent):
    async with attached() as prompt:
        await prompt.asks("working")
        prompt.press("no, the other\x03 one")
        assert (await session.ended())["status"] == "stopped"
        await prompt.holds("no, the other one")
