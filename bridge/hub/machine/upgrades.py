"""Keeping a running hub from loading the modules of a newer bridge beside its old ones."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder

from bridge.hub.machine.own_code import importing_only_own_code, own_packages
from bridge.model.errors import Upgraded

_SCAN_SECONDS = 1
"""A part is dozens of modules, which share one look at all the files."""


def _modified(path: str) -> int | None:
    """Not the change time, which a new hard link moves too."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


class UpgradeGuard:
    """An import finder that finds nothing itself, and raises `Upgraded` once the packages' source has changed."""

    def __init__(self, packages: Mapping[str, str], on_upgrade: Callable[[], object]) -> None:
        self._packages, self._on_upgrade = packages, on_upgrade
        self._at_start = self._scan()
        self._next_scan = 0.0
        self.has_refused = False
        self.is_closing = False
        """A hub that ends may still load each module that is as it was, so that it can end in order."""

    def _scan(self) -> dict[str, int | None]:
        found = {}
        for package in self._packages.values():
            for folder, below, names in os.walk(package):
                below[:] = (each for each in below if each != "__pycache__")
                paths = (f"{folder}/{each}" for each in names if each.endswith(".py") and each[:-3].isidentifier())
                found.update({path: _modified(path) for path in paths})
        return found

    def _has_changed(self) -> bool:
        if self.has_refused or time.monotonic() < self._next_scan:
            return self.has_refused
        self._next_scan = time.monotonic() + _SCAN_SECONDS
        return self._scan() != self._at_start

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if path is None or name.partition(".")[0] not in self._packages:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.origin.endswith(".py"):
            is_new = _modified(spec.origin) != self._at_start.get(spec.origin)
        else:  # The upgrade may have removed it.
            is_new = self._scan() != self._at_start
        if is_new or (not self.is_closing and self._has_changed()):
            self.has_refused = True
            self._on_upgrade()
            raise Upgraded("bridge was upgraded: restart the hub. Its sessions and schedules are kept.")
        return None


@contextlib.contextmanager
def guarding_imports(on_upgrade: Callable[[], object] = lambda: None) -> Iterator[UpgradeGuard]:
    """For the process of a hub. `on_upgrade` is called at each refusal, in the thread that was importing."""
    with importing_only_own_code():
        sys.meta_path.insert(0, guard := UpgradeGuard(own_packages(), on_upgrade))
        try:
            yield guard
        finally:
            sys.meta_path.remove(guard)
