"""Stored events, and the live stream."""

from aiohttp import web
from pydantic import Field

from bridge.hub.hub import Hub
from bridge.model.events import TaggedEvent
from bridge.model.records import Record, Request
from bridge.server.routing import Routes
from bridge.server.stream import stream_to

routes = Routes()

_LARGEST_SEQ = 2**63 - 1


class EventPage(Record):
    events: list[TaggedEvent]


class After(Request):
    after: int = Field(default=0, ge=0, le=_LARGEST_SEQ)


class StreamFrom(Request):
    after: int | None = Field(default=None, ge=0, le=_LARGEST_SEQ, description="Leave out for live events only.")
    session: str | None = Field(default=None, description="Leave out for all sessions.")


@routes.route("GET", "/api/sessions/{session}/events", answer=EventPage)
async def list_events(hub: Hub, session: str, query: After) -> web.Response:
    """One page, oldest first. Only an empty page means the end."""
    page = b",".join(hub.event_page(session, query.after))
    return web.Response(body=b'{"events":[%s]}' % page, content_type="application/json")


@routes.route("GET", "/api/stream", status=101)
async def stream(hub: Hub, request: web.Request, query: StreamFrom) -> web.StreamResponse:
    """A WebSocket with one event a text frame: those stored after `after`, then live."""
    with hub.feed.subscribe(query.after, query.session and hub.session(query.session).id) as subscription:
        return await stream_to(request, subscription)
