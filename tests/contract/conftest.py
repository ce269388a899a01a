"""One suite for every adapter: each test runs on each real host, through the hub's public API."""

import asyncio

import pytest

from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "contract":
            item.add_marker(pytest.mark.hosts)


@pytest.fixture(scope="session", params=HOST_LABELS)
def host(request):
    return Pinned(request.param)


@pytest.fixture(scope="session")
async def shared_machine(host, tmp_path_factory):
    async with machine_in(tmp_path_factory.mktemp(host.label), host=host) as machine, machine.hub() as api:
        yield machine, api


@pytest.fixture(scope="session")
async def releases(shared_machine):
    """Codex takes two seconds to let go of a session that has an MCP server, and the next test need not wait."""
    tasks = []
    yield tasks
    await asyncio.gather(*tasks)


@pytest.fixture
def machine(shared_machine):
    shared_machine[0].model.requests.clear()
    return shared_machine[0]


@pytest.fixture
async def start(host, machine, shared_machine, releases, workspace):
    """Starts a session in the workspace. Afterwards, checks that each of its turns ended exactly once."""
    api, sessions = shared_machine[1], []

    async def start(mode, cwd=workspace):
        sessions.append(await api.session(host, cwd, mode))
        return sessions[-1]

    yield start
    for session in sessions:
        await stop_and_check(session, release=host != "codex")
        if host == "codex":
            releases.append(asyncio.create_task(stop_and_check(session, release=True)))


async def stop_and_check(session, release):
    await session.stop(drop_queue=True, release=release)
    marks = [event["type"] for event in await session.stored() if event["type"] in ("turn.started", "turn.ended")]
    assert marks == ["turn.started", "turn.ended"] * (len(marks) // 2)
