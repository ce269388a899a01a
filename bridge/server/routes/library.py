"""The route of the library."""

import asyncio

from bridge.hub.hub import Hub
from bridge.hub.library.listing import listing
from bridge.hub.machine.places import existing_folder
from bridge.model.library import LibraryListing, LibraryQuery
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/library")
async def show_library(hub: Hub, query: LibraryQuery) -> LibraryListing:
    """The commands, skills, subagents and instruction files of every host, with what each host gets and why."""
    folder = existing_folder(query.project, "project", hub.context.env) if query.project else None
    return await asyncio.to_thread(listing, hub.context, folder)
