"""Taking a screenshot for a session: finding the page, and running the camera behind the proxy."""

import asyncio
import base64
import contextlib
import functools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.hub.keys.session_keys import SessionKeys
from bridge.hub.settings.runs import RUN_MARK, short_folder
from bridge.hub.tools.base import Caller
from bridge.hub.tools.errands import Errand
from bridge.hub.tools.visual import camera
from bridge.hub.tools.visual.exchange import exchange
from bridge.hub.tools.visual.files import serving
from bridge.hub.tools.visual.programs import find_chromium, needed_by, playwright_folder
from bridge.hub.tools.visual.proxy import Proxy
from bridge.hub.tools.visual.servers import servers_for
from bridge.hub.tools.visual.targets import FileAccess, address_of, cause_of, find_page
from bridge.model.errors import BridgeError, InvalidInput

SECONDS = 60
_MAX_LETTERS = 400
_CAMERA = camera.__file__


async def shoot(caller: Caller, target: str, options: Mapping[str, Any]) -> tuple[bytes, int, list[str]]:
    """The PNG, its height, and lines about what went wrong in the page."""
    packages, chromium = playwright_folder(), find_chromium(caller)
    marks = caller.live.commands.marks()
    url, files = await find_page(caller, target.strip(), FileAccess(caller))
    host, port = address_of(url)
    servers = await servers_for(caller.live, caller.context.data, None if files else port)
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(short_folder(marks[RUN_MARK]))).resolve()
        (home := folder / "home").mkdir()
        proxy = Proxy(servers, functools.partial(asyncio.open_unix_connection, folder / "files") if files else None)
        if isinstance(refusal := proxy.route(host, port), str):
            raise InvalidInput(f"Cannot open {url}: {refusal}.")
        if files:
            await stack.enter_async_context(serving(folder / "files", files.respond))
        await stack.enter_async_context(proxy.served_at(home / "proxy"))
        needed = [*needed_by(packages, chromium), _CAMERA, str(camera.COVER)]
        errand = Errand(caller, marks, home, needed, network=False, env={"TMPDIR": str(home)})
        order = {**options, "url": url, "proxy": str(home / "proxy"), "chromium": chromium, "packages": packages}
        report = await _run_camera(errand, order | {"action": "screenshot"}, caller.live.gate.keys)
    png = report.pop("png", "")
    report = await caller.live.gate.keys.result(report)
    lines = _findings(report, proxy)
    if "error" in report:
        raise BridgeError("\n".join([f"No screenshot of {target}. {report['error'][:_MAX_LETTERS]}", *lines]))
    return base64.b64decode(png), report["height"], lines


async def _run_camera(errand: Errand, order: Mapping[str, Any], keys: SessionKeys) -> dict[str, Any]:
    report = None
    try:
        async with asyncio.timeout(SECONDS), errand.running([sys.executable, "-I", _CAMERA]) as child:
            with contextlib.suppress(EOFError, ValueError, RuntimeError):
                report = await exchange(child, order, keys)
            child.stdin.close()
            if report is None or await child.process.wait():
                raise BridgeError(f"The browser failed. {await child.exit_report()}")
    except TimeoutError:
        raise BridgeError(f"No screenshot after {SECONDS} s. A script in the page may never end.") from None
    return report


def _findings(report: Mapping[str, Any], proxy: Proxy) -> list[str]:
    def listed(title: str, entries: list[str]) -> list[str]:
        # Each stays on one line, so that a page's words cannot pass for the hub's.
        items = [f"- {' '.join(each.split())}".encode(errors="replace").decode() for each in entries]
        return [f"{title} (untrusted text from the page):", *items] if items else [f"{title}: none."]

    failed: dict[str, str] = {}
    for url, failure in report["failed"]:
        failed.setdefault(url, f"{url[:_MAX_LETTERS]}: {cause_of(url, failure, proxy)[:_MAX_LETTERS]}")
    return [
        *(note for (note,) in report["notes"]),
        *listed("Console errors", [text[:_MAX_LETTERS] for (text,) in report["console"]]),
        *listed("Failed requests", list(failed.values())),
        *(["There were more than are listed."] if report.get("cut") else []),
    ]
