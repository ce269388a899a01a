"""Reading what happened in a part of the log."""

from collections.abc import Iterator, Sequence

from bridge.model.events import Event
from bridge.store.log import PAGE_EVENTS, EventLog, stored_event


def seq_before(log: EventLog, time: float) -> int:
    """The `seq` after which the work since that time begins. Only some types count: a fork copies old messages."""
    query = """
        SELECT min(seq) - 1 FROM events INDEXED BY events_by_type
        WHERE type IN ('session.created', 'turn.started', 'turn.ended', 'decision', 'usage')
        AND json_extract(body, '$.time') >= ?"""
    first: int | None = log.rows(query, time)[0][0]
    return log.last_seq() if first is None else first


def events_between(log: EventLog, after: int, through: int, types: Sequence[str]) -> Iterator[Event]:
    """Leaves out the decisions that allowed a call, which are most of a night's."""
    query = f"""
        SELECT seq, body FROM events NOT INDEXED WHERE seq > ? AND seq <= ? AND type IN ({",".join("?" * len(types))})
        AND NOT (type = 'decision' AND instr(body, '"decision":"allow"')) ORDER BY seq LIMIT {PAGE_EVENTS}"""
    while rows := log.rows(query, after, through, *types):
        yield from (stored_event(*row).parse() for row in rows)
        after = rows[-1][0]


def last_of(log: EventLog, session: str, type: str) -> Event | None:
    query = "SELECT seq, body FROM events INDEXED BY events_by_session WHERE session = ? AND type = ?"
    rows = log.rows(f"{query} ORDER BY seq DESC LIMIT 1", session, type)
    return stored_event(*rows[0]).parse() if rows else None
