"""The parts of a session that its proxy works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.journal.journal import Journal
from bridge.model.adapter import Verdict
from bridge.model.calls import Call
from bridge.model.modes import Mode
from bridge.policy.facts import Facts
from bridge.policy.network.downloads import HoldsKey
from bridge.sandbox.interface import SessionPorts


@dataclass(slots=True)
class Surroundings:
    journal: Journal
    context: Context
    folder: Path
    """The hub's own, out of every command's sight."""
    facts: Callable[[], Facts]
    pass_request: Callable[[Call], Awaitable[Verdict]]
    ports: Callable[[], SessionPorts | None]
    holds_key: HoldsKey
    """Whether a text has the value of one of the project's keys in it, in any usual encoding."""
    allowed_logins: set[tuple[str, int, str]] = field(default_factory=set)
    """The host, the port and the `asks` of each registry that a person has allowed."""
    card_unanswered: bool = False
    """The last card for a connection has had no answer, as when the host's time limit ended its command."""

    @property
    def mode(self) -> Mode:
        """The one in which connections are decided. A server from before a `/review` goes on as it was."""
        state = self.journal.state
        return state.command_mode if state.mode is Mode.READ_ONLY else state.mode
