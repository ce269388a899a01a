"""Where the hub's turns begin and end among the host's.

A prompt that steers too late becomes a host turn of its own, and one that is stopped early gets no result at all.
So the hub's turn lasts until the host is idle and has taken up, or dropped, every prompt that it was sent.
"""

from collections.abc import Callable

from bridge.model.errors import Problem
from bridge.model.events import HostEvent, TurnEnded, TurnStarted
from bridge_adapters.common.schema import Json, as_text, as_texts

_NO_RESULT = "Claude Code went idle without saying how its turn ended."


class ClaudeTurns:
    def __init__(self, emit: Callable[[HostEvent], None], ending: Callable[[Json], TurnEnded]) -> None:
        self.running = False
        self.stopping = False
        self._emit = emit
        self._ending = ending
        self._host_busy = False
        self._queued: set[str] = set()
        self._answered: set[str] = set()

    def sent(self, prompt: str) -> None:
        self.running = True
        self._queued.add(prompt)

    def follow(self, frame: Json) -> None:
        match frame:
            case {"type": "system", "subtype": "init"}:
                self._host_busy = True
                if not self.running:
                    self.running = True
                    self._emit(TurnStarted())
            case {"type": "command_lifecycle", "command_uuid": str(prompt)} if prompt in self._queued:
                state = as_text(frame.get("state"))
                if state == "started":
                    self._queued.remove(prompt)
                    self._host_busy = True
                elif state in ("cancelled", "discarded", "refused", "completed"):
                    self._queued.remove(prompt)
                    self._end_if_idle(TurnEnded(status="completed" if state == "completed" else "stopped"))
            case {"type": "result"}:
                # The ids are read leniently so that the turn still ends. `ending` reports a mistyped field.
                prompts = set(as_texts(frame.get("user_message_uuids")))
                if prompts and prompts <= self._answered:
                    return
                self._answered |= prompts
                self._queued -= prompts
                self._host_busy = False
                self._end_if_idle(self._ending(frame))
            case {"type": "system", "subtype": "session_state_changed", "state": "idle"} if self._host_busy:
                self._host_busy = False
                self._end_if_idle(TurnEnded(status="failed", error=_NO_RESULT, problem=Problem.HOST_FAILED))

    def _end_if_idle(self, end: TurnEnded) -> None:
        if self.running and not self._host_busy and not self._queued:
            if self.stopping:
                end = TurnEnded(status="stopped")
            self.running = self.stopping = False
            self._emit(end)
