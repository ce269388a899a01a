"""Other machines, and their hubs' routes."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from bridge.model.lazy import lazy_module
from bridge.model.machines import MachineList, MachineNews, MachineView, NewMachine
from bridge.model.records import Record, Request
from bridge.server.machines_door import MACHINES
from bridge.server.routes import MODULES, routes_of
from bridge.server.routes.events import StreamFrom
from bridge.server.routing import Routes

if TYPE_CHECKING:
    from bridge.server import relaying
else:
    relaying = lazy_module("bridge.server.relaying")

routes = Routes()


class Patience(Request):
    wait: bool = Field(default=False, description="Answer only once no link is `connecting`.")


class RemovedMachine(Record):
    name: str


@routes.route("GET", "/api/machines")
async def list_machines(request: web.Request, query: Patience) -> MachineList:
    """Each with its sessions and open cards, as last known if its link is down."""
    links = request.app[MACHINES].links.all()
    if query.wait:
        await asyncio.gather(*(link.tried() for link in links))
    return MachineList(machines=[link.view() for link in links])


@routes.route("POST", "/api/machines", status=201)
async def add_machine(request: web.Request, body: NewMachine) -> MachineView:
    """Finds or starts the hub there, over SSH. If that fails, the answer is a 502 and nothing is stored."""
    return await request.app[MACHINES].links.add(body)


@routes.route("GET", "/api/machines/{machine}")
async def get_machine(request: web.Request, machine: str, query: Patience) -> MachineView:
    """One machine."""
    link = request.app[MACHINES].links.get(machine)
    if query.wait:
        await link.tried()
    return link.view()


@routes.route("DELETE", "/api/machines/{machine}")
async def remove_machine(request: web.Request, machine: str) -> RemovedMachine:
    """Ends the link. The hub there, and its work, go on."""
    await request.app[MACHINES].links.remove(machine)
    return RemovedMachine(name=machine)


@routes.route("POST", "/api/machines/{machine}/connect")
async def connect_machine(request: web.Request, machine: str) -> MachineView:
    """Tries a link that is down now, and starts the hub there even if it was stopped. Answers after the try."""
    link = request.app[MACHINES].links.get(machine)
    await link.try_now()
    return link.view()


@routes.route("GET", "/api/machines-stream", status=101, answer=MachineNews)
async def stream_machines(request: web.Request) -> web.StreamResponse:
    """A WebSocket. The first text frame has all machines, and each later one those that have changed."""

    async def frames() -> AsyncGenerator[str, None]:
        async with contextlib.aclosing(request.app[MACHINES].links.news()) as news:
            async for each in news:
                yield each.model_dump_json()

    return await relaying.send_frames(request, frames())


@routes.route("GET", "/api/machines/{machine}/api/stream", status=101)
async def stream_of_machine(request: web.Request, machine: str, query: StreamFrom) -> web.StreamResponse:
    """That machine's event stream. It closes with 1013 when the link breaks."""
    link = request.app[MACHINES].links.get(machine)
    async with link.stream(urlencode(query.model_dump(exclude_none=True))) as stream:
        return await relaying.send_frames(request, relaying.checked_events(stream, query.after))


@routes.route("*", "/api/machines/{machine}/api/{path:.*}")
async def relay_to_machine(request: web.Request, machine: str) -> web.StreamResponse:
    """One of that machine's routes, with the same body and answer as here. It is sent now or never."""
    segments = list(request.rel_url.parts[5:])
    own = (route for module in MODULES for route in routes_of(module))
    route = relaying.find_route(own, request.method, segments)
    return await relaying.relay(request, request.app[MACHINES].links.get(machine), route, segments)
