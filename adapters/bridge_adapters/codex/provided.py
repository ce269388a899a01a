"""Fitting a thread to what the hub provides from the library."""

import asyncio
import contextlib
import json
import os
from collections.abc import Sequence

from bridge.model.library import Provision
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.common.schema import Json, as_list, as_object, as_text

_CHANGED = "The following takes the place of anything that you were given under the same heading."


def hidden_skills(library: Provision, config: Json) -> Json:
    """Switching a skill off also keeps a `$name` in a prompt from loading it past the mask. Blocks."""
    paths = dict.fromkeys(os.path.realpath(each.path) for each in library.skills if not each.is_command)
    users = as_list(as_object(config.get("skills")).get("config"))
    own = [{key: value for key, value in as_object(each).items() if value is not None} for each in users]
    return {"skills": {"config": [*own, *({"path": path, "enabled": False} for path in paths)]}} if paths else {}


async def catch_up(server: AppServer, thread: Json, library: Provision) -> None:
    """A thread keeps its first instructions, so what has changed since is added to its conversation."""
    if missing := await asyncio.to_thread(_not_in, as_text(thread.get("path")), library.sections):
        content = [{"type": "input_text", "text": "\n\n".join([_CHANGED, *missing])}]
        items = [{"type": "message", "role": "developer", "content": content}]
        await server.request("thread/inject_items", {"threadId": thread.get("id"), "items": items})


def _not_in(rollout: str, sections: Sequence[str]) -> list[str]:
    """Only the last text under each heading counts."""
    spelled = {each: json.dumps(each, ensure_ascii=False)[1:-1] for each in sections}
    current = dict.fromkeys(sections, False)
    with contextlib.suppress(OSError), open(rollout, encoding="utf-8", errors="replace") as lines:
        for line in lines if sections else ():
            if '"role":"developer"' in line:
                current |= {each: text in line for each, text in spelled.items() if text.partition("\\n")[0] in line}
    return [each for each in sections if not current[each]]
