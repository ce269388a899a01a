"""The five modes."""

from enum import StrEnum


class Mode(StrEnum):
    """Listed in order of what they can change."""

    READ_ONLY = "read-only"
    PLAN = "plan"
    ASK = "ask"
    WORKSPACE = "workspace"
    FULL = "full"

    @property
    def rank(self) -> int:
        return list(Mode).index(self)

    @property
    def can_write(self) -> bool:
        return self.rank >= Mode.ASK.rank

    @property
    def summary(self) -> str:
        return _SUMMARIES[self]


_SUMMARIES = {
    Mode.READ_ONLY: "Reads the workspace and changes nothing.",
    Mode.PLAN: "Explores and proposes a plan, and changes nothing until you approve it.",
    Mode.ASK: "Reads freely, and asks before each edit or command that could change something.",
    Mode.WORKSPACE: "Works freely inside the workspace, and asks before reaching outside it.",
    Mode.FULL: "Does anything without asking, except name a secret.",
}
