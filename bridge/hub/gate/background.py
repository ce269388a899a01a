"""Following which of a session's commands go on in the background, and on which ports they listen."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Mapping

import psutil

from bridge.hub.gate.started import COMMAND_MARK, StartedCommand
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.kept_output import KeptOutput
from bridge.hub.provenance.servers import listeners
from bridge.model.background import BackgroundProcess, ServedPort
from bridge.model.errors import StorageError
from bridge.model.events import ProcessesChanged
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox import census
from bridge.sandbox.interface import SessionPorts

_LEAST_SECONDS, _MOST_SECONDS = 1.0, 5.0
_ENDED_KEPT = 16


class BackgroundWatch:
    def __init__(
        self, journal: Journal, started: Mapping[str, StartedCommand], ports: Callable[[], SessionPorts | None]
    ) -> None:
        self._journal = journal
        self._started = started
        self._ports = ports
        self._watched: set[StartedCommand] = set()
        self._listed: dict[StartedCommand, BackgroundProcess] = {}
        self._ended: deque[StartedCommand] = deque()
        """The output of a server that has crashed says why."""
        self._looking = asyncio.Lock()
        self._tasks = TaskScope()
        self._watching: Job | None = None

    def follow(self, command: StartedCommand) -> None:
        self._watched.add(command)
        if self._watching is None or self._watching.done:
            self._watching = self._tasks.spawn(self._watch())

    def named(self, id: str) -> StartedCommand | None:
        return next((each for each in (*self._listed, *self._ended) if each.id == id), None)

    def processes(self) -> dict[str, list[psutil.Process]]:
        """By their command's mark. Blocks."""
        tickets, ports = {each.mark: each.inode for each in list(self._started.values())}, self._ports()
        return census.by_command(COMMAND_MARK, tickets, ports.cell_pid if ports else None) if tickets else {}

    async def look(self) -> list[BackgroundProcess]:
        """The list as it is now. A change is recorded."""
        async with self._looking:
            due = {each for each in self._watched if each.returned or each.lasting}
            running = await asyncio.to_thread(self._running) if self._started else {}
            listed = {
                each: self._describe(each, running[each.mark])
                for each in self._started.values()
                if each.call and each.mark in running and (each.returned or each.lasting or running[each.mark])
            }
            self._ended += [each for each in self._listed if each not in listed and each not in self._ended]
            for each in [each for each in self._watched if each.mark not in running]:
                # A host can report a command in the background a moment before it has started.
                is_over = each in due and time.time() - each.since > _MOST_SECONDS
                if is_over or each.mark not in self._started:
                    self._watched.remove(each)
                    each.output = each.output if each in self._ended else KeptOutput()
            while len(self._ended) > _ENDED_KEPT:
                self._ended.popleft().output = KeptOutput()
            if listed != self._listed:
                self._listed = listed
                with contextlib.suppress(StorageError):  # The journal has said so.
                    self._journal.record(ProcessesChanged(running=len(listed)))
            return list(listed.values())

    def _running(self) -> dict[str, set[int]]:
        found, ports = self.processes(), self._ports()
        cell = ports.cell_pid if ports else None
        sockets = census.listening_sockets(cell) if cell and found else {}
        return {
            mark: census.ports_among(sockets, processes) if command.confined and cell else set(listeners(processes))
            for mark, processes in found.items()
            if (command := self._started.get(mark))
        }

    def _describe(self, command: StartedCommand, listening: set[int]) -> BackgroundProcess:
        forwards = ports.forwards if (ports := self._ports()) and ports.cell_pid else None
        return BackgroundProcess(
            id=command.id,
            call=command.call,
            command=command.command,
            since=command.since,
            confined=command.confined,
            ports=tuple(
                ServedPort(port=port, local=forwards.get(port) if command.confined and forwards is not None else port)
                for port in sorted(listening)
            ),
        )

    async def _watch(self) -> None:
        pause = _LEAST_SECONDS
        while self._watched:
            await asyncio.sleep(pause)
            began = time.monotonic()
            await self.look()
            # A look reads every process of the machine, and should take about a hundredth of the time.
            pause = min(max(100 * (time.monotonic() - began), _LEAST_SECONDS), _MOST_SECONDS)

    async def rest(self) -> None:
        """For when commands have been ended."""
        if self._watched or self._listed:
            await self.look()
        if self._watching and not self._watched:
            watching, self._watching = self._watching, None
            watching.cancel()
            await watching.wait()
