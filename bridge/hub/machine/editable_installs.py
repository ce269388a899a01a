"""The folders that `pip install -e` has added to the Pythons outside a project. No Python is run to find them."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bridge.hub.settings.home import home_of
from bridge.model.places import is_within

_MAPPING = re.compile(r"(?m)^MAPPING\b.*")
_PACKAGE = re.compile(r"""['"]([\w.]+)['"]: ['"](/.*?)(?:\.py)?['"][,}]""")
_HOOKED = re.compile(r"""map_module\(['"]([\w.]+)['"], ['"](/.*?)(?:/__init__)?\.py['"]\)""")


def editable_folders(env: Mapping[str, str], project: Sequence[str]) -> list[str]:
    """For the Pythons on `PATH`, the active environment and the user's own packages, unless they lie in `project`."""
    on_path = (os.path.dirname(each.rstrip("/")) for each in env.get("PATH", "").split(os.pathsep))
    named = (env.get(name, "") for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"))
    found: list[str] = []
    for prefix in dict.fromkeys((*named, *on_path, f"{home_of(env)}/.local")):
        if os.path.isabs(prefix) and not any(is_within(os.path.realpath(prefix), each) for each in project):
            with contextlib.suppress(OSError):
                for folder in _package_folders(prefix, os.stat(f"{prefix}/lib").st_mtime_ns):
                    found += _added_in(folder, folder.stat().st_mtime_ns)
    return found


@functools.lru_cache(maxsize=128)
def _package_folders(prefix: str, changed: int) -> list[Path]:
    return sorted(Path(prefix, "lib").glob("python*/*-packages"))


@functools.lru_cache(maxsize=128)
def _added_in(packages: Path, changed: int) -> list[str]:
    found: list[str] = []
    for name in sorted(os.listdir(packages)):
        is_hook = name.startswith(("__editable__", "_editable_impl_")) and name.endswith(".py")
        if (is_hook or name.endswith(".pth")) and (packages / name).is_file():
            with contextlib.suppress(OSError):
                text = os.fsdecode((packages / name).read_bytes())
                found += _roots(text) if is_hook else (line.rstrip() for line in text.splitlines() if line[:1] == "/")
    return found


def _roots(hook: str) -> Iterator[str]:
    """An import hook names each package's own place, and not the folder that holds it."""
    for name, place in (*_PACKAGE.findall("".join(_MAPPING.findall(hook))), *_HOOKED.findall(hook)):
        if place.endswith(ending := "/" + name.replace(".", "/")):
            yield place.removesuffix(ending)
