"""What a stranger's commands see of the git folder that holds their branch, whose config has the project's logins.

A file that is only covered comes to light when git replaces it. So the folder itself is a stand-in, which holds
just what git needs.
"""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from bridge.model.places import Places, is_within
from bridge.model.textfiles import write_atomically
from bridge.sandbox.git_settings import without_secrets
from bridge.sandbox.view import View

_SHARED = ("objects", "refs", "reftable", "logs", "lfs", "rr-cache")
_ONLY_READ = ("HEAD", "index", "packed-refs", "shallow", "info", "hooks", "objects/info")


def narrow_git_folder(view: View, places: Places, copies: Path, env: Mapping[str, str]) -> None:
    """`copies` is a folder for the configs that stand in for the real ones."""
    common = min(places.git_folders, key=len, default="")
    if not (kind := view.kind_at(common) if common else None) or not view.shows(common):
        return
    own = [each for each in places.git_folders if each != common and is_within(each, common)]
    kinds = {path: view.kind_at(path) for path in (*own, *(f"{common}/{name}" for name in _SHARED))}
    kinds |= {path: "read" for name in _ONLY_READ if view.shows(path := f"{common}/{name}")}
    if os.path.isdir(f"{common}/refs/heads") and not os.path.lexists(f"{common}/packed-refs"):
        # Or `git gc` would move every branch into a file of the stand-in, which is thrown away.
        Path(common, "packed-refs").open("a").close()
    shown = [path for path, each in kinds.items() if each in ("read", "write") and os.path.exists(path)]
    view.mounts = {
        path: mount
        for path, mount in view.mounts.items()
        if not is_within(path, common) or any(is_within(path, each) for each in shown)
    }
    view.put(common, "empty" if kind == "write" else "sealed")
    for path in shown:
        view.put(path, kinds[path] or "read")
    copies.mkdir(exist_ok=True)
    for config in (f"{common}/config", *(f"{each}/config.worktree" for each in own)):
        if os.path.isfile(config):
            copy = copies / hashlib.sha256(os.fsencode(config)).hexdigest()[:12]
            if not copy.exists() or copy.stat().st_mtime_ns <= os.stat(config).st_ctime_ns:
                write_atomically(copy, without_secrets(config, places, env))
            view.put(config, "read", str(copy))
