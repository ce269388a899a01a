"""What the person wrote, and the addresses in it, read from the log as it grows."""

import re
from collections.abc import Iterator, Sequence

from bridge.hub.journal.history import history
from bridge.model import events
from bridge.policy.web.mentions import marks_in_message
from bridge.store.log import EventLog

_TYPES = ("message", "card.opened", "card.closed", "rewound")
_BEFORE_A_PLAN = re.compile(r"^(?:Carry out this plan|Their edited version):\n\n", re.MULTILINE)
"""The hub sends a plan on in the person's name, though a model wrote it."""
_FRAMED = re.compile(r"<(memories|untrusted)>.*?(?:</\1>|\Z)", re.DOTALL)
"""A host saves the hub's notes as part of the message that they came with, and that can be imported."""


def _is_the_persons(message: events.Message) -> bool:
    second_hand = message.untrusted or message.from_parent or message.from_worker or message.agent
    return message.origin in ("person", "chat", None) and not second_hand


class OwnWords:
    """Picks what the person wrote out of events, which it must be given in order."""

    def __init__(self) -> None:
        self._offered: dict[str, set[str]] = {}

    def of(self, event: events.Event) -> Iterator[str]:
        match event:
            case events.Message(role="user") if _is_the_persons(event):
                text = _FRAMED.sub("", event.text) if event.imported else event.text
                yield _BEFORE_A_PLAN.split(text, maxsplit=1)[0]
            case events.CardOpened(kind="question"):
                questions = event.details.questions or ()
                labels = {choice.label for each in questions for choice in each.choices}
                self._offered[event.card] = labels.union(*(each.default for each in questions))
            case events.CardClosed(by="user"):
                offered = self._offered.pop(event.card, set())
                answers = (answer for chosen in (event.answers or {}).values() for answer in chosen)
                yield from (answer for answer in answers if answer not in offered)
                yield event.message or ""


class Said:
    def __init__(self, log: EventLog, session: str) -> None:
        self._log = log
        self._session = session
        self._read_up_to: dict[str, int] = {}
        self._words = OwnWords()
        self.marks: set[str] = set()
        self.only_by_person = True
        """No agent has given this session a task or a message. Its own workers know no more than it does."""

    def catch_up(self, sessions: Sequence[str]) -> None:
        rewound = False
        for session in sessions:
            for event in self._log.replay(session, _TYPES, self._read_up_to.get(session, 0)):
                self._read_up_to[session] = event.seq or 0
                rewound |= isinstance(event, events.Rewound)
                self._read(event)
        if rewound:  # An address that the person has taken back is no longer given.
            self.marks.clear()
            for session in sessions:
                for event in history(self._log, session, _TYPES):
                    self._read(event)

    def _read(self, event: events.Event) -> None:
        if isinstance(event, events.Message) and event.role == "user" and event.session == self._session:
            self.only_by_person &= _is_the_persons(event) or event.from_worker is not None
        for text in self._words.of(event):
            self.marks.update(marks_in_message(text))
