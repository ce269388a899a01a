"""The ways in which commands can be confined, and what each reports of its trial on this machine."""

from dataclasses import dataclass
from enum import StrEnum

from bridge.model.capabilities import Capability


class BackEnd(StrEnum):
    """In the order in which they are tried."""

    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    SEATBELT = "seatbelt"

    @property
    def label(self) -> str:
        return self.value if self is BackEnd.BUBBLEWRAP else self.value.title()


@dataclass(frozen=True)
class Trial:
    proved: frozenset[Capability] = frozenset()
    """A back end is used only if these include `hide` and `proxy`."""
    complaint: str = ""
    """Why it could not be tried or did not hold, as a clause that names it: "this kernel has no Landlock"."""
    remedy: str | None = None
    program: str | None = None
    """The path of bubblewrap."""
    version: str | None = None
