import base64
import json
from pathlib import Path

import psutil
import pytest

from bridge.scripted import script
from tests.support.api import SessionApi
from tests.support.hosts import HOST_NAMES
from tests.support.processes import running_in
from tests.support.real import machine_in

pytestmark = pytest.mark.hosts


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with machine_in(tmp_path_factory.mktemp("tools"), files_server=False) as machine, machine.hub() as api:
        yield machine, api


@pytest.mark.parametrize("host", HOST_NAMES)
async def test_the_model_gets_the_screenshot_and_the_log_only_its_name(running, workspace, host):
    machine, api = running
    (workspace / "page.html").write_text(f"<h1>Hello, {host}</h1>")
    session = await api.session(host, workspace, "read-only")
    await session.turn([{"mcp": ["bridge", "screenshot", {"target": "page.html", "width": 375, "height": 300}]}])
    [picture], [finished] = session.of("picture"), session.of("tool.finished")
    assert picture["call"] == finished["call"]
    encoded = base64.b64encode(
        (machine.data / "attachments" / session.id / picture["image"]["id"]).read_bytes()
    ).decode()
    request = machine.last_request()
    assert f'"data": "{encoded}"' in request or f'"data:image/png;base64,{encoded}"' in request
    assert "Console errors: none" in request
    assert encoded[:40] not in json.dumps(await session.stored())


async def test_a_hosts_port_stays_shut_when_granted(running, workspace):
    machine, api = running
    session = await api.session("opencode", workspace, "full")
    await session.turn([{"say": "Ready"}])
    sockets = [each for process in running_in(machine.home) for each in process.net_connections("tcp")]
    port = next(each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN)
    await api.ok("PATCH", f"sessions/{session.id}", {"ports": [port]})
    await session.turn([{"mcp": ["bridge", "screenshot", {"target": f"localhost:{port}"}]}])
    assert "belongs to bridge" in session.of("tool.finished")[0]["output"]


async def test_a_research_worker_clones_and_reads(running, workspace, origin):
    machine, api = running
    parent = await api.session("claude", workspace)
    steps = [{"mcp": ["bridge", "git_clone", {"url": f"{origin.url}/lib.git"}]}, {"shell": "cat lib/README lib/link"}]
    made = await api.ok("POST", f"sessions/{parent.id}/workers", {"task": script.prompt(steps), "class": "research"})
    worker = SessionApi(api, made["id"])
    await worker.completed()
    cloned, read = worker.of("tool.finished")
    assert str(Path(made["cwd"], "lib")) in cloned["output"]
    assert "second edition" in read["output"]
    assert not machine.model_saw("words from outside")
