"""The MCP prompts that a session can run. A server is started for one with no more than its host would give it."""

from __future__ import annotations

import asyncio
import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.hub.context import Context
from bridge.hub.settings.temporary import temporary_folder
from bridge.model.sessions import Session

if TYPE_CHECKING:
    from bridge.hub.mcp_servers.prompts import Found, PromptLists, PromptSource

_by_data_folder: dict[Path, PromptLists] = {}


def _lists(data_folder: Path) -> PromptLists:
    from bridge.hub.mcp_servers.prompts import PromptLists

    if data_folder not in _by_data_folder:
        _by_data_folder[data_folder] = PromptLists()
    return _by_data_folder[data_folder]


async def known_prompts(context: Context, session: Session, wait: float | None) -> list[Found]:
    return await _lists(context.data.root).known(await asyncio.to_thread(_sources, context, session), wait)


async def find_prompt(context: Context, session: Session, typed: str) -> Found | None:
    """Raises `ServerFailed`."""
    if ":" not in typed and not typed.lower().startswith("mcp__"):
        return None
    return await _lists(context.data.root).find(await asyncio.to_thread(_sources, context, session), typed)


async def stop_listing(context: Context) -> None:
    if (lists := _by_data_folder.get(context.data.root)) is not None:
        await lists.forget()


@functools.lru_cache(maxsize=32)
def _without_namespaces(back_end: str, folders: tuple[str, ...]) -> tuple[object, list[str]]:
    """The prefix, with the temporary folder that it runs from, which goes when nothing refers to it any more."""
    from bridge.sandbox.bare.back_ends import confiner_of
    from bridge.sandbox.bare.servers import read_only_prefix

    own = temporary_folder("prompts")
    return own, read_only_prefix(confiner_of(back_end), Path(own.name), folders)


def _sources(context: Context, session: Session) -> list[PromptSource]:
    from bridge.hub.control.trust import is_trusted
    from bridge.hub.mcp_servers.catalog import ServerCatalog
    from bridge.hub.mcp_servers.client import Footing
    from bridge.hub.mcp_servers.offer import folder_of, runs_in
    from bridge.hub.mcp_servers.prompts import PromptSource

    trusted, bubblewrap = is_trusted(context, session), context.sandbox.available and context.sandbox.program
    kept = tuple(filter(os.path.isdir, (session.project, session.cwd, *session.folders)))
    catalog = ServerCatalog(context, folder_of(session), trusted)
    prefix: list[str] = []
    if bubblewrap and not session.mode.can_write:
        prefix = [bubblewrap, "--dev-bind", "/", "/", *(word for each in kept for word in ("--ro-bind", each, each))]
        prefix += ["--die-with-parent", "--"]
    elif context.sandbox.back_end and not session.mode.can_write:
        prefix = _without_namespaces(context.sandbox.back_end, kept)[1]
    footing = Footing(context.env, session.cwd if trusted else None, prefix)
    own = [each for each in catalog.hosts if each.name == session.host]
    return [
        PromptSource(each.server.name, each.source.name, each.server.transport, footing)
        for host in own
        for each in catalog.known
        if each.server.transport
        and catalog.reach(each, host).gets
        and runs_in(each.server, session.mode, context.sandbox.available)
    ]
