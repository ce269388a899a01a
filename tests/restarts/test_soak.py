"""The soak of `bench/soak`, in small and with the fake host: faults come in a seeded random order."""

import random
from dataclasses import replace

import pytest

from bridge.model import events
from bridge.model.errors import Problem
from tests.support.clock import ManualClock
from tests.support.waiting import until

TASKS = 6


@pytest.fixture
def context(context):
    return replace(context, clock=ManualClock())


@pytest.mark.parametrize("seed", [1, *(pytest.param(each, marks=pytest.mark.release) for each in range(2, 6))])
async def test_every_task_is_finished_once_or_reported(hubs, parent, fake, seed):
    dice, clock, handled = random.Random(seed), hubs.context.clock, set()
    workers = [hubs.follow(await parent.dispatch(f"task {each}", worktree=False)) for each in range(TASKS)]
    finishes = {each.id: 0 for each in workers}

    def at_work():
        live = (side for side in fake.sessions if side.prompts and not side.link.cut)
        return [side for side in live if (id(side), len(side.prompts)) not in handled]

    def all_ended():
        return all(hubs.state(each).worker.state == "finished" for each in workers)

    while not all_ended():
        await until(lambda: at_work() or clock.awaited or all_ended())
        if not (sides := at_work()):
            clock.set(max(clock.awaited, default=clock.now()))
            continue
        side = dice.choice(sides)
        handled.add((id(side), len(side.prompts)))
        fault = dice.choice(["crash", "shutdown", "host", "limit", *[None] * 5]) if side.spec.id in finishes else None
        if fault == "limit":
            side.end("failed", error="At the limit.", problem=Problem.RATE_LIMITED)
        elif fault:
            await hubs.cut(fault, side)
        else:
            side.link.emit(events.Message(id=f"m{len(handled)}", role="assistant", text="Finished."))
            side.end()
            if side.spec.id in finishes:
                finishes[side.spec.id] += 1

    for worker in workers:
        result = hubs.state(worker).worker.result
        assert (result.status, finishes[worker.id]) in (("done", 1), ("failed", 0))
        assert result.status == "done" or "cut off 3 times" in result.cause
    delivered = [each.from_worker for each in hubs.results(parent) if not each.id.startswith("again-")]
    assert (sorted(delivered), hubs.state(parent).awaited) == (sorted(finishes), ())
    assert all(side.closed for side in fake.sessions if side.spec.id in finishes)
