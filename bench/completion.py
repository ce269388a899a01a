"""How long completing `@path` takes among 50,000 files. Run it with `.venv/bin/python -m bench.completion`."""

import asyncio
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context

FOLDERS, FILES_IN_EACH = 5000, 10
KEY_SECONDS = 0.1
WORDS = "user order cart api view model test util client server store page form list item auth".split()  # noqa: SIM905
TYPED = ("cart_view", "packages/p3/auth", "usrmdlts", "nothing-like-it")


async def measure(api, workspace):
    async def milliseconds(typed):
        began = time.perf_counter()
        await api.ok("GET", f"paths?{urlencode({'cwd': workspace, 'q': typed})}")
        return (time.perf_counter() - began) * 1000

    at_sign, first, times = await milliseconds(""), await milliseconds("c"), []
    for typed in (text[:length] for text in TYPED * 3 for length in range(1, len(text) + 1)):
        await asyncio.sleep(KEY_SECONDS)
        times.append(await milliseconds(typed))
    p95 = statistics.quantiles(times, n=20)[-1]
    return f"@ {at_sign:.0f} ms, first letter {first:.0f} ms, then p50 {statistics.median(times):.0f}, p95 {p95:.0f} ms"


async def main(folder):
    workspace, chance = folder / "project", random.Random(1)
    for number in range(FOLDERS):
        (inner := workspace / f"packages/p{number // 100}/{chance.choice(WORDS)}{number}").mkdir(parents=True)
        for index in range(FILES_IN_EACH):
            (inner / f"{'_'.join(chance.choices(WORDS, k=2))}{index}.ts").touch()
    for title in ("no repository", "a repository"):
        async with hub_api(fake_context(folder, FakeAdapter())) as api:
            print(f"{title}: {await measure(api, workspace)}")
        for arguments in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *arguments], cwd=workspace, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
