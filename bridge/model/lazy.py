"""Modules that are imported when they are first used, so that an idle hub stays small.

Import the real one under `TYPE_CHECKING`, which is what mypy and import-linter go by, and use this in the `else`.
"""

import importlib
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self.__name), attribute)


def lazy_module(name: str) -> Any:
    """It holds nothing itself, so it is as safe among threads as an import is."""
    return _LazyModule(name)
