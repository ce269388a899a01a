"""The tools with which an agent uses the memory. The gate has judged each call, as `policy/hub_tools.py` says."""

from typing import Literal

from pydantic import Field

from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Reply
from bridge.model.errors import Conflict
from bridge.model.memories import MemoryText
from bridge.model.records import Request

tools = ToolSet()

_MAX_RECALLED = 8


class Remember(Request):
    """Keeps one decision, preference or lesson for later sessions on any host. Not what the code shows, nor a key."""

    text: MemoryText = Field(description="A sentence or two that stand alone, and name their topic in plain words.")
    scope: Literal["project", "user"] = Field(default="project", description="`user` is for all projects, and asks.")


class Recall(Request):
    """Searches the notes that earlier sessions kept about this project and the user."""

    query: str = Field(pattern=r"\S", max_length=10_000, description="Words that the note would have, with synonyms.")


class Forget(Request):
    """Deletes a note that is wrong or out of date. The user can restore it."""

    id: str = Field(min_length=6, max_length=100)


def _refuse_if_untrusted(caller: Caller) -> None:
    if caller.live.state.untrusted:
        raise Conflict("This work stems from somebody else's text, so it cannot change the memory.")


@tools.add
async def remember(caller: Caller, request: Remember) -> Reply:
    from bridge.hub.memory.cleaning import REMOVED

    _refuse_if_untrusted(caller)
    memory = caller.live.recalls.memory
    stored, is_new = await memory.remember(await memory.cleaned(request.text), for_all=request.scope == "user")
    said = f"Remembered as {stored.id}." if is_new else f"Memory {stored.id} already says that."
    return Reply(True, f"{said} A key is never stored, so it reads: {stored.text}" if REMOVED in stored.text else said)


@tools.add
async def recall(caller: Caller, request: Recall) -> Reply:
    from bridge.hub.memory.notes import as_notes

    found = await caller.live.recalls.memory.recall(request.query)
    return Reply(True, as_notes(found[:_MAX_RECALLED]) if found else "No note has those words. Others may find one.")


@tools.add
async def forget(caller: Caller, request: Forget) -> Reply:
    _refuse_if_untrusted(caller)
    memory = caller.live.recalls.memory
    found = await memory.find(request.id.strip())
    if found.project is None and not found.deleted_at:
        await caller.permit("forget", {"id": found.id, "scope": "user", "text": found.text})
    await memory.forget(found)
    return Reply(True, f"Forgot {found.id}.")
