"""Reading what another hub says. Only what fits this hub's own models gets through, and is written anew from them."""

import functools
import re
from typing import TypeVar
from urllib.parse import unquote

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from bridge.model.cards import Card
from bridge.model.errors import abridged
from bridge.model.events import BaseEvent, Event, Notice, TaggedEvent
from bridge.model.machines import BadReply
from bridge.model.records import Record
from bridge.model.sessions import Session

Model = TypeVar("Model", bound=BaseModel)

MAX_REPLY_BYTES = 64 << 20
_MAX_OBJECTS = 100_000
_MAX_VALUES = 2_000_000
_OWN_ID = re.compile(r"[\w-]{0,64}", re.ASCII)
_OWN_IDS = {"session", "card", "parent", "worker", "awaited", "earlier", "planned_in"}
_OWN_IDS |= {"moved_to", "forked_from", "from_session", "from_worker"}
"""In a session, a card or an event, these hold ids that a hub makes. Elsewhere `parent` can be a folder."""
_OTHER_IDS = frozenset(["id", "image", "images", "host", "call", "schedule", "channel"])
"""A host may have made these, so they have no set form."""
_CLIMBING = re.compile(r"(?:^|[/\\])\.\.(?:$|[/\\?#])")
_UNREADABLE = "That machine sent an event which this version of bridge cannot read."


class EventMark(Record):
    """What every event has, of whichever version."""

    type: str
    session: str = ""
    seq: int | None = None
    time: float = 0


def printable(text: str, most: int = 600) -> str:
    """One line, which cannot drive a terminal."""
    return abridged(" ".join("".join(each if each.isprintable() else " " for each in text[: most * 8]).split()), most)


def read_reply(model: type[Model], body: bytes) -> Model:
    _check_extent(body)
    try:
        reply = model.model_validate_json(body)
    except (ValidationError, TypeError, AttributeError):  # A model's own validator may assume a hub's input.
        raise BadReply("Its reply is not one that this version of bridge can read.") from None
    _check_ids(reply)
    return reply


@functools.cache
def _events() -> TypeAdapter[Event]:
    return TypeAdapter(TaggedEvent)


def read_event(frame: bytes) -> Event:
    """One that cannot be read leaves a notice in its place, so that the stream goes on and hides nothing."""
    mark = read_reply(EventMark, frame)
    try:
        event = _events().validate_json(frame)
        _check_ids(event)
    except (ValidationError, BadReply):
        return Notice(session=mark.session, seq=mark.seq, time=mark.time, level="warning", text=_UNREADABLE)
    return event


def read_events(page: bytes) -> list[Event]:
    _check_extent(page)
    try:
        return [read_event(orjson.dumps(each)) for each in orjson.loads(page)["events"]]
    except (ValueError, TypeError, KeyError):
        raise BadReply("Its reply is not a page of events.") from None


def _check_extent(body: bytes) -> None:
    """Millions of empty objects fit in a few megabytes, and would take gigabytes as models or as errors."""
    if len(body) < 2 * _MAX_OBJECTS:
        return
    plain = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if plain.count(b'"') <= 2 * _MAX_VALUES:
        structure = b"".join(plain.split(b'"')[::2])
        if structure.count(b"{") + structure.count(b"[") // 16 <= _MAX_OBJECTS and structure.count(b",") <= _MAX_VALUES:
            return
    raise BadReply("Its reply has too many parts.")


def _check_ids(value: object, field: str = "", has_own_ids: bool = False) -> None:
    """Clients put ids in addresses, where `../../cards/ID` would turn a click on that machine's card to one of ours."""
    if isinstance(value, str):
        is_malformed = has_own_ids and field in _OWN_IDS and not _OWN_ID.fullmatch(value)
        if is_malformed or ((field in _OWN_IDS or field in _OTHER_IDS) and _climbs(value)):
            raise BadReply("Its reply has an id that no hub would make.")
    elif isinstance(value, BaseModel):
        is_named = isinstance(value, Session | Card)
        has_own_ids = has_own_ids or is_named or isinstance(value, BaseEvent | EventMark)
        for name, each in vars(value).items():
            if each:
                _check_ids(each, "session" if name == "id" and is_named else name, has_own_ids)
    elif isinstance(value, list | tuple):
        for each in value:
            _check_ids(each, field, has_own_ids)


def _climbs(text: str) -> bool:
    """A browser drops tabs and line ends from an address, and takes %2e for a dot."""
    return bool(_CLIMBING.search(unquote(re.sub(r"[\x00-\x20]", "", text))))
