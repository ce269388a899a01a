"""Keys that were pressed before a card was shown are no answer to it."""

import asyncio
from types import SimpleNamespace

from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from bridge.cli.keyboard import keyboard_for
from bridge.cli.recall import MessageHistory
from tests.support.waiting import until


async def test_an_answer_that_was_typed_ahead_does_not_approve_the_next_card(api, session, agent):
    verdicts = [agent.call(f"touch {name}", id=name) for name in "ab"]
    await until(lambda: len(session.of("card.opened")) == 2)

    async def call(method, path, body):
        keyboard.note(await api.ok(method, path, body))
        keyboard.refresh()
        if body["answer"] == "allow":
            keys.send_text("no\r")

    with (
        create_pipe_input() as keys,
        create_app_session(keys, DummyOutput()),
        keyboard_for(SimpleNamespace(call=call, machine=None), await session.state(), MessageHistory(), []) as keyboard,
    ):
        for event in session.of("card.opened"):
            keyboard.note(event)
        keyboard.refresh()
        keys.send_text("y\ry\r")
        listening = asyncio.create_task(keyboard.listen())
        allowed = [(await verdict).allowed for verdict in verdicts]
        listening.cancel()
    assert allowed == [True, False]
