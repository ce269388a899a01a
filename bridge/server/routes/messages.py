"""The paths that a message can mention, and the files that came with one."""

import asyncio

from aiohttp import web

from bridge.hub.hub import Hub
from bridge.hub.machine.places import existing_folder
from bridge.model.messages import FolderPathQuery, PathMatches, PathQuery
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/sessions/{session}/paths")
async def complete_path(hub: Hub, session: str, query: PathQuery) -> PathMatches:
    """Completes `@path` in the session's folder."""
    return await hub.paths.complete(hub.session(session).cwd, query.q)


@routes.route("GET", "/api/paths")
async def complete_path_in_folder(hub: Hub, query: FolderPathQuery) -> PathMatches:
    """Completes `@path` for a session that is yet to start."""
    return await hub.paths.complete(existing_folder(query.cwd, "cwd", hub.context.env), query.q)


@routes.route("GET", "/api/sessions/{session}/files/{file}")
async def get_file(hub: Hub, session: str, file: str) -> web.StreamResponse:
    """A file that came with a message, as a download."""
    path = hub.attached_file(session, file)
    # A page that was attached must never run with the panel's origin.
    disposition = f'attachment; filename="{path.name.partition("-")[2]}"'
    headers = {"Content-Type": "application/octet-stream", "Content-Disposition": disposition}
    return web.Response(body=await asyncio.to_thread(path.read_bytes), headers=headers)
