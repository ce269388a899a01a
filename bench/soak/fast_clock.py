"""`bridge` with a wall clock that runs fast. All else is the real program."""

import asyncio
import sys
import time
from pathlib import Path

from bridge.cli.main import main
from bridge.model.clock import Clock

SPEED = 120


def fast_now(began):
    return began + (time.time() - began) * SPEED


def write_program(folder, began):
    """Every hub that it starts shows the same time."""
    root, program = str(Path(__file__).parents[2]), folder / "fast-bridge"
    lines = (f"#!{sys.executable}", f"import sys; sys.path.append({root!r})", f"import {__name__} as fast")
    program.write_text("\n".join([*lines, f"fast.run({began})"]))
    program.chmod(0o755)
    return str(program)


def run(began):
    async def sleep_until(clock, moment):
        await asyncio.sleep(0)
        while (left := moment - clock.now()) > 0:
            await asyncio.sleep(left / SPEED)

    Clock.now, Clock.sleep_until = lambda clock: fast_now(began), sleep_until
    main()
