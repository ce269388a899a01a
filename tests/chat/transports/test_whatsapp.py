import asyncio
import json
import stat
import sys
from pathlib import Path

import psutil
import pytest
from neonize.events import EVENT_TO_INT
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid

from bridge.chat.transports.limits import MAX_IMAGE_BYTES
from bridge.chat.transports.whatsapp import LinkedDevice
from bridge.model.chat import WhatsAppSettings
from tests.chat.transports.rig import refusal, running
from tests.support.waiting import until

ME, MY_LID, FRIEND = "15550001111@s.whatsapp.net", "900@lid", "15552223333@s.whatsapp.net"
OFFLINE = str(Path(__file__).with_name("offline_device.py"))


class Network:
    """Plays WhatsApp for `offline_device.py`."""

    def __init__(self):
        self.calls, self.pids = [], []

    async def serve(self, reader, writer):
        self._writer = writer
        async for line in reader:
            call = json.loads(line)
            self.pids.append(call["connect"]) if "connect" in call else self.calls.append(call)
        writer.close()

    async def started(self, times=1):
        await until(lambda: len(self.pids) == times, 20)

    def play(self, code, content=b""):
        self._writer.write(json.dumps([code, content.hex()]).encode() + b"\n")

    def emit(self, event):
        self.play(EVENT_TO_INT[type(event)], event.SerializePartialToString())

    def say(self, sender, chat=None, *, id="M", device=0, alt=None, edit=False, at=1_790_000_000.5, **content):
        source = proto.MessageSource(Chat=jid(chat or sender), Sender=jid(sender), SenderAlt=alt and jid(alt))
        source.IsFromMe, source.Sender.Device = sender in (ME, MY_LID), device
        source.IsGroup = source.Chat.Server in ("g.us", "broadcast")
        info = proto.MessageInfo(ID=id, Timestamp=int(at * 1000), Pushname="Name", MessageSource=source)
        self.emit(proto.Message(Info=info, Message=Message(**content), IsEdit=edit))


def jid(address):
    return build_jid(*address.split("@"))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
async def network():
    network = Network()
    server = await asyncio.start_server(network.serve, "127.0.0.1", 0)
    network.program = (sys.executable, OFFLINE, str(server.sockets[0].getsockname()[1]))
    yield network
    server.close()


@pytest.fixture
def device(network, tmp_path):
    device = LinkedDevice(WhatsAppSettings(), tmp_path, {"HOME": str(tmp_path)})
    device.program = network.program
    return device


@pytest.fixture
async def inbox(device, network):
    async with running(device) as inbox:
        await network.started()
        network.emit(proto.Connected(status=True))
        await inbox.reaches("ready")
        yield inbox
    assert all(map(has_ended, network.pids))


async def test_linking_and_unlinking(device, network, tmp_path):
    keys = tmp_path / "linked-device" / "keys.db"
    async with running(device) as inbox:
        await network.started()
        network.play("qr", b"2@code")
        linking = await inbox.reaches("linking")
        assert (linking.qr, "banned" in linking.detail) == ("2@code", True)
        assert (await refusal(device.send(ME, "early"))).remedy == "retry"
        network.emit(proto.PairStatus(Status=proto.PairStatus.SUCCESS))
        network.emit(proto.Connected(status=True))
        assert (await inbox.reaches("ready")).account == "+15550001111"
        assert [stat.S_IMODE(path.stat().st_mode) for path in (keys, keys.parent)] == [0o600, 0o700]
        await device.unlink()
        assert not keys.exists()
        assert "unlinked" in (await inbox.reaches("failing")).detail
        assert (network.calls, has_ended(network.pids[0])) == ([{"logout": True}], True)
    keys.parent.mkdir()
    keys.touch()
    assert "not connected" in str(await refusal(device.unlink()))
    assert not keys.exists()


async def test_linking_times_out_and_stops(device, network):
    device.seconds_to_link = 6
    async with running(device) as inbox:
        await network.started()
        network.play("qr", b"2@code")
        failing = await inbox.reaches("failing")
        assert ("passkey" in failing.detail, failing.qr, has_ended(network.pids[0])) == (True, None, True)


async def test_only_self_chat_is_heard_of_what_the_account_writes(device, network, inbox):
    for chat in (FRIEND, "777@lid", "15550001111@lid", "1@g.us", "status@broadcast"):
        network.say(ME, chat, conversation="private life")
    network.say(ME, conversation="by number")
    network.say(MY_LID, conversation="by LID", device=3)
    for text in ("by number", "by LID"):
        message = await inbox.next()
        assert (message.text, message.own_account, message.time) == (text, True, 1_790_000_000.5)
        assert (message.identities, message.address) == (("phone:15550001111", "lid:900"), ME)


async def test_replies_in_self_chat_go_untouched_and_do_not_echo(device, network, inbox):
    sent = await device.send(ME, "see https://a.test @12345")
    assert await until(lambda: network.calls) == [{"to": ME, "conversation": "see https://a.test @12345"}]
    network.say(ME, id=sent, conversation="the same id")
    network.say(ME, conversation="typed")
    assert (await inbox.next()).text == "typed"


