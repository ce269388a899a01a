"""What comes back from a peer, in terms that need no SDK."""

from dataclasses import dataclass, field

from bridge.model.errors import BridgeError


class PeerFailure(BridgeError):
    """The message is the hub's own. `quoted` is text that the peer may have chosen."""

    def __init__(self, message: str, quoted: str = "") -> None:
        super().__init__(message)
        self.quoted = quoted


class TaskGone(PeerFailure):
    pass


@dataclass(frozen=True, slots=True)
class PeerFile:
    name: str
    data: bytes


Piece = str | PeerFile


@dataclass(slots=True)
class PeerAnswer:
    """It is filled in as the peer speaks, so that a call which is cut off still has the task's id and its text."""

    context: str = ""
    task: str = ""
    state: str = ""
    """A2A's state in lower case, such as `input_required`. It is empty until the peer has said something."""
    status: list[Piece] = field(default_factory=list)
    """The message that came with that state."""
    progress: list[Piece] = field(default_factory=list)
    """Earlier messages."""
    artifacts: dict[str, list[Piece]] = field(default_factory=dict)
    cancelled: bool | None = None
    """Whether the peer agreed to cancel its task, if it was asked to."""

    @property
    def is_over(self) -> bool:
        return self.state in ("completed", "failed", "canceled", "rejected")

    @property
    def is_settled(self) -> bool:
        return self.is_over or self.state in ("input_required", "auth_required")

    def pieces(self) -> list[Piece]:
        """Some agents give their whole answer as messages of progress."""
        made = [piece for artifact in self.artifacts.values() for piece in (*artifact, "\n\n")]
        return [*made, *self.status] or self.progress
