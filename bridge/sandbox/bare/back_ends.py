"""Finding a back end's confiner. Each is imported only where it is used."""

import importlib
from collections.abc import Callable
from pathlib import Path

from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.bare.confinement import Confiner


def confiner_of(back_end: str) -> Callable[[Path], Confiner]:
    module = importlib.import_module(f"bridge.sandbox.{back_end}.confiner")
    confiner: Callable[[Path], Confiner] = getattr(module, f"{BackEnd(back_end).label}Confiner")
    return confiner
