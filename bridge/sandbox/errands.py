"""Confining a program that the hub itself runs on untrusted input, such as a browser or a clone."""

import os
from collections.abc import Iterable
from pathlib import Path

from bridge.model.places import Places
from bridge.sandbox.view import View, existing

_NOT_ROOT = "1000"


def errand_prefix(bwrap: str, places: Places, needed: Iterable[str], folder: Path, network: bool) -> list[str]:
    """What goes before its command line. It sees the system and what is `needed`, and writes `folder`. Blocks."""
    view = View()
    view.show(places.system)
    for path in existing(filter(None, (places.home, places.data, places.repository, *places.roots, "/run"))):
        if path != "/" and path not in places.system:
            view.hide(path)
    view.put("/tmp", "empty")
    view.show([*needed, *(["/etc/resolv.conf"] if network else [])])
    view.hide_secrets(places.secrets)
    view.put(str(folder), "write")
    options = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
    options += [] if network else ["--unshare-net"]
    # Chromium gives up its own sandbox for root.
    options += ["--uid", _NOT_ROOT, "--gid", _NOT_ROOT] if os.getuid() == 0 else []
    mounts = [word for option in view.options() for word in option]
    return [bwrap, *options, *mounts, "--chdir", str(folder), "--die-with-parent", "--"]
