"""Questions that span all sessions."""

import json
from collections.abc import Sequence
from typing import Any

from bridge.store.log import EventLog
from bridge.store.sql import HOST_OF_D, containing, in_json

# Whether a price came for the tokens of usage event `u` before its turn ended.
_PRICED_LATER = """CASE WHEN json_extract(u.body, '$.price_follows') THEN (
    SELECT e.type = 'usage' FROM events e INDEXED BY events_by_session
    WHERE e.session = u.session AND e.seq > u.seq
    AND (e.type = 'turn.ended' OR (e.type = 'usage' AND json_extract(e.body, '$.cost') IS NOT NULL
        AND json_extract(e.body, '$.reviewer') IS NOT 1))
    ORDER BY e.seq LIMIT 1) END"""


def usage_by_day(log: EventLog, since: float, utc_offset_seconds: int) -> list[Any]:
    """Rows of day, host, input tokens, output tokens, cost, and the tokens that have no price."""
    query = f"""
        SELECT day, {HOST_OF_D} AS host, sum(input), sum(output), sum(cost), sum(iif(priced, 0, input + output))
        FROM (
            SELECT session, date(json_extract(body, '$.time') + ?, 'unixepoch') AS day,
                json_extract(body, '$.input_tokens') AS input, json_extract(body, '$.output_tokens') AS output,
                json_extract(body, '$.cost') AS cost,
                json_extract(body, '$.cost') IS NOT NULL OR {_PRICED_LATER} AS priced
            FROM events u WHERE type = 'usage' AND json_extract(body, '$.time') >= ?
        ) d GROUP BY day, host ORDER BY day, host"""
    return log.rows(query, utc_offset_seconds, since)


def last_usage_before(log: EventLog, moment: float) -> int:
    """The `seq` of the last `usage` event from before that time, or 0. It reads only the later ones."""
    query = "SELECT seq FROM events WHERE type = 'usage' AND json_extract(body, '$.time') < ? ORDER BY seq DESC LIMIT 1"
    return int(rows[0][0]) if (rows := log.rows(query, moment)) else 0


def messages_with(log: EventLog, text: str, limit: int) -> list[Any]:
    """Rows of session and text: each session's last message that has `text`, the most recent first."""
    query = """
        SELECT session, json_extract(body, '$.text') AS text, max(seq) AS last FROM events
        WHERE type = 'message' AND body LIKE ? ESCAPE '!' AND text GLOB ?
        GROUP BY session ORDER BY last DESC LIMIT ?"""
    # LIKE is quick, but knows the cases of ASCII letters alone. It picks the candidates, and GLOB decides.
    roughly = "".join(each if each.isascii() else "_" for each in containing(in_json(text)))
    return [row[:2] for row in log.rows(query, roughly, f"*{''.join(map(_in_any_case, text))}*", limit)]


def typed_messages(log: EventLog, sessions: Sequence[str], longest: int, limit: int) -> list[str]:
    """The texts that a person sent to these sessions, each once, the most recent first. A script's are left out."""
    query = """
        SELECT json_extract(body, '$.text') AS text, max(seq) AS last FROM events INDEXED BY events_by_type
        WHERE type = 'message' AND session IN (SELECT value FROM json_each(?))
        AND json_extract(body, '$.origin') = 'person' AND json_extract(body, '$.role') = 'user'
        AND NOT json_extract(body, '$.unattended') AND length(text) BETWEEN 1 AND ?
        AND json_extract(body, '$.resumes') IS NOT 1
        GROUP BY text ORDER BY last DESC LIMIT ?"""
    return [row[0] for row in log.rows(query, json.dumps(sessions), longest, limit)]


def _in_any_case(character: str) -> str:
    """As a part of a GLOB pattern."""
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
