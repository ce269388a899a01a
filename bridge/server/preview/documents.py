"""Fitting a server's HTML to the preview as it streams. Containment does not rest on any of this."""

import codecs
import re
from collections.abc import AsyncIterable, AsyncIterator

from bridge.server.preview.origins import LOCAL_NAME, Origins

SCRIPT_PATH = "/__bridge__/page.js"
_SCRIPT = f'<script src="{SCRIPT_PATH}"></script>'.encode()
# A script before the doctype would put the page in quirks mode.
_PROLOGUE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s+|<!--.*?-->|<(?:!doctype|\?xml|html|head)\b[^>]*>)*", re.I | re.S)
_LOCAL_LINK = re.compile(rf"""(\s(?:src|href|action|poster)=["']?)(?:http:)?//{LOCAL_NAME}:([0-9]+)""".encode(), re.I)
_MAX_HELD = 1 << 16


async def fitted(chunks: AsyncIterable[bytes], origins: Origins) -> AsyncIterator[bytes]:
    """Adds the page's script, and points links to the session's ports at the preview."""

    def linked(html: bytes) -> bytes:
        return _LOCAL_LINK.sub(lambda found: found[1] + origins.server(int(found[2][:6])).encode(), html)

    held, has_script = b"", False
    async for chunk in chunks:
        held += chunk
        # A tag that is cut in two waits for its other half.
        cut = held.rfind(b"<")
        if cut < 0 or b">" in held[cut:] or len(held) > _MAX_HELD:
            cut = len(held)
        if not has_script:
            rest = held[_prologue_length(held) : cut]
            if len(held) <= _MAX_HELD and (len(rest) < len(codecs.BOM_UTF8) or rest.startswith(b"<!--")):
                continue
        ready, held = held[:cut], held[cut:]
        if ready:
            yield linked(ready if has_script else _with_script(ready))
            has_script = True
    if held:
        yield linked(held if has_script else _with_script(held))


def _prologue_length(html: bytes) -> int:
    found = _PROLOGUE.match(html)
    return found.end() if found else 0


def _with_script(html: bytes) -> bytes:
    if html.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return html
    start = _prologue_length(html)
    return html[:start] + _SCRIPT + html[start:]
