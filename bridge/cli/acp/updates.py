"""A session's events as the protocol's updates. Nothing here does I/O."""

import secrets
from collections.abc import Iterator

from acp import schema

from bridge.cli.acp.calls import CallUpdate, EditorCalls
from bridge.cli.acp.content import literal, text_block
from bridge.cli.client import Json

Update = (
    CallUpdate
    | schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.ConfigOptionUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
    | schema.SessionUpdateNotice
)
_BROKE_OFF = "That broke off, and the model was asked again."


def said_by_bridge(text: str) -> Update:
    """Takes Markdown. The blank lines set it apart in an editor that joins all chunks."""
    return schema.AgentMessageChunk(content=text_block(f"\n\n{text}\n\n"), message_id=secrets.token_hex(8))


class UpdateTranslator:
    def __init__(self, cwd: str, shows_notices: bool) -> None:
        self.calls = EditorCalls(cwd)
        self.typed_here: set[str] = set()
        """The editor shows these messages already."""
        self._shows_notices = shows_notices
        self._streamed: dict[str, str] = {}
        self._queued: dict[str, Json] = {}

    def notice(self, text: str, level: str = "info") -> Update:
        if self._shows_notices:
            return schema.SessionUpdateNotice(severity=level, title=text)
        return said_by_bridge("> bridge: " + literal(text).replace("\n", "\n> "))

    def updates(self, event: Json) -> Iterator[Update]:
        match event:
            case {"type": "text.delta" | "reasoning.delta", "agent": None}:
                yield from self._piece(event, event["message"], event["offset"])
            case {"type": "message", "role": "assistant", "agent": None} | {"type": "reasoning", "agent": None}:
                if not event["text"].strip().startswith(self._streamed.get(event["id"], "").strip()):
                    del self._streamed[event["id"]]
                    yield self.notice(_BROKE_OFF)
                yield from self._piece(event, event["id"], 0)
                del self._streamed[event["id"]]
            case {"type": "message.retracted", "message": message} if self._streamed.pop(message, None):
                yield self.notice(_BROKE_OFF)
            case {"type": "message", "from_worker": str()}:
                yield self.notice(event["text"].partition("\n")[0])
            case {"type": "message", "role": "user", "imported": True}:
                yield from _from_user(event)
            case {"type": "message", "role": "user", "resumes": False} if event["id"] not in self.typed_here:
                self._queued[event["id"]] = event
            case {"type": "turn.started" | "message.steered", "message": message} if message in self._queued:
                yield from _from_user(self._queued.pop(message))
            case {"type": "todos", "agent": None}:
                yield _plan(event["todos"])
            case {"type": "notice"}:
                yield self.notice(event["text"], event["level"])
            case _:
                yield from filter(None, [self.calls.update(event)])
                yield from map(self.notice, _remarks(event))

    def _piece(self, event: Json, message: str, offset: int) -> Iterator[Update]:
        """A stream that reconnects sends the text so far again."""
        shown = self._streamed.get(message, "")
        news = event["text"][max(len(shown) - offset, 0) :]
        self._streamed[message] = shown + news
        if news:
            chunk = schema.AgentThoughtChunk if event["type"].startswith("reasoning") else schema.AgentMessageChunk
            yield chunk(content=text_block(news), message_id=message)


def _from_user(message: Json) -> Iterator[Update]:
    text = message["text"] + "".join(f" [{each['name']}]" for each in message["files"])
    if text:
        yield schema.UserMessageChunk(content=text_block(text), message_id=message["id"])
    for image in (each for each in message["images"] if "data" in each):
        block = schema.ImageContentBlock(data=image["data"], mime_type=image["media_type"])
        yield schema.UserMessageChunk(content=block, message_id=message["id"])


def _plan(todos: list[Json]) -> Update:
    entries = [
        schema.PlanEntry(content=each["text"], status=each["status"], priority=each["priority"] or "medium")
        for each in todos
        if each["status"] != "cancelled"
    ]
    return schema.AgentPlanUpdate(entries=entries)


def _remarks(event: Json) -> list[str]:
    match event:
        case {"type": "message.expanded"}:
            return list(event["notes"])
        case {"type": "compacted"}:
            return ["The conversation was compacted."]
        case {"type": "paused"}:
            return [f"Paused. {event['pause']['text']}"]
        case {"type": "cut", "cut": {"resumes": True, "text": text}}:
            return [text]
        case {"type": "decision", "within": str(), "decision": "deny"}:
            return [f"{event['title']}. {event['reason']}"]
        case {"type": "rewound"}:
            what = " and ".join(f"the {each}" for each in ("files", "conversation") if event[each])
            return [f"Rewound {what}." if event["undoes"] is None else f"Undid the rewind of {what}."]
        case {"type": "session.updated", "moved_to": str(moved)}:
            return [f"The conversation goes on in session {moved}, on another host."]
        case {"type": "turn.ended", "status": "stopped", "paused": False, "cause": str(cause)}:
            return [cause]
    return []
