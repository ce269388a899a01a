"""Takes the README's picture, of the real hosts and the scripted model. Run it with `python -m web.screenshot`."""

import asyncio
import tempfile
from pathlib import Path

from tests.support import scene
from tests.support.browser import chromium, panel
from tests.support.real import machine_in

PICTURE = Path(__file__).parents[1] / "docs" / "panel.png"


async def main(folder: Path) -> None:
    async with machine_in(folder, permissive=False) as machine, machine.hub() as api, chromium() as browser:
        machine.model.improvise = scene.improvise
        day = await scene.working_day(machine, api)
        path = f"/sessions/{day['fix'].id}?with={day['plan'].id}"
        async with panel(browser, api.url, path, height=1040, permissions=["notifications"]) as page:
            await page.locator(".hljs-keyword").first.wait_for()
            await page.get_by_text("Approve this plan?").wait_for()
            assert folder.name not in await page.locator("body").inner_text(), "A path of this machine is in view."
            await page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
