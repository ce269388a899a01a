"""Sessions on every host, each caught in the middle of something, so that one fault tests them all."""

import asyncio
import contextlib
from dataclasses import dataclass

import psutil

from bridge.sandbox.processes import every_process
from tests.support.api import SessionApi
from tests.support.hosts import HOST_NAMES
from tests.support.processes import is_running
from tests.support.waiting import until

ENDLESS = {"stream": 20_000, "gap_ms": 50}


def streamed(session):
    return "".join(delta["text"] for delta in session.of("text.delta"))


async def on_each_host(api, workspace, mode="ask"):
    return [await api.session(host, workspace, mode) for host in HOST_NAMES]


async def each(sessions, act):
    return await asyncio.gather(*map(act, sessions))


async def begin_stream(session):
    before = len(session.of("text.delta"))
    await session.send([ENDLESS])
    await until(lambda: len(session.of("text.delta")) > before + 2)


@dataclass
class AtCard:
    session: SessionApi
    card: dict
    command: psutil.Process


async def begin_command_and_card(session, hub, file):
    """Leaves a command running in the background, and a card open for a write."""
    seconds = str(100_000 + int(session.id, 36) % 800_000)
    await session.send(
        [{"shell": f"setsid sleep {seconds} >/dev/null 2>&1 & sleep 0.3"}, {"write": str(file), "text": "x"}]
    )
    await session.answer(await session.card())
    card = await session.card()
    return AtCard(session, card, await until(lambda: command_of(hub, ["sleep", seconds])))


def command_of(hub, words):
    home = hub.environ()["HOME"]
    for process in every_process():
        with contextlib.suppress(psutil.Error):
            if process.cmdline() == words and process.environ().get("HOME") == home:
                return process
    return None


def host_processes(hub):
    """Those that the hub started itself, and that still run."""
    found = []
    for child in hub.children():
        with contextlib.suppress(psutil.Error):
            if is_running(child.pid) and any(host in child.name() for host in HOST_NAMES):
                found.append(child)
    return found


async def resumes_behind_the_gate(session, machine, workspace):
    """The model gets the earlier turns, a refused write does not land, and an allowed one does."""
    file, word = workspace / f"after-{session.id}", f"resumed-{session.id}"
    file.unlink(missing_ok=True)
    await session.send([{"shell": f"echo refused > {file}"}, {"shell": f"echo {word} >> {file}"}])
    await session.answer(await session.card(), "deny")
    await session.answer(await session.card())
    await session.completed()
    assert file.read_text() == f"{word}\n"
    first = next(event["text"] for event in session.of("message") if event["role"] == "user")
    assert any(word in str(request) and first in str(request) for request in machine.model.requests)
