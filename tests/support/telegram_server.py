"""Telegram's Bot API on loopback, with its limits, and the phones that talk to the bot.

async with TelegramServer() as server:       # server.settings is the [chat.telegram] table
    phone = server.phone(42)
    phone.say("hello")
    reply = await phone.next()               # .text as the reader sees it, .raw, .buttons
    phone.tap(reply, "Allow")
"""

import asyncio
import html
import itertools
import math
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from tests.support.waiting import until

TOKEN = "7001:dummy-telegram-token_of-the-tests"
_TAGS = {"b", "strong", "i", "em", "u", "s", "code", "pre", "a", "blockquote"}


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description, "parameters": parameters}


def visible_text(markup):
    """What the reader sees of Telegram's HTML. Raises `Refusal` for markup that its documentation rules out."""
    stack, text = [], ""
    for index, part in enumerate(re.split(r"(</?[a-z]+(?: [^<>]*)?>)", markup)):
        if index % 2 == 0:
            valid = not re.search(r"[<>]|&(?!(?:lt|gt|amp|quot|#\d+|#x[0-9a-f]+);)", part)
            text += html.unescape(part)
        elif part.startswith("</"):
            valid = bool(stack) and stack.pop() == part[2:-1]
        else:
            tag = re.match(r"<(\w+)", part)[1]
            inside_code = "code" in stack or ("pre" in stack and tag != "code")
            valid = tag in _TAGS and not inside_code and not (tag == "blockquote" and tag in stack)
            stack.append(tag)
        if not valid:
            raise Refusal(400, "Bad Request: can't parse entities: unexpected markup")
    if stack:
        raise Refusal(400, "Bad Request: can't parse entities: can't find end tag")
    return text


@dataclass
class Sent:
    id: int
    text: str
    raw: str
    buttons: dict
    """Each label's data."""
    preview: bool


class Phone:
    def __init__(self, server, user, name):
        self.server, self.id = server, user
        self.user = {"id": user, "is_bot": False, "first_name": name}
        self.chat = {"id": user, "type": "private"}
        self.received = []
        self.started = self.blocked = False
        self.typing = self._read = 0

    def say(self, text=None, *, age=0, forwarded=False, reply_to=None, group=False, **fields):
        """Gives the update, which `server.redeliver` takes. `fields` are Telegram's own, such as `voice={}`."""
        self.started |= not group
        message = {"message_id": next(self.server.ids), "date": int(time.time() - age), "from": self.user}
        message["chat"] = {"id": -1001, "type": "supergroup"} if group else self.chat
        if text is not None:
            message["text"] = text
        if forwarded:
            message["forward_origin"] = {"type": "hidden_user", "sender_user_name": "Someone", "date": 1}
        if reply_to:
            message["reply_to_message"] = {"message_id": reply_to.id, "chat": self.chat, "text": reply_to.text}
        return self.server.push(message=message | fields)

    def send_image(self, data, caption=None, **options):
        sizes = []
        for width, content in ((90, b"thumbnail"), (1280, data)):
            file = f"file{next(self.server.ids)}"
            self.server.files[file] = content
            sizes.append({"file_id": file, "width": width, "height": width, "file_size": len(content)})
        return self.say(photo=sizes, **({"caption": caption} if caption else {}), **options)

    def tap(self, sent, label=None, *, data=None):
        """`data` plays a client that makes up its own."""
        tap = {"id": str(next(self.server.ids)), "from": self.user, "data": data or sent.buttons[label]}
        self.server.unanswered_taps.add(tap["id"])
        return self.server.push(callback_query=tap | {"message": {"message_id": sent.id, "chat": self.chat, "date": 1}})

    async def next(self, seconds=60):
        await until(lambda: len(self.received) > self._read, seconds)
        self._read += 1
        return self.received[self._read - 1]


