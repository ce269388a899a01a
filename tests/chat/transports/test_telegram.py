import itertools
import logging
import traceback
from pathlib import Path

import httpx
import pytest
import respx

from bridge.chat.formatting import pieces
from bridge.chat.transport import Button
from bridge.chat.transports.limits import MAX_IMAGE_BYTES
from bridge.chat.transports.telegram import Telegram
from bridge.model.chat import TelegramSettings
from tests.chat.transports.rig import refusal, running
from tests.support.images import PNG
from tests.support.telegram_server import TOKEN, TelegramServer
from tests.support.waiting import until


@pytest.fixture
async def server():
    async with TelegramServer(seconds_between_messages=0) as server:
        yield server


@pytest.fixture
def phone(server):
    phone = server.phone()
    phone.started = True
    return phone


def bot_for(server, **changes):
    return Telegram(TelegramSettings(**server.settings | changes), Path("unused"), {})


@pytest.fixture
def bot(server):
    return bot_for(server)


async def test_a_conversation_with_a_quote_and_a_button(server, bot, phone):
    async with running(bot) as inbox:
        assert (await inbox.reaches("ready")).account == "@bridge_test_bot"
        phone.say("hello")
        hello = await inbox.next()
        assert (hello.text, hello.identities, hello.name, hello.private) == ("hello", ("telegram:42",), "Owner", True)
        assert (hello.quoted, hello.forwarded) == (None, False)
        assert hello.address == bot.address_of("telegram:42")
        await bot.show_typing(hello)
        sent = await bot.send(hello.address, "<b>Run</b> it?", [Button("Allow", "yes:1")])
        card = await phone.next()
        assert (card.text, card.preview, phone.typing) == ("Run it?", False, 1)
        phone.say("why?", reply_to=card)
        phone.tap(card, "Allow")
        reply, tap = await inbox.next(), await inbox.next()
        assert (reply.quoted, reply.quoted_id) == ("Run it?", sent)
        assert (tap.button, tap.quoted, tap.quoted_id, tap.identities) == ("yes:1", None, sent, ("telegram:42",))
        await until(lambda: not server.unanswered_taps and not server.updates)


@pytest.mark.parametrize(
    ("options", "field", "value"),
    [
        ({"group": True}, "private", False),
        ({"forwarded": True}, "forwarded", True),
        ({"via_bot": {"id": 1}}, "forwarded", True),
        ({"external_reply": {}}, "quoted", ""),
        ({"external_reply": {}, "quote": {"text": "part"}}, "quoted", "part"),
        ({"voice": {}}, "other_media", "voice message"),
        ({"document": {"mime_type": "application/pdf"}}, "other_media", "file"),
        ({"date": 1000}, "time", 1000),
    ],
)
async def test_what_the_core_must_know_of_a_message(bot, phone, options, field, value):
    phone.say("text", **options)
    async with running(bot) as inbox:
        assert getattr(await inbox.next(), field) == value


async def test_an_unreadable_update_does_not_block_the_next(server, bot, phone):
    server.push(message={"text": "no sender"})
    server.push(poll={})
    phone.say(pinned_message={})
    phone.say("next")
    async with running(bot) as inbox:
        assert (await inbox.next()).text == "next"


async def test_a_message_is_confirmed_only_once_stored(server, bot, phone):
    async with running(bot) as inbox:
        inbox.failures = 1
        phone.say("keep me")
        await inbox.reaches("failing")
        assert server.updates
        assert (await inbox.next()).text == "keep me"
        await until(lambda: not server.updates)


async def test_ids_that_start_anew_are_heard(server, bot, phone):
    phone.say("before")
    async with running(bot) as inbox:
        await inbox.next()
        await until(lambda: not server.updates)
        server.update_ids = itertools.count(7)
        phone.say("after")
        assert (await inbox.next()).text == "after"


async def test_an_image_is_fetched_only_when_asked_and_within_the_limit(server, bot, phone):
    phone.send_image(PNG, "look")
    phone.send_image(bytes(MAX_IMAGE_BYTES + 1))
    phone.say(document={"file_id": "huge", "mime_type": "image/png"})
    server.files["huge"] = bytes(MAX_IMAGE_BYTES + 1)
    async with running(bot) as inbox:
        photo, large, unsized = [await inbox.next() for _ in range(3)]
    assert (photo.text, server.downloads) == ("look", [])
    assert await photo.image() == PNG
    assert await large.image() == b"thumbnail"
    assert "larger than 5 MiB" in str(await refusal(unsized.image()))


