"""How a session's allowed commands start, and how they are found and ended."""

import asyncio
import secrets
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts import briefing
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.adapter import Launch
from bridge.model.decisions import Decision, Effect, Ruling
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge.model.places import Places
from bridge.sandbox.denied import Denied
from bridge.sandbox.processes import any_marked, end_marked
from bridge.sandbox.session import Confinement, Sandbox, Writes
from bridge.sandbox.unconfined_git import harmless_git

COMMAND_MARK = "BRIDGE_COMMAND"


def _writes(mode: Mode, decision: Decision) -> Writes:
    if mode is Mode.READ_ONLY:
        return Writes.NOTHING
    if mode is Mode.PLAN:
        return Writes.OVERLAY
    # Even a proven read can run a program that the repository's config names, so it gets no more than it needs.
    return Writes.WORKSPACE if mode is Mode.WORKSPACE and decision.effect is not Effect.READ else Writes.SCRATCH


class Commands:
    def __init__(self, journal: Journal, context: Context, run: Run) -> None:
        self._journal = journal
        self._context = context
        self._run = run
        self._tickets: dict[Mode, Path] = {}
        self._ending: asyncio.Task[None] | None = None
        self.sandbox: Sandbox | None = None
        """Made for the first command."""

    async def launch(self, decision: Decision, places: Places, denied: Denied) -> Launch:
        """For a command that the policy allowed, or that it asked about and a person approved."""
        await self.settled()
        state = self._journal.state
        ticket = self._ticket(state.mode)
        marks = {COMMAND_MARK: ticket.name}
        if self._context.sandbox.available:  # one folder in and out of the sandbox, so files carry over between the two
            marks["TMPDIR"] = places.scratch_folder
        if state.mode is Mode.FULL:
            return Launch(marks, ticket=str(ticket))
        if not self._context.sandbox.available:
            reads = decision.effect is Effect.READ
            env = marks | (harmless_git(self._context.env) if reads else {})
            approved = decision.ruling is Ruling.ASK
            return Launch(env, ticket=str(ticket), unasked=None if approved else "read" if reads else "workspace")
        sandbox = self.sandbox = self.sandbox or self._new_sandbox()
        if decision.ruling is Ruling.ASK and state.mode.can_write:
            return Launch(marks, await sandbox.approved(places), str(ticket))
        confinement = Confinement(
            writes=_writes(state.mode, decision),
            advice=briefing.sandbox_advice(state.mode),
            network=decision.network,
            also_sees=decision.outside,
            ports=state.ports,
            denied=denied,
            only_reads=decision.effect is Effect.READ,
        )
        return Launch(marks, await sandbox.confined(places, confinement))

    def marks(self) -> dict[str, str]:
        """For a program that one of the hub's tools starts, so that whatever ends the session's commands ends it."""
        return {RUN_MARK: self._run.id, COMMAND_MARK: self._ticket(self._journal.state.mode).name}

    def owns(self, mark: str) -> bool:
        return any(ticket.name == mark for ticket in list(self._tickets.values()))

    def _ticket(self, mode: Mode) -> Path:
        if mode not in self._tickets:
            ticket = self._run.folder / f"command-{secrets.token_hex(8)}"
            ticket.write_text(mode)
            self._tickets[mode] = ticket
        return self._tickets[mode]

    def _new_sandbox(self) -> Sandbox:
        context, folder = self._context, self._run.folder / "sandboxes" / self._journal.state.id

        def report(text: str) -> None:
            self._journal.record(Notice(text=text))

        return Sandbox(context.sandbox, folder, context.env, {RUN_MARK: self._run.id}, context.config.pass_env, report)

    def mode_changed(self, before: Mode, after: Mode) -> None:
        """Starts ending the commands that have more power than the new mode gives, and those of a plan that is over."""
        too_strong = [mode for mode in self._tickets if mode.rank > after.rank]
        if too_strong or Mode.PLAN in (before, after):
            self._end(too_strong, discard_overlay=before is Mode.PLAN)

    async def end_all(self) -> None:
        self._end(list(self._tickets), discard_overlay=False)
        await self.settled()

    async def settled(self) -> None:
        """Waits until the commands that had to end are gone."""
        while self._ending and not self._ending.done():
            await asyncio.wait([self._ending])

    async def any_running(self) -> bool:
        marks = {ticket.name for ticket in self._tickets.values()}
        return bool(marks) and await asyncio.to_thread(any_marked, COMMAND_MARK, marks.__contains__)

    def _end(self, modes: list[Mode], discard_overlay: bool) -> None:
        tickets, earlier = [self._tickets.pop(mode) for mode in modes], self._ending
        # First, so that a command which was allowed but has not started yet never does.
        for ticket in tickets:
            ticket.write_text("")

        async def end() -> None:
            if self.sandbox:
                await self.sandbox.end_commands(discard_overlay)
            if marks := {ticket.name for ticket in tickets}:
                await asyncio.to_thread(end_marked, COMMAND_MARK, marks.__contains__)
            if earlier:
                await asyncio.wait([earlier])

        self._ending = asyncio.create_task(end())
