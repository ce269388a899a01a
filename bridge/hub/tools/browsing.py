"""The tool with which an agent uses a page that stays open."""

from bridge.hub.tools.base import Caller, ToolSet
from bridge.hub.tools.visual.browser.request import BrowserRequest
from bridge.model.cards import Reply

tools = ToolSet()


@tools.add
async def browser(caller: Caller, request: BrowserRequest) -> Reply:
    from bridge.hub.tools.visual.browser.actions import carry_out  # It loads a web server, and few sessions need it.

    return await carry_out(caller, request)
