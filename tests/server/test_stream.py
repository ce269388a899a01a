import json

import aiohttp
import pytest

from bridge.model.events import Message, Notice, TextDelta
from tests.support.api import TOKEN, hub_api
from tests.support.waiting import until


def connect(api, query="", **options):
    return api.http.ws_connect(f"{api.url}/api/stream{query}", **options)


async def test_without_after_only_live_events_come(session, agent):
    async with connect(session.api) as socket:
        agent.link.emit(Notice(text="live"))
        assert (await socket.receive_json())["text"] == "live"


async def test_a_reconnect_mid_message_gets_the_stored_events_then_the_text_so_far(session, agent):
    seq = (await session.stored())[-1]["seq"]
    agent.link.emit(Notice(text="missed"))
    agent.link.emit(TextDelta(message="m", text="one "))
    agent.link.emit(TextDelta(message="m", text="two "))
    async with connect(session.api, f"?after={seq}") as socket:
        seen = [await socket.receive_json(), await socket.receive_json()]
        agent.link.emit(TextDelta(message="m", text="three"))
        agent.link.emit(Message(id="m", role="assistant", text="one two three"))
        seen += [await socket.receive_json(), await socket.receive_json()]
    assert [(event.get("seq"), event.get("offset"), event["text"]) for event in seen] == [
        (seq + 1, None, "missed"),
        (None, 0, "one two "),
        (None, 8, "three"),
        (seq + 2, None, "one two three"),
    ]
    assert "text.delta" not in [event["type"] for event in await session.stored()]


async def test_a_subscriber_that_falls_behind_holds_little_and_misses_nothing(session, agent):
    with session.api.hub.feed.subscribe(after=0) as subscription:
        seqs = [json.loads(await anext(subscription))["seq"] for _ in range(3)]
        agent.link.emit(TextDelta(message="m", text="now live"))
        await anext(subscription)
        for _ in range(200):
            agent.link.emit(Notice(text="x" * 100_000))
        assert subscription._buffered < 3 << 20
        seqs += [json.loads(await anext(subscription))["seq"] for _ in range(200)]
    assert seqs == list(range(1, 204))


async def test_events_of_another_process_leave_no_gap(api, session, context, workspace):
    await until(lambda: api.events)
    async with hub_api(context) as other:
        await other.session("fake", workspace)
    await session.set_mode("plan")
    await until(lambda: session.of("mode.changed"))
    assert [event["seq"] for event in api.events] == [1, 2, 3]


async def test_one_session_can_be_followed_alone(api, session, workspace):
    async with connect(api, f"?session={session.id}") as socket:
        await api.session("fake", workspace)
        await session.set_mode("plan")
        assert (await socket.receive_json())["type"] == "mode.changed"


async def test_a_foreign_page_cannot_open_the_stream(api):
    with pytest.raises(aiohttp.WSServerHandshakeError) as raised:
        await connect(api, origin="https://evil.example")
    assert raised.value.status == 403


@pytest.mark.parametrize(
    ("protocols", "headers"),
    [
        (["bridge", f"token.{TOKEN}"], {}),
        ([f"token.{TOKEN}", "bridge"], {}),
        (["bridge", f"token.{TOKEN}"], {"Authorization": "Basic YTpi"}),
    ],
)
async def test_a_browser_gives_the_token_as_a_subprotocol(api, session, protocols, headers):
    async with (
        aiohttp.ClientSession(headers=headers) as http,
        http.ws_connect(f"{api.url}/api/stream?after=0", protocols=protocols) as socket,
    ):
        assert (socket.protocol, (await socket.receive_json())["session"]) == ("bridge", session.id)


@pytest.mark.parametrize("offered", ["token.", "token.wrong", TOKEN, f"token.{TOKEN}x", f"xtoken.{TOKEN}"])
async def test_another_subprotocol_opens_nothing(api, offered):
    async with aiohttp.ClientSession() as http:
        with pytest.raises(aiohttp.WSServerHandshakeError) as raised:
            await http.ws_connect(f"{api.url}/api/stream", protocols=["bridge", offered])
    assert raised.value.status == 401
