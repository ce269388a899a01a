"""A session's reviewer: whether there is one, and what becomes of a card that it is given."""

import asyncio
import json
import logging
from collections.abc import Callable

from bridge.hub.context import Context
from bridge.hub.hosts.pool import Hosts
from bridge.hub.hosts.small import SmallModels
from bridge.hub.journal.journal import Journal
from bridge.hub.library.catalogue import host_libraries
from bridge.hub.reviewer.asking import ask_reviewer, tokens_sent
from bridge.hub.reviewer.evidence import case_of, command_behind
from bridge.hub.reviewer.outside import is_plain_outside
from bridge.hub.reviewer.prompt import MAX_CALL_LENGTH, ReviewCase
from bridge.hub.reviewer.record import Denials
from bridge.model import events
from bridge.model.calls import Action
from bridge.model.cards import Card
from bridge.model.decisions import Decision
from bridge.model.errors import BridgeError
from bridge.model.modes import Mode
from bridge.model.reviews import REFUSING, Review
from bridge.policy.facts import Facts
from bridge.policy.reviewable import may_hold_keys

log = logging.getLogger(__name__)

_NONE = "There is no reviewer for auto mode, so you are asked, as in workspace."
_REFERRALS = {"ask": "The reviewer left it to you:", "unavailable": "The reviewer is not available."}
_AT_ONCE = 3
"""A host's answer takes a process, and a model can make dozens of calls in one step."""
_CHOOSING_SECONDS = 30


class Reviewer:
    def __init__(self, journal: Journal, context: Context, hosts: Hosts) -> None:
        self._journal, self._context = journal, context
        self._small = SmallModels(hosts)
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._passed: set[str] = set()
        """The overruled cards whose call has come again. The log tells that too late for a call beside it."""
        capped = journal.state.capped or ""
        self.missing = capped if capped.startswith(_NONE) else None
        """Why `auto` folds to `workspace`, as of the last look."""

    @property
    def on_duty(self) -> bool:
        state = self._journal.state
        return state.mode is Mode.AUTO and state.channel is None

    async def look(self) -> None:
        """Finds out whether there is a reviewer to be had. No model is called."""
        settings, state, why = self._context.config.reviewer, self._journal.state, None
        if settings.api_key_env and not self._context.env.get(settings.api_key_env, "").strip():
            why = f"The variable {settings.api_key_env}, which `reviewer.api_key_env` names, is not set."
        elif settings.api_url is None:
            try:
                async with asyncio.timeout(_CHOOSING_SECONDS):
                    await self._small.choose(state.host, state.model, state.cwd, state.agent)
            except (BridgeError, TimeoutError) as error:
                cause = str(error) or "The host did not list its models in time."
                why = f"{cause} `[reviewer]` in config.toml can name another model."
        self.missing = why and f"{_NONE} {why}"

    async def finds_plain(self, action: Action, decision: Decision, facts: Facts) -> bool:
        """Whether the files that the call reaches outside the workspace are such as it may answer for."""

        def look() -> bool:
            names = [name for _, library in host_libraries(self._context) for name in library.STYLE.names]
            return is_plain_outside(
                action, decision, facts, self._context.config.checkpoints.ask_above_mib << 20, names
            )

        return not (decision.outside or decision.changes) or await asyncio.to_thread(look)

    async def answer(self, card: Card, may_answer: Callable[[], bool]) -> events.CardClosed | str:
        """Returns how to close the card, or else why it goes to a person. `may_answer` can change meanwhile."""
        journal, permission = self._journal, card.permission
        assert permission
        async with self._places:
            denials = Denials.of(journal.log, journal.state)
            if denied := denials.overruling(permission, self._passed):
                self._passed.add(denied)
                return events.CardClosed(
                    card=card.id, call=card.call, outcome="allow", by="user", origin="person", overrules=denied
                )
            if denials.too_many:
                return denials.too_many
            behind = command_behind(journal, card.call)
            if behind and any(map(may_hold_keys, behind.paths)):
                return "Its command names a key file, so the reviewer is not asked."
            case = case_of(journal, card.call, permission, behind)
            if len(json.dumps(case.call, ensure_ascii=False)) > MAX_CALL_LENGTH:
                return "The call is too long for the reviewer to read whole."
            review = await self._ask(case)
        if review.input_tokens or review.output_tokens or review.cost:
            used = review.model_dump(include={"input_tokens", "cached_tokens", "output_tokens", "cost", "model"})
            journal.record(events.Usage(reviewer=True, **used))
        journal.record(events.ReviewerAnswered(card=card.id, call=card.call, review=review))
        if review.outcome in _REFERRALS:
            return f"{_REFERRALS[review.outcome]} {review.reason}"
        if not may_answer():
            return "The mode, the rules or the files changed while the reviewer had it."
        refuses = review.outcome in REFUSING
        return events.CardClosed(
            card=card.id, call=card.call, outcome="deny" if refuses else "allow", by="reviewer", message=review.reason
        )

    async def _ask(self, case: ReviewCase) -> Review:
        state = self._journal.state
        try:
            return await ask_reviewer(self._context, self._small, case, state.host, state.model, state.cwd, state.agent)
        except asyncio.CancelledError:
            model = self._context.config.reviewer.model
            self._journal.record(events.Usage(reviewer=True, input_tokens=tokens_sent(case), model=model))
            raise
        except Exception:  # An adapter's fault must leave the person to ask.
            log.exception("The reviewer of session %s failed", state.id)
            return Review(outcome="unavailable", reason="Asking it failed. The hub's log has the error.")
