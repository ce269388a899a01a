"""The API's routes. A docstring here is the route's description in the OpenAPI document."""

import asyncio

from aiohttp import web
from pydantic import Field

from bridge import __version__
from bridge.hub.audit import AuditPage, AuditQuery, search_decisions
from bridge.hub.checking import Checked, Checker, CheckRequest
from bridge.hub.hub import Hub
from bridge.model.adapter import ModelInfo
from bridge.model.cards import Card
from bridge.model.errors import InvalidInput
from bridge.model.events import CardClosed, TaggedEvent
from bridge.model.modes import Mode
from bridge.model.records import Record, Request
from bridge.model.requests import Accepted, Answer, HostStatus, NewMessage, NewSession, SessionChange, Stop
from bridge.model.sessions import Session
from bridge.sandbox.probe import SandboxStatus
from bridge.server.guard import HEALTH_PATH
from bridge.server.routing import Routes
from bridge.server.stream import stream_to

routes = Routes()

_LARGEST_SEQ = 2**63 - 1


class Health(Record):
    ok: bool
    version: str


class About(Record):
    version: str
    demo: bool = Field(description="Whether the model is the scripted one.")
    sandbox: SandboxStatus


class SessionList(Record):
    sessions: list[Session]
    seq: int = Field(description="Stream after this to miss no change.")


class EventPage(Record):
    events: list[TaggedEvent]


class CardList(Record):
    cards: list[Card]


class HostList(Record):
    hosts: list[HostStatus]


class ModelList(Record):
    models: list[ModelInfo]


class After(Request):
    after: int = Field(default=0, ge=0, le=_LARGEST_SEQ)


class StreamFrom(Request):
    after: int | None = Field(default=None, ge=0, le=_LARGEST_SEQ, description="Leave out for live events only.")
    session: str | None = Field(default=None, description="Leave out for all sessions.")


@routes.route("GET", HEALTH_PATH)
async def health() -> Health:
    """Needs no token."""
    return Health(ok=True, version=__version__)


@routes.route("GET", "/api/hub")
async def about(hub: Hub) -> About:
    """How this hub is set up."""
    return About(version=__version__, demo=hub.around.demo, sandbox=hub.around.sandbox)


@routes.route("POST", "/api/sessions", status=201)
async def create_session(hub: Hub, body: NewSession) -> Session:
    """The host starts with the first message."""
    return hub.create_session(body)


@routes.route("GET", "/api/sessions")
async def list_sessions(hub: Hub) -> SessionList:
    """Oldest first."""
    return SessionList(seq=hub.last_seq(), sessions=hub.sessions())


@routes.route("GET", "/api/sessions/{session}")
async def get_session(hub: Hub, session: str) -> Session:
    """One session."""
    return hub.session(session)


@routes.route("PATCH", "/api/sessions/{session}")
async def change_session(hub: Hub, session: str, body: SessionChange) -> Session:
    """A mode holds from the next tool call, mid-turn too, and a model from the next turn."""
    return await hub.change_session(session, body)


@routes.route("POST", "/api/sessions/{session}/messages", status=202)
async def send_message(hub: Hub, session: str, body: NewMessage) -> Accepted:
    """Answers once the message is stored. `/plan`, `/build` and `/mode` are carried out at once."""
    return await hub.send(session, body)


@routes.route("DELETE", "/api/sessions/{session}/messages/{message}")
async def drop_message(hub: Hub, session: str, message: str) -> Session:
    """Takes a queued message back."""
    return hub.drop_message(session, message)


@routes.route("GET", "/api/sessions/{session}/images/{image}")
async def get_image(hub: Hub, session: str, image: str) -> web.StreamResponse:
    """An image that came with a message."""
    return web.FileResponse(hub.image(session, image), headers={"Content-Type": f"image/{image.rpartition('.')[2]}"})


@routes.route("POST", "/api/sessions/{session}/stop")
async def stop_session(hub: Hub, session: str, body: Stop) -> Session:
    """Ends the turn, its cards and the session's commands. The session stays usable."""
    return await hub.stop(session, body)


@routes.route("GET", "/api/sessions/{session}/events", answer=EventPage)
async def list_events(hub: Hub, session: str, query: After) -> web.Response:
    """One page, oldest first. Only an empty page means the end."""
    page = b",".join(hub.event_page(session, query.after))
    return web.Response(body=b'{"events":[%s]}' % page, content_type="application/json")


@routes.route("GET", "/api/cards")
async def list_cards(hub: Hub) -> CardList:
    """The open ones, oldest first."""
    return CardList(cards=hub.cards())


@routes.route("POST", "/api/cards/{card}")
async def answer_card(hub: Hub, card: str, body: Answer) -> CardClosed:
    """409 if the card is already settled."""
    return hub.answer(card, body)


@routes.route("POST", "/api/check")
async def check(hub: Hub, body: CheckRequest) -> Checked:
    """The decision that a call would get. Nothing is run or logged."""
    if body.session is not None and body.cwd is None:
        return Checker.in_session(hub.around, hub.session(body.session), body.mode).check(body)
    if body.cwd is not None and body.session is None:
        return Checker.in_folder(hub.around, body.cwd, body.mode or Mode.ASK).check(body)
    raise InvalidInput("Give either `cwd` or `session`.")


@routes.route("GET", "/api/audit")
async def audit(hub: Hub, query: AuditQuery) -> AuditPage:
    """One page of the decisions of all sessions, newest first."""
    if query.session is not None:
        hub.session(query.session)
    return await asyncio.to_thread(search_decisions, hub.around, query)


@routes.route("GET", "/api/hosts")
async def list_hosts(hub: Hub) -> HostList:
    """Asks each host for its version and login, which takes a few seconds."""
    return HostList(hosts=await hub.host_statuses())


@routes.route("GET", "/api/hosts/{host}/models")
async def list_models(hub: Hub, host: str) -> ModelList:
    """The models that the host offers."""
    return ModelList(models=await hub.models(host))


@routes.route("GET", "/api/stream", status=101)
async def stream(hub: Hub, request: web.Request, query: StreamFrom) -> web.StreamResponse:
    """A WebSocket with one event a text frame: those stored after `after`, then live."""
    with hub.feed.subscribe(query.after, query.session and hub.session(query.session).id) as subscription:
        return await stream_to(request, subscription)
