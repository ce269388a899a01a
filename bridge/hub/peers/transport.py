"""HTTP to one peer. Whatever its card or a redirect says, no request goes to another origin."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping

import httpx

from bridge.hub.peers.answers import PeerFailure
from bridge.hub.peers.directory import token_of
from bridge.model.peers import PeerSettings
from bridge.proxy import certificates
from bridge.proxy.upstream import Upstream
from bridge.proxy.warden import Blocked

MAX_BYTES = 16 << 20
"""Of one response, or of one whole stream."""
_CONNECT_SECONDS = 30


def origin_of(url: httpx.URL) -> tuple[str, str, int]:
    return url.scheme, url.host, url.port or (443 if url.scheme == "https" else 80)


class _BoundedStream(httpx.AsyncByteStream):
    def __init__(self, response: httpx.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._response.aiter_raw():
            if (size := size + len(chunk)) > MAX_BYTES:
                raise PeerFailure(f"Its answer is over {MAX_BYTES >> 20} MiB.")
            yield chunk

    async def aclose(self) -> None:
        await self._response.aclose()


class _OneOrigin(httpx.AsyncBaseTransport):
    def __init__(self, settings: PeerSettings, inner: httpx.AsyncBaseTransport) -> None:
        self._settings = settings
        self._inner = inner

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if origin_of(request.url) != origin_of(httpx.URL(self._settings.url)):
            raise PeerFailure("It redirects to another origin than its `url` in config.toml.", str(request.url))
        response = await self._inner.handle_async_request(request)
        if objection := self._objection(response):
            await response.aclose()
            raise PeerFailure(objection)
        return httpx.Response(response.status_code, headers=response.headers, stream=_BoundedStream(response))

    def _objection(self, response: httpx.Response) -> str | None:
        if (status := response.status_code) in (401, 403):
            if variable := self._settings.token_env:
                return f"It refused the token in {variable} (HTTP {status})."
            return f"It wants a token (HTTP {status}). Name the token's variable in `token_env`, in config.toml."
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            return "It compressed its answer unasked, so the size of that cannot be bounded."
        return None

    async def aclose(self) -> None:
        await self._inner.aclose()


def _connections(url: httpx.URL, env: Mapping[str, str]) -> httpx.AsyncHTTPTransport:
    """Blocks, to read the certificates that the user trusts."""

    def trust() -> ssl.SSLContext:
        return certificates.verifying([*certificates.system_roots(), *certificates.users_roots(env)])

    scheme, host, port = origin_of(url)
    try:
        found = Upstream(env, trust).proxy_for(host, port, scheme == "https")
        proxy = found and httpx.Proxy(found.geturl(), ssl_context=trust() if found.scheme == "https" else None)
        verify = trust() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx.AsyncHTTPTransport(verify=verify, proxy=proxy, trust_env=False)
    except Blocked as error:
        raise PeerFailure(str(error)) from None


async def http_client(settings: PeerSettings, env: Mapping[str, str]) -> httpx.AsyncClient:
    headers = {"Accept-Encoding": "identity"}
    if token := token_of(settings, env):
        headers[settings.token_header or "Authorization"] = token if settings.token_header else f"Bearer {token}"
    return httpx.AsyncClient(
        transport=_OneOrigin(settings, await asyncio.to_thread(_connections, httpx.URL(settings.url), env)),
        headers=headers,
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        follow_redirects=True,
        max_redirects=5,
        trust_env=False,
    )
