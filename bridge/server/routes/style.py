"""A project's style guide, its proposals and its revisions."""

import asyncio
from typing import TYPE_CHECKING

from bridge.hub.hub import Hub
from bridge.model.style import (
    ProposalDetail,
    StyleAnswer,
    StyleChange,
    StyleGuide,
    StylePatch,
    StyleProposals,
    StyleQuery,
    StyleSave,
    StyleUpdate,
)
from bridge.server.routing import Routes

if TYPE_CHECKING:
    from bridge.hub.style.guides import StyleGuides

routes = Routes()


def _guides(hub: Hub) -> "StyleGuides":
    from bridge.hub.style.guides import StyleGuides  # Its library of colours is large, and most hubs never need it.

    return StyleGuides(hub.context)


@routes.route("GET", "/api/style-guide")
async def show_style_guide(hub: Hub, query: StyleQuery) -> StyleGuide:
    """A project's guide, with its open proposals and its revisions."""
    return await asyncio.to_thread(_guides(hub).show, query.project)


@routes.route("PUT", "/api/style-guide")
async def save_style_guide(hub: Hub, body: StyleSave) -> StyleGuide:
    """Replaces the guide, and writes its files into the project."""
    return await asyncio.to_thread(_guides(hub).save, body)


@routes.route("PATCH", "/api/style-guide")
async def patch_style_guide(hub: Hub, body: StylePatch) -> StyleGuide:
    """Changes a part of the guide, and writes its files into the project."""
    return await asyncio.to_thread(_guides(hub).patch, body)


@routes.route("POST", "/api/style-guide/preview")
async def preview_style_guide(hub: Hub, body: StyleSave) -> StyleChange:
    """What saving this guide would change. Stores nothing."""
    return await asyncio.to_thread(_guides(hub).preview, body)


@routes.route("GET", "/api/style-guide/proposals")
async def list_style_proposals(hub: Hub) -> StyleProposals:
    """The open proposals of all projects."""
    return await asyncio.to_thread(_guides(hub).proposals.all_open)


@routes.route("GET", "/api/style-guide/proposals/{proposal}")
async def show_style_proposal(hub: Hub, proposal: str) -> ProposalDetail:
    """What it would change now, or how it was answered."""
    return await asyncio.to_thread(_guides(hub).proposals.detail, proposal)


@routes.route("POST", "/api/style-guide/proposals/{proposal}")
async def answer_style_proposal(hub: Hub, proposal: str, body: StyleAnswer) -> StyleGuide:
    """Accepts or rejects it. 409 if it was answered, no longer fits, or has conflicts and `digest` is left out."""
    return await asyncio.to_thread(_guides(hub).answer, proposal, body)


@routes.route("GET", "/api/style-guide/revisions/{revision}")
async def preview_style_revision(hub: Hub, revision: str, query: StyleQuery) -> StyleChange:
    """What restoring this revision would change."""
    return await asyncio.to_thread(_guides(hub).preview_restore, query.project, revision)


@routes.route("POST", "/api/style-guide/revisions/{revision}/restore")
async def restore_style_revision(hub: Hub, revision: str, body: StyleUpdate) -> StyleGuide:
    """Saves an earlier revision as a new one."""
    return await asyncio.to_thread(_guides(hub).restore, body, revision)
