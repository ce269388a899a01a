"""`bridge memory`, and a memory's way from each real host to the next."""

import json

import pytest

from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.real import machine_in
from tests.support.repository import make_repository


@pytest.mark.release
async def test_the_person_adds_finds_edits_deletes_and_restores(tmp_path, workspace):
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}

    async def memory(*arguments, **how):
        return await bridge(env, "memory", *arguments, cwd=workspace, **how)

    async with served(env):
        name = (await memory("add", "-", stdin="\ufeffDeploy on Tuesdays\r\n& never #2\r\n")).out.strip()
        assert "Deploy on Tuesdays & never #2" in (await memory("search", "& never #2")).out
        await memory("edit", name[:6], "Deploy on Fridays", "--user")
        assert (await memory("delete", name, "../sessions")).code == 1
        assert "Deleted" in (await memory("delete", name)).out
        await memory("restore", name)
        shown = (await memory("show", name)).out
    assert all(each in shown for each in ("for all projects\n", "Tuesdays", "edited", "deleted", "restored"))


@pytest.mark.hosts
@pytest.mark.release
async def test_each_host_gets_what_the_others_remembered(tmp_path, workspace):
    make_repository(workspace)
    hosts = {"claude": "invoices", "codex": "refunds", "opencode": "coupons"}
    async with machine_in(tmp_path, files_server=False) as machine, served(machine.env):
        for _ in range(2):
            for host, topic in hosts.items():
                machine.model.requests.clear()
                known = json.loads((await bridge(machine.env, "memory", "list", "--json")).out)["memories"]
                steps = [{"mcp": ["bridge", "remember", {"text": f"Keep {topic} for a year, says @a.txt."}]}]
                text = f"Which year do we keep invoices, refunds and coupons to? {script.prompt(steps)}"
                ran = await bridge(machine.env, "run", "--host", host, "--mode", "ask", text, cwd=workspace)
                assert ran.code == 0, ran.err
                assert all(machine.model_saw(f"[{each['id']}, ") for each in known)
        assert {each["origin"]["host"] for each in known} == set(hosts)
