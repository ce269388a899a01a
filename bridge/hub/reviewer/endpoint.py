"""One answer from an OpenAI-compatible API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from bridge.hub.reviewer.prompt import ANSWER_SCHEMA
from bridge.model.completions import Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import Usage
from bridge.model.reviews import ReviewerSettings
from bridge.policy.network.addresses import is_localhost

_MAX_BYTES = 1 << 20
_FORMAT = {"type": "json_schema", "json_schema": {"name": "review", "strict": True, "schema": ANSWER_SCHEMA}}
_BAD_REQUEST = (400, 422)


class _ChatPart(BaseModel):
    type: str
    text: str = ""


class _ChatText(BaseModel):
    content: str | list[_ChatPart] | None = None

    @property
    def text(self) -> str:
        """Some reasoning models answer in parts, of which the thinking is one."""
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _ChatChoice(BaseModel):
    message: _ChatText


class _ChatUsage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0)
    completion_tokens: int | None = Field(default=None, ge=0)
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class _ChatReply(BaseModel):
    choices: list[_ChatChoice] = Field(min_length=1)
    usage: _ChatUsage | None = None


async def complete(settings: ReviewerSettings, env: Mapping[str, str], system: str, text: str) -> Completion:
    """Raises `HostError` if no answer comes. A body that is no chat completion is an empty answer."""
    url, model = f"{settings.api_url}/chat/completions", settings.model or ""
    key = env.get(settings.api_key_env or "", "").strip()
    plain = {"model": model, "messages": [{"role": "system", "content": system}, {"role": "user", "content": text}]}
    options: dict[str, Any] = {"temperature": 0, "response_format": _FORMAT}
    client = aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {key}"} if key else None,
        trust_env=not is_localhost(urlsplit(url).hostname or ""),
    )
    try:
        async with client:
            status, body = await _post(client, url, plain | options)
            # Reasoning models refuse a temperature, and some servers a schema. Not all of them say which.
            while status in _BAD_REQUEST and options:
                del options[next((name for name in options if name.encode() in body), [*options][-1])]
                status, body = await _post(client, url, plain | options)
    except (aiohttp.ClientError, ValueError) as error:
        # The text of other errors can quote the request's headers.
        why = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
        raise HostError(Problem.MODEL_ERROR, f"{settings.api_url} did not answer ({why}).") from None
    if status != 200:
        raise HostError(Problem.MODEL_ERROR, f"{settings.api_url} answered with status {status}.")
    try:
        reply = _ChatReply.model_validate_json(body)
    except ValidationError:
        return Completion(text="", model=model, usage=Usage())
    used = reply.usage or _ChatUsage()
    usage = Usage(input_tokens=used.prompt_tokens or 0, output_tokens=used.completion_tokens or 0, cost=used.cost)
    return Completion(text=reply.choices[0].message.text, model=model, usage=usage)


async def _post(client: aiohttp.ClientSession, url: str, request: Mapping[str, Any]) -> tuple[int, bytes]:
    async with client.post(url, json=request, allow_redirects=False) as response:
        body = b""
        while len(body) < _MAX_BYTES and (piece := await response.content.readany()):
            body += piece
        return response.status, body
