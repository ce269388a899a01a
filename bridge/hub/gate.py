"""The gate: every call of a session is decided here, and the decision is logged before the host hears it."""

import asyncio
import os
from dataclasses import replace

from bridge.hub import briefing
from bridge.hub.cards import Cards
from bridge.hub.commands import Commands
from bridge.hub.diffs import render_diff
from bridge.hub.journal import Journal
from bridge.hub.surroundings import Surroundings
from bridge.hub.titles import title_of
from bridge.hub.transcript import Transcript
from bridge.model.adapter import Verdict
from bridge.model.calls import Call, Edit, Grant, Shell
from bridge.model.cards import Permission
from bridge.model.decisions import Decision, Ruling
from bridge.model.events import Decided, SessionUpdated, ToolFinished, ToolStarted
from bridge.model.places import Places
from bridge.model.requests import Answer
from bridge.policy.decide import decide
from bridge.policy.paths import is_within

_MOVED = "What the call's paths point to changed while its card was open. Look at them again before you retry."


def _command_of(call: Call) -> Shell | None:
    action = call.action.command if isinstance(call.action, Grant) else call.action
    return action if isinstance(action, Shell) else None


class Gate:
    def __init__(
        self, journal: Journal, transcript: Transcript, cards: Cards, commands: Commands, around: Surroundings
    ) -> None:
        self._journal = journal
        self._transcript = transcript
        self._cards = cards
        self._commands = commands
        self._around = around
        self._places: Places | None = None

    @property
    def places(self) -> Places:
        state = self._journal.state
        self._places = self._places or self._around.places(state.cwd, state.id, state.folders)
        return self._places

    def look_again(self) -> None:
        """Forgets the places, which take too long to work out for each call."""
        self._places = None

    async def pass_call(self, call: Call) -> Verdict:
        started = ToolStarted(
            call=call.id, tool=call.tool, title=self._title(call), input=dict(call.input), agent=call.agent
        )
        self._transcript.start_call(started, gated=True)
        decision, diff = self._decide(call), None
        if isinstance(call.action, Edit) and decision.ruling is not Ruling.DENY:
            diff = await asyncio.to_thread(render_diff, call.action, self.places.workspace)
            self._transcript.attach_diff(call.id, diff)
            decision = self._decide(call)  # the mode may have changed meanwhile
        self._record(call, decision)
        if decision.ruling is Ruling.ASK:
            refusal = await self._ask(call, decision, diff)
        else:
            refusal = decision.reason if decision.ruling is Ruling.DENY else None
        if refusal is not None:
            self._transcript.finish_call(ToolFinished(call=call.id, ok=False, output=refusal))
            return Verdict(False, refusal)
        return Verdict(True, launch=self._commands.launch(self._journal.state.mode) if _command_of(call) else None)

    def _decide(self, call: Call) -> Decision:
        state = self._journal.state
        decision = decide(call.action, state.mode, self._around.facts(self.places, state.return_mode))
        if self._cards.halted:
            return replace(decision, ruling=Ruling.DENY, rule="stopped", reason=briefing.STOPPED)
        return decision

    def _title(self, call: Call) -> str:
        return title_of(call, self.places.workspace)

    def _record(self, call: Call, decision: Decision) -> None:
        decided = Decided(
            call=call.id,
            tool=call.tool,
            title=self._title(call),
            mode=self._journal.state.mode,
            effect=decision.effect,
            decision=decision.ruling,
            rule=decision.rule,
            reason=decision.reason,
            paths=decision.paths,
            agent=call.agent,
        )
        self._journal.record(decided)

    async def _ask(self, call: Call, asked: Decision, diff: str | None) -> str | None:
        """The reason for refusing, or None if the person allowed it and it is still allowable."""

        def objection() -> str | None:
            now = self._decide(call)
            moved = now.paths != asked.paths and (now.rule != asked.rule or now.outside != asked.outside)
            if now.ruling is Ruling.ASK and moved:
                now = replace(now, ruling=Ruling.DENY, rule="changed", reason=_MOVED)
            if now.ruling is not Ruling.DENY:
                return None
            self._record(call, now)
            return now.reason

        def add_folders(answer: Answer) -> None:
            if answer.add_folders and permission.folders:
                folders = dict.fromkeys((*self._journal.state.folders, *permission.folders))
                self._journal.record(SessionUpdated(folders=tuple(folders)))
                self.look_again()

        permission = self._permission(call, asked, diff)
        closed = await self._cards.wait_for(permission, call.id, call.agent, on_allow=add_folders, objection=objection)
        return objection() if closed.outcome == "allow" else briefing.not_allowed(closed, "this call")

    def _permission(self, call: Call, decision: Decision, diff: str | None) -> Permission:
        command = _command_of(call)
        folders = (path if os.path.isdir(path) else os.path.dirname(path) for path in decision.outside)
        return Permission(
            tool=call.tool,
            title=self._title(call),
            input=dict(call.input),
            effect=decision.effect,
            rule=decision.rule,
            reason=decision.reason,
            command=command.command if command else None,
            cwd=(command.cwd or self.places.workspace) if command else None,
            diff=diff,
            paths=decision.paths,
            # One click must not hand over the whole of home.
            folders=tuple(dict.fromkeys(each for each in folders if not is_within(self.places.home, each))),
        )
