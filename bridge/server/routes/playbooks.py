"""The routes of the playbooks."""

import asyncio

from pydantic import Field

from bridge.hub.hub import Hub
from bridge.hub.playbooks import playbooks
from bridge.hub.playbooks.playbooks import ChangedPlaybook, PlaybookDetail, PlaybookList
from bridge.model.records import Record, Request
from bridge.server.routing import Routes

routes = Routes()


class PlaybookText(Request):
    text: str = Field(max_length=1_000_000)


class PlaybookEdit(PlaybookText):
    base: str | None = Field(
        default=None, max_length=1_000_000, description="The text that the edit began from. 409 if it is not current."
    )


class PlaybookDiff(Record):
    diff: str = Field(description="Unified hunks with no file header. Empty if nothing differs.")


@routes.route("GET", "/api/playbooks")
async def list_playbooks(hub: Hub) -> PlaybookList:
    """The shipped playbooks and the user's own, by name."""
    return await asyncio.to_thread(playbooks.list_playbooks, hub.context.data)


@routes.route("GET", "/api/playbooks/{name}")
async def get_playbook(hub: Hub, name: str) -> PlaybookDetail:
    """What the next worker would get, and the shipped copy."""
    return await asyncio.to_thread(playbooks.describe_playbook, name, hub.context.data)


@routes.route("PUT", "/api/playbooks/{name}")
async def save_playbook(hub: Hub, name: str, body: PlaybookEdit) -> ChangedPlaybook:
    """Saves an override, or a new playbook. 400 if it would not load. Without `base`, the old file is kept."""
    return await asyncio.to_thread(playbooks.save_edit, name, body.text, body.base, hub.context.data)


@routes.route("DELETE", "/api/playbooks/{name}")
async def reset_playbook(hub: Hub, name: str) -> ChangedPlaybook:
    """Goes back to the shipped copy, or removes a playbook that has none. The user's file is kept as a backup."""
    return await asyncio.to_thread(playbooks.reset_playbook, name, hub.context.data)


@routes.route("POST", "/api/playbooks/{name}/diff")
async def diff_playbook(name: str, body: PlaybookText) -> PlaybookDiff:
    """Compares a text with the shipped copy, or with nothing if there is none. Saves nothing."""
    return PlaybookDiff(diff=await asyncio.to_thread(playbooks.diff_from_shipped, name, body.text))
