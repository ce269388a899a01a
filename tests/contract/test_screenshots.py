"""The screenshot tool, called by each host's model."""

import base64
import json

import psutil
import pytest

from tests.support.processes import running_in


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_the_model_gets_the_screenshot_and_the_log_only_its_name(start, machine, workspace, host):
    (workspace / "page.html").write_text(f"<h1>Hello, {host}</h1>")
    session = await start("read-only")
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


@pytest.mark.parametrize("host", ["opencode", "opencode2"], indirect=True)
async def test_a_hosts_port_stays_shut_when_granted(host, start, machine):
    session = await start("full")
    await session.turn([{"say": "Ready"}])
    sockets = [each for process in running_in(machine.home) for each in process.net_connections("tcp")]
    port = next(each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN)
    await session.api.ok("PATCH", f"sessions/{session.id}", {"ports": [port]})
    await session.turn([{"mcp": ["bridge", "screenshot", {"target": f"localhost:{port}"}]}])
    assert "belongs to bridge" in session.of("tool.finished")[0]["output"]
