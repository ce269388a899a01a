"""The classifier's answer."""

from dataclasses import dataclass

from bridge.model.tool_kinds import Kind as Kind


@dataclass(frozen=True, slots=True)
class McpReport:
    kind: Kind
    why: str
    """A short plain phrase, such as "its name says that it changes files"."""
    reads: tuple[str, ...] = ()
    """Local paths that it would read."""
    writes: tuple[str, ...] = ()
    """Local paths that it would write. A RUN or OTHER call can name some too, beside its main effect."""
    mentions: tuple[str, ...] = ()
    """Every other argument string that could be a local path. Only good for spotting secrets."""
    urls: tuple[str, ...] = ()
    remote: bool = False
    """A WRITE that goes to a hosted repository or service and not to this machine."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one piece of evidence says."""

    kind: Kind
    why: str
    open: bool = False
    """The kind is only a fallback: a hint or a selecting argument may still show a read."""


STRICTNESS = (Kind.READ, Kind.BROWSE, Kind.WRITE, Kind.OTHER, Kind.RUN)
"""WRITE comes before OTHER because a write in the workspace can pass with no card."""


def strictest(*verdicts: Evidence) -> Evidence:
    """Firm evidence of an effect wins over mere doubt, and doubt wins over a read."""

    def weight(verdict: Evidence) -> tuple[bool, int]:
        return not verdict.open and verdict.kind not in (Kind.READ, Kind.BROWSE), STRICTNESS.index(verdict.kind)

    return max(verdicts, key=weight)
