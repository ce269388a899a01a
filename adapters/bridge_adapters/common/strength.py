"""No host says how capable its models are, but their makers' names for them do."""

import re

_SMALL = {"haiku", "luna", "mini", "spark", "nano", "flash", "lite", "small"}
_LARGE = {"opus", "fable", "astra", "sol", "pro", "max", "ultra", "large"}


def strength_of(name: str) -> int:
    """On the scale of `ModelInfo.strength`."""
    words = set(re.split(r"[\W_]", name.rpartition("/")[2].lower()))
    return 1 if words & _SMALL else 3 if words & _LARGE else 2
