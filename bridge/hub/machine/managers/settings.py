"""What the readers of each tool's settings find, and the steps that they share."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.hub.machine.managers.addresses import Login, RegistryUrl, login_in
from bridge.hub.machine.managers.redaction import STAND_IN, may_hold_secret, without_login
from bridge.hub.settings.home import home_of
from bridge.model import tomltext

MAX_FILE = 1 << 20
Table = dict[str, Any]
Stamp = tuple[int, int, int] | None


def stamp_of(path: str) -> Stamp:
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ctime_ns, status.st_ino, status.st_size
    return None


def text_of(path: str) -> str | None:
    """None unless it is a plain file of a sane size. Editors on Windows save with a mark, or in UTF-16."""
    with contextlib.suppress(OSError, ValueError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and len(data := file.read(MAX_FILE + 1)) <= MAX_FILE:
            encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            return re.sub(r"\r\n?", "\n", data.decode(encoding, "surrogateescape"))
    return None


def table_at(value: Any, *names: str) -> Table:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables_in(value: Any) -> list[Table]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def texts_in(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def from_yaml(text: str) -> Table:
    import yaml

    try:
        # Each alias can double the size of what it is written out as.
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > 16:
            raise ValueError
        return table_at(yaml.safe_load(text))
    except yaml.YAMLError as error:
        raise ValueError from error


def to_toml(table: Table) -> str:
    import tomlkit

    return tomlkit.dumps(table)


@dataclass(slots=True)
class Settings:
    env: Mapping[str, str]
    is_trusted: Callable[[str], bool] = lambda path: True
    """Whether a file is as the user left it."""
    registries: list[RegistryUrl] = field(default_factory=list)
    logins: list[Login] = field(default_factory=list)
    named: dict[tuple[str, str], RegistryUrl] = field(default_factory=dict)
    """The registries that have a name, by the manager and that name."""
    named_logins: dict[tuple[str, str], str] = field(default_factory=dict)
    machines: dict[str, str] = field(default_factory=dict)
    """The logins of `.netrc`, by host."""
    authorities: list[str] = field(default_factory=list)
    """Files, or the text of a certificate."""
    unverified: set[str] = field(default_factory=set)
    """Hosts whose certificates the user does not check."""
    proxies: dict[str, str] = field(default_factory=dict)
    copies: dict[str, str] = field(default_factory=dict)
    """The text that a confined command finds in place of each file."""
    variables: dict[str, str | None] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    caches: list[str] = field(default_factory=list)
    readable: list[str] = field(default_factory=list)
    """Packages and lists on this machine that the settings name."""
    stamps: dict[str, Stamp] = field(default_factory=dict)
    home: str = ""

    def __post_init__(self) -> None:
        self.home = str(home_of(self.env))

    @property
    def is_current(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())

    def path(self, named: str) -> str:
        """Empty for a relative one, which means something else in each folder."""
        path = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: self.home, named.strip())
        return os.path.normpath(path) if os.path.isabs(path) else ""

    def place(self, variable: str, in_home: str) -> str:
        return self.path(self.env.get(variable, "")) or f"{self.home}/{in_home}"

    @property
    def config_home(self) -> str:
        return self.place("XDG_CONFIG_HOME", ".config")

    @property
    def data_home(self) -> str:
        return self.place("XDG_DATA_HOME", ".local/share")

    def read(self, path: str) -> str | None:
        if not path:
            return None
        self.stamps[path] = stamp_of(path)
        text = text_of(path) if self.stamps[path] else None
        if text and may_hold_secret(text):
            self.secrets.append(path)
        return text if text is not None and self.is_trusted(path) else None

    def parsed(self, *paths: str, parse: Callable[[str], Table] = tomltext.loads) -> Iterator[tuple[str, Table]]:
        for path in dict.fromkeys(paths):
            if (text := self.read(path)) is not None:
                try:
                    table = parse(text)
                except (ValueError, RecursionError):
                    # With no file, the tool would go to the public registry in silence. This stops it, and says why.
                    self.copies[path] = f"[bridge left this file out because it has a syntax error: {path}\n"
                    self.secrets.append(path)
                else:
                    yield path, table

    def registry(self, url: str, files: str = "", name: tuple[str, str] | None = None) -> RegistryUrl | None:
        if address := RegistryUrl.of(url, files):
            self.registries.append(address)
            self.login(address, login_in(url))
            if name:
                self.named[name] = address
        else:
            self.local(url)
        return address

    def login(self, address: RegistryUrl | None, authorization: str | None) -> None:
        if address and authorization and authorization.isascii() and authorization.isprintable():
            self.logins.append(Login(address, authorization.strip()))

    def variable(self, name: str) -> str:
        """Its value. A confined command gets it without the logins in its addresses."""
        value = self.env.get(name, "")
        if without_login(value) != value:
            self.variables[name] = without_login(value)
        return value

    def stand_in(self, name: str) -> None:
        self.variables[name] = STAND_IN

    def proxy(self, url: object, names: tuple[str, ...] = ("http_proxy", "https_proxy")) -> None:
        if isinstance(url, str) and url.strip() not in ("", "false", "null"):
            self.proxies |= dict.fromkeys(names, url.strip())

    def authority(self, named: object) -> None:
        self.authorities += filter(None, map(self.path, texts_in(named)))

    def local(self, named: object) -> None:
        self.readable += filter(None, (self.path(each.removeprefix("file://")) for each in texts_in(named)))

    def cache(self, named: object) -> None:
        self.caches += filter(None, map(self.path, texts_in(named)))
