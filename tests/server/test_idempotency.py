"""A request with an `Idempotency-Key` is carried out once."""

import asyncio
import os

import aiohttp
import pytest

from bridge.hub.lifecycle import starting
from tests.support.api import hub_api
from tests.support.waiting import until


def create(api, folder, key="key-1", **more):
    body = {"host": "fake", "cwd": str(folder), **more}
    return api.request("POST", "sessions", body, headers={"Idempotency-Key": key})


def hold_starts(monkeypatch):
    """Each start does its work, and then waits for the event before it replies."""
    start, may_reply = starting.start_session, asyncio.Event()

    async def held(*arguments):
        session = await start(*arguments)
        await may_reply.wait()
        return session

    monkeypatch.setattr(starting, "start_session", held)
    return may_reply


async def test_a_retry_gets_the_first_reply_while_that_runs_and_after_a_restart(context, workspace, monkeypatch):
    may_reply = hold_starts(monkeypatch)
    async with hub_api(context) as api:
        both = asyncio.gather(create(api, workspace), create(api, workspace))
        await until(api.hub.sessions)
        await api.ok("GET", "health")
        may_reply.set()
        first, second = await both
    async with hub_api(context) as api:
        assert first == second == await create(api, workspace)
        assert (first[0], len(api.hub.sessions())) == (201, 1)
        await create(api, workspace, key="key-2")
        await create(api, workspace, title="Another body")
        assert len(api.hub.sessions()) == 3


async def test_a_failure_can_be_tried_again_and_a_bad_key_is_named(api, tmp_path):
    assert (await create(api, tmp_path / "later"))[0] == 400
    (tmp_path / "later").mkdir()
    assert (await create(api, tmp_path / "later"))[0] == 201
    status, answer = await create(api, tmp_path / "later", key="two words")
    assert (status, "Idempotency-Key" in answer["error"]["message"]) == (400, True)
    document = await api.ok("GET", "openapi.json")
    assert [each["name"] for each in document["paths"]["/api/sessions"]["post"]["parameters"]] == ["Idempotency-Key"]


async def test_a_request_that_the_hubs_end_cut_is_not_done_again_until_its_key_is_old(context, workspace, monkeypatch):
    start = starting.start_session

    async def cut(*arguments):
        await start(*arguments)
        raise asyncio.CancelledError

    monkeypatch.setattr(starting, "start_session", cut)
    async with hub_api(context) as api:
        with pytest.raises(aiohttp.ClientError):
            await create(api, workspace)
    monkeypatch.undo()
    async with hub_api(context) as api:
        status, answer = await create(api, workspace)
        assert (status, answer["error"]["code"], len(api.hub.sessions())) == (409, "interrupted", 1)
        (old,) = context.data.replies.iterdir()
        os.utime(old, (0, 0))
        await create(api, workspace, key="key-2")
        assert not old.exists()
