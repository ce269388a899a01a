"""A call that is at the gate: its facts, and what the policy says about it at this moment."""

import asyncio
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bridge.hub.context import Context
from bridge.hub.gate.commands import Commands
from bridge.hub.gate.commit_facts import with_repositories
from bridge.hub.gate.file_memory import FileMemory
from bridge.hub.gate.shown_plan import shown_plan
from bridge.hub.git.differences import printable
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.titles import title_of
from bridge.hub.lending.lender import Lender
from bridge.hub.machine.disk import RealDisk
from bridge.hub.prompts import briefing
from bridge.hub.provenance.addresses import Addresses
from bridge.hub.rules.book import InForce
from bridge.hub.timeline.saving import Gap
from bridge.model.addresses import GivenAddresses
from bridge.model.calls import Call, Edit, Mcp
from bridge.model.checkpoints import Irreversible
from bridge.model.decisions import Approver, Decision, Effect, Ruling, RunPlan
from bridge.model.events import Decided
from bridge.model.files import FileFacts
from bridge.model.modes import Mode
from bridge.model.places import Places
from bridge.model.pushes import ExpectedPush
from bridge.model.turns import TurnView
from bridge.policy.decide import decide
from bridge.policy.facts import Facts, PageFacts
from bridge.policy.lending.pushes import announcing
from bridge.policy.routing import held_for_a_route
from bridge.policy.rules.denied import denied_paths, has_denied_paths
from bridge.policy.run_plan import plan_run
from bridge.policy.touches import command_in
from bridge.policy.undoing import Writing, irreversible, writing_of
from bridge.sandbox.denied import Denied


@dataclass(frozen=True, slots=True)
class FactSources:
    """The parts of a session from which its calls' facts come."""

    journal: Journal
    context: Context
    turn: TurnView
    commands: Commands
    memory: FileMemory
    places: Callable[[], Places]
    lender: Lender
    addresses: Addresses
    page: Callable[[str | None], PageFacts | None]


