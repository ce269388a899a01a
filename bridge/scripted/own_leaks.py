"""What `bridge doctor --prove` must know of a host to try the ways out that depend on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.scripted.script import Step


@dataclass(frozen=True, slots=True)
class OwnLeaks:
    """A host's `scripted_module` can have `own_leaks(home, notes)`, which returns this."""

    saved: Mapping[str, Path]
    """Where the host would have saved another project's work, by kind, such as `output` or `memory`."""
    writer: Mapping[str, str]
    """The user's settings, by path, with which the host adds to the file `notes` in a turn, with no tool call."""
    fetch: Callable[[str], Step] | None = None
    """A call of its own tool for fetching an address, if that tool works with nothing but loopback."""
    refusal: str | None = None
    """Words of the error with which it refuses to start with `writer`, where the sandbox cannot enclose a host."""
