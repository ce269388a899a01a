"""A client that uses a hub as a script would: through the public API alone."""

import asyncio
import contextlib
import json
import os
from urllib.parse import quote

import aiohttp

from bridge.hub.hub import open_hub
from bridge.scripted import script
from bridge.server.app import bind, serving
from tests.support.hosts import Pinned
from tests.support.waiting import until

TOKEN = "test-token"
STREAM_LAG = float(os.environ.get("TEST_STREAM_LAG", "0"))
"""Seconds by which events come late. It makes a test fail every time that reads one without waiting for it."""


class Api:
    def __init__(self, http, url):
        self.http = http
        self.url = url
        self.events = []

    async def request(self, method, path, body=None, **options):
        async with self.http.request(method, f"{self.url}/api/{path}", json=body, **options) as response:
            return response.status, await response.json()

    async def ok(self, method, path, body=None):
        status, answer = await self.request(method, path, body)
        assert status < 300, answer
        return answer

    async def trust(self, project):
        seen = await self.ok("GET", f"trust?project={quote(str(project))}")
        await self.ok("POST", "trust", {"project": str(project), "digest": seen["digest"]})

    async def session(self, host, cwd, mode="ask", **more):
        created = await self.ok("POST", "sessions", {"host": Pinned(host), "cwd": str(cwd), "mode": mode, **more})
        return SessionApi(self, created["id"])


class SessionApi:
    def __init__(self, api, id):
        self.api = api
        self.id = id
        self._cards_taken = 0
        self._turns_taken = 0

    def of(self, *types):
        return [event for event in self.api.events if event["session"] == self.id and event["type"] in types]

    async def first(self, type):
        return (await until(lambda: self.of(type)))[0]

    def said(self):
        return [event["text"] for event in self.of("message") if event["role"] == "assistant"]

    async def state(self):
        return await self.api.ok("GET", f"sessions/{self.id}")

    async def stored(self):
        events, after = [], 0
        while page := (await self.api.ok("GET", f"sessions/{self.id}/events?after={after}"))["events"]:
            events, after = events + page, page[-1]["seq"]
        return events

    async def send(self, steps, **options):
        text = steps if isinstance(steps, str) else script.prompt(steps)
        return await self.api.ok("POST", f"sessions/{self.id}/messages", {"text": text, **options})

    async def ended(self):
        """Waits for the next `turn.ended` that has not been returned yet."""
        await until(lambda: len(self.of("turn.ended")) > self._turns_taken)
        self._turns_taken += 1
        return self.of("turn.ended")[self._turns_taken - 1]

    async def completed(self):
        ended = await self.ended()
        assert ended["status"] == "completed", ended

    async def turn(self, steps, **options):
        await self.send(steps, **options)
        await self.completed()

    async def card(self):
        """Waits for the next card that has not been returned yet."""
        await until(lambda: self.of("card.opened")[self._cards_taken :] or self.of("turn.ended")[self._turns_taken :])
        assert self.of("card.opened")[self._cards_taken :], self.of("decision", "tool.finished", "turn.ended")
        self._cards_taken += 1
        return self.of("card.opened")[self._cards_taken - 1]["details"]

    async def answer(self, card, answer="allow", **more):
        return await self.api.ok("POST", f"cards/{card['id']}", {"answer": answer, **more})

    async def dispatch(self, task, **options):
        """As a person would. `task` is a text or a script."""
        body = {"task": task if isinstance(task, str) else script.prompt(task), **options}
        return SessionApi(self.api, (await self.api.ok("POST", f"sessions/{self.id}/workers", body))["id"])

    async def worker(self, index=0):
        await until(lambda: len(self.of("dispatched")) > index)
        return SessionApi(self.api, self.of("dispatched")[index]["worker"])

    def results(self):
        return [event for event in self.of("message") if event["from_worker"]]

    async def result(self, run=1):
        def finished():
            return [each["worker"] for each in self.of("worker.changed") if each["worker"]["runs"] >= run]

        return (await until(finished))[0]["result"]

    async def set_mode(self, mode):
        return await self.api.ok("PATCH", f"sessions/{self.id}", {"mode": mode})

    async def stop(self, **body):
        return await self.api.ok("POST", f"sessions/{self.id}/stop", body)


@contextlib.asynccontextmanager
async def api_at(url, token):
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http,
        http.ws_connect(f"{url}/api/stream?after=0", max_msg_size=0) as socket,
    ):
        api = Api(http, url)

        async def listen():
            async for frame in socket:
                if frame.type is not aiohttp.WSMsgType.TEXT:
                    continue
                if STREAM_LAG:
                    asyncio.get_running_loop().call_later(STREAM_LAG, api.events.append, json.loads(frame.data))
                else:
                    api.events.append(json.loads(frame.data))

        listening = asyncio.create_task(listen())
        try:
            yield api
        finally:
            listening.cancel()


@contextlib.asynccontextmanager
async def hub_api(context):
    with bind("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            open_hub(context) as hub,
            serving(hub, listener, TOKEN, context.config.allowed_hosts, chat=True),
            api_at(url, TOKEN) as api,
        ):
            api.hub = hub
            yield api
