"""Telling a channel's owners what happened while they were away: on `/away`, and each day at a set time."""

from datetime import datetime, time, timedelta
from pathlib import Path

from bridge.chat.levels import Levels
from bridge.chat.outbox import Outbox
from bridge.chat.owners import Owners
from bridge.chat.port import HubPort
from bridge.chat.store import Store
from bridge.chat.timing import Timing
from bridge.model.away import AwayEntry, AwaySummary, local_time

_MAX_LISTED = 20
_LOOK_SECONDS = 20
_LASTS_SECONDS = 12 * 3600


class Summaries:
    def __init__(
        self, hub: HubPort, store: Store, owners: Owners, outbox: Outbox, levels: Levels, timing: Timing
    ) -> None:
        self._hub = hub
        self._store = store
        self._owners = owners
        self._outbox = outbox
        self._levels = levels
        self._timing = timing

    async def on_request(self) -> str:
        return _as_markdown(await self._unsent())

    async def _unsent(self) -> AwaySummary:
        """An owner who never opens the panel must not get each night again on the next day."""
        after, since = self._store.fact("summarised", (0, 0))
        return await self._hub.away_summary(min(after, self._hub.last_seq()), since)

    async def run(self) -> None:
        """After days of sleep it sends one, and none for a time that passed before it was set."""
        while True:
            standing = self._levels.standing
            if standing.summary_at and not standing.paused:
                due = _last_time(standing.summary_at, self._timing.clock())
                if due > max(standing.summary_set, self._store.fact("summarised", (0, 0))[1]):
                    await self._send(due)
            await self._timing.sleep(_LOOK_SECONDS)

    async def _send(self, due: float) -> None:
        summary = await self._unsent()
        for owner in self._owners.ids() if summary.entries else ():
            self._outbox.say(owner, f"away/{due}/{owner}", _as_markdown(summary), _LASTS_SECONDS)
        self._store.set_fact("summarised", (summary.through, self._timing.clock()))


def _last_time(time_of_day: str, now: float) -> float:
    """In the machine's time zone. A day has one such moment, also if its clocks skip that time or repeat it."""
    today = datetime.combine(datetime.fromtimestamp(now).date(), time.fromisoformat(time_of_day))
    return today.timestamp() if today.timestamp() <= now else (today - timedelta(days=1)).timestamp()


def _as_markdown(summary: AwaySummary) -> str:
    """It has titles, as `/status` does, and no commands, errors or agents' words: those stay at the computer."""
    if not summary.entries:
        return summary.headline
    more = len(summary.entries[_MAX_LISTED:]) + summary.more
    lines = [*map(_line, summary.entries[:_MAX_LISTED]), *([f"- and {more} more, in the panel"] if more else [])]
    total = [f"In all: {', '.join(summary.facts)}."] if summary.facts else []
    return "\n\n".join([f"**While you were away:** {summary.headline}", "\n".join(lines), *total])


def _line(entry: AwayEntry) -> str:
    # A worker's title is the start of what an agent told it.
    name = (
        f"a worker on {entry.host}" if entry.parent else f"{'scheduled ' * bool(entry.schedule)}{_quoted(entry.title)}"
    )
    status = f"{entry.status} until {local_time(entry.until)}" if entry.until else entry.status
    return f"- {name} in {_quoted(Path(entry.project).name)}: {', '.join([status, *entry.facts])}"


def _quoted(text: str) -> str:
    line = " ".join(text.replace("`", "'").split())[:80]
    return f"`{line or '/'}`"
