"""A server from an earlier turn, on each real host, however the model put it in the background."""

import aiohttp
import pytest

from tests.support.real import machine_in
from tests.support.waiting import until

SERVER = """
import http.server, sys
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
print("ready", sys.argv[1], flush=True)
server.serve_forever()
"""


def by_the_host(host, command):
    if host == "claude":
        return {"tool": "Bash", "input": {"command": command, "run_in_background": True}}
    if host == "codex":
        return {"tool": "exec_command", "input": {"cmd": command, "yield_time_ms": 250}}
    if host.label == "opencode2":
        return {"tool": "shell", "input": {"command": command, "background": True}}
    return {"shell": f"nohup {command} > {command.split()[-1]}.log 2>&1 &"}


async def servers_last(session, host, workspace):
    api, path = session.api, f"sessions/{session.id}/processes"

    async def listed():
        return {
            each["command"].split("serve.py ")[-1].split()[0]: each for each in (await api.ok("GET", path))["processes"]
        }

    async def answering(name):
        async with aiohttp.request("GET", f"http://127.0.0.1:{found[name]['ports'][0]['local']}/serve.py") as reply:
            return await reply.text() == SERVER

    (workspace / "serve.py").write_text(SERVER)
    serve = "python3 serve.py"
    await session.turn([{"shell": f"{serve} plain &"}, by_the_host(host, f"{serve} held")])
    found = {}
    while [bool(each["ports"] and each["ports"][0]["local"]) for each in found.values()] != [True, True]:
        seen, found = len(session.of("processes")), await listed()
        assert list(found) == ["plain", "held"]
        if not all(each["ports"] and each["ports"][0]["local"] for each in found.values()):
            await until(lambda seen=seen: len(session.of("processes")) > seen, 20)

    await session.send([by_the_host(host, "sleep 301"), {"shell": "sleep 302 &"}, {"shell": "touch up; sleep 303"}])
    await until((workspace / "up").exists)
    await session.stop()
    assert (await session.ended())["status"] == "stopped"
    assert await listed() == found
    assert all(each["ok"] for each in session.of("tool.finished") if each["call"] == found["held"]["call"])
    assert len(api.hub.drive(session.id).commands.background.processes()) == 2
    assert [await answering(name) for name in found] == [True, True]

    api.hub.drive(session.id)._connection.drop()  # As when its settings have changed.
    await session.turn([{"shell": "true"}])
    assert await listed() == found
    assert [await answering(name) for name in found] == [True, True]
    for name, each in found.items():
        assert f"ready {name}\n" in (await api.ok("GET", f"{path}/{each['id']}/output"))["text"]

    await session.turn([by_the_host(host, f"{serve} last")])
    await api.ok("POST", f"{path}/{(await listed())['last']['id']}/stop")
    await api.ok("POST", f"{path}/{found['plain']['id']}/stop")
    assert list(await listed()) == ["held"]
    await session.stop(all=True)
    assert await listed() == {}
    assert len(session.of("turn.started")) == 4


@pytest.mark.release
async def test_servers_outlast_a_stop_and_their_host(host, start, workspace):
    await servers_last(await start("workspace"), host, workspace)


@pytest.mark.release
async def test_servers_last_in_full(host, start, workspace):
    await servers_last(await start("full"), host, workspace)


@pytest.mark.release
async def test_servers_last_with_the_sandbox_off(host, tmp_path, workspace):
    off = machine_in(tmp_path, config='sandbox = "off"', files_server=False, host=host)
    async with off as machine, machine.hub() as api:
        await servers_last(await api.session(host, workspace, "full"), host, workspace)