async def test_a_long_reply_passes_the_servers_limits(server, bot, phone):
    code = "\n".join(f"if a < {number} && b: '😀'" for number in range(900))
    for piece in pieces(f"```sh\n{code}\n```", bot.dialect, bot.most_characters):
        await bot.send("42", piece)
    assert ("\n".join(sent.text for sent in phone.received), server.refusals) == (code, [])


async def test_refused_markup_arrives_plain_and_plain_text_untouched(bot, phone):
    await bot.send("42", "<b>1 &lt; 2")
    await bot.send("42", "<b>x</b>", markup=False)
    assert [(sent.text, sent.preview) for sent in phone.received] == [("1 < 2", False), ("<b>x</b>", False)]


async def test_each_refusal_has_its_remedy(server, bot, phone):
    assert (await refusal(bot.send("43", "never started"))).remedy == "hold"
    assert (await refusal(bot.send("42", "x" * 4097))).remedy == "drop"
    assert (await refusal(bot.send("42", "x", [Button("a", "é" * 33)]))).remedy == "drop"
    assert (await refusal(bot_for(server, token="1:wrong").send("42", "x"))).remedy == "fix"
    server.fail_next("sendMessage", 500)
    assert (await refusal(bot.send("42", "x"))).remedy == "retry"
    server.seconds_between_messages, server.burst = 30, 1
    await bot.send("42", "x")
    hurried = await refusal(bot.send("42", "x"))
    assert hurried.remedy == "retry"
    assert 20 < hurried.seconds <= 30
    phone.blocked = True
    assert (await refusal(bot.send("42", "x"))).remedy == "hold"


async def test_both_conflicts_are_told_apart(server, bot):
    async with running(bot) as first:
        await until(lambda: len(server.calls) == 3)
        async with running(bot_for(server)):
            assert "Another program" in (await first.reaches("failing")).detail
    server.webhook = True
    async with running(bot) as inbox:
        assert "deleteWebhook" in (await inbox.reaches("failing")).detail


async def test_polling_rides_out_a_fault(server, bot, phone):
    server.fail_next("getUpdates", 502)
    phone.say("still here")
    async with running(bot) as inbox:
        assert (await inbox.next()).text == "still here"
        await inbox.reaches("ready")
    assert [health.state for health in inbox.healths] == ["connecting", "failing", "ready"]


@pytest.mark.parametrize(
    "fault",
    [
        httpx.ConnectError(f"no route to /bot{TOKEN}/sendMessage"),
        httpx.ReadTimeout(""),
        httpx.Response(502, text=f"<h1>Bad gateway for /bot{TOKEN}</h1>"),
        httpx.Response(200, json=[]),
        httpx.Response(307, headers={"Location": "/elsewhere"}),
        httpx.Response(500, json={"ok": False, "error_code": 500, "description": TOKEN.replace(":", "%3A")}),
    ],
)
async def test_a_network_fault_is_retried_and_shows_no_token(server, bot, fault):
    with respx.mock:
        route = respx.route().mock(side_effect=[fault])
        error = await refusal(bot.send("42", "x"))
    assert (error.remedy, route.call_count) == ("retry", 1)
    assert TOKEN.partition(":")[2] not in "".join(traceback.format_exception(error))


async def test_the_token_is_in_no_log_or_repr(server, bot, phone, caplog):
    caplog.set_level(logging.DEBUG)
    phone.send_image(PNG)
    async with running(bot) as inbox:
        message = await inbox.next()
        await message.image()
        await bot.send("42", "x")
    mistyped = await refusal(bot_for(server, token=f"{TOKEN}\nx").send("42", "x"))
    assert mistyped.remedy == "fix"
    assert "httpcore" in caplog.text
    assert TOKEN.partition(":")[2] not in f"{caplog.text} {bot!r} {message!r} {inbox.healths} {mistyped!r}"
