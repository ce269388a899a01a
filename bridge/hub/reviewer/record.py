"""What the reviewer has denied in a session, and which of that a person has overruled."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bridge.hub.reviewer.evidence import call_shown
from bridge.model import events
from bridge.model.cards import Permission
from bridge.model.sessions import Session
from bridge.store.log import EventLog

MAX_IN_A_ROW, MAX_IN_A_SESSION = 3, 20


@dataclass
class Denials:
    """It is read from the whole log, so neither a restart, a move nor a rewind starts the count anew."""

    standing: dict[str, events.ReviewerAsked] = field(default_factory=dict)
    """By card."""
    overruled: dict[str, events.ReviewerAsked] = field(default_factory=dict)
    """Those whose call has yet to be sent again."""
    in_a_row: int = 0

    @classmethod
    def of(cls, log: EventLog, state: Session) -> "Denials":
        denials, asked = cls(), dict[str, events.ReviewerAsked]()
        for session in (*state.earlier, state.id):
            for event in log.replay(session, ("reviewer.asked", "reviewer.overruled", "card.closed")):
                match event:
                    case events.ReviewerAsked():
                        asked[event.card] = event
                    case events.CardClosed(by="reviewer", outcome="deny") if event.card in asked:
                        denials.standing[event.card] = asked[event.card]
                        denials.in_a_row += 1
                    case events.CardClosed(by="reviewer" | "user", outcome="allow"):
                        denials.overruled.pop(event.overrules or "", None)
                        denials.in_a_row = 0
                    case events.ReviewerOverruled() if event.card in denials.standing:
                        denials.overruled[event.card] = denials.standing.pop(event.card)
                        denials.in_a_row = 0
        return denials

    @property
    def too_many(self) -> str | None:
        if len(self.standing) >= MAX_IN_A_SESSION:
            return f"The reviewer has denied {len(self.standing)} calls in this session, so you are asked."
        if self.in_a_row >= MAX_IN_A_ROW:
            return f"The reviewer has denied {self.in_a_row} calls in a row, so you are asked."
        return None

    def overruling(self, permission: Permission, used: Collection[str]) -> str | None:
        """The overruled card, not among `used`, that showed this very call with the same run plan."""

        def is_same(other: Permission | None) -> bool:
            return other is not None and _meaning(other) == _meaning(permission)

        same = (card for card, asked in self.overruled.items() if is_same(asked.details.permission))
        return next((card for card in same if card not in used), None)


def _meaning(permission: Permission) -> object:
    return call_shown(permission), permission.rule, permission.paths, permission.run
