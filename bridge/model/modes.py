"""The six modes, and ceilings on them."""

from dataclasses import dataclass
from enum import StrEnum


class Mode(StrEnum):
    """Listed in order of what they can change."""

    READ_ONLY = "read-only"
    PLAN = "plan"
    ASK = "ask"
    WORKSPACE = "workspace"
    AUTO = "auto"
    FULL = "full"

    @property
    def rank(self) -> int:
        return list(Mode).index(self)

    @property
    def can_write(self) -> bool:
        return self.rank >= Mode.ASK.rank

    @property
    def ruled_as(self) -> "Mode":
        """The mode whose rulings it has. `auto` differs from `workspace` only in who answers the cards."""
        return Mode.WORKSPACE if self is Mode.AUTO else self

    @property
    def summary(self) -> str:
        return _SUMMARIES[self]


def lower(one: Mode, other: Mode) -> Mode:
    return one if one.rank <= other.rank else other


# It is no `Record`, since every command imports this module and most need no pydantic.
@dataclass(frozen=True)
class Ceiling:
    mode: Mode
    reason: str
    """A whole sentence, for the person and the model."""


def lowest(*ceilings: Ceiling | None) -> Ceiling | None:
    """The first, among equals."""
    return min(filter(None, ceilings), key=lambda ceiling: ceiling.mode.rank, default=None)


def capped(requested: Mode, ceiling: Ceiling | None) -> tuple[Mode, str | None]:
    """The effective mode, and why it is lower if it is."""
    return (ceiling.mode, ceiling.reason) if ceiling and ceiling.mode.rank < requested.rank else (requested, None)


_SUMMARIES = {
    Mode.READ_ONLY: "Reads the workspace and changes nothing.",
    Mode.PLAN: "Explores and proposes a plan, and changes nothing until you approve it.",
    Mode.ASK: "Reads freely, and asks before each edit or command that could change something.",
    Mode.WORKSPACE: "Works freely inside the workspace, and asks before reaching outside it.",
    Mode.AUTO: "Works as in workspace, with a small model that answers most cards for you.",
    Mode.FULL: "Does anything without asking, except name a secret.",
}
