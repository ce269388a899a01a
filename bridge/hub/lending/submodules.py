"""The addresses of a project's submodules. They are read from commits, since a command can edit `.gitmodules`."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

from bridge.hub.git.layout import borrows_for_a_stranger
from bridge.hub.git.repository import read_regular
from bridge.hub.git.running import Git, lines
from bridge.hub.lending.addresses import beside
from bridge.model.errors import BridgeError
from bridge.sandbox.control.provenance import Provenance

Setting = tuple[str, str]

_MAX_DEPTH = 4


class Submodule(BaseModel):
    name: str
    url: str


def parse_settings(content: bytes, git: Git) -> list[Setting]:
    """Follows no include."""
    listing = git.raw("config", "--no-includes", "--file", "-", "--list", "--null", feed=content)
    entries = (entry.partition("\n") for entry in os.fsdecode(listing).split("\0")[:-1])
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def _objects_at(path: str, commits: Sequence[str], git: Git) -> list[str]:
    found = git("cat-file", "--batch-check=%(objectname)", feed=lines(f"{each}:{path}" for each in commits))
    return [id for id in dict.fromkeys(found.split("\n")) if id.isalnum()]


def committed_settings(name: str, commits: Sequence[str], git: Git) -> list[Setting]:
    """The settings in each version of a file that these commits have."""
    settings = []
    for blob in _objects_at(name, commits, git):
        with contextlib.suppress(BridgeError):
            settings += parse_settings(git.raw("cat-file", "blob", blob), git)
    return settings


def submodules_of(
    git: Git,
    git_folder: Path,
    commits: Sequence[str],
    bases: Sequence[str],
    settings: Sequence[Setting],
    record: Provenance,
    depth: int = 0,
) -> Iterator[Submodule]:
    listed = committed_settings(".gitmodules", commits, git)
    names = (found[1] for key, _ in (*settings, *listed) if (found := re.fullmatch(r"submodule\.(.+)\.url", key)))
    for name in dict.fromkeys(names):
        key, folder = f"submodule.{name}.url", git_folder / "modules" / name
        if ".." in name.split("/") or name[0] == "/":
            continue
        urls = [value for each, value in settings if each == key]
        urls += [beside(base, value) for each, value in listed if each == key for base in bases]
        own: list[Setting] = []
        with contextlib.suppress(BridgeError, OSError):
            added, found_config = record.addresses(folder), read_regular(folder / "config")
            own = (
                [each for each in parse_settings(found_config[0], git) if each[1] not in added] if found_config else []
            )
        urls += [value for each, value in own if re.fullmatch(r"remote\..+\.(push)?url", each)]
        yield from (Submodule(name=name, url=url) for url in dict.fromkeys(urls))
        path = dict(listed).get(f"submodule.{name}.path")
        if path and depth < _MAX_DEPTH and (folder / "objects").is_dir() and not borrows_for_a_stranger(folder):
            pinned = filter(None, (git.ask("rev-parse", "--verify", "--quiet", f"{c}:{path}") for c in commits[:1]))
            inside = git.with_env(GIT_OBJECT_DIRECTORY=folder / "objects")
            inner = submodules_of(inside, folder, list(pinned), urls[:1], own, record, depth + 1)
            yield from (Submodule(name=f"{name}/{each.name}", url=each.url) for each in inner)
