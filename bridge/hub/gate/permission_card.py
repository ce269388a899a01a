"""The card of a call that needs approval, and how it keeps up with the mode and the rules while it is open."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from bridge.hub.cards.cards import Cards
from bridge.hub.gate.pending_call import PendingCall
from bridge.hub.git.differences import printable
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts import briefing
from bridge.hub.reviewer.reviewer import Reviewer
from bridge.hub.rules.book import RuleBook, meaning_of
from bridge.model.calls import Shell
from bridge.model.cards import Card, Permission, approver_of
from bridge.model.decisions import Approver, Decision, Ruling
from bridge.model.events import SessionUpdated
from bridge.model.places import is_within
from bridge.model.pushes import Push, RemoteRead, RemoteWrite
from bridge.model.requests import Answer
from bridge.policy.guards import addresses, commits
from bridge.policy.lending.pushes import offer_for_push
from bridge.policy.reviewable import is_reviewable, written_outside
from bridge.policy.rules import offer
from bridge.policy.table import Rule

MODE_CHANGED = "The mode changed before the call could start. Send it again if you still need it."
_MOVED = "What the call's paths point to changed while its card was open. Look at them again before you retry."
_NO_LONGER = "Since the reviewer answered, this call has come to need the user. Send it again if you still need it."


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str


class PermissionCard:
    def __init__(
        self,
        pending: PendingCall,
        asked: Decision,
        diff: str | None,
        journal: Journal,
        rule_book: RuleBook,
        on_new_folders: Callable[[], None],
        reviewer: Reviewer,
    ) -> None:
        self._pending = pending
        self._asked = self._latest = asked
        self._journal = journal
        self._rule_book = rule_book
        self._on_new_folders = on_new_folders
        self._reviewer = reviewer
        self._asked_in = pending.mode
        self._asked_on_overlay = pending.on_overlay
        if (fitting := offer_for_push(pending.call.action, asked, pending.facts)) is None:
            fitting = offer(pending.call.action, asked, pending.mode, pending.facts)
        self._offered = [replace(rule, project=journal.state.project) for rule in fitting]
        self._permission = self._describe(diff)
        self._shown_plan = self._permission.run

    async def ask(self, cards: Cards) -> Approver | Refusal:
        """Returns who approved the call, if it is approved and can still be allowed."""
        call, reviewer = self._pending.call, None
        if self._is_for_the_reviewer():
            is_plain = await self._reviewer.finds_plain(call.action, self._asked, self._pending.facts)
            if reason := self._objection(answered=False):  # The mode or the rules may have changed meanwhile.
                return Refusal(reason)
            if is_plain and self._is_for_the_reviewer():
                reviewer = functools.partial(self._reviewer.answer, may_answer=self._is_for_the_reviewer)
        closed = await cards.wait_for(
            self._permission,
            call.id,
            call.agent,
            before_allow=self._save_rules,
            on_allow=self._add_folders,
            objection=self._review,
            restate=self._restate,
            background=call.within is not None,
            reviewer=reviewer,
        )
        if closed.outcome != "allow":
            advice = f" {self._asked.reason} {commits.INSTEAD}" if self._asked.rule == Rule.COMMIT else ""
            if closed.by == "unattended" and self._asked.rule in addresses.RULES:
                advice = f" {self._asked.reason} {addresses.INSTEAD}"
            if closed.by == "unattended" and self._asked.rule == Rule.UNSAVED:
                advice = f" {self._asked.reason} Tell the user that."
            return Refusal(briefing.not_allowed(closed, "this call") + advice)
        unseen = closed.by == "reviewer" or closed.overrules is not None
        if unseen and not await self._reviewer.finds_plain(call.action, self._asked, self._pending.facts):
            return self._refuse(_MOVED)
        await self._pending.gather()  # The files had time to change while the card was open.
        if reason := self._objection(answered=True):
            return Refusal(reason)
        if unseen:
            pending, now = self._pending, self._latest
            if now.ruling is Ruling.ASK and not is_reviewable(call.action, now, pending.facts):
                return self._refuse(_NO_LONGER)
            pending.outside = written_outside(call.action, self._asked, pending.facts)
        return approver_of(closed.by)

    def _is_for_the_reviewer(self) -> bool:
        pending = self._pending
        return self._reviewer.on_duty and is_reviewable(pending.call.action, pending.decide(), pending.facts)

    def _refuse(self, reason: str) -> Refusal:
        self._pending.record(replace(self._asked, ruling=Ruling.DENY, rule="changed", reason=reason))
        return Refusal(reason)

    def _review(self) -> str | None:
        self._pending.invalidate()
        return self._objection(answered=False)

    def _objection(self, answered: bool) -> str | None:
        now = self._latest = self._pending.decide()
        if now.ruling is not Ruling.DENY:
            if (change := self._change(now, answered)) is None:
                return None
            now = replace(now, ruling=Ruling.DENY, rule="changed", reason=change)
        self._pending.record(now)
        return now.reason

    def _change(self, now: Decision, answered: bool) -> str | None:
        """Says why an answer to the card would not mean what the card showed."""
        asked = self._asked
        if now.ruling is Ruling.ASK or now.approver is Approver.RULE:
            if now.paths != asked.paths and (now.rule != asked.rule or now.outside != asked.outside):
                return _MOVED
            # The card stood for a run on the overlay, or within the mode's limits. The same answer would give more.
            if (self._asked_on_overlay and self._pending.mode.can_write) or (asked.mode_allows and not now.mode_allows):
                return MODE_CHANGED
        return MODE_CHANGED if answered and self._pending.shown_plan(asked) != self._shown_plan else None

    def _restate(self, card: Card) -> Card | None:
        """Follows a review that found no objection, and goes by that review's decision."""
        now, mode = self._latest, self._pending.mode
        self._shown_plan = self._pending.shown_plan(self._asked)
        domain_added = self._asked.rule in (Rule.EGRESS, *addresses.RULES) and mode is self._asked_in
        # A rule may give less than the card shows, and then does not answer it.
        by_rule = now.approver is Approver.RULE and set(self._asked.changes) <= set(now.changes)
        if now.ruling is Ruling.ALLOW and (by_rule or domain_added):
            return None
        said = {"rule": now.rule, "reason": now.reason}
        if now.ruling is Ruling.ALLOW:
            # A person who raises the mode may still mean to refuse this call, so it waits for their answer.
            said = {"reason": f"This needs no approval in {mode} mode, but was asked before."}
        run = self._shown_plan
        permission = self._permission.model_copy(update={**said, "run": run, "run_summary": run and run.summary})
        return card.model_copy(update={"permission": permission})

    def _save_rules(self, answer: Answer) -> None:
        if answer.always:
            narrowed = [replace(rule, project=None, session=self._journal.state.id) for rule in self._offered]
            self._rule_book.add(narrowed if answer.only_this_session else self._offered)

    def _add_folders(self, answer: Answer) -> None:
        if answer.add_folders and self._permission.folders:
            folders = dict.fromkeys((*self._journal.state.folders, *self._permission.folders))
            self._journal.record(SessionUpdated(folders=tuple(folders)))
            self._on_new_folders()

    def _describe(self, diff: str | None) -> Permission:
        pending, asked = self._pending, self._asked
        command, places = pending.command, pending.facts.places
        if isinstance(pending.call.action, Push | RemoteRead | RemoteWrite):
            command = Shell(pending.call.input["command"])
        parents = (path if os.path.isdir(path) else os.path.dirname(path) for path in asked.outside)
        folders = (folder for folder in parents if printable(folder) == folder)  # The log could not hold another.
        return Permission(
            tool=pending.call.tool,
            title=pending.title,
            input=dict(pending.call.input),
            effect=asked.effect,
            rule=asked.rule,
            reason=asked.reason,
            command=command.command if command else None,
            cwd=(command.cwd or places.workspace) if command else None,
            diff=diff,
            paths=tuple(map(printable, asked.paths)),
            # One click must not hand over the whole of home.
            folders=tuple(dict.fromkeys(each for each in folders if not is_within(places.home, each))),
            always=tuple(meaning_of(rule, places.home) for rule in self._offered),
            run=(run := pending.shown_plan(asked)),
            run_summary=run.summary if run else None,
        )
