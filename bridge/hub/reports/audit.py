"""Searching the log for decisions, each with what came of it."""

import contextlib
import itertools
import os
from typing import Annotated, Literal

import orjson
from pydantic import Field

from bridge.hub.context import Context
from bridge.hub.machine.places import in_home
from bridge.model.cards import CardOutcome, SettledBy, approver_of
from bridge.model.decisions import Effect
from bridge.model.errors import InvalidInput
from bridge.model.events import Decided
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.reviews import Review
from bridge.store.decisions import DecisionSearch, FoundDecision, find_decisions
from bridge.store.log import EventLog

MAX_IN_PAGE = 1000
_MAX_NOTED = 200

Words = Annotated[str, Field(min_length=1, max_length=4096)]
Moment = Annotated[float, Field(allow_inf_nan=False)]


class AuditQuery(Request):
    session: Words | None = None
    path: Words | None = Field(
        default=None, description="A file, or anything below a folder. A relative path is found at any depth."
    )
    rule: Words | None = Field(default=None, description="The rule that decided, or the id of a standing rule.")
    outcome: Literal["allow", "deny", "pending", "ask"] | None = Field(
        default=None, description="As in an entry. `ask` is every decision that opened a card, however that ended."
    )
    host: Words | None = None
    effect: Effect | None = None
    mode: Mode | None = None
    since: Moment | None = Field(default=None, description="Seconds since 1970.")
    until: Moment | None = Field(default=None, description="Seconds since 1970, not included.")
    text: Words | None = Field(
        default=None, description="In the tool, the call, the reason, or a card's or a rule's note."
    )
    before: int | None = Field(default=None, ge=0, le=2**63 - 1, description="The last page's `next`.")
    limit: int = Field(default=100, ge=1, le=MAX_IN_PAGE)


class Settlement(Record):
    id: str = Field(validation_alias="card")
    outcome: CardOutcome
    by: SettledBy
    message: str | None = None
    time: float


class AuditEntry(Decided):
    host: str
    outcome: Literal["allow", "deny", "pending"] = Field(description="What happened in the end.")
    card: Settlement | None = Field(description="How its card was settled, if it had one that is.")
    review: Review | None = Field(default=None, description="What the reviewer said, if it had the card.")
    overruled: bool = Field(default=False, description="A person has since overruled the reviewer's denial.")


class AuditPage(Record):
    decisions: list[AuditEntry]
    next: int | None = Field(description="Pass as `before` for the next page. Null on the last.")


def search_decisions(context: Context, query: AuditQuery) -> AuditPage:
    """Blocks. It opens the log for itself, so that a long search can run in a thread and hold no session up."""
    with contextlib.closing(EventLog(context.data.database)) as log:
        found = find_decisions(log, _search(context, query), query.limit + 1)
    page = found[: query.limit]
    return AuditPage(decisions=list(map(_entry, page)), next=page[-1].event.seq if len(found) > len(page) else None)


def _search(context: Context, query: AuditQuery) -> DecisionSearch:
    asked = query.outcome == "ask"
    fields = {"effect": query.effect, "mode": query.mode, "decision": "ask" if asked else None}
    named, paths = in_home(query.path, context.env) if query.path else "", []
    if "\0" in named:
        raise InvalidInput("`path` holds a null character.")
    if os.path.isabs(named):
        # The log has a path as its links resolved then, which need not be as they resolve now.
        paths = list({os.path.normpath(named), os.path.realpath(named)})
    return DecisionSearch(
        before=query.before,
        session=query.session,
        host=query.host,
        fields={name: str(value) for name, value in fields.items() if value is not None},
        rule=query.rule,
        paths=paths,
        relative_path=os.path.normpath(named) if named and not paths else None,
        text=query.text,
        rules_with_text=_noted(context, query.text) if query.text else (),
        since=query.since,
        until=query.until,
        outcome=None if asked else query.outcome,
    )


def _noted(context: Context, text: str) -> list[str]:
    noted = (rule.id for rule in context.rules.listing().rules if text.casefold() in (rule.note or "").casefold())
    return list(itertools.islice(noted, _MAX_NOTED))


def _entry(found: FoundDecision) -> AuditEntry:
    card = orjson.loads(found.closing) if found.closing else None
    more = {"host": found.host, "outcome": found.outcome, "card": card, "overruled": found.overruled}
    if found.review:
        more["review"] = orjson.loads(found.review)
    if card and card["outcome"] == "allow":
        more["approved_by"] = approver_of(card["by"])
    return AuditEntry.model_validate(orjson.loads(found.event.json) | more)
