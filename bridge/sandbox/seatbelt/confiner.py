"""Starting a command in Seatbelt."""

import importlib.machinery
import importlib.util
import marshal
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.seatbelt.listeners import listeners, served_by_session
from bridge.sandbox.seatbelt.profile import rules_for


def _library() -> str:
    """Finds nono's extension without loading it into the hub."""
    package = importlib.util.find_spec("nono_py")
    spec = package and importlib.machinery.PathFinder.find_spec("_nono_py", package.submodule_search_locations)
    if not spec or not spec.origin:
        raise FileNotFoundError("nono-py is not installed")
    return spec.origin


class SeatbeltConfiner:
    def __init__(self, folder: Path) -> None:
        """The workspace may be bridge's own checkout. Hence the copy."""
        folder.mkdir(parents=True, exist_ok=True)
        self._library = _library()
        self._program = shutil.copyfile(Path(__file__).with_name("enter.py"), folder / "enter-seatbelt.py")

    def prefix(self, confinement: Confinement, file: Path) -> list[str]:
        outside = listeners() if confinement.serves and not confinement.is_open else None
        if outside:
            outside = replace(outside, sockets=outside.sockets - served_by_session(confinement.keepers))
        file.write_bytes(marshal.dumps((self._library, rules_for(confinement, outside), confinement.is_open)))
        return [os.path.realpath(sys.executable), "-IS", str(self._program), str(file)]
