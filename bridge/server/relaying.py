"""Passing a request on to another machine's hub. Of its reply, only the content comes back, and only after a check."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, Iterable
from urllib.parse import quote, urlencode

from aiohttp import WSCloseCode, web
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from bridge.machines.http import HubRequest
from bridge.machines.link import MachineLink
from bridge.machines.replies import read_event, read_events, read_reply
from bridge.model.errors import InvalidInput, NotFound
from bridge.model.machines import BadReply, LinkDown
from bridge.model.tasks import TaskScope
from bridge.server import idempotency
from bridge.server.routing import ApiRoute

_RELAYED = re.compile(
    r"/api/(sessions|cards|conversations|health|hub|hosts|folders|paths|commands|branches|classes|github|limits|ports"
    r"|spending|usage|audit|check|search|recent-messages|rules|trust|routing|playbooks|library|mcp-servers|peers"
    r"|schedules|memories|style-guide|away|storage)(/.*)?"
)
_KEPT_BACK = (("POST", "/api/sessions/{session}/preview"), ("POST", "/api/storage/backup"))
"""A preview's address is of no use here, and a client would take a backup's path for one on this machine."""
_PASSED_ON = ("Prefer", idempotency.HEADER)
_IMAGE_TYPES = ("png", "jpeg", "gif", "webp")
_AT_ONCE_BYTES = 1 << 16


def find_route(routes: Iterable[ApiRoute], method: str, segments: list[str]) -> ApiRoute:
    """This hub's own routes say what another may be asked, and what it may answer."""
    if not {"", ".", ".."} & {*segments}:
        for route in routes:
            parts = route.path.split("/")[2:]
            if route.method != method or len(parts) != len(segments) or (method, route.path) in _KEPT_BACK:
                continue
            fits = all(part == given or part.startswith("{") for part, given in zip(parts, segments, strict=True))
            if fits and _RELAYED.fullmatch(route.path):
                return route
    raise NotFound(f"{method} /api/{'/'.join(segments)} is not passed on to another machine.")


async def relay(request: web.Request, link: MachineLink, route: ApiRoute, segments: list[str]) -> web.Response:
    query = urlencode(list(request.query.items()), errors="replace")
    target = f"/api/{'/'.join(quote(each, safe='', errors='replace') for each in segments)}{query and '?'}{query}"
    headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
    asked = HubRequest(request.method, target, await request.read(), headers)
    await link.tried()
    if request.transport is None:
        raise LinkDown("The client gave up while the link was being made, so nothing was sent.")
    body = await link.request(asked)
    if route.answer is None:
        return _download(segments, body, request.query.get("format") == "json")
    try:
        checked = (
            _rewritten(route, body) if len(body) < _AT_ONCE_BYTES else await asyncio.to_thread(_rewritten, route, body)
        )
    except BadReply as error:
        raise link.blamed(error) from None
    return web.json_response(text=checked, status=route.status)


def _rewritten(route: ApiRoute, body: bytes) -> str:
    assert route.answer
    if route.path == "/api/sessions/{session}/events":
        return f'{{"events":[{",".join(each.model_dump_json() for each in read_events(body))}]}}'
    return read_reply(route.answer, body).model_dump_json()


def _download(segments: list[str], body: bytes, as_json: bool) -> web.Response:
    """The request alone decides the type and the name, so nothing of that machine's can run with the panel's origin."""
    if segments[-2] == "images" and (ending := segments[-1].rpartition(".")[2]) in _IMAGE_TYPES:
        return web.Response(body=body, content_type=f"image/{ending}")
    if segments[-1] == "export":
        name = f"bridge-{segments[-2]}.{'json' if as_json else 'md'}"
    else:
        name = segments[-1].partition("-")[2]
    disposition = 'attachment; filename="{}"'.format(re.sub(r"[^\w.-]", "_", name, flags=re.ASCII) or "file")
    return web.Response(
        body=body, content_type="application/octet-stream", headers={"Content-Disposition": disposition}
    )


async def checked_events(stream: ClientConnection, after: int | None) -> AsyncGenerator[str, None]:
    """Gives no stored event twice, whatever that machine sends. Ends when the link does."""
    with contextlib.suppress(ConnectionClosed, BadReply):
        while True:
            event = read_event(await stream.recv(decode=False))
            if event.seq is None:
                yield event.model_dump_json(exclude={"seq"})
            elif after is None or event.seq > after:
                after = event.seq
                yield event.model_dump_json()
            await asyncio.sleep(0)  # A flood must not starve this hub's own sessions.


async def send_frames(request: web.Request, frames: AsyncGenerator[str, None]) -> web.StreamResponse:
    socket = web.WebSocketResponse(protocols=("bridge",), compress=False, max_msg_size=1024, timeout=1)
    if not socket.can_prepare(request):
        raise InvalidInput("This route needs a WebSocket upgrade.")
    await socket.prepare(request)

    async def send() -> None:
        async with contextlib.aclosing(frames):
            with contextlib.suppress(ConnectionError):
                async for frame in frames:
                    await socket.send_str(frame)

    async def send_and_close() -> None:
        await tasks.spawn(send()).wait()
        await socket.close(code=WSCloseCode.TRY_AGAIN_LATER)

    tasks = TaskScope()
    tasks.spawn(send_and_close())
    try:
        async for _ in socket:  # Clients have nothing to say, but reading notices when they leave.
            pass
    finally:
        await tasks.close()
    return socket
