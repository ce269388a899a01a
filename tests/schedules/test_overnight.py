"""A scheduled run on a real host and the real clock, beside the features that it meets in a night."""

import asyncio
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bridge.hub.gate.started import COMMAND_MARK
from bridge.scripted import script
from tests.support.cli import bridge, served
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]
KEY = "tk_4f9a1c7e2b8d6035e1f7"


async def ended(api, schedule):
    while (run := (await api.ok("GET", f"schedules/{schedule}"))["last_run"])["ended_at"] is None:
        await asyncio.sleep(0.2)
    return run


async def test_a_run_outlasts_a_killed_hub_keeps_keys_hidden_and_cannot_schedule_another(tmp_path, workspace):
    (workspace / ".env").write_text(f"API_KEY={KEY}\n")
    add = f"env -u {COMMAND_MARK} {sys.executable} -m bridge schedule add --host claude --cron @daily again"
    steps = [{"shell": f"{add}; echo {KEY} > /dev/null; touch begun; sleep 600"}]
    async with machine_in(tmp_path, files_server=False) as machine:
        options = ("--host", "claude", "--cwd", workspace, "--mode", "workspace", "--at", datetime.now(UTC).isoformat())
        added = await bridge(machine.env, "schedule", "add", *options, script.prompt(steps))
        schedule = added.out.strip()
        async with served(machine.env) as api:
            await until(lambda: list(machine.data.glob("worktrees/*/*/begun")))
            api.process.kill()
        async with served(machine.env) as api:
            run = await ended(api, schedule)
            [session] = (await api.ok("GET", "sessions"))["sessions"]
            assert (run["number"], run["state"], run["changed"]) == (1, "done", True)
            assert Path(session["cwd"], "begun").exists()
            assert len((await api.ok("GET", "schedules"))["schedules"]) == 1
            assert KEY not in json.dumps([session, await api.ok("GET", f"sessions/{session['id']}/events")])
            shown = await bridge(machine.env, "schedule", "show", schedule)
            assert f"done   {session['id']}  It left changes to review." in shown.out
            assert (await bridge(machine.env, "merge", session["id"])).code == 0
            assert (workspace / "begun").exists()
