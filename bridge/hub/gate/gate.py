"""The gate: every call of a session is decided here, and the decision is logged before the host hears it."""

import asyncio
import os
from dataclasses import replace

from bridge.hub.cards.cards import Cards
from bridge.hub.context import Context
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.commit_facts import with_repositories
from bridge.hub.gate.diffs import render_diff
from bridge.hub.gate.file_memory import FileMemory
from bridge.hub.git.differences import printable
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.titles import title_of
from bridge.hub.journal.transcript import Transcript
from bridge.hub.machine.disk import RealDisk
from bridge.hub.prompts import briefing
from bridge.hub.rules.book import InForce
from bridge.model.adapter import Verdict
from bridge.model.calls import Call, Edit
from bridge.model.cards import Card, Permission
from bridge.model.decisions import Decision, Effect, Ruling
from bridge.model.events import Decided, Notice, SessionUpdated, ToolFinished, ToolStarted
from bridge.model.files import FileFacts
from bridge.model.modes import Mode
from bridge.model.places import Places, is_within
from bridge.model.requests import Answer
from bridge.model.rules import StandingRule
from bridge.model.turns import TurnView
from bridge.policy.decide import decide
from bridge.policy.facts import Facts
from bridge.policy.guards import commits
from bridge.policy.rules import offer
from bridge.policy.rules.denied import denied_paths, has_denied_paths
from bridge.policy.table import Rule
from bridge.policy.touches import command_in
from bridge.sandbox.denied import Denied

_MOVED = "What the call's paths point to changed while its card was open. Look at them again before you retry."
_MODE_CHANGED = "The mode changed before the call could start. Send it again if you still need it."


def _as_asked(decision: Decision) -> Decision:
    """A rule stands in for the person's answer to a card, so from here on the two are treated alike."""
    return replace(decision, ruling=Ruling.ASK) if decision.approved and decision.ruling is Ruling.ALLOW else decision


def _denied(facts: Facts) -> Denied:
    found = denied_paths(facts)
    return Denied(found.hidden, found.frozen)


def _has_paths_to_hold(call: Call, mode: Mode, facts: Facts) -> bool:
    return command_in(call.action) is not None and facts.sandboxed and mode is not Mode.FULL and has_denied_paths(facts)


