"""How a session's allowed commands start, and how they are found and ended."""

import asyncio
import contextlib
import os
import secrets
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

import anyio
import psutil

from bridge.hub.context import Context
from bridge.hub.control.set_aside import SetAside
from bridge.hub.control.unnamed import UnnamedControlFiles
from bridge.hub.gate.background import BackgroundWatch
from bridge.hub.gate.started import COMMAND_MARK as COMMAND_MARK
from bridge.hub.gate.started import StartedCommand
from bridge.hub.journal.journal import Journal
from bridge.hub.machine.worktree_variables import for_a_plans_copy, moved_variables
from bridge.hub.network.ports import granted_ports, outside_port, panel_ports, port_variables, worktree_of
from bridge.hub.provenance.servers import listeners
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.adapter import Launch
from bridge.model.decisions import SandboxKind, Writes
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge.model.tasks import TaskScope
from bridge.policy.control import refused_settings
from bridge.policy.touches import command_in
from bridge.sandbox.census import STRAY, TICKET_MOUNT
from bridge.sandbox.control.guard import Save
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import Sandbox, SessionPorts, open_sandbox
from bridge.sandbox.processes import cut_loose, end_found, ending_marked, marked
from bridge.sandbox.provision import AllowedCommand, Provider, Provision
from bridge.sandbox.unconfined_git import harmless_git


