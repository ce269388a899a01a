"""Usage and search across all sessions. These block, and open the log for themselves, so they can run in a thread."""

import contextlib
import time
from datetime import UTC, datetime

from pydantic import Field

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.records import Record, Request
from bridge.store import reports
from bridge.store.log import EventLog

_DAY = 86_400
_MAX_MATCHES = 50
_SNIPPET_BEFORE, _SNIPPET_AFTER = 40, 100


class UsageQuery(Request):
    days: int = Field(default=30, ge=1, le=366)
    utc_offset: int = Field(default=0, ge=-720, le=840, description="Minutes east of UTC, for where a day begins.")


class DailyUsage(Record):
    day: str
    host: str
    input_tokens: int
    output_tokens: int
    cost: float | None = Field(description="In US dollars. Null where the host gives no price.")
    unpriced_tokens: int = Field(description="Those that `cost` does not cover.")


class UsageReport(Record):
    days: list[str] = Field(description="Every day of the period, oldest first.")
    usage: list[DailyUsage]


class SearchQuery(Request):
    text: str = Field(min_length=1, max_length=200)


class Match(Record):
    session: str
    snippet: str


class Matches(Record):
    matches: list[Match]


def usage_report(data: DataFolder, query: UsageQuery) -> UsageReport:
    offset = query.utc_offset * 60
    first = ((time.time() + offset) // _DAY - query.days + 1) * _DAY
    with contextlib.closing(EventLog(data.database)) as log:
        rows = reports.usage_by_day(log, first - offset, offset)
    return UsageReport(
        days=[datetime.fromtimestamp(first + day * _DAY, UTC).date().isoformat() for day in range(query.days)],
        usage=[DailyUsage.model_validate(dict(zip(DailyUsage.model_fields, row, strict=True))) for row in rows],
    )


def search_messages(data: DataFolder, query: SearchQuery) -> Matches:
    with contextlib.closing(EventLog(data.database)) as log:
        rows = reports.messages_with(log, query.text, _MAX_MATCHES)
    return Matches(matches=[Match(session=session, snippet=_snippet(text, query.text)) for session, text in rows])


def _snippet(text: str, wanted: str) -> str:
    found = text.lower().find(wanted.lower())
    start, end = max(found - _SNIPPET_BEFORE, 0), found + len(wanted) + _SNIPPET_AFTER
    return f"{'…' if start else ''}{' '.join(text[start:end].split())}{'…' if end < len(text) else ''}"
