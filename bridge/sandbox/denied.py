"""What the user's deny rules and blocklist keep from a confined command."""

import asyncio
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from bridge.model.places import Places
from bridge.sandbox.git_settings import trusted_git
from bridge.sandbox.view import existing


@dataclass(frozen=True, slots=True)
class Denied:
    """Real paths that exist."""

    hidden: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Kept:
    hidden: tuple[str, ...]
    """All that is hidden inside the workspace."""
    tracked_folders: tuple[str, ...]
    """Were one of these to look empty, `git commit -a` would record its files as deleted."""


async def kept_from(places: Places, denied: Denied, env: Mapping[str, str]) -> Kept:
    roots = tuple(f"{root.rstrip('/')}/" for root in (*places.roots, places.repository) if root)

    def inside(path: str) -> bool:
        return f"{path}/".startswith(roots)

    hidden = tuple(dict.fromkeys(filter(inside, (*existing(filter(inside, places.secrets)), *denied.hidden))))
    folders = [path for path in hidden if os.path.isdir(path)]
    return Kept(hidden, await asyncio.to_thread(_tracked, folders, places, env) if folders else ())


def _tracked(folders: list[str], places: Places, env: Mapping[str, str]) -> tuple[str, ...]:
    git = trusted_git(places, env)

    def has_tracked_files(folder: str) -> bool:
        argv = [str(git), "-c", "core.fsmonitor=false", "ls-files", "-z"]
        try:
            return bool(subprocess.run(argv, cwd=folder, env=env, capture_output=True, timeout=10, check=False).stdout)
        except (OSError, subprocess.TimeoutExpired):
            return True

    return tuple(filter(has_tracked_files, folders)) if git else ()
