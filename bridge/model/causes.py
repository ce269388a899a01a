"""Why a turn and its cards were ended before their time."""

from dataclasses import dataclass

from bridge.model.cards import SettledBy


@dataclass(frozen=True, slots=True)
class Cause:
    text: str | None
    """A sentence for the person and the model. None when the person pressed Stop, which needs no explaining."""
    by: SettledBy = "hub"
    spares_servers: bool = False
    """What earlier turns have left running goes on."""


USER = Cause(None, "stop")
USER_ENDS_TURN = Cause(None, "stop", spares_servers=True)
SHUTDOWN = Cause("The hub was shut down or restarted.", "restart")
ARCHIVED = Cause("The session was archived.")
