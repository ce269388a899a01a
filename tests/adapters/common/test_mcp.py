from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from bridge.hub.tools.toolbox import tool_specs
from bridge.model.cards import Reply
from bridge_adapters.common import mcp
from bridge_adapters.common.listener import Listener


async def run(name, arguments, meta):
    return Reply(name == "plan_enter", f"{name} {arguments}")


async def test_the_reference_client_lists_and_calls_the_hubs_tools():
    listener = Listener()
    await listener.start()
    url = listener.add(lambda message: mcp.answer(message, tool_specs(), run))
    try:
        async with streamable_http_client(url) as streams, ClientSession(*streams[:2]) as client:
            await client.initialize()
            names = {tool.name for tool in (await client.list_tools()).tools}
            good, bad = await client.call_tool("plan_enter", {"focus": "x"}), await client.call_tool("plan_exit", {})
    finally:
        await listener.close()
    assert names >= {"plan_enter", "plan_exit", "ask_user"}
    assert (good.content[0].text, good.is_error, bad.is_error) == ("plan_enter {'focus': 'x'}", False, True)


async def test_an_unknown_method_is_32601():
    assert (await mcp.answer({"id": 1, "method": "server/discover"}, (), run))["error"]["code"] == -32601
