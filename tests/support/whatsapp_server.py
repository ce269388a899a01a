"""The WhatsApp Cloud API on loopback, with its limits, and the phones that write to the business number.

async with WhatsAppServer() as server:       # server.settings is the [chat.whatsapp_cloud] table
    await server.subscribe(port)             # the webhook's bound port
    phone = server.phone("15552223333")
    await phone.say("hello")
    reply = await phone.next()               # .text, .buttons
    await phone.tap(reply, "Allow")
"""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from tests.support.waiting import until

ACCESS_TOKEN, APP_SECRET, VERIFY_TOKEN = "dummy-access-token", "dummy-app-secret", "dummy-verify-token"
NUMBER_ID, ACCOUNT_ID, APP_ID = "1001", "2002", "3003"
DAY = 24 * 3600


class Refusal(Exception):
    def __init__(self, code, details, status=400):
        self.status, self.error = status, {"code": code, "message": f"(#{code})", "error_data": {"details": details}}


def signature(body, secret=APP_SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def envelope(number_id=NUMBER_ID, **value):
    metadata = {"display_phone_number": "15550001111", "phone_number_id": number_id}
    change = {"field": "messages", "value": {"messaging_product": "whatsapp", "metadata": metadata, **value}}
    return {"object": "whatsapp_business_account", "entry": [{"id": "WABA", "changes": [change]}]}


def _check_length(text, most, name):
    if not text.strip() or len(text.encode("utf-16-le")) > 2 * most:
        raise Refusal(131009, f"{name} must have 1 to {most} characters")


@dataclass
class Sent:
    id: str
    text: str
    buttons: dict
    """Each label's data."""
    preview: bool


class Phone:
    def __init__(self, server, number, scoped, name):
        self.server, self.number, self.scoped, self.name = server, number, scoped, name
        self.received = []
        self.last_wrote = 0
        """Set it back by `DAY` to close the window."""
        self.typing = self.busy_until = self._read = 0

    async def say(self, text, **options):
        return await self.send("text", {"body": text}, **options)

    async def send_image(self, data, caption=None, **options):
        media = str(next(self.server.ids))
        self.server.files[media] = data
        image = {"id": media, "mime_type": "image/png"} | ({"caption": caption} if caption else {})
        return await self.send("image", image, **options)

    async def tap(self, sent, label=None, *, data=None):
        """`data` plays a client that makes up its own."""
        choice = {"id": data or sent.buttons[label], "title": label or ""}
        return await self.send("interactive", {"type": "button_reply", "button_reply": choice}, reply_to=sent)

    async def send(self, kind, content, *, age=0, forwarded=False, reply_to=None, group=False):
        """Gives the delivery, which `server.redeliver` takes."""
        sent_at = int(time.time() - age)
        self.last_wrote = max(self.last_wrote, sent_at)
        message = {"id": f"wamid.{next(self.server.ids)}", "timestamp": str(sent_at), "type": kind, kind: content}
        contact = {"profile": {"name": self.name}}
        if self.number:
            message["from"] = contact["wa_id"] = self.number
        if self.scoped:
            message["from_user_id"] = contact["user_id"] = self.scoped
        if forwarded or reply_to:
            message["context"] = {"forwarded": True} if forwarded else {"id": reply_to.id}
        if group:
            message["group_id"] = "group"
        self.server.authors[message["id"]] = self
        delivery = envelope(contacts=[contact], messages=[message])
        await self.server.redeliver(delivery)
        return delivery

    async def next(self, seconds=60):
        await until(lambda: len(self.received) > self._read, seconds)
        self._read += 1
        return self.received[self._read - 1]


class WhatsAppServer:
    def __init__(self, seconds_between_messages=6.0, burst=3):
        self.seconds_between_messages, self.burst = seconds_between_messages, burst
        self.token = ACCESS_TOKEN
        self.subscribed_apps = [APP_ID]
        """None plays a token without the permission to manage the account."""
        self.app_notes = []
        self.media_url = None
        """Where images are said to be, if not here."""
        self.ids = itertools.count(1)
        self.phones, self.files, self.authors = {}, {}, {}
        self.requests, self.refusals, self.downloads = [], [], []
        self.undelivered = []
        """What the webhook did not answer with 200. `subscribe` sends it again."""
        self._webhook = None
        self._faults, self._bounces, self._receipts = [], [], []

    async def __aenter__(self):
        app = web.Application(middlewares=[self._guard])
        app.router.add_post(f"/v26.0/{NUMBER_ID}/messages", self._send)
        app.router.add_get("/v26.0/{id}", self._describe)
        app.router.add_get(f"/v26.0/{ACCOUNT_ID}/subscribed_apps", self._list_apps)
        app.router.add_get("/media/{id}", self._download)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        secrets = {"access_token": ACCESS_TOKEN, "app_secret": APP_SECRET, "verify_token": VERIFY_TOKEN}
        self.settings = {"port": 0, "phone_number_id": NUMBER_ID, "api_url": f"{self.url}/v26.0", **secrets}
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        await asyncio.gather(*self._receipts)
        await self._client.close()

    def phone(self, number="15552223333", scoped=None, name="Owner"):
        """With no number, a person whom WhatsApp knows only by a scoped id."""
        phone = self.phones.get(number or scoped) or Phone(self, number, scoped, name)
        self.phones |= dict.fromkeys(filter(None, (number, scoped)), phone)
        return phone

    async def subscribe(self, port):
        url = f"http://127.0.0.1:{port}/webhook"
        query = {"hub.mode": "subscribe", "hub.verify_token": VERIFY_TOKEN, "hub.challenge": "8675309"}
        async with self._client.get(url, params=query) as response:
            assert (response.status, await response.text()) == (200, "8675309")
        self._webhook = url
        waiting, self.undelivered = self.undelivered, []
        for delivery in waiting:
            await self.redeliver(delivery)

    def unsubscribe(self):
        self._webhook = None

    async def redeliver(self, delivery, secret=APP_SECRET):
        """Gives the webhook's status, or None if it is down."""
        body, status = json.dumps(delivery).encode(), None
        if self._webhook:
            headers = {"X-Hub-Signature-256": signature(body, secret), "Content-Type": "application/json"}
            try:
                async with self._client.post(self._webhook, data=aiohttp.BytesPayload(body), headers=headers) as answer:
                    status = answer.status
            except aiohttp.ClientError:
                pass
        if status != 200 and secret == APP_SECRET:
            self.undelivered.append(delivery)
        return status

    def fail_next(self, code, details="Something went wrong", status=400):
        self._faults.append(Refusal(code, details, status))

    def bounce_next(self, code):
        """The next message is accepted, and then reported as failed."""
        self._bounces.append(code)

    @web.middleware
    async def _guard(self, request, handler):
        self.requests.append(request.path)
        try:
            if request.headers.get("Authorization") != f"Bearer {self.token}":
                raise Refusal(190, f"Malformed access token {request.headers.get('Authorization')}", 401)
            return await handler(request)
        except Refusal as refusal:
            self.refusals.append(refusal.error)
            return web.json_response({"error": refusal.error}, status=refusal.status)

    async def _list_apps(self, request):
        if self.subscribed_apps is None:
            raise Refusal(200, "Requires whatsapp_business_management", 403)
        return web.json_response({"data": [{"whatsapp_business_api_data": {"id": id}} for id in self.subscribed_apps]})

    async def _describe(self, request):
        if request.query.get("fields") == "health_status":
            app = {"entity_type": "APP", "id": APP_ID, "additional_info": self.app_notes}
            return web.json_response({"health_status": {"entities": [{"entity_type": "WABA", "id": ACCOUNT_ID}, app]}})
        if (name := request.match_info["id"]) == NUMBER_ID:
            return web.json_response({"id": name, "display_phone_number": "+1 555-000-1111"})
        if name not in self.files:
            raise Refusal(100, "Unsupported get request")
        url = f"{self.media_url or self.url}/media/{name}"
        return web.json_response({"id": name, "url": url, "file_size": len(self.files[name])})

    async def _download(self, request):
        self.downloads.append(request.match_info["id"])
        return web.Response(body=self.files[request.match_info["id"]])

    async def _send(self, request):
        body = await request.json()
        if body.get("messaging_product") != "whatsapp":
            raise Refusal(131008, "messaging_product is required")
        if body.get("status") == "read":
            if body["message_id"] not in self.authors:
                raise Refusal(131009, "Unknown message id")
            self.authors[body["message_id"]].typing += "typing_indicator" in body
            return web.json_response({"success": True})
        if self._faults:
            raise self._faults.pop(0)
        sent = Sent(f"wamid.{next(self.ids)}", *self._content(body))
        address = body.get("to") or body.get("recipient", "")
        if address.isdigit() != ("to" in body):
            raise Refusal(131009, "`to` takes a number, and `recipient` a scoped id")
        if not (phone := self.phones.get(address)):
            raise Refusal(131030, "Recipient phone number not in allowed list")
        now = time.monotonic()
        if phone.busy_until - now > (self.burst - 1) * self.seconds_between_messages:
            raise Refusal(131056, "Too many messages to this recipient")
        phone.busy_until = max(phone.busy_until, now) + self.seconds_between_messages
        status = {"id": sent.id, "status": "delivered", "timestamp": str(int(time.time())), "recipient_id": address}
        # A closed window is not refused at once: the message is accepted, and its receipt says "failed".
        if self._bounces or time.time() - phone.last_wrote >= DAY:
            error = {"code": self._bounces.pop(0) if self._bounces else 131047, "title": "Not delivered"}
            self.refusals.append(error)
            status |= {"status": "failed", "errors": [error]}
        else:
            phone.received.append(sent)
        self._receipts.append(asyncio.create_task(self.redeliver(envelope(statuses=[status]))))
        return web.json_response({"messaging_product": "whatsapp", "messages": [{"id": sent.id}]})

    def _content(self, body):
        if body["type"] == "text":
            _check_length(body["text"]["body"], 4096, "The text")
            return body["text"]["body"], {}, body["text"].get("preview_url", False)
        card = body["interactive"]
        _check_length(card["body"]["text"], 1024, "The body")
        replies = [button["reply"] for button in card["action"]["buttons"]]
        buttons = {reply["title"]: reply["id"] for reply in replies}
        if not 1 <= len(replies) <= 3 or len(set(buttons.values())) != len(replies):
            raise Refusal(131009, "There must be 1 to 3 buttons, each with its own title and id")
        for title, data in buttons.items():
            _check_length(title, 20, "A title")
            _check_length(data, 256, "An id")
        return card["body"]["text"], buttons, False
