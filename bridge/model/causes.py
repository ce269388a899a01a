"""Why a turn and its cards were ended before their time."""

from dataclasses import dataclass

from bridge.model.cards import SettledBy


@dataclass(frozen=True, slots=True)
class Cause:
    text: str | None
    """A sentence for the person and the model. None when the person pressed Stop, which needs no explaining."""
    by: SettledBy = "hub"


USER = Cause(None, "stop")
SHUTDOWN = Cause("The hub was shut down or restarted.", "restart")
ARCHIVED = Cause("The session was archived.")
