"""The tool with which an agent loads a skill of any host."""

import asyncio

from pydantic import Field

from bridge.hub.library.catalogue import gather
from bridge.hub.library.provision import readable_for
from bridge.hub.library.site import Site
from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Reply
from bridge.model.records import Request
from bridge.model.slash import BUILTIN_NAMES

tools = ToolSet()


class LoadSkill(Request):
    """Loads a skill that your instructions list under Skills, and returns what it tells you to do."""

    name: str = Field(min_length=1, max_length=300)
    arguments: str = Field(default="", max_length=100_000, description="What a user would type after its name.")


@tools.add
async def skill(caller: Caller, request: LoadSkill) -> Reply:
    live, name = caller.live, request.name.strip().lstrip("/$")
    site = await asyncio.to_thread(Site.of_session, caller.context, live.state)
    library = await asyncio.to_thread(gather, site, live.state.host, BUILTIN_NAMES)
    if (entry := library.find(name)) is None:
        if left := next((each for each in library.left_out if each.found.name == name), None):
            return Reply(False, f"The skill {name} is not available. {left.cause}")
        names = ", ".join(each.name for each in library.entries if each.for_model)
        return Reply(False, f"There is no skill {name}. {f'The skills are {names}.' if names else 'There are none.'}")
    if entry in library.bundled:
        return Reply(False, f"{entry.name} is built into your host. Load it with the host's own tool for skills.")
    if not entry.for_model:
        return Reply(False, f"Only the user can run {entry.name}. Ask them to type /{entry.name}, if it is wanted.")
    live.gate.own_work.allow_reading(await asyncio.to_thread(readable_for, entry, site))
    return Reply(True, await live.expander.skill(entry, request.arguments, caller.agent))
