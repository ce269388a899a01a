"""The blocklist of config.toml, as secrets of a session."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bridge.hub.machine.places import with_real
from bridge.model.places import Places
from bridge.policy.globs import anchored, at_any_depth
from bridge.policy.patterns.paths import is_affordable

_needs_a_search = re.compile(r"\*\*|[?[]").search


def with_blocklist(places: Places, entries: Sequence[str], roots: Sequence[str]) -> Places:
    """A relative entry starts at each of `roots`."""
    entries = [entry for entry in entries if "\0" not in entry]
    fixed = (anchored(entry, root, places.home) for entry in entries if "**" not in entry for root in roots)
    searched = (
        anchored(entry, root, places.home)
        for entry in map(at_any_depth, filter(is_affordable, entries))
        for root in (*roots, *([places.repository] if places.repository and entry.startswith("**") else []))
        if _needs_a_search(entry)
    )
    blocked = tuple(dict.fromkeys((*places.blocked, *searched)))
    return replace(places, secrets=(*places.secrets, *with_real(fixed)), blocked=blocked)
