"""Reading the files in which a host keeps its conversations. The host may be writing them, or have left them broken."""

import glob
import json
import os
import stat
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from bridge.model.history import PastMessage

HEAD_BYTES = 16 << 20
"""How far to look for the first prompt. It comes early, but pasted images can come with it."""

_TAIL_BYTES = 256 << 10
_TITLE_LENGTH = 100
_MAX_TIMES = 10_000
_UNREAD = float("nan")

_times: dict[tuple[bytes, int, int], float | None] = {}


def newest_first(folder: Path, pattern: str) -> list[tuple[float, str]]:
    """The plain files below `folder` that match, each with the time of its last change."""
    found = []
    for path in glob.iglob(os.path.join(glob.escape(str(folder)), pattern)):
        try:
            status = os.stat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            found.append((status.st_mtime, path))
    return sorted(found, reverse=True)


def records(path: str, *words: bytes, start: int = 0, end: int | None = None) -> Iterator[dict[str, Any]]:
    """The objects on the lines that begin from `start` to before `end`. Given `words`, only lines with one of them."""
    try:
        with open(path, "rb", buffering=1 << 16) as file:
            file.seek(max(start - 1, 0))
            position = start - 1 + len(file.readline()) if start > 0 else 0
            while (end is None or position < end) and (line := file.readline()):
                position += len(line)
                if (not words or any(word in line for word in words)) and (record := parsed(line)):
                    yield record
    except OSError:
        return


def last_records(path: str, *words: bytes) -> list[dict[str, Any]]:
    try:
        return list(records(path, *words, start=os.path.getsize(path) - _TAIL_BYTES))
    except OSError:
        return []


def latest_time(path: str, word: bytes, message_in: Callable[[dict[str, Any]], PastMessage | None]) -> float | None:
    """Of the messages among the `last_records`. Each turn waits for this, so no line is parsed twice."""
    try:
        with open(path, "rb") as file:
            start = file.seek(max(os.fstat(file.fileno()).st_size - _TAIL_BYTES - 1, 0))
            lines = file.read().split(b"\n")[bool(start) :]
    except OSError:
        return None
    if len(_times) > _MAX_TIMES:
        _times.clear()
    found = []
    for line in lines:
        if (time := _times.get(key := (word, hash(line), len(line)), _UNREAD)) is _UNREAD:
            message = message_in(record) if word in line and (record := parsed(line)) else None
            time = _times[key] = message.time if message else None
        found += [] if time is None else [time]
    return max(found, default=None)


def parsed(data: object) -> dict[str, Any]:
    """The object that some JSON holds, or an empty one."""
    if not isinstance(data, bytes | str):
        return {}
    try:
        value = orjson.loads(data)
    except ValueError:
        try:
            # JavaScript cuts strings in the middle of a character. Such a half could not be stored or sent.
            value = orjson.loads(json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def seconds(timestamp: object) -> float:
    """An ISO 8601 time as seconds since 1970, or 0."""
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return 0


def as_title(text: str) -> str:
    line = " ".join(text.split(maxsplit=_TITLE_LENGTH))
    return line if len(line) <= _TITLE_LENGTH else f"{line[: _TITLE_LENGTH - 1].rstrip()}…"


def joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts)))
