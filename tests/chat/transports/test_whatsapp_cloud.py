import asyncio
import logging
import socket
import traceback
from pathlib import Path

import aiohttp
import httpx
import pytest
import respx

from bridge.chat.transport import Button
from bridge.chat.transports.limits import MAX_IMAGE_BYTES
from bridge.chat.transports.whatsapp_cloud import WhatsAppCloud
from bridge.model.chat import WhatsAppCloudSettings
from tests.chat.transports.rig import refusal, running
from tests.support.images import PNG
from tests.support.waiting import until
from tests.support.whatsapp_server import (
    ACCESS_TOKEN,
    ACCOUNT_ID,
    APP_ID,
    APP_SECRET,
    VERIFY_TOKEN,
    WhatsAppServer,
    envelope,
)

NUMBER = "15552223333"


@pytest.fixture
async def server():
    async with WhatsAppServer(seconds_between_messages=0) as server:
        yield server


def cloud_for(server, **changes):
    return WhatsAppCloud(WhatsAppCloudSettings(**server.settings | changes), Path("unused"), {})


@pytest.fixture
def cloud(server):
    return cloud_for(server)


@pytest.fixture
async def inbox(server, cloud):
    async with running(cloud) as inbox:
        await inbox.reaches("ready")
        await server.subscribe(cloud.port)
        yield inbox


def text(body, timestamp=1):
    return {"from": NUMBER, "id": body, "timestamp": str(timestamp), "type": "text", "text": {"body": body}}


@pytest.mark.parametrize("number", [NUMBER, None])
async def test_a_conversation_with_a_quote_and_a_button(server, cloud, inbox, number):
    phone = server.phone(number, "US.13")
    await phone.say("hello")
    hello = await inbox.next()
    assert hello.identities == ((f"phone:{number}", "scoped:US.13") if number else ("scoped:US.13",))
    assert (hello.text, hello.name, hello.quoted) == ("hello", "Owner", None)
    assert hello.address == cloud.address_of(hello.identities[0])
    await cloud.show_typing(hello)
    await cloud.send(hello.address, "https://a.test")
    assert ((await phone.next()).preview, phone.typing) == (False, 1)
    sent = await cloud.send(hello.address, "Run it?", [Button("Allow", "yes:1")])
    await phone.say("why?", reply_to=(card := await phone.next()))
    await phone.tap(card, "Allow")
    reply, tap = await inbox.next(), await inbox.next()
    assert (reply.quoted, reply.quoted_id) == ("", sent)
    assert (tap.button, tap.quoted, tap.quoted_id, tap.other_media) == ("yes:1", None, sent, None)


async def test_forwards_groups_and_other_media_are_marked(server, inbox):
    phone = server.phone()
    await phone.send("reaction", {"emoji": "👍"})
    await phone.say("x", forwarded=True)
    await phone.say("x", group=True)
    await phone.send("audio", {"id": "1"})
    marks = [(message.forwarded, message.private, message.other_media) for message in inbox.messages]
    assert marks == [(True, True, None), (False, False, None), (False, True, "voice message")]


async def test_a_large_batch_arrives_in_order_without_what_is_broken_or_anothers(server, inbox):
    batch = [text(f"{number} {'x' * 1400}", number) for number in range(1000, 0, -1)]
    assert await server.redeliver(envelope(messages=[{"from": NUMBER}, 7, *batch])) == 200
    assert await server.redeliver(envelope("2002", messages=[text("other number")])) == 200
    assert await server.redeliver([]) == 200
    assert [message.time for message in inbox.messages] == list(range(1, 1001))


async def test_only_what_is_signed_is_read(server, cloud, inbox):
    delivery, url = envelope(messages=[text("hello")]), f"http://127.0.0.1:{cloud.port}"
    assert await server.redeliver(delivery, secret=VERIFY_TOKEN) == 403
    assert "app_secret" in inbox.healths[-1].detail
    async with aiohttp.ClientSession(url) as client:
        assert (await client.post("/webhook", json=delivery)).status == 403
        assert (await client.post("/webhook", json=delivery, headers={"X-Hub-Signature-256": "é"})).status == 403
        assert (await client.get("/webhook?hub.mode=subscribe&hub.verify_token=é&hub.challenge=1")).status == 403
        assert (await client.get("/")).status == 404
    assert inbox.messages == []
    assert await server.redeliver(delivery) == 200
    assert (len(inbox.messages), inbox.healths[-1].detail) == (1, "")


async def test_a_message_is_confirmed_only_once_stored(server, cloud, inbox):
    inbox.failures = 1
    await server.phone().say("keep me")
    assert (len(server.undelivered), inbox.messages) == (1, [])
    await server.subscribe(cloud.port)
    assert (await inbox.next()).text == "keep me"


async def test_a_closed_window_bounces_the_message(server, cloud, inbox):
    await server.phone().say("yesterday", age=24 * 3600 + 1)
    sent = await cloud.send(NUMBER, "late")
    [(bounced, error)] = await until(lambda: inbox.bounces)
    assert (bounced, error.remedy, server.phone().received) == (sent, "hold", [])


