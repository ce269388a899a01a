"""A session that refuses every card, for good."""

from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers import family
from bridge.model.errors import Conflict
from bridge.model.events import SessionUpdated


def set_refusing(registry: SessionRegistry, live: LiveSession, refuses: bool) -> None:
    if refuses:
        for each in (live, *family.descendants(registry, live)):
            _refuse(each)
    elif live.state.refuse_cards:
        raise Conflict("This session refuses cards for good. Start a new one to be asked again.")


def follow_parent(registry: SessionRegistry, live: LiveSession) -> None:
    """For a worker that was still being made, or that another process had, when its parent began to refuse."""
    if live.state.parent and (parent := registry.find(live.state.parent)) and parent.refuse_cards:
        _refuse(live)


def _refuse(live: LiveSession) -> None:
    if not live.state.refuse_cards:
        live.journal.record(SessionUpdated(refuse_cards=True))
        live.cards.refuse_open()
