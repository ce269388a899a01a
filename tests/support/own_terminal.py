"""A conversation held with a real host by itself, as in its own terminal, with no hub."""

import asyncio
import contextlib
import os
import signal

from tests.support.hosts import label_of, program

_COMMANDS = {
    "claude": ["-p"],
    "codex": ["exec", "--skip-git-repo-check"],
    "opencode": ["run"],
    "opencode2": ["run", "--standalone"],
}
_SECONDS = 120


async def hold_conversation(machine, host, cwd, text, *options):
    """Holds one turn and returns what the host printed. `options` are the host's own, such as `--continue`."""
    process = await asyncio.create_subprocess_exec(
        *(program(host), *_COMMANDS[label_of(host)], *options),
        cwd=cwd,
        env=machine.env,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        # Not as an argument, which OpenCode would put in quotes.
        printed, errors = await asyncio.wait_for(process.communicate(text.encode()), _SECONDS)
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    assert process.returncode == 0, (printed + errors).decode()
    return printed.decode()
