"""What a project's own settings would do with the user's credentials.

An agent can edit these files, so they make only claims. `bridge.hub.network.registries` says which of them hold.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from bridge.hub.machine.managers import node, python
from bridge.hub.machine.managers.addresses import Login, RegistryUrl, login_in
from bridge.hub.machine.managers.compiled import CRATES
from bridge.hub.machine.managers.redaction import NEVER_SECRET, STAND_IN, is_secret
from bridge.hub.machine.managers.settings import (
    Settings,
    Stamp,
    Table,
    from_yaml,
    stamp_of,
    table_at,
    tables_in,
    text_of,
)
from bridge.model import tomltext

_MAX_SUBFOLDERS = 64
_MAX_CLAIMS = 32


@dataclass(frozen=True, slots=True)
class Claim:
    login: Login
    credential: str
    """In words for a card, such as `$NPM_TOKEN`."""


@dataclass(slots=True)
class ProjectFile:
    path: str
    stamp: Stamp
    claims: list[Claim] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    """Stand-ins for the secret ones that it names, since a manager refuses a file that names one which is not set."""
    options: Table = field(default_factory=dict)

    def claim(self, address: RegistryUrl | None, login: str | None, credential: str) -> None:
        if address and login and login.isascii() and login.isprintable() and len(self.claims) < _MAX_CLAIMS:
            self.claims.append(Claim(Login(address, login.strip()), credential))


def files_in(folders: Iterable[str]) -> Iterator[str]:
    """In these folders and those directly in the first, as a `frontend` is. Links are not followed."""
    folders = list(folders)
    with contextlib.suppress(OSError), os.scandir(folders[0]) as entries:
        below = (each for each in entries if each.name[0] != "." and each.is_dir(follow_symlinks=False))
        folders += sorted(each.path for each in below)[:_MAX_SUBFOLDERS]
    for folder in dict.fromkeys(folders):
        paths = (f"{folder}/{name}" for name in _READERS)
        yield from (path for path in paths if os.access(path, os.F_OK) and os.path.realpath(path) == path)


def read(path: str, user: Settings) -> ProjectFile:
    file, text = ProjectFile(path, stamp_of(path)), text_of(path) or ""
    with contextlib.suppress(ValueError, RecursionError):  # The manager itself will say what is wrong with it.
        next(reader for name, reader in _READERS.items() if path.endswith(f"/{name}"))(file, text, user)
    return file


def _variables(file: ProjectFile, texts: Iterable[object], user: Settings, stand_in: str) -> str:
    names = dict.fromkeys(name for text in texts for name, _ in node.VARIABLE.findall(str(text)) if user.env.get(name))
    file.variables |= {name: stand_in for name in names if name not in NEVER_SECRET}
    return " and ".join(f"${name}" for name in names)


def _npmrc(file: ProjectFile, text: str, user: Settings) -> None:
    table = file.options = node.from_npmrc(text)
    secret = {name: value for name, value in table.items() if name.rpartition(":")[2] in node.LOGIN_FIELDS}
    named = [RegistryUrl.of(str(value)) for name, value in table.items() if name.endswith("registry")]
    values = {name: node.expanded(value, user.env) for name, value in secret.items()}
    known = [*user.registries, *filter(None, named)]
    _variables(file, (value for name, value in table.items() if is_secret(name, value)), user, "")
    for address, login, start in node.logins_of_npm(values, table.get("registry") or node.NPM, known):
        if names := _variables(file, (v for name, v in secret.items() if name.rpartition(":")[0] == start), user, ""):
            file.claim(address, login, names)


def _berry(file: ProjectFile, text: str, user: Settings) -> None:
    table = file.options = from_yaml(text)
    for url, entry in node.registries_of_berry(table, node.YARN):
        if names := _variables(file, map(entry.get, node.BERRY_LOGINS), user, STAND_IN):
            file.claim(RegistryUrl.of(url), node.login_of_berry(entry, user.env), names)


def _index(file: ProjectFile, url: str, name: tuple[str, str], user: Settings, files: str = python.FILES) -> None:
    address = RegistryUrl.of(url, files)
    # A name that the user's own settings give an address keeps that address.
    if name in user.named_logins and name not in user.named:
        file.claim(address, user.named_logins[name], f"your {name[0]} login for {name[1].lower()}")
    elif address and name[0] != "cargo":
        file.claim(address, user.machines.get(address.host), f"your .netrc login for {address.host}")


def _python(file: ProjectFile, text: str, user: Settings) -> None:
    if not (user.named_logins or user.machines):
        return
    table = tomltext.loads(text)
    for url, name in python.indexes_of_uv(table if file.path.endswith("uv.toml") else table_at(table, "tool", "uv")):
        _index(file, url, ("uv", name), user)
    for source in tables_in(table_at(table, "tool", "poetry").get("source")):
        _index(file, str(source.get("url")), ("poetry", python.as_in_a_variable(source.get("name"))), user)


def _requirements(file: ProjectFile, text: str, user: Settings) -> None:
    for url in re.findall(r"(?m)^[ \t]*(?:-i|-f|--(?:extra-)?index-url|--find-links)[ \t=]+[\"']?([^\s\"']+)", text):
        parts = re.fullmatch(r"(https?://)([^/]*@)(.*)", url)
        if parts and (names := _variables(file, [parts[2]], user, STAND_IN)):
            login = login_in(f"https://{node.expanded(parts[2], user.env)}host")
            file.claim(RegistryUrl.of(parts[1] + parts[3], python.FILES), login, names)
        else:
            _index(file, url, ("pip", ""), user)


def _cargo(file: ProjectFile, text: str, user: Settings) -> None:
    for name, entry in table_at(tomltext.loads(text), "registries").items():
        _index(file, str(table_at(entry).get("index")), ("cargo", python.as_in_a_variable(name)), user, CRATES)


_READERS: dict[str, Callable[[ProjectFile, str, Settings], None]] = {
    ".npmrc": _npmrc,
    ".yarnrc.yml": _berry,
    "pyproject.toml": _python,
    "uv.toml": _python,
    "requirements.txt": _requirements,
    ".cargo/config.toml": _cargo,
}
