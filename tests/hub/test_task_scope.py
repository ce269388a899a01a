import asyncio

import anyio

from bridge.model.tasks import TaskScope


async def test_closing_ends_every_job_waits_for_its_cleanup_and_starts_no_more():
    scope, cleaned = TaskScope(), []

    async def work(name):
        try:
            await anyio.sleep_forever()
        finally:
            with anyio.CancelScope(shield=True):
                await asyncio.sleep(0.001)
                cleaned.append(name)

    first = scope.spawn(work("cancelled before it began"))
    first.cancel()
    await first.wait()
    jobs = [scope.spawn(work(name)) for name in "ab"]
    with anyio.CancelScope() as closer:
        closer.cancel()
        await scope.close()
    assert all(job.done for job in [*jobs, scope.spawn(work("late"))])
    assert sorted(cleaned) == ["a", "b", "cancelled before it began"]


async def test_a_job_that_fails_or_meets_a_cancelled_future_ends_no_other(caplog):
    scope, future = TaskScope(), asyncio.Future()
    future.cancel()

    async def fail():
        raise ValueError("broken")

    async def meet():
        await future

    other = scope.spawn(anyio.sleep_forever())
    await scope.spawn(fail()).wait()
    await scope.spawn(meet()).wait()
    await asyncio.sleep(0.01)
    assert not other.done
    assert "broken" in caplog.text
    await scope.close()


async def test_a_job_can_close_its_own_scope_and_an_idle_scope_starts_again():
    scope, seen = TaskScope(), []
    scope.spawn(asyncio.sleep(0))
    await scope.wait()
    await asyncio.sleep(0.01)
    other = scope.spawn(anyio.sleep_forever())

    async def close():
        await scope.close()
        await asyncio.sleep(0.001)
        seen.append(other.done)

    await scope.spawn(close()).wait()
    assert seen == [True]


async def test_a_plain_callback_can_spawn_whether_or_not_jobs_are_running():
    scope, loop = TaskScope(), asyncio.get_running_loop()
    for began in (asyncio.Event(), asyncio.Event()):

        async def work(began=began):
            began.set()
            await asyncio.Future()

        loop.call_soon(scope.spawn, work())
        await began.wait()
    await scope.close()
