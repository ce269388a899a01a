"""What an agent names as a page: an address, or a file."""

import asyncio
import contextlib
import os
import re
from urllib.parse import unquote, urlsplit

from bridge.hub.machine.places import in_home
from bridge.hub.tools.base import Caller
from bridge.hub.tools.visual.files import Files
from bridge.hub.tools.visual.proxy import Proxy
from bridge.model.calls import Read
from bridge.model.decisions import Decision
from bridge.model.errors import InvalidInput
from bridge.policy.decide import decide

_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_BARE_ADDRESS = re.compile(r"(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):\d+([/?#]|$)")


def address_of(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port or _PORTS[parts.scheme]
    except (ValueError, KeyError):
        raise InvalidInput(f"{url!r} is not a valid address.") from None


def cause_of(url: str, failure: str, proxy: Proxy) -> str:
    """Why a request failed. Chromium knows only that the proxy said no."""
    with contextlib.suppress(InvalidInput):
        if isinstance(refusal := proxy.route(*address_of(url)), str):
            return f"blocked: {refusal}"
    return "the server did not answer" if "ERR_SOCKS" in failure else failure


class FileAccess:
    """What the session may read unasked, and its keys, as they were at the last `refresh`."""

    def __init__(self, caller: Caller) -> None:
        self._live, self._context = caller.live, caller.context

    async def refresh(self) -> None:
        await self._live.gate.keys.refresh()
        self._facts = self._context.facts_of(self._live.state, self._live.gate.places)

    def judge(self, read: Read) -> Decision:
        return decide(read, self._live.state.mode, self._facts)

    def mask(self, data: bytes) -> bytes:
        return self._live.gate.keys.known.masks.for_model.apply(data)


async def find_page(caller: Caller, target: str, access: FileAccess) -> tuple[str, Files | None]:
    """Its address, and for a file the site around it."""
    target = f"http://{target}" if _BARE_ADDRESS.match(target) else target
    if re.match(r"https?://", target, re.IGNORECASE):
        return target, None
    if target.startswith("file:///"):
        target = unquote(target.removeprefix("file://"))
    elif re.match(r"[a-z-]+://|(about|data|javascript|view-source|blob):", target, re.IGNORECASE):
        raise InvalidInput("The browser takes a file's path, or an address such as http://localhost:3000/.")
    await access.refresh()
    places = caller.live.gate.places

    def find() -> tuple[str, Files]:
        path = os.path.join(places.workspace, in_home(target, caller.context.env))
        name, *rest = [path] if os.path.lexists(path) else re.split(r"([?#][^/]*$|#.*)", path, maxsplit=1)
        files = Files(os.path.normpath(name), places, access.judge, access.mask)
        files.check_page()
        return files.url + "".join(rest), files

    return await asyncio.to_thread(find)
