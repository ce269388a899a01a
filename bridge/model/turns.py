"""What the gate, cards and tools may know of a session's turn."""

from typing import Protocol

from bridge.model.causes import Cause


class TurnView(Protocol):
    @property
    def stopped(self) -> bool:
        """Whether the session was stopped. Until its next message, no call starts and no card stays open."""

    @property
    def stopped_by(self) -> Cause | None: ...

    @property
    def unattended(self) -> bool:
        """Whether nobody is there to answer, so that each card is settled as it opens."""
