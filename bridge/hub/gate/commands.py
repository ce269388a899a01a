"""How a session's allowed commands start, and how they are found and ended."""

import asyncio
import contextlib
import os
import secrets
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import anyio
import psutil

from bridge.hub.context import Context
from bridge.hub.control.set_aside import SetAside
from bridge.hub.control.unnamed import UnnamedControlFiles
from bridge.hub.journal.journal import Journal
from bridge.hub.provenance.servers import listeners
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.adapter import Launch
from bridge.model.decisions import SandboxKind, Writes
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge.model.tasks import TaskScope
from bridge.policy.control import refused_settings
from bridge.policy.touches import command_in
from bridge.sandbox.control.guard import Save
from bridge.sandbox.denied import Denied
from bridge.sandbox.ports import Ports
from bridge.sandbox.processes import any_marked, end_marked, marked
from bridge.sandbox.provision import AllowedCommand, Provider, Provision
from bridge.sandbox.session import Sandbox
from bridge.sandbox.unconfined_git import harmless_git

COMMAND_MARK = "BRIDGE_COMMAND"


class _Kind(NamedTuple):
    """Commands of one kind share a mark."""

    mode: Mode
    writes: bool = False


class Commands:
    def __init__(self, journal: Journal, context: Context, run: Run) -> None:
        self._journal = journal
        self._context = context
        self._run = run
        self._tickets: dict[_Kind, Path] = {}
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
        self.folder = run.folder / "provided" / journal.state.id
        """For the providers' files. It is not made until one of them needs it."""

    def ports(self) -> Ports | None:
        return self.sandbox.ports if self.sandbox else None

    async def serving(self, wanted: Collection[int]) -> set[int]:
        """The ports on the machine's loopback that lead to a server of these commands."""
        found = (
            set(await asyncio.to_thread(lambda: listeners(marked(COMMAND_MARK, self.owns)))) if self._tickets else set()
        )
        if ports := self.ports():
            await ports.forward(wanted)
            # A port of the cell is another program's on the machine, unless it is forwarded by the same number.
            return (found - ports.listening().keys()) | ports.forwarded
        return found

    async def launch(self, command: AllowedCommand, denied: Denied, writes: bool) -> Launch | None:
        """Carries out a command's plan. Returns None if the session has left the mode in which that was made."""
        plan, mode, places = command.plan, command.mode, command.places
        await self.settled()
        state = self._journal.state
        if state.call_mode is not mode:
            return None
        ticket = self._ticket(_Kind(mode, writes))
        self._ran_unconfined |= writes and plan.sandbox is not SandboxKind.CONFINED
        # Python would hold its output back until its end, since that goes to a pipe.
        env = {COMMAND_MARK: ticket.name, "PYTHONUNBUFFERED": self._context.env.get("PYTHONUNBUFFERED", "1")}
        if self._context.sandbox.available:  # With one folder in and out of the sandbox, files carry over.
            env["TMPDIR"] = places.scratch_folder
        if plan.off_path:
            kept = (each for each in self._context.env["PATH"].split(":") if each not in plan.off_path)
            env["PATH"] = ":".join(kept) or os.defpath
        if plan.sandbox in (SandboxKind.NONE, SandboxKind.HOST):
            env |= harmless_git(self._context.env) if plan.only_reads else {}
            if plan.sandbox is SandboxKind.NONE:
                return Launch(env, ticket=str(ticket))
            return Launch(env, ticket=str(ticket), unasked="read" if plan.writes is Writes.NOTHING else "workspace")
        sandbox = self.sandbox = self.sandbox or self._new_sandbox()
        providers = self.providers if plan.sandbox is SandboxKind.CONFINED else []
        command = replace(command, cell_root=sandbox.cell_root)
        provision = Provision.joined([await provider.provide(command) for provider in providers])
        wrapper = await sandbox.wrapper_for(
            plan, places, denied, state.ports, provision, command_in(command.call.action)
        )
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
        return {RUN_MARK: self._run.id, COMMAND_MARK: self._ticket(_Kind(self._journal.state.mode)).name}

    def owns(self, mark: str) -> bool:
        return any(ticket.name == mark for ticket in list(self._tickets.values()))

    def _ticket(self, kind: _Kind) -> Path:
        if kind not in self._tickets:
            ticket = self._run.folder / f"command-{secrets.token_hex(8)}"
            ticket.write_text(kind.mode)
            self._tickets[kind] = ticket
        return self._tickets[kind]

    def _new_sandbox(self) -> Sandbox:
        context, folder = self._context, self._run.folder / "sandboxes" / self._journal.state.id

        def report(text: str) -> None:
            self._journal.record(Notice(text=text))

        marks, config = {RUN_MARK: self._run.id}, context.config
        sandbox = Sandbox(context.sandbox, folder, context.env, marks, config.pass_env, report, config.limits)
        sandbox.control.review_settings = refused_settings
        sandbox.control.touched_list = self.touched_list()
        if self.save:
            sandbox.control.save = self.save
        if self.set_aside:
            sandbox.control.on_set_aside = self.set_aside.take
        return sandbox

    def mode_changed(self, before: Mode, after: Mode) -> None:
        """Starts ending the commands that have more power than the new mode gives, and those of a plan that is over."""
        too_strong = [kind for kind in self._tickets if kind.mode.rank > after.rank]
        if too_strong or Mode.PLAN in (before, after):
            self._end(too_strong, discard_overlay=before is Mode.PLAN)

    async def end_all(self) -> None:
        self._end(list(self._tickets), discard_overlay=False)
        with anyio.CancelScope(shield=True):
            await self.settled()

    async def settled(self) -> None:
        """Waits until the commands that had to end are gone."""
        await self._ending.wait()

    @property
    def may_be_writing(self) -> bool:
        """Unlike `writers`, it does not look at every process of the machine."""
        is_busy = self._ran_unconfined or bool(self.sandbox and not self.sandbox.at_rest())
        return is_busy and any(kind.writes for kind in self._tickets)

    def writers(self) -> list[psutil.Process]:
        """The processes of the commands that can change the session's folders. Blocks."""
        marks = {ticket.name for kind, ticket in list(self._tickets.items()) if kind.writes}
        return marked(COMMAND_MARK, marks.__contains__)

    async def any_running(self) -> bool:
        marks = {ticket.name for ticket in self._tickets.values()}
        return bool(marks) and await asyncio.to_thread(any_marked, COMMAND_MARK, marks.__contains__)

    def _end(self, kinds: list[_Kind], discard_overlay: bool) -> None:
        tickets = [self._tickets.pop(kind) for kind in kinds]
        # This comes first, so that a command which was allowed but has not started yet never does.
        for ticket in tickets:
            ticket.write_text("")

        async def end() -> None:
            if self.sandbox:
                await self.sandbox.end_commands(discard_overlay)
            for provider in self.providers:
                await provider.end()
            if marks := {ticket.name for ticket in tickets}:
                await asyncio.to_thread(end_marked, COMMAND_MARK, marks.__contains__)

        self._ending.spawn(end())
