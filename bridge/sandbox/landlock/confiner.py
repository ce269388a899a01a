"""The hub's side: a session's copy of the launcher, and each command's order."""

import marshal
import os
import shutil
import sys
from pathlib import Path

from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.landlock import ruleset

_PACKAGES = ("launcher", "control/supervisor", "landlock")
_NO_CONTROL_FILES = ("roots", "names", "targets", "frozen", "pinned", "anchors", "packages")


class LandlockConfiner:
    def __init__(self, folder: Path, newest_abi: int = ruleset.NEWEST_ABI) -> None:
        """The workspace may be bridge's own checkout, or hold the environment that bridge runs in. Hence the copy."""
        self._folder = folder = folder.resolve() / "landlock"
        self._abi = min(ruleset.kernel_abi(), newest_abi)
        for package in _PACKAGES:
            copy = folder / "code/bridge/sandbox" / package
            shutil.copytree(Path(__file__).parents[1] / package, copy, dirs_exist_ok=True)
        for name in ("family", "shared-memory", "plain"):
            (folder / name).mkdir(mode=0o700, exist_ok=True)
        (folder / "plain/layout").write_bytes(marshal.dumps({name: [] for name in _NO_CONTROL_FILES}))

    def prefix(self, confinement: Confinement, file: Path) -> list[str]:
        folder, plain = self._folder, self._folder / "plain"
        no_control = {"folder": str(plain), "layout": f"{plain}/layout", "lock": f"{plain}/lock", "touched": ""}
        shown = {"shown": confinement.having("read")}
        order = {
            "abi": self._abi,
            "paths": dict(confinement.paths),
            "substitutes": {path: os.path.realpath(copy) for path, copy in confinement.substitutes.items()},
            "ports": list(confinement.ports),
            "panel_ports": list(confinement.panel_ports),
            "serves": confinement.serves,
            "sockets": list(confinement.sockets),
            "is_open": confinement.is_open,
            "control": dict(confinement.control or {**no_control, "approved": []}),
            "explanation": {**shown, **confinement.explanation} if confinement.explanation else {},
            "family": str(folder / "family"),
            "shared_memory": "" if confinement.is_open else str(folder / "shared-memory"),
        }
        file.write_bytes(marshal.dumps(order))
        start = f"import sys; sys.path.insert(0, {str(folder / 'code')!a}); from bridge.sandbox.landlock import main"
        return [os.path.realpath(sys.executable), "-IS", "-c", f"{start}; main.launch()", str(file)]
