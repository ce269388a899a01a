"""Web Push, from the hub's log to a decrypted message at a push service on loopback."""

import json
import ssl
import subprocess
import sys
import time
from dataclasses import replace

import pytest
import trustme
from aiohttp import web

from bridge.hub.network import names
from bridge.model import events
from bridge.model.calls import Read
from bridge.model.errors import InvalidInput
from bridge.model.pauses import Pause
from bridge.push.endpoints import PushEndpoint
from bridge.push.news import NEWS_TYPES
from bridge.push.notifier import GATHER_SECONDS, PAUSE_SECONDS
from tests.support.api import hub_api
from tests.support.cli import bridge
from tests.support.push_service import Phone, push_service
from tests.support.waiting import until


async def subscribe(api, service, **more):
    phone = service.phone()
    phone.id = (await api.ok("POST", "devices", phone.subscription | more))["id"]
    return phone


async def wait_out(clock, seconds):
    """Lets the time pass, once a notifier waits for just that long."""
    await clock.until_awaited(clock.now() + seconds)
    clock.advance(seconds)


async def caught_up(api, phone):
    file = api.hub.context.data.push / f"{phone.id}.json"
    *_, last = api.hub.replay(None, NEWS_TYPES)
    await until(lambda: json.loads(file.read_text())["told"] >= last.seq)


async def device_of(api):
    return (await api.ok("GET", "devices"))["devices"][0]


async def test_a_card_wakes_a_phone_with_none_of_the_sessions_words(api, service, clock, begin):
    phone = await subscribe(api, service)
    session, agent = await begin(api, "Rotate the payroll key")
    call = agent.call("rm -r payroll")
    card = await session.card()
    await wait_out(clock, GATHER_SECONDS)
    pushed = await phone.next()
    assert pushed.message == {
        "title": "bridge",
        "body": "A session needs your approval.",
        "path": f"/sessions/{session.id}",
        "tag": card["id"],
        "silent": False,
    }
    assert [pushed.headers[each] for each in ("TTL", "Urgency", "Content-Encoding")] == ["86400", "high", "aes128gcm"]
    assert pushed.claims["sub"] == "mailto:bridge@example.com"
    assert pushed.claims["exp"] < time.time() + 86400
    listed = await api.ok("GET", "devices")
    assert listed["public_key"] == pushed.key
    assert "secret-path" not in json.dumps(listed)

    await session.answer(card, "deny")
    await call
    agent.end("failed", error="payroll.py: no such file")
    await session.ended()
    await wait_out(clock, PAUSE_SECONDS)
    await wait_out(clock, GATHER_SECONDS)
    assert (await phone.next()).message["body"] == "A session has failed."


async def test_a_burst_is_one_message_of_what_still_holds(api, service, clock, begin):
    phone = await subscribe(api, service)
    started = [await begin(api, title) for title in ("answered", "done", "stopped", "limited", "spent", "asks")]
    (answered, one), (done, two), (stopped, _), (limited, _), (spent, _), (asks, six) = started
    one.call("touch a")
    await answered.answer(await answered.card(), "deny")
    two.end()
    await done.completed()
    await stopped.stop()
    for session, reason in ((limited, "usage_limit"), (spent, "spending_limit")):
        await api.hub.drive(session.id).pauses.cut(Pause(reason=reason, text="It waits.", until=clock.now() + 9999))
    six.call("touch b")
    await asks.card()
    await wait_out(clock, GATHER_SECONDS)
    message = (await phone.next()).message
    assert (message["body"], message["path"]) == (
        "3 sessions: 1 waiting for you, 1 paused at a limit, 1 finished.",
        "/",
    )


async def test_finished_work_is_silent_and_can_be_left_out(api, service, clock, begin):
    phone, terse = await subscribe(api, service), await subscribe(api, service)
    await api.ok("PATCH", f"devices/{terse.id}", {"finished": False})
    session, agent = await begin(api, "work")
    agent.end()
    await session.completed()
    await until(lambda: clock.awaited.count(clock.now() + GATHER_SECONDS) == 2)
    clock.advance(GATHER_SECONDS)
    pushed = await phone.next()
    assert (pushed.message["body"], pushed.message["silent"]) == ("A session has finished.", True)
    await caught_up(api, terse)
    assert terse.received == []


async def test_a_person_who_is_looking_is_told_only_what_they_leave_waiting(api, service, clock, begin):
    phone = await subscribe(api, service)
    (done, one), (asks, two) = await begin(api, "done"), await begin(api, "asks")
    one.end()
    await done.completed()
    two.call("touch a")
    card = await asks.card()
    await api.ok("PUT", "presence", {"page": "a"})
    await wait_out(clock, GATHER_SECONDS)
    await clock.until_awaited(clock.now() + GATHER_SECONDS)
    assert phone.received == []
    clock.advance(90)  # The page stays open, and nobody touches it.
    assert (await phone.next()).message["tag"] == card["id"]


async def test_a_card_is_told_only_once_the_reviewer_hands_it_on(api, service, clock, begin):
    phone = await subscribe(api, service)
    asks, agent = await begin(api, "asks")
    agent.call("touch a")
    opened = events.CardOpened.model_validate(await asks.first("card.opened"))
    await asks.answer({"id": opened.card}, "deny")
    journal, card = api.hub.drive(asks.id).journal, {"card": f"{asks.id}-2", "call": "c2", "details": opened.details}
    journal.record(events.ReviewerAsked(**card))
    await wait_out(clock, GATHER_SECONDS)
    await caught_up(api, phone)
    assert phone.received == []
    journal.record(events.CardOpened(kind="permission", **card))
    await wait_out(clock, GATHER_SECONDS)
    assert (await phone.next()).message["tag"] == card["card"]


