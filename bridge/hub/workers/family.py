"""Who is above and below a session."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict
from bridge.model.sessions import Session

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


def children(registry: SessionRegistry, live: LiveSession) -> Iterator[LiveSession]:
    for child in registry.log.children(live.state.id):
        with contextlib.suppress(Conflict):  # Another process has it, and applies the ceiling at each turn.
            yield registry.drive(child.id)


def descendants(registry: SessionRegistry, live: LiveSession) -> list[LiveSession]:
    """Each comes before its own workers."""
    return [each for child in children(registry, live) for each in (child, *descendants(registry, child))]


def top_of(registry: SessionRegistry, session: Session) -> str:
    return top_of(registry, registry.session(session.parent)) if session.parent else session.id
