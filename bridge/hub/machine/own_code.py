"""Where this process's code lies. It is loaded on first use, so whoever can change it there runs as the hub."""

import contextlib
import functools
import glob
import importlib
import os
import sys
import sysconfig
from collections.abc import Iterator

from bridge.hub.settings.registry import host_entries
from bridge.model.places import is_within

_PACKAGES = ("bridge", "bridge_adapters", "bridge_playbooks", "bridge_web")


@functools.cache
def own_packages() -> dict[str, str]:
    """The folders of bridge's packages and of every adapter, by name. An adapter can also be one file."""
    adapters = (entry.module.partition(".")[0] for entry in host_entries())
    modules = map(importlib.import_module, dict.fromkeys((*_PACKAGES, *adapters)))
    return {each.__name__: next(iter(getattr(each, "__path__", ())), None) or str(each.__file__) for each in modules}


@functools.cache
def _libraries() -> tuple[str, ...]:
    """The parts of the import path that hold Python's library or installed packages, and so no project's source."""
    standard = sysconfig.get_path("stdlib")
    return tuple(
        entry
        for entry in filter(os.path.isabs, sys.path)
        if is_within(entry, standard)
        or os.path.basename(entry) in ("site-packages", "dist-packages", "lib-dynload")
        or glob.glob("*.dist-info", root_dir=entry)
    )


def own_code() -> tuple[str, ...]:
    """The interpreter counts too, since the hub starts its helpers with it."""
    settings = (os.path.join(each, "pyvenv.cfg") for each in (sys.prefix, os.path.dirname(sys.executable)))
    return *own_packages().values(), *_libraries(), sys.executable, *settings


@contextlib.contextmanager
def importing_only_own_code() -> Iterator[None]:
    """An editable install puts a whole project on the path, where a new file could pose as an optional library."""
    own_packages()  # Once a package is loaded, its modules are found without the path.
    before, sys.path[:] = sys.path[:], _libraries()
    try:
        yield
    finally:
        sys.path[:] = before