class Commands:
    def __init__(self, journal: Journal, context: Context, run: Run) -> None:
        self._journal = journal
        self._context = context
        self._run = run
        self._started: dict[str, StartedCommand] = {}
        self.background = BackgroundWatch(journal, self._started, self.ports)
        self._waiting: list[str] = []
        self._ending = TaskScope()
        self.sandbox: Sandbox | None = None
        """Made for the first command."""
        self.set_aside: SetAside | None = None
        self.touched_list: Callable[[], str] = str
        """Gives the file in which the sandbox lists what its commands change."""
        self.save: Save | None = None
        """Saves a file before one of its commands changes it."""
        self._ran_unconfined = False
        self.unnamed_control = UnnamedControlFiles()
        self.providers: list[Provider] = []
        self.for_servers: list[Provider] = []
        """Those of them that go on while a stop spares a confined command."""
        self.folder = run.folder / "provided" / journal.state.id
        """For the providers' files. It is not made until one of them needs it."""

    def ports(self) -> SessionPorts | None:
        return self.sandbox.ports if self.sandbox else None

    def granted_ports(self) -> tuple[int, ...]:
        return granted_ports(self._context, self._journal.state)

    async def serving(self, wanted: Collection[int]) -> set[int]:
        """The ports on the machine's loopback that lead to a server of these commands."""
        found: set[int] = set()
        if self._started:
            found = set(await asyncio.to_thread(lambda: listeners(marked(COMMAND_MARK, self.is_work))))
        if ports := self.ports():
            await ports.forward(wanted)
            # A port of the cell is another program's on the machine, unless it is forwarded by the same number.
            return (found - ports.listening().keys()) | ports.forwarded
        return found

    async def launch(self, command: AllowedCommand, denied: Denied, writes: bool) -> Launch | None:
        """Carries out a command's plan. Returns None if the session has left the mode in which that was made."""
        plan, mode, places = command.plan, command.mode, command.places
        own_ports = {}
        if worktree_of(self._context, self._journal.state):  # After any wait, the gate must read the rules again.
            own_ports = await asyncio.to_thread(port_variables, self._context, self._journal.state)
        await self.settled()
        state = self._journal.state
        if state.command_mode is not mode:
            return None
        started, shell = self._start(mode), command_in(command.call.action)
        started.call, started.agent = command.call.id, command.call.agent
        started.command = shell.command if shell else ""
        started.writes, started.confined, ticket = writes, plan.sandbox is SandboxKind.CONFINED, started.ticket
        self.background.follow(started)
        self._ran_unconfined |= writes and plan.sandbox is not SandboxKind.CONFINED
        # Python would hold its output back until its end, since that goes to a pipe.
        env = {COMMAND_MARK: ticket.name, "PYTHONUNBUFFERED": self._context.env.get("PYTHONUNBUFFERED", "1")}
        env = {name: str(port) for name, port in own_ports.items()} | env | {RUN_MARK: self._run.id}
        if self._context.sandbox.available:  # With one folder in and out of the sandbox, files carry over.
            env["TMPDIR"] = places.scratch_folder
        env |= moved_variables(state, self._context.env)
        if plan.writes is Writes.OVERLAY and not self._context.sandbox.program:
            env |= for_a_plans_copy(places, {**self._context.env, **env})
        if plan.off_path:
            kept = (each for each in env.get("PATH", self._context.env["PATH"]).split(":") if each not in plan.off_path)
            env["PATH"] = ":".join(kept) or os.defpath
        if plan.sandbox in (SandboxKind.NONE, SandboxKind.HOST):
            env |= harmless_git(self._context.env) if plan.only_reads else {}
            if plan.sandbox is SandboxKind.NONE:
                return Launch(env, ticket=str(ticket))
            return Launch(env, ticket=str(ticket), unasked="read" if plan.writes is Writes.NOTHING else "workspace")
        sandbox = self.sandbox = self.sandbox or self._new_sandbox()
        providers = self.providers if plan.sandbox is SandboxKind.CONFINED else []
        command = replace(command, cell_root=sandbox.cell_root)
        provided = [await provider.provide(command) for provider in providers]
        provision = Provision.joined([*provided, Provision(files={TICKET_MOUNT: str(ticket)})])
        wrapper = await sandbox.wrapper_for(plan, places, denied, self.granted_ports(), provision, shell)
        if plan.sandbox is not SandboxKind.CONFINED:
            return Launch(env, wrapper, str(ticket))
        # The sandbox itself ends a confined command, which therefore needs no ticket.
        awaits_push = bool(command.announced.pushes or command.announced.writes) and not command.announced.approved
        awaits_card = awaits_push or provision.awaits_card
        card_file = None if plan.only_reads else str(self._card_file(command.call.id))
        return Launch(env, wrapper, awaits_card=awaits_card, card_file=card_file)

    def _card_file(self, call: str) -> Path:
        return self._run.folder / f"card-{uuid.uuid5(uuid.NAMESPACE_OID, f'{self._journal.state.id} {call}').hex}"

    @contextlib.contextmanager
    def waiting(self, call: str) -> Iterator[None]:
        """Stops the clock of a running command, for as long as a card of its own is open."""
        self._card_file(call).touch()
        self._waiting.append(call)
        try:
            yield
        finally:
            self._waiting.remove(call)
            if call not in self._waiting:
                self._card_file(call).unlink(missing_ok=True)

    def marks(self) -> dict[str, str]:
        """For a program that one of the hub's tools starts, so that whatever ends the session's commands ends it."""
        return {RUN_MARK: self._run.id, COMMAND_MARK: self._start(self._journal.state.mode).mark}

    def owns(self, mark: str) -> bool:
        return mark in self._started

    def is_work(self, mark: str) -> bool:
        return (started := self._started.get(mark)) is not None and not started.standby

    def stand_by(self, mark: str) -> None:
        """For a marked program that outlasts its call. It may now use this mode's rights, so a lower one ends it."""
        if started := self._started.get(mark):
            started.standby, started.mode = True, self._journal.state.mode

    def _start(self, mode: Mode) -> StartedCommand:
        ticket = self._run.folder / f"command-{secrets.token_hex(8)}"
        ticket.write_text(mode)
        started = self._started[ticket.name] = StartedCommand(ticket, ticket.stat().st_ino, mode)
        return started

    def behind(self, launch: Launch) -> StartedCommand:
        """If the command has been ended meanwhile, this is a record that nobody keeps."""
        return self._started.get(launch.env[COMMAND_MARK]) or StartedCommand(Path(), 0, Mode.READ_ONLY)

    def finished(self, call: str) -> None:
        if started := next((each for each in reversed(self._started.values()) if each.call == call), None):
            started.returned = True

    def between_turns(self) -> None:
        """What runs now outlasts a later stop, unless a subagent, which that would end, is waiting for it."""
        for each in self._started.values():
            each.lasting = bool(each.call) and (each.returned or each.agent is None)

    def awaited_by_host(self) -> list[str]:
        """The calls of earlier turns that the host still has open, because their commands go on."""
        return [each.call for each in self._started.values() if each.lasting and not each.returned]

    def lasting_calls(self) -> set[str]:
        return {each.call for each in self._started.values() if each.lasting}

    def _new_sandbox(self) -> Sandbox:
        context, folder = self._context, self._run.folder / "sandboxes" / self._journal.state.id

        def report(text: str) -> None:
            self._journal.record(Notice(text=text))

        marks, config = {RUN_MARK: self._run.id}, context.config
        pass_env = () if self._journal.state.stranger else config.pass_env
        sandbox = open_sandbox(context.sandbox, folder, context.env, marks, pass_env, report, config.limits)
        sandbox.outside_port = lambda inside: outside_port(context, self._journal.state, inside)
        sandbox.panel_ports = lambda: panel_ports(context)
        sandbox.control.review_settings = refused_settings
        sandbox.control.touched_list = self.touched_list()
        if self.save:
            sandbox.control.save = self.save
        if self.set_aside:
            sandbox.control.on_set_aside = self.set_aside.take
        return sandbox

    def mode_changed(self, before: Mode, after: Mode) -> None:
        """Starts ending the commands that have more power than the new mode gives, and those of a plan that is over."""
        too_strong = [each for each in self._started.values() if each.mode.ruled_as.rank > after.rank]
        if too_strong or Mode.PLAN in (before, after):
            self._end(too_strong, discard_overlay=before is Mode.PLAN)

    async def end_all(self) -> None:
        self._end(list(self._started.values()), discard_overlay=False)
        with anyio.CancelScope(shield=True):
            await self.settled()

    async def end_turns_own(self) -> None:
        """Ends all but what earlier turns have left running."""
        await self.end([each for each in self._started.values() if not each.lasting], of_a_turn=True)

    async def end(self, commands: list[StartedCommand], of_a_turn: bool = False) -> None:
        """Leaves the other commands running."""
        for each in commands:
            each.ticket.write_text("")
        with anyio.CancelScope(shield=True):
            await self.settled()
            self._ending.spawn(self._end_only(commands, of_a_turn))
            await self.settled()

    async def _end_only(self, commands: list[StartedCommand], of_a_turn: bool) -> None:
        marks = {each.mark for each in commands}
        if of_a_turn:
            running = await asyncio.to_thread(self.background.processes)
            spared = [each for each in self._started.values() if each.mark in running and each.mark not in marks]
            if not any(each.confined for each in spared):  # Ending the cell is surer than looking for processes.
                self._end([each for each in self._started.values() if each not in spared], discard_overlay=False)
                return
            marks.add(STRAY)
            if self.sandbox:
                await self.sandbox.take_back_wrappers()
            for provider in (each for each in self.providers if each not in self.for_servers):
                await provider.end()

        def find() -> list[psutil.Process]:
            return [each for mark, found in self.background.processes().items() if mark in marks for each in found]

        if not await asyncio.to_thread(end_found, find):
            self._end(commands, discard_overlay=False)
            return
        for mark in marks:
            self._started.pop(mark, None)
        await self.background.rest()

    async def leave_host(self) -> None:
        """For before a host is closed. What earlier turns left running goes on without it."""
        if stand_ins := {each.stand_in for each in self._started.values() if each.lasting and each.stand_in}:
            await asyncio.to_thread(cut_loose, stand_ins)

    async def settled(self) -> None:
        """Waits until the commands that had to end are gone."""
        await self._ending.wait()

    @property
    def may_be_writing(self) -> bool:
        """Unlike `writers`, it does not look at every process of the machine."""
        is_busy = self._ran_unconfined or bool(self.sandbox and not self.sandbox.at_rest())
        return is_busy and any(each.writes for each in self._started.values())

    def writers(self) -> list[psutil.Process]:
        """The processes of the commands that can change the session's folders. Blocks."""
        marks = {each.mark for each in list(self._started.values()) if each.writes}
        return marked(COMMAND_MARK, marks.__contains__)

    async def any_running(self) -> bool:
        return any(map(self.is_work, await asyncio.to_thread(self.background.processes)))

    def _end(self, commands: list[StartedCommand], discard_overlay: bool) -> None:
        # This comes first, so that a command which was allowed but has not started yet never does.
        for each in commands:
            self._started.pop(each.mark, None)
            each.ticket.write_text("")

        async def end() -> None:
            if self.sandbox:
                await self.sandbox.end_commands(discard_overlay)
            for provider in self.providers:
                await provider.end()
            if marks := {each.mark for each in commands}:
                await ending_marked(COMMAND_MARK, marks.__contains__)
            await self.background.rest()

        self._ending.spawn(end())
