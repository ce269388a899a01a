"""Takes each event that a host reports to the transcript, the turn or the log."""

import contextlib
import functools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from bridge.hub.hosts.pool import with_remedy
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.transcript import Transcript
from bridge.hub.session.turn import Phase, TurnState
from bridge.hub.session.turn_runner import TurnRunner
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.errors import Problem, StorageError


@dataclass
class HostEventRouter:
    host: Host
    journal: Journal
    transcript: Transcript
    turn: TurnState
    runner: TurnRunner
    last_heard: float = field(default_factory=time.monotonic)
    _backlog: deque[Callable[[], None]] | None = field(init=False, default=None)
    """What the host says after the end of a turn waits here, while that turn's changes are counted."""

    def host_reported(self, event: events.HostEvent) -> None:
        self.last_heard = time.monotonic()
        if self._backlog is not None:
            self._backlog.append(functools.partial(self.host_reported, event))
        elif isinstance(event, events.TurnEnded) and self.turn.phase is Phase.RUNNING and self.runner.timeline.has_news:
            self._backlog = deque([functools.partial(self._route, event)])
            self.runner.tasks.spawn(self._count_changes(event))
        else:
            self._route(event)

    async def _count_changes(self, ended: events.TurnEnded) -> None:
        await self.runner.timeline.end_turn(cut_short=ended.status != "completed")
        backlog, self._backlog = self._backlog, None
        for report in backlog or ():
            with contextlib.suppress(StorageError):  # The journal has said so.
                report()

    def _route(self, event: events.HostEvent) -> None:
        if isinstance(event, events.Message | events.ToolStarted) and event.agent is None:
            self.runner.pauses.model_answered()
        match event:
            case events.UsageWindows():
                self.runner.pauses.book.note_windows(self.host.name, event.windows)
            case events.TextDelta() | events.ReasoningDelta():
                self.transcript.add_delta(event)
            case events.Message() if self.turn.phase in (Phase.ABORTING, Phase.INTERRUPTING):
                # A host that is interrupted hands in what it has so far, as if that were the whole message.
                self.transcript.add_whole(event.model_copy(update={"partial": True}))
            case events.Message() | events.Reasoning():
                self.transcript.add_whole(event)
            case events.ToolStarted():
                self.transcript.start_call(event)
            case events.ToolFinished():
                # A host words a call that was cut off as if the person had refused it.
                if (cause := self.turn.stopped_by) and cause.text and not event.ok:
                    event = event.model_copy(update={"output": f"{cause.text}\n{event.output}"})
                self.transcript.finish_call(event, cut_short=self.turn.stopped and not event.ok)
            case events.Background():
                self.transcript.count_background(event)
                self.runner.next_turn()
            case events.Compacted():
                state = self.journal.state
                before = event.tokens_before or state.usage.context_tokens
                self.journal.record(
                    event.model_copy(update={"automatic": not state.compacting, "tokens_before": before})
                )
                self.runner.planning.explained = None
            case events.TurnStarted():
                self.runner.host_began()
            case events.TurnEnded():
                self.runner.host_ended(event)
            case events.Notice(problem=Problem.RATE_LIMITED):
                # The host is still trying, so a message sent now would only queue behind this turn.
                advice = "To go on sooner, stop the turn and use another model or host."
                self.journal.record(event.model_copy(update={"text": f"{event.text} {advice}"}))
            case events.Notice(problem=Problem.LOGGED_OUT):
                text = with_remedy(self.host, event.problem, event.text)
                self.journal.record(event.model_copy(update={"text": text}))
            case _:
                self.journal.record(event)

    def host_lost(self, detail: str) -> None:
        if self._backlog is not None:
            self._backlog.append(functools.partial(self.host_lost, detail))
        else:
            self.runner.host_lost(detail)
