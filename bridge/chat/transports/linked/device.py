"""Drives neonize for the hub. It sees every chat of the account, and passes on only what was written to bridge."""

import asyncio
import base64
import logging
import re
from collections import deque
from contextlib import suppress
from typing import Any

from neonize.aioze import events
from neonize.aioze.client import NewAClient
from neonize.exc import GetJIDFromStoreError
from neonize.proto.Neonize_pb2 import JID
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.enum import ChatPresence, ChatPresenceMedia
from neonize.utils.jid import build_jid

from bridge.chat.transport import Undeliverable
from bridge.chat.transports.limits import check_image_size
from bridge.chat.transports.linked.content import read_content
from bridge.chat.transports.linked.wire import LID_SERVER, PHONE_SERVER, DevicePipe
from bridge.model.tasks import TaskScope

log = logging.getLogger(__name__)

_IDENTITY = {PHONE_SERVER: "phone", LID_SERVER: "lid"}
_ENDINGS: dict[Any, tuple[str, str]] = {
    events.LoggedOutEv: ("WhatsApp has unlinked this device. Link it again.", "forget"),
    events.StreamReplacedEv: ("Another program is using this device's keys. Stop it, then restart bridge.", "halt"),
    events.TemporaryBanEv: ("WhatsApp has banned this account for a time. The phone says for how long.", "halt"),
    events.ClientOutdatedEv: ("WhatsApp no longer accepts this version of neonize. Upgrade it.", "halt"),
    events.ConnectFailureEv: ("WhatsApp refused the connection.", "retry"),
}
_OTHER_EVENTS = (events.MessageEv, events.ConnectedEv, events.DisconnectedEv, events.PairStatusEv)


class Device:
    def __init__(self, wire: DevicePipe, keys: str) -> None:
        self._wire = wire
        self._client = NewAClient(keys)
        self._events: asyncio.Queue[Any] = asyncio.Queue()
        self._sent: deque[str] = deque(maxlen=1000)
        self._tasks = TaskScope()

    async def serve(self) -> None:
        """Returns when the hub is gone. The process then exits, with no wait for tasks that are blocked in Go."""

        async def enqueue(_: NewAClient, event: Any) -> None:
            # neonize runs handlers side by side and loses their exceptions.
            self._events.put_nowait(event)

        self._client.qr(enqueue)
        for kind in (*_OTHER_EVENTS, *_ENDINGS):
            self._client.event(kind)(enqueue)
        self._tasks.spawn(self._connect())
        self._tasks.spawn(self._follow_events())
        async for packet in self._wire.packets():
            self._tasks.spawn(self._answer(packet))

    async def _connect(self) -> None:
        try:
            await self._client.connect()
            await self._client.idle()
            self._events.put_nowait(ConnectionError("it was closed"))
        except Exception as error:
            self._events.put_nowait(error)

    async def _follow_events(self) -> None:
        while True:
            event = await self._events.get()
            try:
                await self._pass_on(event)
            except Exception:
                log.exception("Skipped a %s", type(event).__name__)

    async def _pass_on(self, event: Any) -> None:
        match event:
            case bytes():
                self._wire.write(health={"state": "linking", "qr": event.decode()})
            case Exception():
                self._wire.write(end=f"The connection to WhatsApp failed: {event}", then="retry")
            case events.MessageEv():
                if message := await self._read(event):
                    self._wire.write(message=message)
            case events.ConnectedEv():
                self._wire.write(health={"state": "ready", "account": f"+{(await self._client.get_me()).JID.User}"})
            case events.PairStatusEv() if event.Status == event.ERROR:
                self._wire.write(end=f"Linking failed: {event.Error}", then="halt")
            case events.PairStatusEv() | events.DisconnectedEv():
                self._wire.write(health={"state": "connecting"})
            case _:
                why, then = _ENDINGS[type(event)]
                self._wire.write(end=why, then=then)

    async def _read(self, event: events.MessageEv) -> dict[str, Any] | None:
        info, source = event.Info, event.Info.MessageSource
        if event.IsEdit or info.ID in self._sent or not (content := read_content(event.Message)):
            return None
        private = not source.IsGroup and source.Chat.Server in _IDENTITY
        if source.IsFromMe:
            # This is set on all that the owner writes to anyone.
            me = await self._client.get_me()
            forms = await self._forms(me.JID, me.LID)
            if not private or _address(source.Chat) not in map(_address, forms):
                return None
        else:
            forms = await self._forms(source.Sender, source.SenderAlt)
        return (content if private else {}) | {
            "id": info.ID,
            "identities": [f"{_IDENTITY[form.Server]}:{form.User}" for form in forms],
            "address": _address(forms[0] if private and forms else source.Chat),
            "time": info.Timestamp / 1000,
            "private": private,
            "own_account": source.IsFromMe,
            "name": str(info.Pushname),
        }

    async def _forms(self, *known: JID) -> list[JID]:
        """A person's phone number and LID, in that order, as far as they are known."""
        forms = {jid.Server: jid for jid in reversed(known) if jid.User and jid.Server in _IDENTITY}
        if len(forms) == 1:
            look_up = self._client.get_pn_from_lid if LID_SERVER in forms else self._client.get_lid_from_pn
            with suppress(GetJIDFromStoreError):
                other = await look_up(*forms.values())
                forms.setdefault(other.Server, other)
        return [forms[server] for server in _IDENTITY if server in forms and forms[server].User]

    async def _answer(self, packet: dict[str, Any]) -> None:
        try:
            self._wire.write(call=packet["call"], result=await self._do(packet))
        except Undeliverable as error:
            self._wire.write(call=packet["call"], error=str(error), remedy=error.remedy)
        except Exception as error:
            # whatsmeow's errors reach Python only as text, and those of a download quote its address.
            said = re.sub(r"https?://\S+", "…", str(error))
            final = re.search(r"(?:error|status code) 4(?!08|29)\d\d|hash|hmac|unknown server", said)
            self._wire.write(call=packet["call"], error=f"WhatsApp failed: {said}", remedy="drop" if final else "retry")

    async def _do(self, packet: dict[str, Any]) -> str:
        match packet:
            case {"do": "send", "address": address, "text": text}:
                # As a protobuf, the text gets no link preview and no mentions.
                sent = await self._client.send_message(_jid(address), Message(conversation=text))
                self._sent.append(sent.ID)
                return str(sent.ID)
            case {"do": "typing", "address": address}:
                typing = ChatPresence.CHAT_PRESENCE_COMPOSING, ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT
                await self._client.send_chat_presence(_jid(address), *typing)
            case {"do": "download", "ticket": ticket}:
                image = await self._client.download_any(Message.FromString(base64.b64decode(ticket)))
                check_image_size(len(image))
                return base64.b64encode(image).decode()
            case {"do": "logout"}:
                await self._client.logout()
        return ""


def _address(jid: JID) -> str:
    return f"{jid.User}@{jid.Server}"


def _jid(address: str) -> JID:
    user, _, server = address.partition("@")
    if not user.isdigit() or server not in _IDENTITY:
        raise Undeliverable("bridge writes only to a person, never to a group or a list.", "drop")
    return build_jid(user, server)
