"""An agent proposes a schedule, and its run writes a file, on the real hosts."""

from pathlib import Path

import pytest

from bridge.scripted import script
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]


@pytest.mark.parametrize("host", ["claude", "codex", "opencode", "opencode2"])
async def test_a_proposed_schedule_runs_in_a_worktree(tmp_path, workspace, host):
    async with machine_in(tmp_path, host=host) as machine, machine.hub(only=host.removesuffix("2")) as api:
        session = await api.session(host.removesuffix("2"), workspace, "workspace")
        proposal = {"text": script.prompt([{"shell": "echo two > b.txt"}]), "cron": "0 0 29 2 *"}
        await session.send([{"mcp": ["bridge", "schedule_task", proposal]}])
        await session.answer(await session.card())
        await session.completed()
        [schedule] = api.hub.schedules.list().schedules
        await api.ok("POST", f"schedules/{schedule.id}/run", {})
        await until(lambda: not api.hub.schedules.get(schedule.id).last_run.is_open)
        run = api.hub.schedules.get(schedule.id).last_run
        assert (run.state, run.changed, (workspace / "b.txt").exists()) == ("done", True, False)
        assert Path(api.hub.session(run.session).cwd, "b.txt").read_text() == "two\n"
        assert not any(
            each["name"] == "CronCreate" for each in machine.model.requests[-1].get("tools", ()) if "name" in each
        )
