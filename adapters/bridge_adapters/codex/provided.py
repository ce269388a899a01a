"""Fitting a thread to what the hub provides from the library."""

import asyncio
import os
from collections.abc import Mapping, Sequence

from bridge.model.library import Provided
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.history import developer_texts
from bridge_adapters.common.schema import Json, as_list, as_object

_CHANGED = "The following takes the place of anything that you were given under the same heading."


def left_to_hub(library: Provided, config: Json) -> Json:
    """Switching a skill off also keeps a `$name` in a prompt from loading it past the mask. Blocks."""
    paths = dict.fromkeys(os.path.realpath(each.path) for each in library.skills if not each.is_command)
    users = as_list(as_object(config.get("skills")).get("config"))
    own = [{key: value for key, value in as_object(each).items() if value is not None} for each in users]
    sections = {
        "skills": {"config": [*own, *({"path": path, "enabled": False} for path in paths)]} if paths else {},
        "agents": {name: {"description": "Not available."} for name in library.refused_agents},
    }
    return {name: section for name, section in sections.items() if section}


async def catch_up(server: AppServer, thread: str, library: Provided, env: Mapping[str, str]) -> None:
    """A thread keeps its first instructions, so what has changed since is added to its conversation."""
    if missing := await asyncio.to_thread(_not_in, env, thread, library.sections):
        content = [{"type": "input_text", "text": "\n\n".join([_CHANGED, *missing])}]
        items = [{"type": "message", "role": "developer", "content": content}]
        await server.request("thread/inject_items", {"threadId": thread, "items": items})


def _not_in(env: Mapping[str, str], thread: str, sections: Sequence[str]) -> list[str]:
    """Only the last text under each heading counts."""
    current = dict.fromkeys(sections, False)
    for given in developer_texts(env, thread) if sections else ():
        current |= {each: each in given for each in sections if each.partition("\n")[0] + "\n" in given}
    return [each for each in sections if not current[each]]