async def test_a_busy_service_is_tried_again_and_a_restart_loses_nothing(context, service, clock, begin):
    async with hub_api(context) as api:
        phone = await subscribe(api, service)
        key = (await api.ok("GET", "devices"))["public_key"]
        phone.refusals += [web.Response(status=503), web.Response(status=429, headers={"Retry-After": "200"})]
        session, agent = await begin(api, "work")
        agent.end()
        await session.completed()
        for seconds in (GATHER_SECONDS, PAUSE_SECONDS, GATHER_SECONDS):
            await wait_out(clock, seconds)
        await clock.until_awaited(clock.now() + 200)
        assert (await device_of(api))["problem"] == "127.0.0.1 is busy (HTTP 429)."
    async with hub_api(context) as api:
        await wait_out(clock, GATHER_SECONDS)
        assert (await phone.next()).key == key
        await caught_up(api, phone)
        assert (await device_of(api))["state"] == "ready"


@pytest.mark.parametrize(("status", "state"), [(404, "expired"), (410, "expired"), (403, "failing"), (307, "failing")])
async def test_a_refusal_is_shown_and_not_tried_again(api, service, clock, begin, status, state):
    phone = await subscribe(api, service)
    phone.refusals.append(web.Response(status=status, headers={"Location": phone.subscription["endpoint"]}))
    session, agent = await begin(api, "work")
    agent.end()
    await session.completed()
    await wait_out(clock, GATHER_SECONDS)
    await caught_up(api, phone)
    assert ((await device_of(api))["state"], phone.received) == (state, [])
    assert (await api.ok("POST", "devices", phone.subscription))["state"] == "ready"
    assert len((await api.ok("GET", "devices"))["devices"]) == 1


@pytest.mark.parametrize(
    "url",
    [
        *("http://push.example.com/a", "ftp://push.example.com/a", "push.example.com", "", "https://"),
        *("https://127.0.0.1/a", "https://2130706433/", "https://[::1]/", "https://[::ffff:10.0.0.1]/"),
        *("https://localhost./a", "https://a.localhost/", "https://192.168.1.1/", "https://[fe80::1]/"),
        *("https://me:pw@push.example.com/", "https://push.example.com/a\r\nHost: b", "https://push.example.com:0/"),
    ],
)
def test_an_endpoint_must_be_on_the_internet(url):
    with pytest.raises(InvalidInput):
        PushEndpoint.checked(url, ())


def test_the_signed_origin_has_a_port_only_if_that_is_not_the_usual_one():
    urls = ("https://Push.example.com:443/a:b?c=%2F", "https://push.example.com:8443")
    found = [(each.origin, each.target) for each in (PushEndpoint.checked(url, ()) for url in urls)]
    assert found == [("https://push.example.com", "/a:b?c=%2F"), ("https://push.example.com:8443", "/")]


async def test_bad_subscriptions_and_a_name_that_leads_home(api, service, monkeypatch):
    async def look_up(host):
        return ("127.0.0.1",)

    monkeypatch.setattr(names, "look_up", look_up)
    good = service.phone().subscription
    for keys in ({"p256dh": "AAAA"}, {"auth": "é"}, {"auth": "AAAA"}, {"p256dh": "B" + "A" * 86}):
        assert (await api.request("POST", "devices", good | {"keys": good["keys"] | keys}))[0] == 400
    assert (await api.request("DELETE", "devices/..%2Fvapid"))[0] == 404
    named = Phone(good["endpoint"].replace("http://127.0.0.1", "https://push.test"))
    device = await api.ok("POST", "devices", named.subscription | {"expirationTime": None})
    status, answer = await api.request("POST", f"devices/{device['id']}/test")
    assert (status, answer["error"]["message"].split(",")[0]) == (502, "push.test is not on the internet")


async def test_only_a_trusted_certificate_is_accepted(context, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with push_service(tls) as service:
        for env, status in (({}, 502), ({"SSL_CERT_FILE": str(tmp_path / "ca.pem")}, 200)):
            async with hub_api(replace(context, env=context.env | env)) as api:
                phone = await subscribe(api, service)
                assert (await api.request("POST", f"devices/{phone.id}/test"))[0] == status
                assert len(phone.received) == (status == 200)


async def test_no_agent_reads_the_key_or_a_subscription(api, service, begin):
    phone = await subscribe(api, service)
    _, agent = await begin(api, "work", mode="full")
    for name in ("vapid.pem", f"{phone.id}.json"):
        file = api.hub.context.data.push / name
        assert file.stat().st_mode & 0o777 == 0o600
        assert not (await agent.call(Read((str(file),)), id=name)).allowed


@pytest.mark.release
async def test_the_command_line_with_no_hub_running(tmp_path, service):
    (tmp_path / "config.toml").write_text('[push]\nprivate_services = ["127.0.0.1"]\n')
    env, phone = {"BRIDGE_HOME": str(tmp_path), "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}, service.phone()
    added = await bridge(env, "devices", "add", "--name", "My phone", "-", stdin=json.dumps(phone.subscription))
    tested = await bridge(env, "devices", "test", "my PHONE")
    assert (tested.code, tested.out) == (0, "My phone: 127.0.0.1 took the message.\n")
    assert (await phone.next()).message["body"] == "This is a test message from bridge."
    assert (await bridge(env, "devices", "remove", added.out[:4])).out == "Removed My phone.\n"
    assert (await bridge(env, "away", "--dismiss")).out == "Nothing happened while you were away.\n"


@pytest.mark.release
def test_a_hub_with_no_device_loads_none_of_it():
    code = "import sys, bridge.server.app; assert not {'bridge.push', 'webpush', 'jwt'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
