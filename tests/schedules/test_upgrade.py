import pytest

from bridge.hub.schedules import runs
from bridge.hub.session.connection import Connection
from bridge.model.errors import Upgraded
from tests.schedules.test_runs import add, reaches, runs_of
from tests.support.api import hub_api
from tests.support.waiting import until


@pytest.mark.parametrize(("owner", "step"), [(runs, "_create"), (Connection, "ready")])
async def test_a_run_that_meets_an_upgrade_is_carried_out_by_the_next_hub(
    context, fake, task, monkeypatch, owner, step
):
    refusals = []

    async def refuse(*_):
        refusals.append(step)
        raise Upgraded("bridge was upgraded: restart the hub.")

    with monkeypatch.context() as patched:
        patched.setattr(owner, step, refuse)
        async with hub_api(context) as api:
            schedule = await add(api, task)
            api.hub.schedules.run_now(schedule)
            await until(lambda: refusals)
    async with hub_api(context) as api:
        agent = await fake.prompted(1)
        assert "Tidy up" in str(agent.prompts)
        await reaches(api, schedule, "running")
        assert len(runs_of(api, schedule)) == 1
