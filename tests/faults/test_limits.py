import asyncio
import json

from bridge.hub.session.session import MAX_QUEUED
from bridge.model.events import Message, TextDelta
from bridge.server import rate
from tests.support.api import hub_api


async def test_past_the_request_rate_a_person_can_still_answer_and_stop(context, workspace, fake, monkeypatch):
    monkeypatch.setattr(rate, "REQUESTS_IN_BURST", 10)
    monkeypatch.setattr(rate, "REQUESTS_A_SECOND", 0)
    async with hub_api(context) as api:
        for _ in range(20):
            assert (await api.request("GET", "sessions", headers={"Authorization": "Bearer wrong"}))[0] == 401
        session = await api.session("fake", workspace)
        await session.send("begin")
        agent = await fake.prompted()
        assert [(await api.request("GET", "sessions"))[0] for _ in range(9)] == [200] * 8 + [429]
        async with api.http.post(f"{api.url}/api/sessions/{session.id}/messages", json={"text": "more"}) as refused:
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        await api.ok("GET", "health")
        call = agent.call("touch a")
        await session.answer(await session.card())
        assert (await call).allowed
        assert (await session.stop())["queue"] == []
        monkeypatch.setattr(rate, "REQUESTS_A_SECOND", 1_000_000)
        await api.ok("GET", "sessions")


async def test_a_full_queue_refuses_messages_until_it_has_room(api, session, agent):
    accepted = [await session.send("more") for _ in range(MAX_QUEUED)]
    status, answer = await api.request("POST", f"sessions/{session.id}/messages", {"text": "too many"})
    assert (status, answer["error"]["message"].startswith("200 messages are waiting")) == (409, True)
    await session.send("/plan")
    assert (await session.state())["mode"] == "plan"
    await api.ok("DELETE", f"sessions/{session.id}/messages/{accepted[0]['message']}")
    assert (await session.send("fits"))["queued"]


async def test_a_client_that_stops_reading_holds_up_nobody_and_then_misses_nothing(api, session, agent):
    async with api.http.ws_connect(f"{api.url}/api/stream?after=0", max_msg_size=0) as stalled:
        for number in range(150):
            agent.link.emit(TextDelta(message=str(number), text="x" * 100_000))
            agent.link.emit(Message(id=str(number), role="assistant", text="x" * 100_000))
            await asyncio.sleep(0)
        agent.end()
        await session.completed()
        assert max(each._buffered for each in api.hub.feed._subscriptions) < 5 << 20
        caught_up = []
        while not caught_up or caught_up[-1]["type"] != "turn.ended":
            caught_up.append(json.loads(await stalled.receive_str()))
    assert [each for each in caught_up if "seq" in each] == await session.stored()
    assert sum("seq" not in each for each in caught_up) < 150  # it did fall behind
