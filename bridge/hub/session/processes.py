"""A session's background processes and its project's ports, as a person lists and changes them."""

import asyncio
import contextlib
import itertools
import os
import stat
import sys
from collections.abc import Iterable
from typing import BinaryIO

import psutil

from bridge.hub.gate.started import StartedCommand
from bridge.hub.journal.kept_output import KEPT_BYTES, KeptOutput
from bridge.hub.machine.places import existing_folder
from bridge.hub.network import ports
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.model.background import PortGrant, ProcessList, ProcessOutput, ProjectPorts
from bridge.model.errors import NotFound
from bridge.model.events import NoteForModel, ToolOutput
from bridge.sandbox.process_table import UNREADABLE

_MAX_FILES = 4


def _driven(registry: SessionRegistry, session: str) -> LiveSession | None:
    """A session that this hub does not drive has no command of this hub's."""
    wanted = registry.session(session).id
    return next((live for live in registry.driven() if live.state.id == wanted), None)


def _masked(live: LiveSession, text: str) -> str:
    return live.journal.masked(ToolOutput(call="", text=text)).text


async def list_processes(registry: SessionRegistry, session: str) -> ProcessList:
    variables = await asyncio.to_thread(ports.port_variables, registry.context, registry.session(session))
    if (live := _driven(registry, session)) is None:
        return ProcessList(processes=[], variables=variables)
    found = await live.commands.background.look()
    shown = [each.model_copy(update={"command": _masked(live, each.command)}) for each in found]
    return ProcessList(processes=shown, variables=variables)


async def _named(registry: SessionRegistry, session: str, process: str) -> tuple[LiveSession, StartedCommand]:
    if live := _driven(registry, session):
        if not live.commands.background.named(process):
            await live.commands.background.look()
        if command := live.commands.background.named(process):
            return live, command
    raise NotFound(f"The session has no background process {process}.")


async def output_of(registry: SessionRegistry, session: str, process: str) -> ProcessOutput:
    live, command = await _named(registry, session, process)
    processes = (await asyncio.to_thread(live.commands.background.processes)).get(command.mark, [])
    parts = [command.output, *await asyncio.to_thread(_logs_of, processes)]
    await live.gate.keys.refresh()
    text = "".join(part.text(live.journal) for part in parts)
    return ProcessOutput(text=text, offset=sum(part.dropped for part in parts), running=bool(processes))


def _logs_of(processes: Iterable[psutil.Process]) -> list[KeptOutput]:
    """The files to which they send their output, as in `npm run dev > dev.log &`."""
    logs: dict[tuple[int, int], KeptOutput] = {}
    for process, stream in itertools.product(processes, (1, 2)):
        with contextlib.suppress(OSError, *UNREADABLE), contextlib.ExitStack() as stack:
            if len(logs) < _MAX_FILES and (file := _plain_file(process, stream, stack)):
                found = os.fstat(file.fileno())
                dropped = file.seek(max(found.st_size - KEPT_BYTES, 0))
                logs[found.st_dev, found.st_ino] = KeptOutput(file.read(KEPT_BYTES), dropped)
    return list(logs.values())


def _plain_file(process: psutil.Process, stream: int, stack: contextlib.ExitStack) -> BinaryIO | None:
    if sys.platform == "darwin":
        if (path := next((each.path for each in process.open_files() if each.fd == stream), None)) is None:
            return None
        # It is opened by name, on the way to which the process could have put a link by now.
        held = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW_ANY)
    else:
        # This pins the file without opening it, so the process cannot swap in a pipe or a device meanwhile.
        held = os.open(f"/proc/{process.pid}/fd/{stream}", os.O_PATH)
    stack.callback(os.close, held)
    return stack.enter_context(open(f"/dev/fd/{held}", "rb")) if stat.S_ISREG(os.fstat(held).st_mode) else None


async def stop_process(registry: SessionRegistry, session: str, process: str) -> ProcessList:
    live, command = await _named(registry, session, process)
    if any(each.id == process for each in await live.commands.background.look()):
        await live.stop_command(command)
        text = f"The user stopped this background command: {command.command[:500]}"
        live.journal.record(NoteForModel(text=text))
    return await list_processes(registry, session)


async def project_ports(registry: SessionRegistry, cwd: str) -> ProjectPorts:
    return await asyncio.to_thread(ports.project_ports, registry.context, _project_folder(registry, cwd))


async def grant_ports(registry: SessionRegistry, grant: PortGrant) -> ProjectPorts:
    context, folder = registry.context, _project_folder(registry, grant.cwd)
    before = {live: ports.granted_ports(context, live.state) for live in registry.driven()}
    granted = await asyncio.to_thread(ports.grant_to_project, context, folder, grant.granted)
    losing = [live for live, had in before.items() if set(had) - set(ports.granted_ports(context, live.state))]
    # Their commands would keep what was taken back.
    await asyncio.gather(*(live.commands.end_all() for live in losing))
    return granted


def _project_folder(registry: SessionRegistry, cwd: str) -> str:
    """A session's worktree stands for its project."""
    folder = existing_folder(cwd, "cwd", registry.context.env)
    within = (
        each for each in registry.sessions() if each.worktree and f"{folder}/".startswith(f"{each.worktree.path}/")
    )
    return next((each.project for each in within), folder)
