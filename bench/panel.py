"""Opening a session of 10,000 events in the panel, and streaming into it. Run it with `python -m bench.panel`."""

import asyncio
import itertools
import statistics
import tempfile
import time
from pathlib import Path

from bridge.model.events import Message, Reasoning, TextDelta, ToolFinished, ToolStarted
from tests.support.api import hub_api
from tests.support.browser import chromium, panel
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.scene import ANSWER

EVENTS = 10_000
OPENINGS = 5
PIECES, PIECE_LENGTH, PIECES_A_SECOND = 2000, 12, 200
DIFF = "--- a/cart.py\n+++ b/cart.py\n@@ -1,6 +1,6 @@\n" + "-old line\n+new line\n" * 6

SHOWN_AT = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  while (![...document.querySelectorAll(".said")].at(-1)?.textContent.includes("The last word")) await frame();
  await frame();
  return performance.now();
}"""
RECORD_FRAMES = """() => {
  window.frameTimes = [];
  const note = (time) => frameTimes.push(time) && requestAnimationFrame(note);
  requestAnimationFrame(note);
}"""


async def fill(agent):
    """Rounds of five events: reasoning, a command with its decision and result, and an answer."""
    for n in range(EVENTS // 5):
        agent.link.emit(Reasoning(id=f"r{n}", text="The totals are worked out in cart.py. " * 5))
        agent.link.emit(ToolStarted(call=f"c{n}", tool="Shell", title="ls", input={"command": "ls"}))
        await agent.call("ls", id=f"c{n}")
        agent.link.emit(ToolFinished(call=f"c{n}", ok=True, output="cart.py\n" * 120, diff=None if n % 4 else DIFF))
        agent.link.emit(Message(id=f"m{n}", role="assistant", text=ANSWER))
    agent.link.emit(Message(id="last", role="assistant", text="The last word"))


async def frames_while_streaming(page, agent):
    text = (ANSWER + "\n") * (PIECES * PIECE_LENGTH // len(ANSWER) + 1)
    await page.evaluate(RECORD_FRAMES)
    began = time.perf_counter()
    for n in range(PIECES):
        agent.link.emit(TextDelta(message="live", text=text[n * PIECE_LENGTH : (n + 1) * PIECE_LENGTH]))
        await asyncio.sleep(max(0, began + n / PIECES_A_SECOND - time.perf_counter()))
    agent.link.emit(TextDelta(message="live", text="\n\nAll streamed"))
    times = await page.evaluate("frameTimes")
    await page.get_by_text("All streamed").wait_for()
    return sorted(later - earlier for earlier, later in itertools.pairwise(times))


async def main(folder):
    fake = FakeAdapter()
    (folder / "project").mkdir()
    async with hub_api(fake_context(folder, fake)) as api, chromium() as browser:
        session = await api.session("fake", folder / "project", "full")
        await session.send("begin")
        agent = await fake.prompted()
        await fill(agent)
        print(f"{len(await session.stored())} events")
        openings = []
        for _ in range(OPENINGS):
            async with panel(browser, api.url, f"/sessions/{session.id}") as page:
                openings.append(await page.evaluate(SHOWN_AT))
        print(f"opening: median {statistics.median(openings):.0f} ms, slowest {max(openings):.0f} ms")
        async with panel(browser, api.url, f"/sessions/{session.id}") as page:
            await page.evaluate(SHOWN_AT)
            gaps = await frames_while_streaming(page, agent)
        median, high = statistics.median(gaps), gaps[len(gaps) * 99 // 100]
        print(f"{len(gaps)} frames: median {median:.1f} ms, 99th percentile {high:.1f} ms, longest {gaps[-1]:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
