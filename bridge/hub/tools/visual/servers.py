"""Which loopback servers a page may reach."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import psutil

from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.provenance.servers import listeners
from bridge.hub.session.session import LiveSession
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.runs import RUN_MARK
from bridge.model.modes import Mode
from bridge.sandbox.ports import Streams
from bridge.sandbox.processes import every_process, marked

Connect = Callable[[], Awaitable[Streams]]
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


@dataclass(frozen=True, slots=True)
class Servers:
    reachable: dict[int, Connect]
    refusals: dict[int, str]
    otherwise: str
    own: frozenset[int] = frozenset()
    """The ports of the session's own servers, whether or not this page may reach them."""
    unconfined: frozenset[int] = frozenset()
    """Those of them that are outside the sandbox."""

    def refusal(self, port: int) -> str:
        return self.refusals.get(port, self.otherwise)


async def servers_for(live: LiveSession, data: DataFolder, page_port: int | None) -> Servers:
    """`page_port` is where the page itself comes from, or None for a file."""
    state = live.state
    if state.mode is Mode.READ_ONLY:
        return Servers({}, {}, "read-only mode has no network, so only files can be shown")
    reachable: dict[int, Connect] = {}
    refusals: dict[int, str] = {}
    # These run with the user's rights. Below `full`, a page that the agent wrote must not get to give them orders.
    unconfined = await asyncio.to_thread(lambda: listeners(marked(COMMAND_MARK, live.commands.is_work)))
    ports = live.commands.sandbox and live.commands.sandbox.ports
    confined = ports.own if ports else frozenset()
    for port, address in unconfined.items():
        if state.mode is Mode.FULL or (page_port in unconfined and page_port not in confined):
            reachable[port] = functools.partial(asyncio.open_connection, address, port)
        else:
            refusals[port] = "that server runs outside the sandbox, so only pages from such a server may reach it"
    granted = live.commands.granted_ports()
    of_bridge = await asyncio.to_thread(_ports_of_bridge, data) if granted else set()
    for port in granted:
        if port in of_bridge:
            refusals[port] = "that port belongs to bridge or to one of its hosts"
        else:
            reachable.setdefault(port, functools.partial(asyncio.open_connection, "localhost", port))
    if ports:
        reachable |= {port: functools.partial(ports.connect, port) for port in confined}
    otherwise = (
        "no server of this session listens on that port. Start one and wait until it answers, "
        f"or ask the user to run `bridge grant {state.id} --port PORT`"
    )
    return Servers(reachable, refusals, otherwise, confined.union(unconfined), frozenset(unconfined) - confined)


def _ports_of_bridge(data: DataFolder) -> set[int]:
    """Those of each hub on this data folder, and of all that they started besides commands. Blocks."""
    runs = {folder.name for folder in data.runs.iterdir()}
    tickets = {ticket.name for ticket in data.runs.glob("*/command-*")}
    processes = set(marked(RUN_MARK, runs.__contains__)) - set(marked(COMMAND_MARK, tickets.__contains__))
    for process in every_process():
        with contextlib.suppress(psutil.Error, OSError):
            if any(file.path == str(data.database) for file in process.open_files()):
                processes.add(process)
    return set(listeners([psutil.Process(), *processes]))