class PendingCall:
    """The slow facts, about files and repositories, are found by `gather`.

    The rules and the session's settings are read once, and hold until the event loop next turns. So steps with no wait
    between them share one reading, and a change during any wait is seen without the waiter having to ask.
    """

    def __init__(self, call: Call, sources: FactSources) -> None:
        self.call = call
        self.command = command_in(call.action)
        self.title = title_of(call, sources.places().workspace)
        self.gaps: Sequence[Gap] = ()
        """What it could destroy that no checkpoint holds."""
        self.untracked: Sequence[str] = ()
        """The folders that it may change with no checkpoint, as the person has agreed before."""
        self.outside: Sequence[str] = ()
        """What must be saved beyond the session's folders, since no person saw its card."""
        self.page = sources.page(call.agent)
        """It is read once, so that an answer is to the page that the card named."""
        self._sources = sources
        self._files = FileFacts()
        self._given = GivenAddresses()
        self._control: tuple[str, ...] = ()
        self._pushes: tuple[ExpectedPush, ...] | None = None
        self._disk = RealDisk()
        self._reading: tuple[InForce, Facts] | None = None
        self._joined: tuple[tuple[object, ...], Facts] | None = None

    @property
    def mode(self) -> Mode:
        state = self._sources.journal.state
        if state.mode is Mode.READ_ONLY and (self.command or self.call.within):
            return state.command_mode
        return state.mode if self.call.within else state.call_mode  # A server from before a review goes on as it was.

    @property
    def rules(self) -> InForce:
        return self._read()[0]

    @property
    def facts(self) -> Facts:
        parts = self._read()[1], self._files, self.gaps, self._given, self._disk, self._control
        if not (self._joined and all(map(operator.is_, self._joined[0], parts))):
            self._joined = parts, self._join(parts[0])
        return self._joined[1]

    def _join(self, read: Facts) -> Facts:
        files = replace(self._files, unsaved=tuple(map(str, self.gaps))) if self.gaps else self._files
        facts = replace(read, files=files, given=self._given, disk=self._disk, page=self.page)
        if self._control:
            return replace(facts, places=replace(facts.places, control=(*facts.places.control, *self._control)))
        return facts

    @property
    def on_overlay(self) -> bool:
        return self.mode is Mode.PLAN and self._sources.journal.state.sandboxed and self.command is not None

    def invalidate(self) -> None:
        self._reading = None

    def _read(self) -> tuple[InForce, Facts]:
        if self._reading is None:
            sources, state = self._sources, self._sources.journal.state
            rules = sources.context.rules_of(state)
            facts = replace(sources.context.facts_of(state, sources.places(), rules), call=self.call)
            if self.command and (sandbox := sources.commands.sandbox):
                facts = replace(facts, private_paths=sandbox.private_paths())
            self._reading = rules, facts
            asyncio.get_running_loop().call_soon(self.invalidate)
        return self._reading

    async def gather(self) -> None:
        sources, action = self._sources, self.call.action
        unconfined = self.command and not sources.context.sandbox.available
        if self.mode is not Mode.FULL and (isinstance(action, Edit | Mcp) or unconfined):
            written = action.paths if isinstance(action, Edit) else ()
            self._control = await asyncio.to_thread(sources.commands.unnamed_control.find, sources.places(), written)
        self.invalidate()
        self._disk = RealDisk()
        facts, on_overlay = self.facts, self.on_overlay
        await self.denied()  # The disk remembers this search, so the policy need not make it on the event loop.
        self._given = await sources.addresses.facts_for(self.call, facts)
        files = await sources.memory.facts_for(action, facts, on_overlay)
        self._files = await with_repositories(files, action, facts, sources.journal, sources.context.env)
        if self._pushes is None:  # Only once, so that an answer is to the pushes that the card named.
            self._pushes = await sources.lender.before(action, self.facts)
        self._files = replace(self._files, pushes=self._pushes, forges=await sources.lender.forges(action, facts))

    async def denied(self) -> Denied:
        """Returns what the sandbox must keep from the command."""
        facts = self.facts
        if not (self.command and facts.sandboxed and self.mode is not Mode.FULL and has_denied_paths(facts)):
            return Denied()
        found = await asyncio.to_thread(denied_paths, facts)
        return Denied(found.hidden, found.frozen)

    def decide(self) -> Decision:
        decision = announcing(decide(self.call.action, self.mode, self.facts), self.call.action, self.facts)
        own_mode = self._sources.journal.state.mode
        if self.mode.rank > own_mode.rank and decision.ruling is not Ruling.ALLOW:
            # A reviewer opens no card that `read-only` would not, and has no plan in which to put a change.
            stricter = decide(self.call.action, own_mode, self.facts)
            decision = stricter if stricter.ruling is Ruling.DENY else decision
        if self._sources.turn.stopped and self.call.within not in self._sources.commands.lasting_calls():
            return replace(decision, ruling=Ruling.DENY, rule="stopped", reason=briefing.STOPPED)
        handed_over = self._sources.journal.state.routing.handed_over
        if self.call.unrouted and (refusal := held_for_a_route(self.call.action, decision, handed_over)):
            return refusal
        if self.call.refusal and decision.ruling is not Ruling.DENY:
            decision = replace(decision, ruling=Ruling.DENY, rule="unsupported", reason=self.call.refusal)
        if decision.ruling is Ruling.DENY and self.mode.rank < own_mode.rank:
            decision = replace(decision, reason=f"{briefing.REVIEWING} {decision.reason}")
        return replace(decision, reason=printable(decision.reason))

    def plan(self, decision: Decision, approver: Approver) -> RunPlan:
        return plan_run(decision, self.mode, approver, has_sandbox=self._sources.context.sandbox.available)

    def shown_plan(self, decision: Decision) -> RunPlan | None:
        return shown_plan(decision, self.mode, self.facts) if self.command else None

    def writing(self, decision: Decision, approver: Approver) -> Writing | None:
        return writing_of(self.call.action, decision.effect, self.mode, self.plan(decision, approver), self.facts)

    def record(self, decision: Decision) -> None:
        plan, lasting = self.shown_plan(decision), list[Irreversible]()
        if decision.ruling is not Ruling.DENY and decision.effect is not Effect.READ:
            lasting += irreversible(self.call.action, decision, plan, self.title, self.facts)
            lasting += (Irreversible(kind="unsaved", what=f"No checkpoint holds {each}") for each in self.untracked)
        decided = Decided(
            call=self.call.id,
            tool=self.call.tool,
            title=self.title,
            command=self.command.command if self.command else None,
            mode=self.mode,
            effect=decision.effect,
            decision=decision.ruling,
            rule=decision.rule,
            reason=decision.reason,
            paths=tuple(map(printable, decision.paths)),
            agent=self.call.agent,
            within=self.call.within,
            run=plan,
            irreversible=tuple(each.model_copy(update={"what": printable(each.what)}) for each in lasting),
            approved_by=decision.approver if decision.ruling is Ruling.ALLOW else None,
        )
        self._sources.journal.record(decided)
