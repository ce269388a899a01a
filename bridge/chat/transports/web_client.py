"""HTTP for services whose requests carry a token."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import cached_property
from typing import Any

import httpx
import orjson

from bridge.chat.transport import Undeliverable
from bridge.chat.transports.limits import check_image_size


class WebClient:
    """Uses httpx below its client, which would log each address (Telegram's holds the token). Follows no redirect."""

    def __init__(self, service: str, secrets: tuple[str, ...], env: Mapping[str, str], bearer: str = "") -> None:
        self._service = service
        self._secrets = [secret for secret in secrets if secret]
        self._headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        self._env = env

    def redacted(self, text: str) -> str:
        for secret in self._secrets:
            for form in (secret, secret.rpartition(":")[2] or secret):
                text = text.replace(form, "[hidden]")
        return text[:300]

    async def call(self, method: str, url: str, body: object = None, seconds: float = 30) -> tuple[int, dict[str, Any]]:
        """The status and the JSON object, which is empty if something else came, such as a proxy's error page."""
        async with self._response(method, url, body, seconds) as response:
            content = await response.aread()
        try:
            answer = orjson.loads(content)
        except orjson.JSONDecodeError:
            answer = None
        return response.status_code, answer if isinstance(answer, dict) else {}

    async def download_image(self, url: str) -> bytes:
        async with self._response("GET", url, None, 60) as response:
            if (status := response.status_code) != 200:
                why = f"{self._service} did not hand over the image (HTTP {status})."
                raise Undeliverable(why, "retry" if status >= 500 or status == 429 else "drop")
            image = bytearray()
            async for chunk in response.aiter_bytes():
                image += chunk
                check_image_size(len(image))
        return bytes(image)

    @asynccontextmanager
    async def _response(self, method: str, url: str, body: object, seconds: float) -> AsyncIterator[httpx.Response]:
        try:
            request = httpx.Request(method, url, headers=self._headers, json=body)
            connection = httpx.AsyncHTTPTransport(verify=self._trust, proxy=self._proxy(request.url), trust_env=False)
        except UnicodeEncodeError:
            raise Undeliverable("The message is not valid Unicode.", "drop") from None
        except (httpx.InvalidURL, ValueError, ImportError, OSError) as error:
            why = f"Check api_url, HTTPS_PROXY and SSL_CERT_FILE for {self._service} ({type(error).__name__})."
            raise Undeliverable(why, "fix") from None
        try:
            async with (
                asyncio.timeout(seconds),
                connection,
                aclosing(await connection.handle_async_request(request)) as response,
            ):
                yield response
        except (httpx.HTTPError, TimeoutError) as error:
            reason = self.redacted(str(error) or type(error).__name__)
            raise Undeliverable(f"{self._service} could not be reached: {reason}", "retry") from None

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        if certificates := self._env.get("SSL_CERT_FILE"):
            return ssl.create_default_context(cafile=certificates)
        return httpx.create_ssl_context(trust_env=False)

    def _proxy(self, url: httpx.URL) -> str | None:
        """Only for HTTPS, where the proxy cannot read the token."""
        direct = [name.strip().lstrip(".") for name in self._setting("no_proxy").split(",")]
        if url.scheme != "https" or any(name == "*" or f".{url.host}".endswith(f".{name}") for name in direct):
            return None
        return self._setting("https_proxy") or None

    def _setting(self, name: str) -> str:
        return self._env.get(name) or self._env.get(name.upper(), "")
