"""Searching the log's decisions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bridge.store.log import EventLog, Stored, stored_event
from bridge.store.sql import HOST_OF_D, containing, in_json


@dataclass(frozen=True, slots=True)
class DecisionSearch:
    """Every condition that is given must hold."""

    before: int | None = None
    session: str | None = None
    host: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """Exact values of the event's own fields."""
    rule: str | None = None
    """The rule that decided, or the id of a standing rule that the reason names."""
    paths: Sequence[str] = ()
    """One of these, or something below one."""
    relative_path: str | None = None
    """Likewise, from any folder."""
    text: str | None = None
    rules_with_text: Sequence[str] = ()
    """The ids of standing rules whose notes have `text`."""
    since: float | None = None
    until: float | None = None
    outcome: str | None = None


class FoundDecision(NamedTuple):
    event: Stored
    host: str
    outcome: str
    closing: str | None
    """The `card.closed` event of its card, as JSON."""
    review: str | None
    """The reviewer's answer to its card, as JSON."""
    overruled: bool


def _next_of_call(column: str, types: str) -> str:
    """A column of the first event of these types that follows decision `d` and belongs to its call."""
    return f"""(SELECT {column} FROM events e INDEXED BY events_by_session
        WHERE e.session = d.session AND e.seq > d.seq AND e.type IN ({types})
        AND json_extract(e.body, '$.call') = json_extract(d.body, '$.call') ORDER BY e.seq LIMIT 1)"""


_NAMES_RULE = "instr(json_extract(d.body, '$.reason'), ' (' || ? || ')')"
_ASKED = """instr(d.body, '"decision":"ask"')"""
_CLOSING = f"""CASE WHEN {_ASKED} THEN {_next_of_call("e.body", "'card.closed'")} END"""
_OF_ITS_CARD = """FROM events r INDEXED BY events_by_session WHERE r.session = d.session AND r.seq > d.seq
    AND json_extract(r.body, '$.call') = json_extract(d.body, '$.call')"""
_REVIEWED = f"""{_ASKED} AND instr(d.body, '"mode":"auto"')"""
_REVIEW = f"""CASE WHEN {_REVIEWED} THEN
    (SELECT json_extract(r.body, '$.review') {_OF_ITS_CARD} AND r.type = 'reviewer.answered' LIMIT 1) END"""
_OVERRULED = f"CASE WHEN {_REVIEWED} THEN EXISTS (SELECT 1 {_OF_ITS_CARD} AND r.type = 'reviewer.overruled') ELSE 0 END"
# An allowed card is not the last word: the gate looks again, and logs a refusal if things have changed.
_OUTCOME = f"""CASE
    WHEN instr(d.body, '"decision":"allow"') THEN 'allow'
    WHEN NOT {_ASKED} THEN 'deny'
    ELSE CASE {_next_of_call("json_extract(e.body, '$.outcome') = 'allow'", "'card.closed'")}
        WHEN 0 THEN 'deny'
        WHEN 1 THEN CASE {_next_of_call("json_extract(e.body, '$.decision')", "'decision', 'tool.finished'")}
            WHEN 'deny' THEN 'deny' ELSE 'allow' END
        ELSE 'pending' END
    END"""


def _conditions(search: DecisionSearch) -> Iterator[tuple[object, ...]]:
    """Each with its values, cheapest first: searching a body as text is several times quicker than parsing it."""
    yield ("d.type = 'decision'",)
    if search.before is not None:
        yield "d.seq < ?", search.before
    if search.session is not None:
        yield "d.session = ?", search.session
    if search.host is not None:
        created = "SELECT session FROM events WHERE type = 'session.created' AND json_extract(body, '$.host') = ?"
        yield f"d.session IN ({created})", search.host
    for name, value in search.fields.items():
        yield "instr(d.body, ?)", f'"{name}":"{in_json(value)}"'  # exact, since a quote within a string is escaped
    if search.rule is not None:
        rule = in_json(search.rule)
        yield "instr(d.body, ?) OR instr(d.body, ?)", f'"rule":"{rule}"', f" ({rule})"
        yield f"json_extract(d.body, '$.rule') = ? OR {_NAMES_RULE}", search.rule, search.rule
    if search.relative_path not in (None, "."):
        yield "instr(d.body, ?)", in_json(f"/{search.relative_path}")
        within = "instr(value || '/', '/' || ? || '/')"
        yield f"EXISTS (SELECT 1 FROM json_each(d.body, '$.paths') WHERE {within})", search.relative_path
    if search.paths:
        folders = [path.rstrip("/") for path in search.paths]
        yield " OR ".join(["instr(d.body, ?)"] * len(folders)), *(f'"{in_json(folder)}' for folder in folders)
        below = " OR ".join(["instr(value || '/', ? || '/') = 1"] * len(folders))
        yield f"EXISTS (SELECT 1 FROM json_each(d.body, '$.paths') WHERE {below})", *folders
    if search.text is not None:
        names = ("tool", "title", "command", "reason")
        shown = " || ' ' || ".join(f"ifnull(json_extract(d.body, '$.{name}'), '')" for name in names)
        in_call = f"d.body LIKE ? ESCAPE '!' AND {shown} LIKE ? ESCAPE '!'"
        in_note = f"json_extract({_CLOSING}, '$.message') LIKE ? ESCAPE '!'"
        by_rule = [_NAMES_RULE] * len(search.rules_with_text)
        like, sql = containing(search.text), " OR ".join([in_call, in_note, *by_rule])
        yield sql, containing(in_json(search.text)), like, like, *search.rules_with_text
    if search.since is not None:
        yield "json_extract(d.body, '$.time') >= ?", search.since
    if search.until is not None:
        yield "json_extract(d.body, '$.time') < ?", search.until
    if search.outcome is not None:
        yield f"{_OUTCOME} = ?", search.outcome


def find_decisions(log: EventLog, search: DecisionSearch, limit: int) -> list[FoundDecision]:
    """Newest first."""
    conditions = list(_conditions(search))
    where = " AND ".join(f"({condition[0]})" for condition in conditions)
    index = "events_by_type" if search.session is None else "events_by_session"
    query = (
        f"SELECT d.seq, d.body, {HOST_OF_D}, {_OUTCOME}, {_CLOSING}, {_REVIEW}, {_OVERRULED}"
        f" FROM events d INDEXED BY {index} WHERE {where} ORDER BY d.seq DESC LIMIT ?"
    )
    rows = log.rows(query, *(value for condition in conditions for value in condition[1:]), limit)
    return [FoundDecision(stored_event(seq, body), *rest) for seq, body, *rest in rows]
