"""An OpenAI-compatible API on loopback that plays the reviewer."""

import asyncio
import contextlib
import json

from aiohttp import web
from aiohttp.test_utils import TestServer


class PlayedReviewer:
    def __init__(self):
        self.requests = []
        self.headers = []
        self.answer = lambda case: "allow"
        """A decision, any other text as it is, or a whole response."""
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    @property
    def cases(self):
        return [json.loads(each["messages"][-1]["content"]) for each in self.requests]

    async def handle(self, request):
        self.requests.append(await request.json())
        self.headers.append(request.headers)
        answer = self.answer(self.cases[-1])
        await self.may_answer.wait()
        if isinstance(answer, web.Response):
            return answer
        if answer in ("allow", "deny", "ask"):
            answer = json.dumps({"decision": answer, "reason": f"I say {answer}"})
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.25}
        return web.json_response({"choices": [{"message": {"content": answer}}], "usage": usage})


@contextlib.asynccontextmanager
async def played_reviewer():
    played, app = PlayedReviewer(), web.Application()
    app.router.add_post("/v1/chat/completions", played.handle)
    async with TestServer(app, host="127.0.0.1") as server:
        played.settings = {"api_url": f"http://127.0.0.1:{server.port}/v1", "model": "small"}
        try:
            yield played
        finally:
            played.may_answer.set()
