"""One answer from an OpenAI-compatible API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from bridge.model.completions import Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import Usage
from bridge.model.reviews import ReviewerSettings
from bridge.policy.network.addresses import is_localhost

_MAX_BYTES = 1 << 20


class _ChatText(BaseModel):
    content: str | None = None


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
    client = aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {key}"} if key else None,
        trust_env=not is_localhost(urlsplit(url).hostname or ""),
    )
    try:
        async with client:
            status, body = await _post(client, url, plain | {"temperature": 0})
            if status == 400 and b"temperature" in body:  # Reasoning models refuse to be given one.
                status, body = await _post(client, url, plain)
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
    return Completion(text=reply.choices[0].message.content or "", model=model, usage=usage)


async def _post(client: aiohttp.ClientSession, url: str, request: Mapping[str, Any]) -> tuple[int, bytes]:
    async with client.post(url, json=request, allow_redirects=False) as response:
        body = b""
        while len(body) < _MAX_BYTES and (piece := await response.content.readany()):
            body += piece
        return response.status, body
