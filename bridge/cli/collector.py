"""When Python looks for garbage. Modules are none, yet looking through them as they load takes a sixth of a start."""

import gc

_USUAL = gc.get_threshold()
_WHILE_LOADING = 200_000
"""The objects that may be made between two collections. That bounds the garbage of a command that runs for hours."""


def collect_rarely() -> None:
    gc.set_threshold(_WHILE_LOADING)


def collect_as_usual() -> None:
    """For a hub that has started, and whose memory matters more from now on."""
    gc.collect()
    gc.set_threshold(*_USUAL)
