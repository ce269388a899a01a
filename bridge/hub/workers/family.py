"""Who is above and below a session."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bridge.hub.session.session import LiveSession
from bridge.model.errors import Conflict
from bridge.model.sessions import Session

if TYPE_CHECKING:
    from bridge.hub.hub import Hub


def children(hub: "Hub", live: LiveSession) -> Iterator[LiveSession]:
    for child in hub.log.children(live.state.id):
        with contextlib.suppress(Conflict):  # another process has it, and applies the ceiling at each turn
            yield hub.drive(child.id)


def descendants(hub: "Hub", live: LiveSession) -> list[LiveSession]:
    """Each comes before its own workers."""
    return [each for child in children(hub, live) for each in (child, *descendants(hub, child))]


def top_of(hub: "Hub", session: Session) -> str:
    return top_of(hub, hub.session(session.parent)) if session.parent else session.id
