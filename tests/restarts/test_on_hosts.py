import json

import pytest

from tests.support.api import SessionApi
from tests.support.cli import served
from tests.support.hosts import HOST_LABELS
from tests.support.processes import names_running_in
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.release]


@pytest.mark.parametrize("host", HOST_LABELS)
async def test_a_worker_outlasts_a_kill_amid_a_command_and_a_shutdown_at_a_card(tmp_path, workspace, host):
    ledger, second = workspace / "ledger", {"shell": "echo second >> ledger"}
    async with machine_in(tmp_path, files_server=False, host=host) as machine:
        machine.model.improvise = lambda prompt: [second] if "Carry on" in prompt else []
        async with served(machine.env) as api:
            parent = await api.session(host, workspace)
            steps = [{"shell": "echo first >> ledger; sleep 600"}]
            worker = await parent.dispatch(steps, host=host.removesuffix("2"), worktree=False, wake=False)
            await worker.answer(await worker.card())
            await until(ledger.exists)
            api.process.kill()

        async with served(machine.env) as api:
            [card] = await until(lambda: [e["details"] for e in api.events if e["type"] == "card.opened"][1:])
            told = json.dumps(machine.model.requests[-1])
            assert ("outcome is unknown" in told, "@@SCRIPT" in told) == (True, True)
            assert "sleep" not in names_running_in(machine.home)

        async with served(machine.env) as api:
            [again] = await until(lambda: [e["details"] for e in api.events if e["type"] == "card.opened"][2:])
            assert again["permission"]["title"] == card["permission"]["title"] == second["shell"]
            assert machine.model_saw("They did not run, and nobody refused them")
            worker = SessionApi(api, worker.id)
            await worker.answer(again)
            assert (await worker.result())["status"] == "done"
            assert len(SessionApi(api, parent.id).results()) == 1
    assert ledger.read_text() == "first\nsecond\n"
