import asyncio


async def until(condition, seconds=60):
    """Waits for a true value and returns it. The limit is generous: it ends a hang and measures nothing."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value
