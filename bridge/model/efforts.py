"""How hard a model thinks. The command line imports this at each start, so it needs no pydantic."""

from typing import Literal, get_args

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
"""One scale for all hosts, in rising order. A model offers a part of it."""
