import pytest


@pytest.mark.one_host("codex")
async def test_a_limit_in_dollars_cuts_a_turn_which_goes_on_once_it_is_raised(start, machine, workspace):
    session = await start("full")
    await session.api.ok("PATCH", f"sessions/{session.id}", {"budget": {"dollars": 0.00001}})
    await session.send([{"shell": f"echo {step} >> log"} for step in range(8)])
    assert (await session.ended())["paused"]
    log = workspace / "log"
    # A host may report a request's usage only after the calls that it asked for.
    assert (log.read_text() if log.exists() else "") in ("", "0\n", "0\n1\n")

    await session.api.ok("PATCH", f"sessions/{session.id}", {"budget": {"dollars": 100}})
    await session.completed()
    assert machine.model_saw("Carry on from where you were")
