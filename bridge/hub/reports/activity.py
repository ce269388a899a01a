"""What one session did in a period, as a fold over its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bridge.model import events
from bridge.model.away import AwayRefusal, AwayTally
from bridge.model.reviews import REFUSING
from bridge.model.spending import in_dollars

ACTIVITY_TYPES = (
    *("turn.ended", "turn.changes", "worker.changed", "check.changed", "decision", "card.closed"),
    *("reviewer.answered", "usage", "paused", "resumed", "cut", "forked"),
)
_LISTED_REFUSALS = 3
_UNANSWERED = {"timeout": "Its card got no answer in time.", "unattended": "Nobody was there to answer its card."}


@dataclass(slots=True)
class Activity:
    worked: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    cost: float | None = None
    files: set[str] = field(default_factory=set)
    unlisted_files: int = 0
    refusals: list[AwayRefusal] = field(default_factory=list)
    _asked: dict[str, str] = field(default_factory=dict)

    def add(self, event: events.Event) -> None:
        match event:
            case events.TurnEnded():
                self.worked = True
                self._count("failed_turns", event.status == "failed" and not event.paused)
            case events.WorkerChanged():
                self.worked |= event.worker.state == "finished"
            case events.CheckChanged():
                self.worked |= not event.check.stale
            case events.TurnChanges():
                self.files.update(each.path for each in event.files)
                self.unlisted_files = max(self.unlisted_files, event.more_files)
            case events.Decided(decision="deny"):
                self._refuse(event.title or event.tool, event.reason)
            case events.Decided():
                self._asked[event.call] = event.title or event.tool
            case events.ReviewerAnswered() if event.review.outcome in REFUSING:
                self._count("reviewer_denied")
                self._refuse(self._asked.pop(event.call, "A call"), event.review.reason)
            case events.ReviewerAnswered():
                self._count("reviewer_allowed", event.review.outcome == "allow")
            case events.CardClosed() if event.by in _UNANSWERED and event.call in self._asked:
                self._refuse(self._asked.pop(event.call), _UNANSWERED[event.by])
            case events.Paused():
                self.worked = True
                self._count("pauses")
            case events.Resumed():
                self._count("resumes", event.by in ("reset", "move"))
            case events.CutOff():
                self.worked = True
                self._count("resumes", event.cut.resumes)
            case events.Usage():
                self.worked = True
                self._count("tokens", event.input_tokens + event.output_tokens)
                self.cost = self.cost if event.cost is None else (self.cost or 0) + event.cost

    def _count(self, name: str, more: int = 1) -> None:
        self.counts[name] = self.counts.get(name, 0) + more

    def _refuse(self, call: str, reason: str) -> None:
        self.worked = True
        self._count("refused")
        if len(self.refusals) < _LISTED_REFUSALS:
            self.refusals.append(AwayRefusal(call=call, reason=reason))


def tally_of(activities: Iterable[Activity]) -> AwayTally:
    total = Activity()
    for each in activities:
        for name, count in each.counts.items():
            total._count(name, count)
        total.cost = total.cost if each.cost is None else (total.cost or 0) + each.cost
    return AwayTally(**total.counts, cost=total.cost)


def in_words(tally: AwayTally, files: int = 0) -> tuple[str, ...]:
    verdicts = tally.reviewer_allowed or tally.reviewer_denied
    facts = (
        files and f"{_counted(files, 'file')} changed",
        tally.failed_turns and f"{_counted(tally.failed_turns, 'turn')} failed",
        tally.refused and f"{_counted(tally.refused, 'call')} refused",
        verdicts and f"the reviewer allowed {tally.reviewer_allowed} and denied {tally.reviewer_denied}",
        tally.pauses and f"{_counted(tally.pauses, 'pause')} at a limit",
        tally.resumes and f"went on by itself {'once' if tally.resumes == 1 else f'{tally.resumes} times'}",
        tally.tokens and _counted(tally.tokens, "token"),
        tally.cost and in_dollars(tally.cost),
    )
    return tuple(str(each) for each in facts if each)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
