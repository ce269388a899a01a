"""Which of git's settings the hub follows: the user's own, and those of the repository that are only data."""

import os
import re
from collections.abc import Iterable

from bridge.hub.git.running import Git
from bridge.sandbox.git_settings import quoted

_DATA = re.compile(
    r"core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|trustctime|checkstat|sharedrepository"
    r"|excludesfile|attributesfile)|(user|author|committer)\.(name|email)|user\.signingkey|commit\.gpgsign|gpg\.format"
)
_USERS_PROGRAMS = ("filter.", "gpg.", "lfs.", "merge.")
_USERS_SCOPES = ("system", "global", "command")
_STOCK_LFS = re.compile(r"git-lfs (filter-process|(clean|smudge) -- %f)")


class Settings:
    def __init__(self, git: Git) -> None:
        """Asks in the real repository, so that the user's conditional includes apply."""
        self.followed: list[tuple[str, str]] = []
        self.skipped_filters: set[str] = set()
        self.hooks: set[str] = set()
        self.object_format = "sha1"
        fields = git.fields("config", "--list", "--show-scope", "--null")
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            self._take(key, value if has_value else "true", scope in _USERS_SCOPES)

    def _take(self, key: str, value: str, is_users: bool) -> None:
        section, name, last = _parts(key)
        is_stock_lfs = (section, name) == ("filter", "lfs") and (last == "required" or _STOCK_LFS.fullmatch(value))
        if _DATA.fullmatch(key) or is_stock_lfs or (is_users and key.startswith(_USERS_PROGRAMS)):
            self.followed.append((key, value))
        elif section == "filter" and last in ("clean", "process") and value:
            self.skipped_filters.add(name)
        elif section == "hook" and name:
            self.hooks.add(name)
        elif key == "extensions.objectformat":
            self.object_format = value


def _parts(key: str) -> tuple[str, str, str]:
    section, _, rest = key.partition(".")
    name, _, last = rest.rpartition(".")
    return section, name, last


def config_file(settings: Iterable[tuple[str, str]]) -> bytes:
    lines = []
    for key, value in settings:
        section, name, last = _parts(key)
        lines.append(f"[{section}{' ' + quoted(name) if name else ''}]\n{last} = {quoted(value)}\n")
    return os.fsencode("".join(lines))
