"""Serving one editor on standard input and output, until it leaves."""

import asyncio
import contextlib
import os
import stat
from typing import cast

import acp

from bridge.cli.acp.agent import EditorAgent
from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.lines import EditorLines
from bridge.cli.client import Json, connect
from bridge.cli.racing import first_of
from bridge.cli.signals import asked_to_end
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.registry import host_named, installed_hosts
from bridge.model.errors import InvalidInput
from bridge.server.address import find_hub


async def serve_editor(choices: Json) -> int:
    choices = choices | {"host": host_named(choices["host"], installed_hosts()).name}
    if not all(map(_is_pipe, (0, 1))):
        raise InvalidInput("An editor starts this command, and talks to it through pipes. See docs/editors.md.")
    ending, data = asked_to_end(), DataFolder.locate(os.environ)
    reader, writer = await acp.stdio_streams()
    # The streams are copies. From here on, neither a stray print nor a child process can reach the editor's pipes.
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    keeper = HubKeeper(connect, lambda: find_hub(data))
    await first_of(converse(keeper, choices, reader, writer), ending.wait())
    return 0


async def converse(
    keeper: HubKeeper, choices: Json, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    agent = EditorAgent(keeper, choices)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(keeper.close)
        stack.push_async_callback(agent.close)
        stack.enter_context(contextlib.suppress(ConnectionError))  # An editor that dies can reset its socket.
        # The SDK's protocol class lists every method, and answers for those that an agent leaves out.
        await first_of(acp.run_agent(cast(acp.Agent, agent), EditorLines(reader, writer)), keeper.watch())


def _is_pipe(descriptor: int) -> bool:
    """Node gives its children sockets."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)
