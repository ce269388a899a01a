import json

import pytest

from tests.support.cli import bridge

pytestmark = pytest.mark.hosts


@pytest.mark.release
async def test_a_run_takes_an_effort_and_a_projects_agent(machine, workspace):
    (agents := workspace / ".claude" / "agents").mkdir(parents=True)
    (agents / "keeper.md").write_bytes(b"---\r\nname: keeper\r\ndescription: Keeps\r\n---\r\nYou keep lighthouses.")
    listed = await bridge(machine.env, "hosts", "agents", "claude", "--cwd", workspace)
    assert ["keeper", "Keeps"] in [line.split() for line in listed.out.splitlines()]
    run = ("run", "--host", "claude", "--cwd", workspace)
    done = await bridge(machine.env, *run, "--effort", "LOW", "--agent", "keeper", "--expand", "/review")
    assert done.code == 0, done
    request = machine.model.requests[-1]
    assert (request["output_config"]["effort"], "You keep lighthouses." in json.dumps(request["system"])) == (
        "low",
        True,
    )
    assert machine.model_saw("Review the uncommitted changes")

    count = len(machine.model.requests)
    for wrong in (
        ("--agent", "nobody", "hi"),
        ("--effort", "most", "hi"),
        ("--expand", "/new hi"),
        ("--expand", "/nope"),
    ):
        assert (await bridge(machine.env, *run, *wrong)).code == 2
    assert len(machine.model.requests) == count
