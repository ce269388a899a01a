"""`bridge preview`."""

import json
import webbrowser

from bridge.cli.client import connect
from bridge.cli.screen import has_screen
from bridge.model.errors import Conflict


async def preview(name: str, port: int | None, path: str, open_browser: bool, as_json: bool) -> int:
    async with connect(or_private=False) as client:
        if client.local.private:
            raise Conflict("A preview of another machine needs a hub here too. Start one with `bridge serve`.")
        session = (await client.session_named(name))["id"]
        wanted = {"port": port, "path": path if path.startswith("/") else f"/{path}"}
        opened = await client.call("POST", f"sessions/{session}/preview", wanted)
    print(json.dumps(opened, indent=2) if as_json else opened["url"], flush=True)
    if open_browser and has_screen():
        webbrowser.open(opened["url"])
    return 0
