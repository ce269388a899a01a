"""Finding what a project has installed, and a new worktree lacks."""

import base64
import contextlib
import filecmp
import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git.repository import pointer_in
from bridge.hub.settings.home import home_of

_INSTALLED = ("node_modules", "bower_components", "jspm_packages", "__pypackages__")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
_BESIDE = {
    "vendor": ("composer.json", "go.mod", "Gemfile", "Cargo.toml"),
    "vendor/bundle": ("Gemfile",),
    "deps": ("mix.exs",),
    "Pods": ("Podfile",),
    ".yarn/cache": ("yarn.lock",),
    ".yarn/unplugged": ("yarn.lock",),
}
"""These hold dependencies only beside such a file, and only if git ignores them."""
_YARN_FILES = re.compile(r"(?:^|/)(?:\.pnp\.(?:c?js|loader\.mjs|data\.json)|\.yarn/install-state\.gz)$")
_BUILT_IN_PLACE = re.compile(r".*\.(?:so|pyd)|_{0,2}version_{0,2}\.py")
"""What an editable install writes into the package itself."""
# tox and nox make theirs anew when the path differs.
_NOT_ENTERED = (".git", ".tox", ".nox", "__pycache__", ".cache")
_IGNORED_LEVELS = 2
"""How far into an ignored folder an environment is looked for, as in `.pixi/envs/default`."""
_LOCK_FILES = (
    *("package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "uv.lock", "poetry.lock", "Pipfile.lock"),
    *("requirements.txt", "composer.lock", "Gemfile.lock", "go.sum", "mix.lock"),
)
_ACTIVATED = re.compile(r"""(?m)^\s*(?:export )?VIRTUAL_ENV=["']?(/[^"'\n]+)""")


@dataclass(frozen=True)
class Installed:
    path: str
    """In the worktree, from its top."""
    source: Path
    is_folder: bool = True
    if_ignored: bool = False
    """Its name could also be that of the project's own code."""


def installed_in(
    source: Path, checkout: Path, env: Mapping[str, str], is_persons: bool, given: Collection[str]
) -> Iterator[Installed]:
    """What lies outside the source is taken only for a person's own project. Nothing is added to a `given` folder."""
    waiting = [("", 0)]
    for prefix, depth in waiting:
        try:
            entries = {entry.name: entry for entry in os.scandir(source / prefix)}
            present = set() if depth else set(os.listdir(checkout / prefix))
        except OSError:
            continue
        for name, entry in entries.items():
            path = prefix + name
            if name in present:
                is_folder = entry.is_dir(follow_symlinks=False) and not (checkout / path).is_symlink()
                if is_folder and path not in given and name not in (*_NOT_ENTERED, *_INSTALLED):
                    waiting.append((f"{path}/", 0))
                continue
            file = Path(entry.path)
            if entry.is_symlink():
                real = Path(os.path.realpath(file))
                if is_persons and not depth and (is_environment(real) or real.name == name == "node_modules"):
                    yield from [Installed(path, real)] if os.path.isdir(real) else []
            elif not entry.is_dir():
                if _YARN_FILES.search(path) or (
                    not depth and "__init__.py" in present and _BUILT_IN_PLACE.fullmatch(name)
                ):
                    yield Installed(path, file, is_folder=False, if_ignored=True)
            elif is_environment(file) if depth else is_installed(file):
                yield Installed(path, file)
            elif _is_vendored(source, path):
                yield Installed(path, file, if_ignored=True)
            elif depth < _IGNORED_LEVELS and name not in (*_NOT_ENTERED, *_INSTALLED) and _may_enter(file, checkout):
                waiting.append((f"{path}/", depth + 1))
        if is_persons and ".venv" not in {*entries, *present} and not present.isdisjoint(("poetry.lock", "Pipfile")):
            yield from (Installed(f"{prefix}.venv", each) for each in _kept_elsewhere(source / prefix, env)[-1:])


def _may_enter(folder: Path, checkout: Path) -> bool:
    """Another checkout in the project has dependencies of its own."""
    return not (os.path.lexists(folder / ".git") or checkout.is_relative_to(folder))


def is_installed(folder: Path) -> bool:
    """For one that lies among the project's own files."""
    return folder.name in _INSTALLED or folder.name.endswith(".egg-info") or is_environment(folder)


def is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


def _is_vendored(source: Path, path: str) -> bool:
    places = ((path.removesuffix(name), files) for name, files in _BESIDE.items() if f"/{path}".endswith(f"/{name}"))
    return any(os.path.exists(source / folder / file) for folder, files in places for file in files)


def _kept_elsewhere(project: Path, env: Mapping[str, str]) -> list[Path]:
    """The environments that Poetry and Pipenv keep for a project, the newest last. Both prefer a `.venv` to them."""
    home = home_of(env)
    cache = env.get("POETRY_CACHE_DIR") or Path(env.get("XDG_CACHE_HOME") or home / ".cache", "pypoetry")
    poetry = (
        Path(env.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs")),
        home / "Library/Caches/pypoetry/virtualenvs",
    )
    pipenv = Path(env.get("WORKON_HOME") or Path(env.get("XDG_DATA_HOME") or home / ".local/share", "virtualenvs"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]
    found = [each for folder in poetry for each in folder.glob(f"*-{digest}-py*")]
    found += (each.parent for each in pipenv.glob("*/.project") if pointer_in(each) == str(project))
    return sorted((each.resolve() for each in found if is_environment(each)), key=os.path.getmtime)


def earlier_names(item: Installed, checkout: Path) -> dict[str, str]:
    """An environment knows the path by which it was made, which may lead through a link. Maps that to the worktree."""
    if not (found := _ACTIVATED.search(pointer_in(item.source / "bin/activate"))):
        return {}
    top = found[1].removesuffix(f"/{item.path}")
    is_alias = top not in ("", found[1]) and os.path.realpath(found[1]) == str(item.source)
    return {found[1]: str(checkout / item.path), **({top: str(checkout)} if is_alias else {})}


def other_lock_files(source: Path, checkout: Path, path: str) -> Iterator[str]:
    """Those beside the dependencies at `path` that differ in the worktree, as on another branch."""
    for name in (os.path.join(os.path.dirname(path), each) for each in _LOCK_FILES):
        with contextlib.suppress(OSError):
            if not filecmp.cmp(source / name, checkout / name, shallow=False):
                yield name
