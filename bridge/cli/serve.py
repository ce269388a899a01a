"""`bridge serve`."""

import contextlib
import html
import os
import sys
import threading
import webbrowser
from pathlib import Path

from bridge.cli.screen import has_screen
from bridge.cli.signals import asked_to_end
from bridge.hub.context import Context
from bridge.hub.hub import open_hub
from bridge.hub.network.ports import note_panel_port
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.textfiles import write_atomically
from bridge.server.address import Address, announce, sole_server
from bridge.server.app import bind, serving
from bridge.server.guard import LOOPBACK_NAMES

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


async def serve(listen: str, port: int | None, open_browser: bool, demo: bool) -> int:
    ending = asked_to_end()
    context = Context.of(os.environ)
    data, config = context.data, context.config
    data.create()
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(sole_server(data))
        listener = stack.enter_context(bind(listen, config.port if port is None else port))
        note_panel_port(context, listener.getsockname()[1])
        if demo:
            from bridge.cli.demo import demo_hub

            hub = await stack.enter_async_context(demo_hub(context))
        else:
            hub = await stack.enter_async_context(open_hub(context))
        name = _EVERY_ADDRESS.get(listen, listen)
        address = Address(f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}", data.token())
        # The demo must not take the messages that are meant for the real hub.
        await stack.enter_async_context(serving(hub, listener, address.token, (name, *config.allowed_hosts), not demo))
        announce(data, address)
        link = f"{address.url}/#token={address.token}"
        print(f"bridge is ready at {link}", flush=True)
        if listen not in LOOPBACK_NAMES:
            print("Other machines can reach this hub, over plain HTTP. Keep to a private network.", file=sys.stderr)
        if open_browser and has_screen():
            page = _page_leading_to(link, data)
            stack.callback(page.unlink, missing_ok=True)
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        await ending.wait()
    return 0


def _page_leading_to(link: str, data: DataFolder) -> Path:
    """Any process can read a browser's arguments, so the token travels in a file that only the user can read."""
    page = data.runs / "open.html"
    write_atomically(page, f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(link)}">')
    return page
