"""Leading tools to folders of the session's own, where no mount can put those in the place of the user's.

`HOME` stays what it is, so that `~` means what the policy took it to mean, and an install names real paths.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping

from bridge.model.places import is_within
from bridge.sandbox.bare import folders, pnpm

_SHOWN_THROUGH = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "CARGO_HOME": ".cargo",
}
"""These have links to what a command may read in the user's own."""
_EMPTY = {
    "GRADLE_USER_HOME": ".gradle",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GOCACHE": ".cache/go-build",
    "PIP_CACHE_DIR": ".cache/pip",
    "UV_CACHE_DIR": ".cache/uv",
    "CCACHE_DIR": ".cache/ccache",
    "npm_config_cache": ".npm",
    "BUN_INSTALL_CACHE_DIR": ".cache/bun",
    "CLANG_MODULE_CACHE_PATH": ".cache/clang",
}
_NAMED_BY = {
    "npm_config_userconfig": r"/\.npmrc$",
    "npm_config_globalconfig": r"/etc/npmrc$",
    "PIP_CONFIG_FILE": r"/pip\.conf$",
    "UV_CONFIG_FILE": r"^/etc/.*uv\.toml$",
    "GOENV": r"/go/env$",
    "CONDARC": r"/\.condarc$",
    "GEMRC": r"/\.gemrc$",
}
"""The variable that leads a tool to the copy of a settings file."""
_USERS_PYTHON = (".local/lib", "Library/Python")
_GROWS = re.compile(r"/(?:\.cache/node|node/corepack(?:/v1(?:/[^/]+)?)?|(?:state/mise|share/direnv)(?:/[^/]+)?)$")
"""Before it runs anything, a tool adds to these: the version that a project asks for, or a record of its config."""


def lay_out(
    own: str, home: str, env: Mapping[str, str], readable: Iterable[str], copies: Mapping[str, str], lasting: str
) -> dict[str, str | None]:
    """Fills the folder `own`, and returns the variables that lead to it. Blocks.

    `copies` has the file that stands in for each of the user's. What the project will point to goes in `lasting`.
    """
    os.makedirs(own, mode=0o700, exist_ok=True)
    variables: dict[str, str | None] = {"NPM_CONFIG_CACHE": None, "NPM_CONFIG_USERCONFIG": None, "NETRC": os.devnull}
    readable = list(readable)
    for variable, name in (_SHOWN_THROUGH | _EMPTY).items():
        variables[variable], real = f"{own}/{name}", os.path.normpath(env.get(variable) or f"{home}/{name}")
        shown = [path for path in readable if variable in _SHOWN_THROUGH and path.startswith(f"{real}/")]
        settings = {path: source for path, source in copies.items() if path.startswith(f"{real}/")}
        with folders.made(own, name):
            for path, target in (*_links(shown, settings), *settings.items()):
                with folders.made(own, name + os.path.dirname(path[len(real) :])) as folder:
                    if "/pnpm/" in path and path in settings:
                        _write_for_pnpm(target, os.path.basename(path), folder, pnpm.store_in(lasting or own))
                    else:
                        folders.link(target, os.path.basename(path), folder)
    # Moving the place of `pip install --user` would hide the packages that are there already.
    if not (env.get("PYTHONUSERBASE") or any(os.path.isdir(f"{home}/{each}") for each in _USERS_PYTHON)):
        variables["PYTHONUSERBASE"] = f"{own}/.local"
    return variables


def for_hidden_settings(copies: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """The variables for those of the user's files that a command is not to read where they are."""
    named = {name: copy for path, copy in copies.items() for name, end in _NAMED_BY.items() if re.search(end, path)}
    named |= {name: copies[value] for name, value in env.items() if value in copies}
    if maven := next((copy for path, copy in copies.items() if path.endswith("/.m2/settings.xml")), None):
        named["MAVEN_ARGS"] = f"{env.get('MAVEN_ARGS', '')} --settings {maven}".strip()
    return named


def _links(shown: list[str], settings: Mapping[str, str]) -> Iterable[tuple[str, str]]:
    """A folder with a stand-in in it cannot be a link itself, so each of its entries is one."""
    for path in shown:
        if path in settings or any(is_within(path, other) and path != other for other in shown):
            continue
        if os.path.isdir(path) and (_GROWS.search(path) or any(is_within(each, path) for each in settings)):
            yield from _links([f"{path}/{name}" for name in os.listdir(path)], settings)
        else:
            yield path, path


def _write_for_pnpm(source: str, name: str, folder: int, store: str) -> None:
    """pnpm writes to its store at each install, and the user's own is read-only."""
    with open(source, encoding="utf-8", errors="surrogateescape") as file:
        text = pnpm.STORE.sub(lambda found: found[1] + json.dumps(store), file.read())
    folders.remove(name, folder)
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        file.write(text.encode(errors="surrogateescape"))