async def test_a_person_is_known_by_both_ids_and_a_lid_is_no_number(device, network, inbox):
    network.say("777@lid", conversation="looked up")
    network.say("778@lid", alt=FRIEND, conversation="given")
    network.say("15552223333@lid", conversation="unknown")
    network.say(FRIEND, "1@g.us", conversation="in a group")
    network.say(FRIEND, "status@broadcast", conversation="a status")
    messages = [await inbox.next() for _ in range(5)]
    assert [(message.identities, message.address, message.own_account) for message in messages[:3]] == [
        (("phone:15552223333", "lid:777"), FRIEND, False),
        (("phone:15552223333", "lid:778"), FRIEND, False),
        (("lid:15552223333",), "15552223333@lid", False),
    ]
    assert [(message.private, message.text) for message in messages[3:]] == [(False, "")] * 2
    assert (await refusal(device.send("1@g.us", "x"))).remedy == "drop"
    await device.show_typing(messages[0])
    await device.send(device.address_of("phone:15552223333"), "hi")
    await until(lambda: len(network.calls) == 2)
    assert network.calls == [{"typing": "15552223333"}, {"to": FRIEND, "conversation": "hi"}]


async def test_forwards_quotes_and_media(network, inbox):
    inbox.failures = 1
    quote = {"stanzaID": "Q", "quotedMessage": {"conversation": "earlier"}}
    network.say(FRIEND, reactionMessage={"text": "👍"})
    network.say(FRIEND, conversation="edited", edit=True)
    network.say(FRIEND, extendedTextMessage={"text": "yes", "contextInfo": quote})
    network.say(FRIEND, audioMessage={"contextInfo": {"isForwarded": True}})
    for claimed, real in ((9, MAX_IMAGE_BYTES), (MAX_IMAGE_BYTES + 1, 1), (9, MAX_IMAGE_BYTES + 1)):
        image = {"caption": "look", "URL": "chosen by the sender", "directPath": f"/{real}", "fileLength": claimed}
        network.say(FRIEND, imageMessage=image)
    reply, voice, photo, large, understated = [await inbox.next() for _ in range(5)]
    assert (reply.text, reply.quoted, reply.quoted_id, reply.forwarded) == ("yes", "earlier", "Q", False)
    assert (voice.other_media, voice.forwarded, voice.quoted) == ("voice message", True, None)
    assert "larger than" in str(await refusal(large.image()))
    assert (photo.text, network.calls) == ("look", [])
    assert await photo.image() == bytes(MAX_IMAGE_BYTES)
    assert network.calls == [{"download": f"/{MAX_IMAGE_BYTES}", "url": ""}]
    assert "larger than" in str(await refusal(understated.image()))


@pytest.mark.parametrize(
    ("event", "hint", "keys_stay"),
    [
        (proto.LoggedOut(), "Link it again", False),
        (proto.StreamReplaced(), "Another program", True),
        (proto.TemporaryBan(), "banned", True),
        (proto.ClientOutdated(), "Upgrade", True),
    ],
)
async def test_an_ending_is_explained(network, inbox, tmp_path, event, hint, keys_stay):
    network.emit(event)
    assert hint in (await inbox.reaches("failing")).detail
    assert (tmp_path / "linked-device" / "keys.db").exists() == keys_stay


async def test_faults_are_ridden_out(device, network, inbox):
    assert (await refusal(device.send(FRIEND, "fail: websocket not connected"))).remedy == "retry"
    assert (await refusal(device.send(FRIEND, "fail: server returned error 403"))).remedy == "drop"
    assert (await refusal(device.send(FRIEND, "panic"))).remedy == "retry"
    await network.started(2)
    network.emit(proto.Connected(status=True))
    await inbox.reaches("ready")
    assert await device.send(FRIEND, "again") == "SENT1"


async def test_the_process_ends_when_the_hub_is_killed(network, tmp_path):
    script = f"""
import asyncio, pathlib, types
from bridge.chat.transports.whatsapp import LinkedDevice
device = LinkedDevice(None, pathlib.Path({str(tmp_path)!r}), {{}})
device.program = {network.program!r}
asyncio.run(device.run(types.SimpleNamespace(report=id)))
"""
    hub = await asyncio.create_subprocess_exec(sys.executable, "-c", script, env={})
    try:
        await network.started()
        assert not has_ended(network.pids[0])
    finally:
        hub.kill()
        await hub.wait()
    await until(lambda: has_ended(network.pids[0]), 20)


@pytest.mark.parametrize(
    ("module", "error", "hint"),
    [
        ("neonize", "ModuleNotFoundError('neonize')", "bridge[whatsapp]"),
        ("magic", "ImportError('failed to find libmagic.  Check your installation')", "libmagic1"),
    ],
)
async def test_what_is_missing_is_named(tmp_path, module, error, hint):
    (tmp_path / f"{module}.py").write_text(f"raise {error}")
    # This is the real command line. The second file keeps it from connecting even if the import should succeed.
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['neonize.aioze.client'] = None")
    async with running(LinkedDevice(WhatsAppSettings(), tmp_path, {"PYTHONPATH": str(tmp_path)})) as inbox:
        assert hint in (await inbox.reaches("failing")).detail
