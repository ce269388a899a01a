"""What can be chosen for a session beside its model: how hard that thinks, and which of the host's agents it is."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from bridge.model.efforts import EFFORTS as EFFORTS
from bridge.model.efforts import Effort as Effort
from bridge.model.records import Record
from bridge.model.validation import must_be

AgentName = Annotated[
    str,
    Field(pattern=r"^[^\s\x00-\x1f-][^\x00-\x1f]{0,199}$", description="One of the host's own agents."),
    must_be("the name of one of the host's agents"),
]


class AgentInfo(Record):
    name: str
    description: str = ""


def on_the_scale(levels: Iterable[object]) -> tuple[Effort, ...]:
    """Those of a host's levels that the scale has, in its order."""
    offered = list(levels)
    return tuple(effort for effort in EFFORTS if effort in offered)


def nearest_effort(wanted: Effort, offered: Iterable[Effort]) -> Effort | None:
    """Of two that are as near, the lower, which costs less. None if the model has no levels."""
    rank = EFFORTS.index
    return min(offered, key=lambda effort: (abs(rank(effort) - rank(wanted)), rank(effort)), default=None)


def effort_caveat(wanted: Effort, offered: tuple[Effort, ...], model: str) -> str | None:
    """What to tell a person whose model lacks the level."""
    if wanted in offered:
        return None
    if not offered:
        return f"{model} has no levels of effort, so {wanted} has no effect on it."
    return f"{model} has no effort {wanted}, so it gets {nearest_effort(wanted, offered)}. It has {', '.join(offered)}."
