"""Opening previews, and answering the browser at their addresses."""

import hmac
import html
import secrets
from collections.abc import Callable
from importlib import resources
from string import Template
from typing import TYPE_CHECKING

from aiohttp import web

from bridge.hub.hub import Hub
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.previews import NewPreview, OpenedPreview
from bridge.server.preview import headers
from bridge.server.preview.documents import SCRIPT_PATH
from bridge.server.preview.origins import Origins
from bridge.server.preview.relay import LeadsOut, PreviewExchange, is_document, is_websocket
from bridge.server.preview.upstream import PreviewServers, SessionServers, Unreachable, why_not

if TYPE_CHECKING:
    from bridge.machines.link import MachineLink

_CLOSED = "This preview has closed. Open it again from the panel, or with `bridge preview`."


class PreviewSite:
    def __init__(self, hub: Hub, token: str) -> None:
        self._hub = hub
        self._token = token
        self._opened: dict[str, PreviewServers] = {}

    async def open(self, session: str, wanted: NewPreview, hub_port: int) -> OpenedPreview:
        servers = await self._hub.servers(session, wanted.port)
        port = wanted.port or _only_port(sorted(servers.own))
        if port not in servers.own and port not in servers.reachable:
            raise Conflict(why_not(servers, port, self._hub.session(session).mode))
        # A page from the sandbox must not gain more if a server outside it later takes its port, so their keys differ.
        page_port = port if port in servers.unconfined else None
        if (key := self._key(f"preview {session} {page_port}")) not in self._opened:
            self._opened[key] = SessionServers(self._hub, session, page_port)
        return OpenedPreview(port=port, url=Origins(key, hub_port).link(port, wanted.path))

    async def open_remote(
        self, link: Callable[[], "MachineLink"], session: str, wanted: NewPreview, hub_port: int
    ) -> OpenedPreview:
        """`link` is asked anew for each connection, since the machine may be removed."""
        from bridge.server.preview.tunnel import RemoteServers, open_there

        key_there, port = await open_there(link(), session, wanted.port)
        # With the machine's name in it, no reply can lead to the origin of a page from here or from a third machine.
        if (key := self._key(f"remote preview {link().machine.name} {key_there} {session!a}")) not in self._opened:
            self._opened[key] = RemoteServers(link, session, key_there)
        return OpenedPreview(port=port, url=Origins(key, hub_port).link(port, wanted.path))

    def _key(self, of: str) -> str:
        """It is steady, so that the page keeps its storage and its login when the hub restarts."""
        return hmac.new(self._token.encode(), of.encode(), "sha256").hexdigest()[:32]

    async def tunnel(self, request: web.Request, key: str, port: int) -> web.StreamResponse:
        from bridge.server.preview.tunnel import serve_tunnel

        if not isinstance(servers := self._opened.get(key), SessionServers):
            raise NotFound(_CLOSED)
        return await serve_tunnel(request, servers, port)

    async def answer(self, request: web.Request, origins: Origins, port: int | None) -> web.StreamResponse:
        if not (upstream := self._opened.get(origins.key)):
            return _notice(404, _CLOSED)
        if request.path == "/__bridge__/probe":
            return web.Response(status=204, headers={"Cache-Control": "no-store"})
        if port is None:
            return _frame(origins)
        if refusal := _refusal(request, origins, port):
            return refusal
        if request.path == SCRIPT_PATH:
            return web.Response(text=_asset("page.js"), content_type="text/javascript")
        try:
            return await PreviewExchange(request, upstream, origins, port).run()
        except Unreachable as error:
            return _notice(502, str(error), retry=is_document(request) and request.method == "GET")
        except LeadsOut as error:
            return _notice(403, f"The server redirects to {error}, which a preview cannot reach.")
        except BridgeError as error:
            return _notice(410, str(error))

    async def close(self) -> None:
        for upstream in self._opened.values():
            await upstream.close()


def _only_port(ports: list[int]) -> int:
    if not ports:
        raise Conflict("This session runs no server. Ask the agent to start one.")
    if len(ports) > 1:
        raise InvalidInput(f"This session has servers on ports {', '.join(map(str, ports))}. Name one of them.")
    return ports[0]


def _refusal(request: web.Request, origins: Origins, port: int) -> web.Response | None:
    destination = request.headers.get("Sec-Fetch-Dest")
    if destination == "document":
        # Outside the frame, nothing would keep the page from navigating away.
        return web.Response(status=303, headers={"Location": origins.link(port, request.raw_path)})
    if destination == "serviceworker" or "Service-Worker" in request.headers:
        # It could answer the page's requests itself, without the headers that contain the page.
        return _notice(403, "A preview cannot have a service worker.")
    if destination is None and not is_websocket(request):
        return _notice(403, "A preview opens only in a browser that sends `Sec-Fetch-Dest`.")
    origin = request.headers.get("Origin", "null")
    if origin != "null" and not origins.for_server(origin):
        return _notice(403, "Requests from another Origin are not accepted.")
    return None


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _frame(origins: Origins) -> web.Response:
    nonce = secrets.token_urlsafe()
    parts = {"nonce": nonce, "sandbox": headers.SANDBOX, "style": _asset("frame.css"), "script": _asset("frame.js")}
    page = Template(_asset("frame.html")).substitute(parts)
    return web.Response(text=page, content_type="text/html", headers=headers.for_frame(origins, nonce))


def _notice(status: int, words: str, retry: bool = False) -> web.Response:
    again = '<meta http-equiv="refresh" content="2"><p>This page loads as soon as the server answers.' if retry else ""
    page = (
        '<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>Preview</title>'
        f'<body style="font: 14px system-ui; margin: 2em; overflow-wrap: anywhere"><p>{html.escape(words)}</p>{again}'
    )
    return web.Response(status=status, text=page, content_type="text/html", headers={"Cache-Control": "no-store"})
