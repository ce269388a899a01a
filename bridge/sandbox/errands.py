"""Confining a program that the hub itself runs on untrusted input, such as a browser or a clone."""

import os
from collections.abc import Iterable
from pathlib import Path

from bridge.model.places import Places
from bridge.sandbox.view import View, existing

_NOT_ROOT = "1000"


def _view(places: Places, needed: Iterable[str], folder: Path, network: bool) -> View:
    view = View()
    view.show(places.system)
    for path in existing(filter(None, (places.home, places.data, places.repository, *places.roots, "/run"))):
        if path != "/" and path not in places.system:
            view.hide(path)
    view.put("/tmp", "empty")
    view.show([*needed, *(["/etc/resolv.conf"] if network else [])])
    view.hide_secrets(places.secrets)
    view.put(str(folder), "write")
    return view


def bare_errand_prefix(
    back_end: str, own: Path, places: Places, needed: Iterable[str], folder: Path, network: bool
) -> list[str]:
    """The same without namespaces. `own` is an empty folder for the back end. Blocks."""
    from bridge.sandbox.bare.back_ends import confiner_of
    from bridge.sandbox.bare.confinement import Confinement
    from bridge.sandbox.bare.orders import rules_of

    rules, real = rules_of(_view(places, needed, folder := folder.resolve(), network)), str(folder)
    confinement = Confinement(rules, serves=True, sockets=(real,), temporary=real, is_open=network)
    return confiner_of(back_end)(own).prefix(confinement, own / "order")


def errand_prefix(bwrap: str, places: Places, needed: Iterable[str], folder: Path, network: bool) -> list[str]:
    """What goes before its command line. It sees the system and what is `needed`, and writes `folder`. Blocks."""
    view = _view(places, needed, folder, network)
    options = ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL"]
    options += [] if network else ["--unshare-net"]
    # Chromium gives up its own sandbox for root.
    options += ["--uid", _NOT_ROOT, "--gid", _NOT_ROOT] if os.getuid() == 0 else []
    mounts = [word for option in view.options() for word in option]
    return [bwrap, *options, *mounts, "--chdir", str(folder), "--die-with-parent", "--"]