class Gate:
    def __init__(
        self,
        journal: Journal,
        transcript: Transcript,
        cards: Cards,
        commands: Commands,
        context: Context,
        turn: TurnView,
    ) -> None:
        self._journal = journal
        self._transcript = transcript
        self._cards = cards
        self._turn = turn
        self._commands = commands
        self._context = context
        self._places: Places | None = None
        self._cards_rules: InForce | None = None
        """The rules by which the open cards were last judged."""
        self._rules_problems: tuple[str, ...] = ()
        self._files: dict[str, FileFacts] = {}
        """For each call that is at the gate now."""
        self._disks: dict[str, RealDisk] = {}
        """Likewise. Each remembers its search for denied paths, which is made in a thread."""
        self.memory = FileMemory(journal)
        transcript.on_finish = self.memory.finished

    @property
    def places(self) -> Places:
        self._places = self._places or self._context.places_of(self._journal.state)
        return self._places

    def invalidate(self) -> None:
        """Forgets the places, which take too long to work out for each call."""
        self._places = None

    async def pass_call(self, call: Call) -> Verdict:
        try:
            return await self._pass(call)
        finally:
            self._files.pop(call.id, None)
            self._disks.pop(call.id, None)

    async def _look_at_files(self, call: Call) -> None:
        state = self._journal.state
        on_overlay = state.mode is Mode.PLAN and state.sandboxed and command_in(call.action) is not None
        self._disks[call.id] = RealDisk()
        if _has_paths_to_hold(call, state.mode, facts := self._facts(call)):
            await asyncio.to_thread(denied_paths, facts)
        files = await self.memory.facts_for(call.action, facts, on_overlay)
        self._files[call.id] = await with_repositories(files, call.action, facts, self._journal, self._context.env)

    async def _pass(self, call: Call) -> Verdict:
        started = ToolStarted(
            call=call.id, tool=call.tool, title=self._title(call), input=dict(call.input), agent=call.agent
        )
        self._transcript.start_call(started, gated=True)
        await self._look_at_files(call)
        decision, diff = self._decide(call), None
        if isinstance(call.action, Edit) and decision.ruling is not Ruling.DENY:
            if self._commands.sandbox:
                self._commands.sandbox.tidy()
            before = self._journal.state
            diff = await asyncio.to_thread(render_diff, call.action, self.places.workspace)
            self._transcript.attach_diff(call.id, diff)
            if self._journal.state is not before or self._turn.stopped:  # the mode may have changed meanwhile
                decision = self._decide(call)
        self._report_broken_rules()
        self._record(call, decision)
        if decision.ruling is Ruling.ASK:
            refusal = await self._ask(call, decision, diff)
        else:
            refusal = decision.reason if decision.ruling is Ruling.DENY else None
        verdict = await self._allow(call, _as_asked(decision)) if refusal is None else Verdict(False, refusal)
        if not verdict.allowed:
            self._transcript.finish_call(ToolFinished(call=call.id, ok=False, output=verdict.reason))
        return verdict

    async def _allow(self, call: Call, decision: Decision) -> Verdict:
        mode, facts = self._journal.state.mode, self._facts(call)
        if decision.only_to_confirm:
            decision = replace(decision, ruling=Ruling.ALLOW)
        await self.memory.starting(call, decision.effect, facts)
        if sandbox := self._commands.sandbox:
            unconfined = mode is Mode.FULL or (decision.ruling is Ruling.ASK and mode.can_write)
            sandbox.tidy(making_way_for=decision.paths if unconfined and decision.effect is not Effect.READ else ())
        launch = None
        if command_in(call.action):
            denied = await asyncio.to_thread(_denied, facts) if _has_paths_to_hold(call, mode, facts) else Denied()
            if self._journal.state.mode is not mode:
                return Verdict(False, _MODE_CHANGED)
            launch = await self._commands.launch(decision, self.places, denied)
        if self._turn.stopped:
            return Verdict(False, briefing.STOPPED)
        return Verdict(True, launch=launch) if self._journal.state.mode is mode else Verdict(False, _MODE_CHANGED)

    def _facts(self, call: Call) -> Facts:
        state = self._journal.state
        facts, sandbox = replace(self._context.facts_of(state, self.places), call=call), self._commands.sandbox
        facts = replace(facts, files=self._files.get(call.id, facts.files), disk=self._disks.get(call.id, facts.disk))
        if facts.sandboxed and command_in(call.action):
            own_ports = frozenset(state.ports if state.mode in (Mode.PLAN, Mode.WORKSPACE) else ())
            facts = replace(facts, own_ports=own_ports)
            if sandbox:
                facts = replace(facts, own_ports=own_ports | sandbox.listening(), private_paths=sandbox.private_paths())
        return facts

    def _decide(self, call: Call) -> Decision:
        decision = decide(call.action, self._journal.state.mode, self._facts(call))
        if self._turn.stopped:
            return replace(decision, ruling=Ruling.DENY, rule="stopped", reason=briefing.STOPPED)
        if call.refusal and decision.ruling is not Ruling.DENY:
            decision = replace(decision, ruling=Ruling.DENY, rule="unsupported", reason=call.refusal)
        return replace(decision, reason=printable(decision.reason))

    def _report_broken_rules(self) -> None:
        rules = self._context.rules_of(self._journal.state)
        meanwhile = "Until it is mended, all but reads need a card." if rules.unknown else "The last good rules hold."
        problems = (*(f"{problem} {meanwhile}" for problem in rules.problems), *rules.unclear)
        told, self._rules_problems = self._rules_problems, problems
        for problem in (each for each in problems if each not in told):
            self._journal.record(Notice(level="warning", text=problem))

    def _title(self, call: Call) -> str:
        return title_of(call, self.places.workspace)

    def _record(self, call: Call, decision: Decision) -> None:
        command = command_in(call.action)
        decided = Decided(
            call=call.id,
            tool=call.tool,
            title=self._title(call),
            command=command.command if command else None,
            mode=self._journal.state.mode,
            effect=decision.effect,
            decision=decision.ruling,
            rule=decision.rule,
            reason=decision.reason,
            paths=tuple(map(printable, decision.paths)),
            agent=call.agent,
        )
        self._journal.record(decided)

    async def _ask(self, call: Call, asked: Decision, diff: str | None) -> str | None:
        """The reason for refusing, or None if the person allowed it and it is still allowable."""
        on_overlay = self._journal.state.mode is Mode.PLAN and self._journal.state.sandboxed and command_in(call.action)

        def objection() -> str | None:
            now = _as_asked(self._decide(call))
            moved = now.paths != asked.paths and (now.rule != asked.rule or now.outside != asked.outside)
            if now.ruling is Ruling.ASK and moved:
                now = replace(now, ruling=Ruling.DENY, rule="changed", reason=_MOVED)
            # The card stood for a run on the overlay. The same answer would now run it for real.
            if now.ruling is Ruling.ASK and on_overlay and self._journal.state.mode.can_write:
                now = replace(now, ruling=Ruling.DENY, rule="changed", reason=_MODE_CHANGED)
            # The card stood for a confined run.
            if now.ruling is Ruling.ASK and asked.only_to_confirm and not now.only_to_confirm:
                now = replace(now, ruling=Ruling.DENY, rule="changed", reason=_MODE_CHANGED)
            if now.ruling is not Ruling.DENY:
                return None
            self._record(call, now)
            return now.reason

        def restate(card: Card) -> Card | None:
            now = self._decide(call)
            domain_added = asked.rule == Rule.EGRESS and self._journal.state.mode is state.mode
            if now.ruling is Ruling.ALLOW and (now.approved or domain_added):
                return None
            said = {"rule": now.rule, "reason": now.reason}
            if now.ruling is Ruling.ALLOW:
                # A person who raises the mode may still mean to refuse this call, so it waits for their answer.
                said = {"reason": f"This needs no approval in {self._journal.state.mode} mode, but was asked before."}
            return card.model_copy(update={"permission": permission.model_copy(update=said)})

        def save_rules(answer: Answer) -> None:
            if answer.always:
                narrowed = [replace(rule, project=None, session=state.id) for rule in offered]
                self._context.rules.add(narrowed if answer.only_this_session else offered)

        def on_allow(answer: Answer) -> None:
            if answer.add_folders and permission.folders:
                folders = dict.fromkeys((*self._journal.state.folders, *permission.folders))
                self._journal.record(SessionUpdated(folders=tuple(folders)))
                self.invalidate()

        state = self._journal.state
        fitting = offer(call.action, asked, state.mode, self._facts(call))
        offered = [replace(rule, project=state.project) for rule in fitting]
        permission = self._permission(call, asked, diff, offered)
        self.follow_rules()
        closed = await self._cards.wait_for(
            permission,
            call.id,
            call.agent,
            before_allow=save_rules,
            on_allow=on_allow,
            objection=objection,
            restate=restate,
        )
        if closed.outcome != "allow":
            advice = f" {asked.reason} {commits.INSTEAD}" if asked.rule == Rule.COMMIT else ""
            return briefing.not_allowed(closed, "this call") + advice
        await self._look_at_files(call)  # they had time to change while the card was open
        return objection()

    def follow_rules(self) -> None:
        before, self._cards_rules = self._cards_rules, self._context.rules_of(self._journal.state)
        if before != self._cards_rules:
            self._cards.review("rule")

    def _permission(self, call: Call, decision: Decision, diff: str | None, offered: list[StandingRule]) -> Permission:
        command = command_in(call.action)
        parents = (path if os.path.isdir(path) else os.path.dirname(path) for path in decision.outside)
        folders = (folder for folder in parents if printable(folder) == folder)  # the log could not hold another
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
            paths=tuple(map(printable, decision.paths)),
            # One click must not hand over the whole of home.
            folders=tuple(dict.fromkeys(each for each in folders if not is_within(self.places.home, each))),
            always=tuple(rule.summary(self.places.home) for rule in offered),
        )
