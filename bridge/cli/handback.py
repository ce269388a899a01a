"""`bridge handback`."""

import asyncio
import json
import os
import signal
import sys

from bridge.cli.client import Json, connect
from bridge.cli.terminal import Terminal
from bridge.model.errors import Conflict


def handback(name: str, stop: bool, only_print: bool, as_json: bool) -> None:
    # A private hub has ended by the time that the host takes this process's place.
    answer = asyncio.run(_free(name, stop))
    errors = Terminal(sys.stderr)
    errors.line(answer["warning"], fg="yellow")
    for note in answer["notes"]:
        errors.line(note, dim=True)
    if as_json:
        print(json.dumps(answer, indent=2))
    elif only_print or not (os.isatty(0) and os.isatty(1)):
        print(answer["command"])
    else:
        # The host takes over the screen, so the warning would never be read.
        errors.write("Press Enter to start it, or Ctrl-C to stay with bridge. ")
        if sys.stdin.readline():
            _start(answer)


async def _free(name: str, stop: bool) -> Json:
    async with connect() as client:
        session = (await client.session_named(name))["id"]
        return await client.call("POST", f"sessions/{session}/handback", {"stop": stop})


def _start(answer: Json) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the host's commands would inherit that.
    try:
        os.chdir(answer["cwd"])
        os.execve(answer["argv"][0], answer["argv"], {**os.environ, **answer["env"], "PWD": answer["cwd"]})
    except OSError as error:
        raise Conflict(f"Could not start the host ({error.strerror}). Try it yourself: {answer['command']}") from None
