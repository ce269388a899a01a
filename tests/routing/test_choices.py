"""Where a route leads: the card, pins, hosts and models."""

import base64

from bridge.model.errors import Problem
from tests.support.waiting import until


def route(side, task_class="code", **more):
    return side.tool("route", summary="Fix it", **{"class": task_class}, **more)


async def chosen(session, count=1):
    found = (await until(lambda: session.of("route.chosen")[count - 1 :]))[0]["route"]
    return tuple(found[name] for name in ("direct", "host", "model", "by"))


async def test_a_worker_gets_the_task_and_its_files_and_no_higher_mode(begin, side_of):
    files = [{"name": "spec.txt", "data": base64.b64encode(b"Make it blue.").decode()}]
    session, side = await begin("plan", files=files)
    reply = await route(side, host="second", model="middle", effort="high", task="The whole task.", confidence=0.9)
    assert "effective mode read-only" in reply.text
    worker = await session.worker()
    state = await worker.state()
    assert [state[name] for name in ("host", "model", "effort", "routed")] == ["second", "middle", "high", False]
    await side_of(worker)
    task = await worker.first("message")
    assert (task["text"], [each["name"] for each in task["files"]]) == ("The whole task.", ["spec.txt"])
    assert (await session.first("route.chosen"))["route"]["worker"] == worker.id
    assert not session.of("card.opened")


async def test_the_card_changes_a_route_and_pins_it(begin, api):
    session, side = await begin()
    routing = route(side, direct=True, confidence=0.3)
    card = await session.card()
    assert card["permission"]["route"]["ready_hosts"] == ["fake", "second"]
    assert not (await side.call("ls")).allowed
    for bad in ({"host": "out"}, {"class": "research"}, {"direct": True, "host": "second"}):
        assert (await api.request("POST", f"cards/{card['id']}", {"answer": "allow", "route": bad}))[0] == 400
    await session.answer(card, route={"host": "second", "model": "large", "pin": True})
    assert "The user changed the route." in (await routing).text
    assert await chosen(session) == (False, "second", "large", "person")

    # Claiming to be sure is no way around the answer.
    routing = route(side, "general", direct=True, confidence=1)
    await session.answer(await session.card(), "deny", message="Wait for it.")
    assert "Wait for it." in (await routing).text

    other, side = await begin()
    await route(side, direct=True)
    assert await chosen(other) == (False, "second", "large", "pin")
    assert "second, large" in (await side.tool("dispatch", task="More", host="fake", **{"class": "code"})).text


async def test_the_ask_setting(begin, api):
    await api.ok("PATCH", "routing", {"ask": "never"})
    session, side = await begin("ask")
    assert (await route(side, direct=True, confidence=0)).accepted
    routing = route(side, host="second")
    await session.answer(await session.card(), route={"direct": True})
    assert "Do the work yourself" in (await routing).text
    assert not session.of("dispatched")

    await api.ok("PATCH", "routing", {"ask": "always"})
    session, side = await begin(unattended=True)
    assert "Nobody is there" in (await route(side, direct=True, confidence=1)).text
    assert "Nobody is there" in (await side.tool("dispatch", task="Around it")).text
    assert not (await side.call("ls")).allowed


async def test_only_ready_hosts_and_models_that_see_are_offered(begin, api):
    session, side = await begin()
    assert "Hosts: fake, second." in (await side.tool("catalogue")).text
    assert (await route(side, host="out")).text.endswith("Ready hosts: fake, second.")
    assert "only the user can choose it" in (await route(side, model="trains")).text
    for blind in ({"direct": True}, {"model": "small"}):
        assert (await route(side, "design", **blind)).text.endswith("with one of: middle, large.")
    assert "image" in (declined := await route(side, "image", direct=True)).text
    assert not declined.accepted
    await route(side, "design", host="second")
    assert await chosen(session) == (False, "second", "middle", "model")

    await api.ok("PUT", "routing/pins/code", {"host": "out"})
    routing = route(side, direct=True)
    card = await session.card()
    assert "The pinned route for code cannot be taken" in card["permission"]["reason"]
    await session.answer(card)
    assert (await routing).accepted


async def test_a_stronger_model_is_suggested_twice(begin, side_of):
    session, side = await begin()
    advice = []
    for number, model in enumerate(("small", "large", "middle")):
        await route(side, model=model)
        (await side_of(await session.worker(number))).end("failed", error="No", problem=Problem.MODEL_ERROR)
        advice.append((await side.tool("worker_wait")).text.rpartition("</untrusted>\n")[2])
    assert advice[0].endswith("host fake, model middle.")
    assert advice[1].endswith("host fake, model large, effort high.")
    assert "Do not try again" in advice[2]


async def test_settings_refuse_what_cannot_work_and_fail_closed(begin, api, context):
    bad = [("code", {}), ("code", {"direct": True, "host": "fake"}), ("code", {"host": "nowhere"})]
    for name, pin in (*bad, ("nonsense", {"direct": True}), ("research", {"direct": True})):
        assert (await api.request("PUT", f"routing/pins/{name}", pin))[0] == 400
    assert (await api.ok("PUT", "routing/pins/code", {"host": "second"}))["pins"]["code"]["host"] == "second"
    assert await api.ok("DELETE", "routing/pins/code") == {"ask": "unsure", "pins": {}}
    assert (await api.request("DELETE", "routing/pins/code"))[0] == 404
    assert any(context.data.routing.is_relative_to(each) for each in context.data.secrets)
    context.data.routing.write_text("{")
    _, side = await begin()
    assert "is damaged" in (await route(side, direct=True)).text
