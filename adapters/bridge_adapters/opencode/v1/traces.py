"""Taking back what OpenCode writes into a project as it opens it, which no setting turns off."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from bridge_adapters.opencode.project import OpenCodeProject

_INSTALL_FILES = (".gitignore", "package.json", "package-lock.json")
_SCHEMA_LINE = b'\n  "$schema": "https://opencode.ai/config.json",'


class Traces:
    """Notes how things stand when it is made. Both steps block."""

    def __init__(self, project: OpenCodeProject, env: Mapping[str, str]) -> None:
        folders = project.config_folders(env)
        own = [folder / name for folder in folders for name in _INSTALL_FILES]
        own += [project.git_folder / "opencode"] if project.git_folder else []
        packages = [folder / "node_modules" for folder in folders]
        self._absent = [path for path in (*own, *packages) if not os.path.lexists(path)]
        self._own = _contents(own)
        self._configs = _contents(project.config_files(env))

    def remove(self) -> None:
        for path in self._absent:
            with contextlib.suppress(OSError):
                if path.name == "node_modules":
                    shutil.rmtree(path)
                else:
                    path.unlink()
        for path, now in _contents([*self._own, *self._configs]).items():
            before = self._own[path] if path in self._own else self._configs[path]
            # Any other change to a config file is the person's own.
            if now != before and (path in self._own or now.replace(_SCHEMA_LINE, b"", 1) == before.lstrip()):
                with contextlib.suppress(OSError):
                    path.write_bytes(before)


def _contents(paths: list[Path]) -> dict[Path, bytes]:
    contents = {}
    for path in filter(os.path.isfile, paths):
        with contextlib.suppress(OSError):
            contents[path] = path.read_bytes()
    return contents
