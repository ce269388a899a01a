from pathlib import Path

import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.fixture
async def running(tmp_path):
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        yield machine, api


async def test_a_research_worker_clones_and_reads(running, workspace, origin):
    machine, api = running
    parent = await api.session("claude", workspace)
    steps = [{"mcp": ["bridge", "git_clone", {"url": f"{origin.url}/lib.git"}]}, {"shell": "cat lib/README lib/link"}]
    task = f"Read {origin.url}/lib {script.prompt(steps)}"
    made = await api.ok("POST", f"sessions/{parent.id}/workers", {"task": task, "class": "research"})
    worker = SessionApi(api, made["id"])
    await worker.completed()
    cloned, read = worker.of("tool.finished")
    assert str(Path(made["cwd"], "lib")) in cloned["output"]
    assert "second edition" in read["output"]
    assert not machine.model_saw("words from outside")


@pytest.mark.release
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_the_browser_is_judged_once_a_call_and_a_saved_file_is_the_turns_change(running, workspace, host):
    machine, api = running
    (workspace / "page.html").write_text(
        "<title>Mine</title><button onclick=\"innerText = 'Was' + ' used'\">Go</button>"
    )
    calls = (
        {"action": "navigate", "url": "page.html"},
        {"action": "click", "selector": "button"},
        {"action": "tree"},
        {"action": "screenshot", "path": "shot.png"},
    )
    session = await api.session(host, workspace, mode="workspace")
    await session.send(script.prompt([{"mcp": ["bridge", "browser", each]} for each in calls]))
    await session.completed()
    assert [each["effect"] for each in session.of("decision")] == ["read", "execute", "read", "write"]
    assert machine.model_saw("Was used")
    assert (workspace / "shot.png").read_bytes().startswith(b"\x89PNG")
    assert len(session.of("picture")) == 1
    assert "shot.png" in str(await until(lambda: session.of("turn.changes")))
