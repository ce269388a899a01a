"""Reading the files in which a host keeps its conversations. The host may be writing them, or have left them broken."""

import glob
import json
import os
import stat
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

HEAD_BYTES = 16 << 20
"""How far to look for the first prompt. It comes early, but pasted images can come with it."""

_TAIL_BYTES = 256 << 10
_TITLE_LENGTH = 100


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
