"""One thing that a call would do, and the row of the table that it falls under."""

from dataclasses import dataclass

from bridge.policy.table import Rule


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    what: str
    """A clause that can follow "because"."""
    path: str | None = None
    hidden_by_sandbox: bool = False
    """A secret or a control file that the command does not name, and could not reach when confined."""
    instead: str | None = None
    """How the model can recover."""
    host: str | None = None
    """The domain that an allow rule could name to lift it."""
