"""The gate: every call of a session is decided here, and the decision is logged before the host hears it."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Iterable
from dataclasses import replace

from bridge.hub.cards.cards import Cards
from bridge.hub.context import Context
from bridge.hub.control.set_aside import SetAside
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.diffs import render_diff
from bridge.hub.gate.file_memory import FileMemory
from bridge.hub.gate.pending_call import FactSources, PendingCall
from bridge.hub.gate.permission_card import MODE_CHANGED, PermissionCard, Refusal
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import Transcript
from bridge.hub.keys.session_keys import SessionKeys
from bridge.hub.lending.lender import Lender
from bridge.hub.network.provider import Network
from bridge.hub.network.registries import Registries
from bridge.hub.network.surroundings import Surroundings
from bridge.hub.prompts import briefing
from bridge.hub.provenance.addresses import Addresses
from bridge.hub.provenance.own_work import OwnWork
from bridge.hub.reviewer.reviewer import Reviewer
from bridge.hub.rules.book import InForce
from bridge.hub.timeline.timeline import Timeline
from bridge.model.adapter import Verdict
from bridge.model.calls import Call, Edit, HubTool
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.events import Notice, ToolFinished, ToolStarted
from bridge.model.places import Places
from bridge.model.turns import TurnView
from bridge.policy.facts import Facts, PageFacts
from bridge.policy.lending.pushes import announced_by
from bridge.sandbox.apart import apart
from bridge.sandbox.provision import AllowedCommand

_RULES_CHANGED = "The user's rules changed before the call could start. Send it again if you still need it."
_STALE_SECONDS = 0.5


class Gate:
    def __init__(
        self,
        journal: Journal,
        transcript: Transcript,
        cards: Cards,
        commands: Commands,
        context: Context,
        turn: TurnView,
        reviewer: Reviewer,
    ) -> None:
        self._journal = journal
        self._transcript = transcript
        self._cards = cards
        self._turn = turn
        self._reviewer = reviewer
        self._commands = commands
        self._context = context
        self._cards_rules: InForce | None = None
        """The rules by which the open cards were last judged."""
        self._rules_problems: tuple[str, ...] = ()

        def places() -> Places:
            return self.places

        folder = commands.folder
        self.pages: dict[str | None, PageFacts] = {}
        """The page that each agent has open. The browser keeps this up to date."""
        self._allowed_tools: dict[str, PendingCall] = {}
        """The calls of the hub's tools that have passed, and have yet to run."""
        self.own_work = OwnWork(journal, context)
        self.addresses = Addresses(journal, context.data, commands.serving)
        self.memory = FileMemory(journal)
        self.keys = SessionKeys(journal, context.env, places, self._plan_files, folder / "output")
        self.network = Network(
            Surroundings(journal, context, folder, self._facts, self.pass_request, commands.ports, self.keys.holds_key)
        )
        lender = Lender(journal, context, folder / "lending", places, self.pass_request, self.keys.holds_key)
        self._sources = FactSources(
            journal, context, turn, commands, self.memory, places, lender, self.addresses, self.pages.get
        )
        commands.providers += [lender, self.network, Registries(self.network)]
        self.timeline = Timeline(journal, context, places, commands)
        commands.for_servers.append(self.network)
        commands.touched_list, commands.save = self.timeline.touched_list, self.timeline.save
        commands.set_aside = SetAside(journal, cards, context.data.control / "set-aside", self.timeline.before_placing)
        transcript.on_finish = self._finished

    def _plan_files(self, places: Places) -> Iterable[str]:
        return self._commands.sandbox.plan_files(places) if self._commands.sandbox else ()

    async def refresh_keys(self) -> None:
        """For a turn's start, which need not wait for the places to be worked out again if no key file has changed."""
        if not ((last := self.own_work.last_with_same_roots()) and await self.keys.are_current(last)):
            await self.keys.refresh()

    def _facts(self) -> Facts:
        return self._context.facts_of(self._journal.state, self.places)

    @property
    def places(self) -> Places:
        return self.own_work.places

    def invalidate(self) -> None:
        """Forgets the places, which take too long to work out for each call."""
        self.own_work.invalidate()

    def _finished(self, finished: ToolFinished) -> None:
        self._allowed_tools.pop(finished.call, None)
        self._commands.finished(finished.call)
        self.timeline.finished(finished.call)
        self.memory.finished(finished.call, finished.ok)
        self.own_work.finished(finished.call, finished.ok)
        self.addresses.finished(finished.call, finished.ok, finished.output)

    async def pass_call(self, call: Call) -> Verdict:
        verdict = None
        try:
            verdict = await self._pass_call(call)
            return verdict
        finally:
            if not (verdict and verdict.allowed):
                self._commands.finished(call.id)
                self.timeline.finished(call.id)

    async def _pass_call(self, call: Call) -> Verdict:
        call, restored = await self.keys.admit(call.with_arguments())
        pending = PendingCall(call, self._sources)
        started = ToolStarted(
            call=call.id, tool=call.tool, title=pending.title, input=dict(call.input), agent=call.agent
        )
        self._transcript.start_call(started, gated=True)
        await pending.gather()
        decision, diff = pending.decide(), None
        has_waited = await self.keys.look_at(decision.paths)
        if objection := self.keys.objection(call, decision) or self.keys.on_the_web(call, pending.facts):
            pending.call = replace(call, refusal=objection)
        decision = await self._with_checkpoint(pending, pending.decide() if has_waited or objection else decision)
        if isinstance(call.action, Edit) and decision.ruling is not Ruling.DENY:
            diff = await asyncio.to_thread(render_diff, call.action, self.places.workspace)
            self._transcript.attach_diff(call.id, diff)
            decision = pending.decide()  # The mode or the rules may have changed meanwhile.
        self._report_broken_rules(pending.rules)
        pending.record(decision)
        if decision.ruling is Ruling.ASK:  # What the person changes while the card is open is theirs.
            self.timeline.finished(call.id)
        approval = await self._approval(pending, decision, diff)
        if isinstance(approval, Refusal):
            verdict = Verdict(False, approval.reason)
        else:
            verdict = await self._start(pending, decision, approval)
        if not verdict.allowed:
            self._transcript.finish_call(ToolFinished(call=call.id, ok=False, output=verdict.reason))
            return verdict
        if isinstance(call.action, HubTool):
            self._allowed_tools[call.id] = pending
        if launch := verdict.launch:
            started_as, live = self._commands.behind(launch), self._transcript.outputs.open(call.id, call.agent)
            launch = self.keys.filtered(launch, call, decision, live, started_as.output)
            started_as.stand_in = launch.filter[1]
            if not started_as.confined and decision.effect is not Effect.READ:
                launch = replace(launch, filter=(*launch.filter, *apart(self._commands.folder, started_as.stand_in)))
        return replace(verdict, launch=launch, input=restored)

    def take_allowed(self, call: Call) -> bool:
        """Whether this call of a hub tool has passed with these very arguments. A ruling serves for one run."""
        allowed = self._allowed_tools.pop(call.id, None)
        if allowed is None or (allowed.call.action, allowed.call.input) != (call.action, call.input):
            return False
        decision = allowed.decide()
        if decision.effect is Effect.EXECUTE and allowed.page != self.pages.get(allowed.call.agent):
            return False  # A parallel call has opened another page.
        return decision.ruling is not Ruling.DENY

    async def _with_checkpoint(self, pending: PendingCall, decision: Decision) -> Decision:
        """Takes the checkpoint for a call that is allowed. For one that asks, it finds what the card must warn of."""
        call, allowed, began = pending.call, decision.ruling is Ruling.ALLOW, time.monotonic()
        approver = decision.approver if allowed else Approver.PERSON
        if decision.ruling is Ruling.DENY or not (writing := pending.writing(decision, approver)):
            return decision
        timeline = self.timeline
        pending.gaps = await (timeline.begin(call.id, call.agent, writing) if allowed else timeline.foresee(writing))
        pending.untracked = timeline.given_up if writing.command or writing.opaque else []
        if time.monotonic() - began > _STALE_SECONDS:  # A folder's first checkpoint can take a while.
            await pending.gather()
        return pending.decide()

    async def pass_request(self, call: Call) -> Verdict:
        """Decides on what a running command asks of the hub, such as a connection. `call` has that command's id.

        The request is logged under an id of its own, so that its decision and its card leave the command's as they are.
        """
        if isinstance(call.action, HubTool):
            call, _ = await self.keys.admit(call.with_arguments())
        pending = PendingCall(replace(call, id=f"{call.id}/{secrets.token_hex(4)}", within=call.id), self._sources)
        await pending.gather()
        pending.record(decision := pending.decide())
        with self._commands.waiting(call.id) if decision.ruling is Ruling.ASK else contextlib.nullcontext():
            approval = await self._approval(pending, decision, None)
        return Verdict(False, approval.reason) if isinstance(approval, Refusal) else Verdict(True)

    async def _approval(self, pending: PendingCall, decision: Decision, diff: str | None) -> Approver | Refusal:
        match decision.ruling:
            case Ruling.ALLOW:
                return decision.approver
            case Ruling.DENY:
                return Refusal(decision.reason)
            case Ruling.ASK:
                rules = self._context.rules
                card = PermissionCard(pending, decision, diff, self._journal, rules, self.invalidate, self._reviewer)
                self._review_cards(pending.rules)
                return await card.ask(self._cards)

    async def _start(self, pending: PendingCall, decision: Decision, approver: Approver) -> Verdict:
        mode, rules, plan = pending.mode, pending.rules, pending.plan(decision, approver)
        call, writing = pending.call, pending.writing(decision, approver)
        is_saved = writing and decision.ruling is Ruling.ALLOW and self.timeline.covers(call.id, writing)
        if writing and not is_saved and (gaps := await self.timeline.begin(call.id, call.agent, writing, pending.gaps)):
            return Verdict(False, f"No checkpoint holds {gaps[0]}. Send the call again, and the user is asked.")
        if pending.outside and (gaps := await self.timeline.save_outside(call.id, pending.outside)):
            return Verdict(False, f"No checkpoint holds {gaps[0]}, so the reviewer cannot allow it. Tell the user.")
        await self.memory.starting(pending.call, decision.effect, pending.facts)
        self.own_work.starting(pending.call.id, decision, pending.facts)
        self.addresses.starting(pending.call, pending.facts)
        launch = None
        if pending.command:
            denied = await pending.denied()
            announced = announced_by(pending.call.action, decision, approver, pending.facts)
            command = AllowedCommand(pending.call, plan, mode, self.places, announced)
            if (launch := await self._commands.launch(command, denied, writes=writing is not None)) is None:
                return Verdict(False, MODE_CHANGED)
        if self._turn.stopped:
            return Verdict(False, briefing.STOPPED)
        if pending.mode is not mode:
            return Verdict(False, MODE_CHANGED)
        return Verdict(False, _RULES_CHANGED) if _tightened(rules, pending.rules) else Verdict(True, launch=launch)

    def follow_rules(self) -> None:
        self._review_cards(self._context.rules_of(self._journal.state))

    def _review_cards(self, rules: InForce) -> None:
        before, self._cards_rules = self._cards_rules, rules
        if before != rules:
            self._cards.review("rule")

    def _report_broken_rules(self, rules: InForce) -> None:
        meanwhile = "Until it is mended, all but reads need a card." if rules.unknown else "The last good rules hold."
        problems = (*(f"{problem} {meanwhile}" for problem in rules.problems), *rules.unclear)
        told, self._rules_problems = self._rules_problems, problems
        for problem in (each for each in problems if each not in told):
            self._journal.record(Notice(level="warning", text=problem))


def _tightened(before: InForce, after: InForce) -> bool:
    """A new allow rule does not count, since the answer to one card often saves one while another call starts."""
    if before == after:
        return False
    return (
        any(rule.decision is Ruling.ALLOW and rule not in after.rules for rule in before.rules)
        or any(rule.decision is not Ruling.ALLOW and rule not in before.rules for rule in after.rules)
        or any(rule not in before.on_tools for rule in after.on_tools)
        or (after.unknown and not before.unknown)
    )