class TelegramServer:
    def __init__(self, seconds_between_messages=1.0, burst=3):
        self.seconds_between_messages, self.burst = seconds_between_messages, burst
        self.token = TOKEN
        self.webhook = False
        self.ids, self.update_ids = itertools.count(1), itertools.count(5000)
        self.updates = []
        """Those that the bot has not confirmed."""
        self.phones, self.files = {}, {}
        self.calls, self.refusals, self.downloads = [], [], []
        self.unanswered_taps = set()
        self._faults = defaultdict(list)
        self._busy_until = defaultdict(float)
        self._wake = asyncio.Event()

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/bot{token}/{method}", self._call)
        app.router.add_get("/file/bot{token}/photos/{file}", self._download)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.settings = {"token": TOKEN, "api_url": self.url}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def phone(self, user=42, name="Owner"):
        return self.phones.setdefault(user, Phone(self, user, name))

    def push(self, **content):
        return self.redeliver({"update_id": next(self.update_ids), **content})

    def redeliver(self, update):
        self.updates.append(update)
        self._wake.set()
        return update

    def fail_next(self, method, code, description="Internal Server Error", **parameters):
        self._faults[method].append(Refusal(code, description, **parameters))

    async def _call(self, request):
        method, body = request.match_info["method"], await request.json()
        self.calls.append((method, body))
        try:
            if request.match_info["token"] != self.token:
                raise Refusal(401, "Unauthorized")
            if self._faults[method]:
                raise self._faults[method].pop(0)
            result = await self._updates(body) if method == "getUpdates" else self._answer(method, body)
        except Refusal as refusal:
            self.refusals.append(refusal.body)
            return web.json_response(refusal.body, status=refusal.body["error_code"])
        return web.json_response({"ok": True, "result": result})

    def _answer(self, method, body):
        match method:
            case "getMe":
                return {"id": 7001, "is_bot": True, "first_name": "bridge", "username": "bridge_test_bot"}
            case "sendMessage":
                return self._send(body)
            case "sendChatAction":
                self._recipient(body).typing += 1
                return True
            case "answerCallbackQuery" if body["callback_query_id"] in self.unanswered_taps:
                self.unanswered_taps.remove(body["callback_query_id"])
                return True
            case "getFile" if body["file_id"] in self.files:
                return {"file_id": body["file_id"], "file_path": f"photos/{body['file_id']}"}
            case "answerCallbackQuery" | "getFile":
                raise Refusal(400, "Bad Request: the id is too old or invalid")
        raise Refusal(404, "Not Found")

    async def _updates(self, body):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        self._wake.set()
        wake = self._wake = asyncio.Event()
        self.updates = [update for update in self.updates if update["update_id"] >= body.get("offset", 0)]
        if not self.updates:
            with suppress(TimeoutError):
                await asyncio.wait_for(wake.wait(), min(body.get("timeout", 0), 50))
        if wake is not self._wake:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.updates[:100]

    def _recipient(self, body):
        phone = self.phones.get(int(body["chat_id"]))
        if not phone or not phone.started:
            raise Refusal(400, "Bad Request: chat not found")
        if phone.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        return phone

    def _send(self, body):
        phone = self._recipient(body)
        text = visible_text(body["text"]) if body.get("parse_mode") == "HTML" else body["text"]
        if not text.strip():
            raise Refusal(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            raise Refusal(400, "Bad Request: message is too long")
        rows = body.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
        if not all(1 <= len(data.encode()) <= 64 for data in buttons.values()):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        now = time.monotonic()
        busy_until = max(self._busy_until[phone.id], now)
        if (early := busy_until - now - (self.burst - 1) * self.seconds_between_messages) > 0:
            raise Refusal(429, "Too Many Requests: retry later", retry_after=math.ceil(early))
        self._busy_until[phone.id] = busy_until + self.seconds_between_messages
        preview = not body.get("link_preview_options", {}).get("is_disabled")
        phone.received.append(sent := Sent(next(self.ids), text, body["text"], buttons, preview))
        return {"message_id": sent.id, "chat": phone.chat, "date": int(time.time()), "text": text}

    async def _download(self, request):
        file = request.match_info["file"]
        if request.match_info["token"] != self.token or file not in self.files:
            raise web.HTTPNotFound
        self.downloads.append(file)
        return web.Response(body=self.files[file])
