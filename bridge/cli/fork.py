"""`bridge fork`."""

import json
import sys

from bridge.cli.client import Json, connect
from bridge.cli.hints import runnable
from bridge.cli.machine_choice import qualified, with_machine
from bridge.cli.terminal import Terminal, harmless
from bridge.cli.undo import message_named


async def fork(name: str, request: Json, before: str | None, as_json: bool) -> int:
    # A first message needs a hub that stays to run its turn.
    async with connect(or_private=request["text"] is None) as client:
        session = (await client.session_named(name))["id"]
        if before is not None:
            request = request | {"message": await message_named(client, session, before)}
        forked = await client.call("POST", f"sessions/{session}/fork", request)
    print(json.dumps(with_machine(forked), indent=2) if as_json else harmless(qualified(forked["id"])))
    hint = runnable(f"Go on with `bridge attach {forked['id']}`.")
    Terminal(sys.stderr).line(f"Forked onto {forked['host']}, in {forked['cwd']}. {hint}", dim=True)
    return 0