@pytest.mark.parametrize(
    ("remedy", "codes"),
    [
        ("retry", [4, 80007, 130429, 131056, 131000, 131016, 131057, 133004, 999999]),
        ("hold", [131047]),
        ("fix", [0, 190, 10, 200, 299, 368, 131031, 131042, 131030, 131005, 131037, 131045, 131048, 130497]),
        ("drop", [131008, 131009, 131026, 131051, 131021]),
    ],
)
async def test_each_code_has_its_remedy(server, cloud, remedy, codes):
    for code in codes:
        server.fail_next(code)
        assert (await refusal(cloud.send(NUMBER, "x"))).remedy == remedy, code


async def test_the_stated_limits_are_the_servers(server, cloud):
    await server.phone().say("hello")
    for most, buttons in ((cloud.most_characters, ()), (cloud.most_with_buttons, [Button("a", "1")])):
        await cloud.send(NUMBER, "x" * most, buttons)
        assert (await refusal(cloud.send(NUMBER, "x" * (most + 1), buttons))).remedy == "drop"
    server.seconds_between_messages, server.burst = 30, 1
    await cloud.send(NUMBER, "x")
    assert (await refusal(cloud.send(NUMBER, "x"))).seconds == cloud.seconds_between_messages


async def test_an_image_is_fetched_only_when_asked_within_the_limit_and_from_meta(server, inbox):
    await server.phone().send_image(PNG, "look")
    await server.phone().send_image(bytes(MAX_IMAGE_BYTES + 1))
    photo, large = inbox.messages
    assert "larger than" in str(await refusal(large.image()))
    assert (photo.text, server.downloads) == ("look", [])
    assert await photo.image() == PNG
    async with WhatsAppServer() as other:
        server.media_url = other.url
        assert "not Meta's" in str(await refusal(photo.image()))
        assert other.requests == []


@pytest.mark.parametrize(
    ("changes", "hint"),
    [
        ({"access_token": "expired"}, "access token"),
        ({"access_token": "two\nlines"}, "access_token"),
        ({"app_secret": " "}, "must not be empty"),
    ],
)
async def test_a_bad_setting_is_reported(server, changes, hint):
    async with running(cloud_for(server, **changes)) as inbox:
        assert hint in (await inbox.reaches("failing")).detail


@pytest.mark.parametrize(
    ("apps", "notes", "state", "hint"),
    [
        ([], [], "failing", f"/{ACCOUNT_ID}/subscribed_apps"),
        (["another"], [], "failing", "not subscribed"),
        ([APP_ID], ["Your app is not subscribed to the message webhook."], "failing", "`messages`"),
        (None, [], "ready", "could not check"),
    ],
)
async def test_ready_needs_the_apps_subscription(server, cloud, apps, notes, state, hint):
    server.subscribed_apps, server.app_notes = apps, notes
    async with running(cloud) as inbox:
        assert hint in (await inbox.reaches(state)).detail
        assert [health.state for health in inbox.healths] == ["connecting", state]
        if apps == []:
            server.subscribed_apps = ["another", APP_ID]
            assert (await inbox.reaches("ready")).detail == ""


async def test_a_taken_port_is_tried_again_and_freed_at_the_end(server):
    taken = socket.create_server(("127.0.0.1", 0))
    port = taken.getsockname()[1]
    async with running(cloud := cloud_for(server, port=port)) as inbox:
        with taken:
            assert str(port) in (await inbox.reaches("failing")).detail
        await inbox.reaches("ready")
        assert cloud.port == port
    socket.create_server(("127.0.0.1", port)).close()
    assert cloud.port is None


@pytest.mark.parametrize(
    "fault", [httpx.ConnectError(ACCESS_TOKEN), httpx.Response(502, text=ACCESS_TOKEN), httpx.Response(200, json={})]
)
async def test_a_network_fault_is_retried_and_shows_no_token(cloud, fault):
    with respx.mock:
        respx.route().mock(side_effect=[fault])
        error = await refusal(cloud.send(NUMBER, "x"))
    assert error.remedy == "retry"
    assert ACCESS_TOKEN not in "".join(traceback.format_exception(error))


async def test_no_secret_is_in_a_log_error_or_repr(server, cloud, inbox, caplog):
    caplog.set_level(logging.DEBUG)
    await server.subscribe(cloud.port)
    await server.phone().send_image(PNG)
    await inbox.messages[0].image()
    reader, writer = await asyncio.open_connection("127.0.0.1", cloud.port)
    writer.write(f"GET /webhook?hub.verify_token={VERIFY_TOKEN} stray HTTP/1.1\r\n\r\n".encode())
    assert b"400" in await reader.readline()
    writer.close()
    server.token = "rotated"
    error = await refusal(cloud.send(NUMBER, "x"))
    assert "[hidden]" in str(error)
    assert "httpcore" in caplog.text
    seen = f"{caplog.text} {cloud!r} {inbox.messages} {inbox.healths} {error!r}"
    assert [secret for secret in (ACCESS_TOKEN, APP_SECRET, VERIFY_TOKEN) if secret in seen] == []
