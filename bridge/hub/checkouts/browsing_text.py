"""What a file's bytes are to a reader, and finding text in many files."""

import codecs
import contextlib
import os
import re
import stat
import time
from collections.abc import Callable, Iterable

from bridge.hub.checkouts.browsing import Browsed
from bridge.model.browsing import FileHits, LineHit, TextHits, TextQuery
from bridge.model.errors import BridgeError
from bridge.model.textfiles import decode

MAX_TEXT_BYTES = 2 << 20
MAX_HITS = 500
_HITS_IN_A_FILE = 50
_SEARCH_SECONDS = 20
_PROBE_BYTES = 8000
_BEFORE, _AFTER = 30, 160
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/x-icon": rb"\0\0\x01\0[^\0]\0",
    "image/bmp": rb"BM....\0\0\0\0",
}


def image_type(data: bytes) -> str | None:
    return next((kind for kind, start in _IMAGES.items() if re.match(start, data, re.S)), None)


def is_text(data: bytes) -> bool:
    return data.startswith(_UTF_16) or data.find(b"\0", 0, _PROBE_BYTES) < 0


def in_utf_8(data: bytes) -> bytes:
    """Bytes of an unknown encoding stay as they are, which is how a key among them is known."""
    return decode(data, "replace").encode() if data.startswith(_UTF_16) else data.removeprefix(codecs.BOM_UTF8)


def readable(data: bytes) -> str:
    """What is not UTF-8 is most often Windows' Western encoding."""
    text = data.decode(errors="replace")
    if "\ufffd" in text and text.replace("\ufffd", "").isascii() and "\ufffd".encode() not in data:
        text = data.decode("cp1252", "replace")
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")


def search(
    browsed: Browsed,
    paths: Iterable[str],
    query: TextQuery,
    masked_text: Callable[[str], str],
    is_wanted: Callable[[], bool],
) -> TextHits:
    """Matches count only in the masked text, so a key cannot be guessed piece by piece."""
    exact = re.escape(query.q)
    pattern = re.compile(rf"(?<!\w){exact}(?!\w)" if query.word else exact, 0 if query.case else re.I)
    may_match, deadline = _sieve(query), time.monotonic() + _SEARCH_SECONDS
    files, room, too_large = list[FileHits](), MAX_HITS, 0
    top, plain_folders = browsed.places.workspace, dict[str, bool]()
    for path in paths:
        if room <= 0 or time.monotonic() > deadline or not is_wanted():
            return TextHits(files=files, complete=False, too_large=too_large)
        folder = (whole := f"{top}/{path}").rpartition("/")[0]
        if folder not in plain_folders:
            plain_folders[folder] = os.path.realpath(folder) == folder
        data = _glance(whole) if plain_folders[folder] else b""
        too_large += len(data) > MAX_TEXT_BYTES
        if data and may_match(in_utf_8(data)):
            with contextlib.suppress(BridgeError):  # It is a secret, or has gone.
                if found := _hits(path, masked_text(path), pattern):
                    files.append(found)
                    room -= len(found.hits)
    return TextHits(files=files, complete=True, too_large=too_large)


def _sieve(query: TextQuery) -> Callable[[bytes], bool]:
    """Most files do not match, and their bytes tell that many times quicker than their text."""
    if not query.q.isascii():
        folded = query.q.casefold()
        return lambda data: not data.isascii() and folded in readable(data).casefold()
    wanted = query.q.encode() if query.case else query.q.encode().lower()
    return (lambda data: wanted in data) if query.case else (lambda data: wanted in data.lower())


def _glance(path: str) -> bytes:
    """A text file's start, read quickly. None of it is shown, so this leaves the judging of the path for later."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        return b""
    try:
        if not is_text(data := os.pread(descriptor, 4 * _PROBE_BYTES, 0)):
            return b""
        if len(data) == 4 * _PROBE_BYTES and stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
            return os.pread(descriptor, min(status.st_size, MAX_TEXT_BYTES + 1), 0)
    except OSError:
        return b""
    finally:
        os.close(descriptor)
    return data


def _hits(path: str, text: str, pattern: re.Pattern[str]) -> FileHits | None:
    hits, count = list[LineHit](), 0
    for number, line in enumerate(text.split("\n"), 1):
        if (found := pattern.search(line)) is None or (count := count + 1) > _HITS_IN_A_FILE:
            continue
        before, after = line[: found.start()].lstrip(), line[found.end() :]
        before = before if len(before) <= _BEFORE else f"…{before[-_BEFORE:]}"
        after = after if len(after) <= _AFTER else f"{after[:_AFTER]}…"
        hits.append(LineHit(line=number, before=before, match=found[0], after=after))
    return FileHits(path=path, hits=hits, more=count - len(hits)) if hits else None
