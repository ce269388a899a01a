"""Reads what the WhatsApp Cloud API says: its messages and its errors."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from bridge.chat.transport import Incoming, Undeliverable
from bridge.chat.transports.limits import IMAGE_TYPES

_NOT_MESSAGES = {"reaction", "system", "request_welcome", "edit", "revoke"}
_OTHER_MEDIA = {
    "audio": "voice message",
    "video": "video",
    "document": "file",
    "sticker": "sticker",
    "location": "location",
    "contacts": "contact",
}
_BUSY = {2, 4, 80007, 130429, 131016, 131057, 133004, 2494100}
_OF_THE_REQUEST = {100, 130472, 131008, 131009, 131021, 131026, 131049, 131050, 131051, 131052, 131053, 131062}
_BAD_TOKEN = "WhatsApp does not accept the access token. It may have expired"
_RESTRICTED = "Meta has restricted the business account"
_TO_FIX = {
    **dict.fromkeys([0, 190], _BAD_TOKEN),
    **dict.fromkeys([3, 10, 131005, *range(200, 300)], "The access token lacks a permission"),
    **dict.fromkeys([368, 130497, 131031, 131048, 131064], _RESTRICTED),
    131030: "Add this recipient to the test number's list in Meta's dashboard",
    131037: "The business number needs an approved display name",
    131042: "The business account has a payment problem",
    131045: "The business number has a registration problem",
    133010: "The business number is not registered with the Cloud API",
}


def read_error(error: object, status: int, redacted: Callable[[str], str]) -> Undeliverable:
    """Goes by the code, since Meta's HTTP statuses say little."""
    if not isinstance(error, dict) or not isinstance(code := error.get("code"), int):
        return Undeliverable(f"WhatsApp gave an answer that bridge cannot read (HTTP {status}).", "retry")
    data = error.get("error_data")
    details = data.get("details") if isinstance(data, dict) else None
    said = f"{code}: {redacted(str(details or error.get('message') or error.get('title')))}"
    if code == 131047:
        return Undeliverable("WhatsApp delivers only within 24 hours of your last message. Write to go on.", "hold")
    if code == 131056:
        return Undeliverable(f"WhatsApp asks for a pause ({said}).", "retry", 6)
    if code in _TO_FIX:
        return Undeliverable(f"{_TO_FIX[code]} ({said}).", "fix")
    if code == 33 or (code == 100 and error.get("error_subcode") == 33):
        return Undeliverable(f"WhatsApp does not know this id. Check phone_number_id ({said}).", "fix")
    if code in _BUSY or error.get("is_transient") is True or status >= 500 or status == 429:
        return Undeliverable(f"WhatsApp is busy ({said}).", "retry")
    if code in _OF_THE_REQUEST:
        return Undeliverable(f"WhatsApp refused it ({said}).", "drop")
    return Undeliverable(f"WhatsApp did not take it ({said}).", "retry", unexplained=True)


def read_message(
    message: dict[str, Any], contacts: list[dict[str, Any]], download: Callable[[str], Awaitable[bytes]]
) -> Incoming | None:
    kind, phone, scoped = message["type"], message.get("from"), message.get("from_user_id")
    if kind in _NOT_MESSAGES or not (phone or scoped):
        return None
    content = message[kind] if isinstance(message.get(kind), dict) else {}
    context = message.get("context") or {}
    button = _button(kind, content)
    is_image = kind == "image" or (kind == "document" and content.get("mime_type") in IMAGE_TYPES)
    understood = kind == "text" or is_image or button is not None
    names = (
        contact.get("profile", {}).get("name", "")
        for contact in contacts
        if (phone and contact.get("wa_id") == phone) or (scoped and contact.get("user_id") == scoped)
    )
    return Incoming(
        id=str(message["id"]),
        identities=tuple(f"{form}:{value}" for form, value in (("phone", phone), ("scoped", scoped)) if value),
        address=str(phone or scoped),
        time=float(message["timestamp"]),
        private="group_id" not in message,
        name=str(next(names, "")),
        text=str(content.get("body") or content.get("caption") or ""),
        forwarded=bool(context.get("forwarded") or context.get("frequently_forwarded")),
        quoted="" if "id" in context and button is None else None,
        quoted_id=context.get("id"),
        button=button,
        image=partial(download, str(content["id"])) if is_image else None,
        other_media=None if understood else _OTHER_MEDIA.get(kind, "message of this kind"),
    )


def _button(kind: str, content: dict[str, Any]) -> str | None:
    if kind == "button":
        return str(content["payload"])
    if kind == "interactive" and (choice := content.get("button_reply") or content.get("list_reply")):
        return str(choice["id"])
    return None
