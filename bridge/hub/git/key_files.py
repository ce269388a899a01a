"""Finding the key files among those that a commit would take."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from bridge.hub.git.differences import LINK, REPOSITORY, TreeEntry
from bridge.hub.git.running import Git
from bridge.hub.git.stage import Stage
from bridge.policy.keys import MAX_KEY_BYTES, is_key_file

_MAX_READ_BYTES = 64 << 20


def key_files(stage: Stage, entries: Iterable[TreeEntry]) -> set[str]:
    files = [entry for entry in entries if entry.exists and entry.mode not in (LINK, REPOSITORY)]
    content = small_blobs(stage.git, {entry.id for entry in files}, MAX_KEY_BYTES)
    return {entry.path for entry in files if is_key_file(entry.path, content.get(entry.id, b""))}


def key_files_on_disk(root: Path, paths: Iterable[str]) -> set[str]:
    found = set()
    for path in paths:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with contextlib.suppress(OSError), contextlib.ExitStack() as closing:  # A link or a folder holds no key.
            closing.callback(os.close, descriptor := os.open(root / path, flags))
            content = os.read(descriptor, MAX_KEY_BYTES + 1)
            if is_key_file(path, content if len(content) <= MAX_KEY_BYTES else b""):
                found.add(path)
    return found


def small_blobs(git: Git, ids: Collection[str], max_bytes: int) -> dict[str, bytes]:
    """By id. Those that are larger, or that a partial clone lacks, are left out."""
    if not ids:
        return {}
    checked = git("cat-file", "--batch-check", "--buffer", feed="".join(f"{id}\n" for id in ids).encode())
    blobs = sorted((int(row[2]), row[0]) for row in map(str.split, checked.splitlines()) if row[1] == "blob")
    room = _MAX_READ_BYTES
    chosen = [(size, id) for size, id in blobs if size <= max_bytes and (room := room - size) >= 0]
    output, at, found = (
        git.raw("cat-file", "--batch", "--buffer", feed="".join(f"{id}\n" for _, id in chosen).encode()),
        0,
        {},
    )
    for size, id in chosen:
        at = output.index(b"\n", at) + 1
        found[id], at = output[at : at + size], at + size + 1
    return found
