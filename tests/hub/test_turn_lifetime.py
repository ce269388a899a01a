import asyncio

import anyio


async def test_closing_a_session_lets_a_half_open_host_clean_up_even_if_the_closer_is_cancelled(
    api, session, fake, monkeypatch
):
    opening, cleaned = asyncio.Event(), []

    async def open_slowly(*_):
        try:
            opening.set()
            await anyio.sleep_forever()
        finally:
            await asyncio.sleep(0.001)
            cleaned.append(True)

    monkeypatch.setattr(type(fake), "open", open_slowly)
    await session.send("hello")
    await opening.wait()
    with anyio.CancelScope() as closer:
        closer.cancel()
        await api.hub.drive(session.id).close()
    assert cleaned
    assert [event["status"] for event in await session.stored() if event["type"] == "turn.ended"] == ["stopped"]
