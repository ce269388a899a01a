import base64

import aiohttp
import pytest
from openapi_spec_validator import validate

from bridge.model.events import Notice
from bridge.server.routes import all_routes
from tests.support.api import TOKEN, hub_api
from tests.support.fake_host import fake_context
from tests.support.images import PNG

AUTH = {"Authorization": f"Bearer {TOKEN}"}


async def status_of(api, method, path, headers):
    async with aiohttp.ClientSession() as http, http.request(method, api.url + path, headers=headers) as response:
        assert response.ok or set((await response.json())["error"]) == {"code", "message"}
        return response.status


async def test_every_route_but_health_needs_the_token(api):
    paths = [(route.method, route.path) for route in all_routes()] + [
        ("GET", "/api/openapi.json"),
        ("GET", "/api/nope"),
    ]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}, {"Authorization": TOKEN}):
        statuses = {path: await status_of(api, method, path, headers) for method, path in paths}
        assert statuses.pop("/api/health") == 200
        assert set(statuses.values()) == {401}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:PORT"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]:PORT"}, 200),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "http://127.0.0.1.evil.example:PORT"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": ""}, 403),
        ({"Host": "evil.example:PORT"}, 403),
        ({"Host": "evil.example:PORT", "Origin": "http://evil.example:PORT"}, 403),
    ],
)
async def test_origin_and_host(api, headers, status):
    headers = AUTH | {name: value.replace("PORT", api.url.rpartition(":")[2]) for name, value in headers.items()}
    for path in ("/api/sessions", "/api/health", "/"):
        assert await status_of(api, "GET", path, headers) == status


async def test_a_configured_name_is_accepted(tmp_path, fake):
    async with hub_api(fake_context(tmp_path, fake, allowed_hosts=["Desk.example"])) as api:
        headers = AUTH | {"Host": "desk.example", "Origin": "https://desk.example"}
        assert await status_of(api, "GET", "/api/sessions", headers) == 200


async def test_a_session_has_the_fields_of_the_contract(api, workspace):
    status, created = await api.request("POST", "sessions", {"host": "fake", "cwd": str(workspace)})
    wanted = {"host": "fake", "cwd": str(workspace), "mode": "ask", "requested_mode": "ask", "status": "idle"}
    assert status == 201
    assert created.items() >= (wanted | {"parent": None}).items()
    assert (await api.ok("GET", "sessions"))["sessions"] == [created]
    assert (await api.request("POST", f"sessions/{created['id']}/messages", {"text": "hi"}))[0] == 202


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"host": "nope"}, "host"),
        ({"host": 3}, "host"),
        ({"cwd": "relative"}, "cwd"),
        ({"cwd": "/no/such/folder"}, "cwd"),
        ({"cwd": "/\0"}, "cwd"),
        ({"cwd": None}, "cwd"),
        ({"mode": "yolo"}, "mode"),
        ({"mdoe": "plan"}, "mdoe"),
        ({"model": "--flag"}, "model"),
    ],
)
async def test_bad_input_names_the_field(api, workspace, change, field):
    status, body = await api.request("POST", "sessions", {"host": "fake", "cwd": str(workspace)} | change)
    assert (status, f"`{field}`" in body["error"]["message"]) == (400, True)
    assert (await api.ok("GET", "sessions"))["sessions"] == []


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b"[" * 100_000, 400),
        (b"{}", 400),
        (b'{"text": "  "}', 400),
        (b'{"text": "x", "steer": "no"}', 400),
        (b'{"text": "x", "images": [{"data": "bm90IGFuIGltYWdl"}]}', 400),
        (b'{"text": "x", "images": [{"data": "***"}]}', 400),
        (b'{"text": "%s"}' % (b"x" * 1_000_001), 413),
        (b"x" * (33 << 20), 413),
        (b'\xef\xbb\xbf{"text": "half a pair \\ud83d"}', 202),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_message_bodies(session, data, status):
    async with session.api.http.post(f"{session.api.url}/api/sessions/{session.id}/messages", data=data) as response:
        assert (response.status, "error" in await response.json()) == (status, status != 202)


@pytest.mark.parametrize("path", ["sessions/nope", "sessions/nope/events", "hosts/nope/models", "nope"])
async def test_what_does_not_exist_is_404(api, path):
    status, body = await api.request("GET", path)
    assert (status, body["error"]["code"]) == (404, "not_found")


@pytest.mark.parametrize("after", ["x", "-1", "9" * 30])
async def test_a_bad_cursor_is_400(session, after):
    status, body = await session.api.request("GET", f"sessions/{session.id}/events?after={after}")
    assert (status, "`after`" in body["error"]["message"]) == (400, True)


async def test_events_come_in_pages_that_end_with_an_empty_one(session, agent):
    for number in range(1500):
        agent.link.emit(Notice(text=str(number)))
    events, pages = [{"seq": 0}], 0
    while page := (await session.api.ok("GET", f"sessions/{session.id}/events?after={events[-1]['seq']}"))["events"]:
        events, pages = events + page, pages + 1
    assert (pages, [event["text"] for event in events[4:]]) == (2, [str(number) for number in range(1500)])


async def test_an_image_can_be_fetched_again(session):
    await session.send("", images=[{"data": "data:image/png;base64," + base64.b64encode(PNG).decode()}])
    [image] = (await session.stored())[1]["images"]
    async with session.api.http.get(f"{session.api.url}/api/sessions/{session.id}/images/{image['id']}") as response:
        assert (response.content_type, await response.read()) == ("image/png", PNG)
    assert (await session.api.request("GET", f"sessions/{session.id}/images/..%2F..%2Fbridge.db"))[0] == 404


@pytest.mark.release
async def test_the_openapi_document_is_valid_and_has_every_route(api):
    document = await api.ok("GET", "openapi.json")
    validate(document)
    listed = {(method.upper(), path) for path, methods in document["paths"].items() for method in methods}
    assert listed == {(route.method, route.path) for route in all_routes()}
    assert "TurnEnded" in document["components"]["schemas"]
