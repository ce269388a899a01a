"""Looking at files for the guards. All of it blocks, so it runs in a thread."""

import difflib
import hashlib
import os
import stat
from collections.abc import Iterable, Mapping, Sequence

from bridge.model.files import Fingerprint

CLOCK_SLACK = 0.01
"""File times come from a coarser clock than ours."""
_LARGEST_HASHED = 256 << 20
_CHUNK = 1 << 20
_MAX_SIMILAR = 3


def stamp_of(path: str) -> str | None:
    """None for all but a regular file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    parts = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return ":".join(map(str, parts)) if stat.S_ISREG(status.st_mode) else None


def changed_at(stamp: str) -> float:
    return int(stamp.split(":")[2]) / 1e9


def fingerprints(paths: Iterable[str], known: Mapping[str, Fingerprint]) -> dict[str, Fingerprint]:
    found = {}
    for path in paths:
        if stamp := stamp_of(path):
            last = known.get(path)
            found[path] = last if last and last.stamp == stamp else _read(path, stamp)
    return found


def _read(path: str, stamp: str) -> Fingerprint:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            chunk, size = file.read(_CHUNK), os.fstat(file.fileno()).st_size
            readable = bool(chunk) and b"\0" not in chunk[:8000]
            # Files under /proc give no size, and some never end.
            if not 0 < size <= _LARGEST_HASHED:
                return Fingerprint(stamp=stamp, digest=None if size else "", lines=size, readable=readable)
            digest, lines, ended = hashlib.sha256(), 0, True
            while chunk:
                digest.update(chunk)
                lines, ended = lines + chunk.count(b"\n"), chunk.endswith(b"\n")
                chunk = file.read(_CHUNK) if file.tell() < size else b""
            return Fingerprint(stamp=stamp, digest=digest.hexdigest(), lines=lines + (not ended), readable=readable)
    except OSError:
        return Fingerprint(stamp=stamp, digest=None, readable=False)


def similar_paths(path: str, existing: Sequence[str]) -> list[str]:
    """By its name first, and among equal names by its folder."""
    by_name: dict[str, list[str]] = {}
    for each in existing:
        by_name.setdefault(os.path.basename(each).lower(), []).append(each)
    name = os.path.basename(path).lower()
    stem = name.partition(".")[0]
    close = difflib.get_close_matches(name, by_name, _MAX_SIMILAR, cutoff=0.75)
    names = dict.fromkeys([*close, *(each for each in by_name if stem and each.partition(".")[0] == stem)])

    def likeness(other: str) -> int:
        return len(set(other.split("/")) & set(path.split("/")))

    return [each for found in names for each in sorted(by_name[found], key=likeness, reverse=True)][:_MAX_SIMILAR]
