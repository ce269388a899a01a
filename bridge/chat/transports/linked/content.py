"""Reads the body of a WhatsApp message."""

import base64
from typing import Any

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message

from bridge.chat.transports.limits import IMAGE_TYPES

_OTHER_MEDIA = {
    "audioMessage": "voice message",
    "videoMessage": "video",
    "ptvMessage": "video message",
    "documentMessage": "file",
    "stickerMessage": "sticker",
    "contactMessage": "contact",
    "contactsArrayMessage": "contact",
    "locationMessage": "location",
    "liveLocationMessage": "location",
    "eventMessage": "event",
    **{f"pollCreationMessage{version}": "poll" for version in ("", "V2", "V3", "V5", "V6")},
}
_KINDS = {"extendedTextMessage", "imageMessage", *_OTHER_MEDIA}


def read_content(message: Message) -> dict[str, Any] | None:
    """Fields of `Incoming`, with `image` as what a download needs. None for reactions, edits and housekeeping."""
    kind, part = _main_part(message)
    if part is None:
        return {"text": message.conversation} if message.conversation else None
    context: ContextInfo = part.contextInfo
    is_image = kind == "imageMessage" or (kind == "documentMessage" and part.mimetype in IMAGE_TYPES)
    is_reply = bool(context.stanzaID) or context.HasField("quotedMessage")
    return {
        "text": _text(message),
        "forwarded": context.isForwarded or context.forwardingScore > 0,
        "quoted": _text(context.quotedMessage) if is_reply else None,
        "quoted_id": context.stanzaID or None,
        "image": _ticket(kind, part) if is_image else None,
        "other_media": None if is_image else _OTHER_MEDIA.get(kind),
    }


def _main_part(message: Message) -> tuple[str, Any]:
    return next(((field.name, part) for field, part in message.ListFields() if field.name in _KINDS), ("", None))


def _text(message: Message) -> str:
    _, part = _main_part(message)
    text = message.conversation or getattr(part, "text", "") or getattr(part, "caption", "")
    # protobuf gives bytes for a string that is not UTF-8.
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)


def _ticket(kind: str, part: Any) -> dict[str, Any]:
    """Leaves out the URL, which the sender chose. Without it whatsmeow asks WhatsApp's own servers for the path."""
    names = ("directPath", "mediaKey", "fileSHA256", "fileEncSHA256", "fileLength", "mimetype")
    fields: dict[str, Any] = {kind: {name: getattr(part, name) for name in names}}
    return {"ticket": base64.b64encode(Message(**fields).SerializeToString()).decode(), "size": part.fileLength}
