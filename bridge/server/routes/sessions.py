"""Sessions, their messages and their cards."""

from aiohttp import web
from pydantic import Field

from bridge.hub.hub import Hub
from bridge.model.cards import Card, PlanChange
from bridge.model.events import CardClosed
from bridge.model.history import PastConversation
from bridge.model.records import Record
from bridge.model.requests import Accepted, Answer, Move, NewMessage, NewSession, SessionChange, Stop
from bridge.model.sessions import Session
from bridge.server.routing import Routes

routes = Routes()


class SessionList(Record):
    sessions: list[Session]
    seq: int = Field(description="Stream after this to miss no change.")


class CardList(Record):
    cards: list[Card]


class ConversationList(Record):
    conversations: list[PastConversation]


@routes.route("POST", "/api/sessions", status=201)
async def create_session(hub: Hub, body: NewSession) -> Session:
    """The host starts with the first message."""
    return await hub.start_session(body)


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
    """Ends the turn, its cards and the commands that it began. The session stays usable."""
    return await hub.stop(session, body)


@routes.route("POST", "/api/sessions/{session}/move", status=201)
async def move_session(hub: Hub, session: str, body: Move) -> Session:
    """Stops and archives the session, and answers with a new one that has its transcript, plan and queue."""
    return await hub.move_session(session, body)


@routes.route("GET", "/api/conversations")
async def list_conversations(hub: Hub) -> ConversationList:
    """Those that were held in the hosts' own terminals, and that no session carries on yet."""
    return ConversationList(conversations=await hub.past_conversations())


@routes.route("GET", "/api/cards")
async def list_cards(hub: Hub) -> CardList:
    """The open ones, oldest first."""
    return CardList(cards=hub.cards())


@routes.route("POST", "/api/cards/{card}")
async def answer_card(hub: Hub, card: str, body: Answer) -> CardClosed:
    """409 if the card is already settled."""
    return hub.answer(card, body, "person")


@routes.route("PATCH", "/api/cards/{card}")
async def edit_plan(hub: Hub, card: str, body: PlanChange) -> Card:
    """Changes what a plan's card shows, and so what every way of approving it approves."""
    return hub.edit_plan(card, body)
