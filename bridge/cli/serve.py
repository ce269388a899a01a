"""`bridge serve`."""

import asyncio
import contextlib
import html
import os
import sys
import threading
from pathlib import Path

from bridge.cli.collector import collect_as_usual
from bridge.cli.screen import has_screen
from bridge.cli.signals import asked_to_end
from bridge.hub.context import Context
from bridge.hub.hub import open_hub
from bridge.hub.machine.upgrades import guarding_imports
from bridge.hub.network.ports import note_panel_port
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.textfiles import write_atomically
from bridge.server.address import Address, announce, find_hub, sole_server
from bridge.server.app import bind, serving
from bridge.server.guard import LOOPBACK_NAMES

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_STARTING_SECONDS = 2
"""The first requests load modules too."""


async def serve(listen: str, port: int | None, open_browser: bool, demo: bool, as_service: bool = False) -> int:
    ending = asked_to_end()
    if as_service and not await _prepare_service(ending):
        return 0
    context = Context.of(os.environ)
    data, config = context.data, context.config
    data.create()
    loop = asyncio.get_running_loop()
    async with contextlib.AsyncExitStack() as stack:
        guard = stack.enter_context(guarding_imports(lambda: as_service and loop.call_soon_threadsafe(ending.set)))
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
        # A service's output goes to the system's log, which agents can read.
        print(f"bridge is ready at {address.url if as_service else link}", flush=True)
        if listen not in LOOPBACK_NAMES:
            print("Other machines can reach this hub, over plain HTTP. Keep to a private network.", file=sys.stderr)
        if open_browser and has_screen():
            import webbrowser

            page = _page_leading_to(link, data)
            stack.callback(page.unlink, missing_ok=True)
            threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        loop.call_later(_STARTING_SECONDS, collect_as_usual)
        await ending.wait()
        restarts, guard.is_closing = as_service and guard.has_refused, True
    if restarts:
        print("bridge was upgraded. The hub has stopped, so that the service starts the new one.", flush=True)
    # systemd and launchd start again only a hub that has failed.
    return os.EX_TEMPFAIL if restarts else 0


async def _prepare_service(ending: asyncio.Event) -> bool:
    """Waits for a hub that was started by hand to end. False if the service is stopped meanwhile."""
    from bridge.cli.service.environment import read_variables

    data = DataFolder.locate(os.environ)
    if find_hub(data):
        print(f"Another hub serves {data.root}. This one takes over when that ends.", flush=True)
    while find_hub(data) and not ending.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(ending.wait(), 1)
    os.environ.update(read_variables(data.service_env), BRIDGE_HOME=str(data.root))
    return not ending.is_set()


def _page_leading_to(link: str, data: DataFolder) -> Path:
    """Any process can read a browser's arguments, so the token travels in a file that only the user can read."""
    page = data.runs / "open.html"
    write_atomically(page, f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(link)}">')
    return page
