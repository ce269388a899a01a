"""Turns that the person added in the host's own terminal, between two of the hub's.

The host stores each message with its time, and the log says when the hub's last turn ended. What was said after that
came from elsewhere.
"""

import asyncio
import importlib
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from bridge.hub.journal.journal import Journal
from bridge.model import events
from bridge.model.adapter import Host
from bridge.model.errors import Problem
from bridge.model.history import History, PastMessage

MAX_IMPORTED = 500

_TURN_TYPES = ("turn.started", "turn.ended")
_SAID_TYPES = ("message", "message.expanded", "message.steered", "card.closed")
_ANSWER_SECONDS = 2
"""For this long after a card's answer, a host may store it as a message of the person's, as one does for a plan."""
_BRANCHED = (
    "That terminal had not seen this session's latest messages, or was rewound past them, so the agent no longer has "
    "them. Repeat what it needs."
)
_NOT_RELOADED = (
    "The agent has not seen them, since reloading the conversation would end its subagents. Repeat what it needs."
)


def history_of(host: Host) -> History | None:
    return cast(History, importlib.import_module(host.history_module)) if host.history_module else None


def record_imported(journal: Journal, messages: Sequence[PastMessage]) -> None:
    if (left_out := len(messages) - MAX_IMPORTED) > 0:
        journal.record(events.Notice(text=f"{left_out} earlier messages are not shown. The agent still has them."))
    for message in messages[-MAX_IMPORTED:]:
        journal.record(events.Message(id=secrets.token_hex(8), role=message.role, text=message.text, imported=True))


@dataclass
class _Known:
    """The last stretch of the conversation that the log holds: a turn, or imported messages."""

    began: float = 0
    ended: float = 0
    imported: bool = False
    running: bool = False
    completed: bool = False
    prompts: list[str] = field(default_factory=list)
    """These belong to a turn that was cut short, and the host may have stored them after `ended`."""


def _last_known(past: Iterable[events.Event]) -> _Known:
    known, texts = _Known(), dict[str | None, str]()
    for event in past:
        match event:
            case events.Message(imported=True):
                known = _Known(event.time, event.time, imported=True)
            case events.Message(role="user"):
                texts[event.id] = (event.prompt or event.text).strip()
            case events.MessageExpanded():
                texts[event.message] = event.text.strip()
                known.prompts.append(event.text.strip())  # The first of a turn is expanded after the turn's start.
            case events.TurnStarted():
                known = _Known(event.time, event.time, running=True)
            case events.CardClosed() if known.running and event.by != "restart":
                known.ended = event.time + _ANSWER_SECONDS
            case events.TurnEnded(status="completed"):
                known = _Known(known.began, event.time, completed=True)
            # After a crash, the end is recorded only at the next start, and the terminal may have come first.
            case events.TurnEnded() if event.problem is not Problem.HUB_FAILED:
                known.ended, known.running = event.time, False
        if isinstance(event, events.TurnStarted | events.MessageSteered) and event.message in texts:
            known.prompts.append(texts[event.message])
    return known


def _said_elsewhere(messages: Sequence[PastMessage], known: _Known) -> Sequence[PastMessage]:
    prompts = list(known.prompts)
    for index, message in enumerate(messages):
        if message.time < known.began or not (message.role == "user" or known.imported):
            continue
        if own := [text for text in prompts if message.text.endswith(text)]:  # The hub's note comes before it.
            prompts.remove(own[0])
        elif message.time > known.ended:
            return messages[index:]
    return ()


class TerminalTurns:
    def __init__(self, journal: Journal, host: Host, env: Mapping[str, str]) -> None:
        self._journal = journal
        self._host = host
        self._env = env
        self._read_up_to = journal.state.created_at
        self._last_turn = 0
        """The last turn that has been read began at this `seq`. Earlier turns do not matter."""

    def may_have_come(self) -> bool:
        """Quick, unlike `pick_up`. It says so once for each change to the host's record."""
        state = self._journal.state
        if not state.conversation or not (history := history_of(self._host)):
            return False
        said_at, before = history.last_said_at(self._env, state.conversation), self._read_up_to
        self._read_up_to = max(said_at, before)
        if said_at <= before:
            return False
        recent = list(self._journal.log.replay(state.id, _TURN_TYPES, after=max(self._last_turn - 1, 0)))
        self._last_turn = max((each.seq or 0 for each in recent if isinstance(each, events.TurnStarted)), default=0)
        return said_at > _last_known(recent).ended

    async def pick_up(self) -> bool:
        """Records them. True if the host must load the conversation anew."""
        journal, history = self._journal, history_of(self._host)
        assert history
        found = await asyncio.to_thread(history.conversation, self._env, journal.state.conversation or "")
        known = _last_known(journal.log.replay(journal.state.id, (*_SAID_TYPES, *_TURN_TYPES)))
        if not found or not (new := _said_elsewhere(found[1], known)):
            return False
        journal.record(events.Notice(text=f"The conversation went on in {self._host.title}'s own terminal:"))
        record_imported(journal, new)
        if journal.state.background_agents:
            journal.record(events.Notice(level="warning", text=_NOT_RELOADED))
            return False
        if known.completed and not any(known.began <= message.time <= known.ended for message in found[1]):
            journal.record(events.Notice(level="warning", text=_BRANCHED))
        return True
