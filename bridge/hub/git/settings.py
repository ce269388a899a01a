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


class RepositorySettings:
    def __init__(self, git: Git) -> None:
        """Asks in the real repository, so that the user's conditional includes apply."""
        self.followed: list[tuple[str, str]] = []
        self.skipped_filters: set[str] = set()
        self.hooks: set[str] = set()
        self.hooks_path = False
        """Whether `core.hooksPath` is set."""
        self._hook_settings: list[tuple[str, str, str]] = []
        self.object_format = "sha1"
        fields = git.fields("config", "--list", "--show-scope", "--null")
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            self._take(key, value if has_value else "true", scope)

    def _take(self, key: str, value: str, scope: str) -> None:
        section, name, last = _parts(key)
        is_stock_lfs = (section, name) == ("filter", "lfs") and (last == "required" or _STOCK_LFS.fullmatch(value))
        if _DATA.fullmatch(key) or is_stock_lfs or (scope in _USERS_SCOPES and key.startswith(_USERS_PROGRAMS)):
            self.followed.append((key, value))
        elif section == "filter" and last in ("clean", "process") and value:
            self.skipped_filters.add(name)
        elif section == "hook" and name:
            self.hooks.add(name)
            self._hook_settings.append((name, last, value))
        elif key == "core.hookspath" and scope != "command":
            self.hooks_path = True
        elif key == "extensions.objectformat":
            self.object_format = value

    def hook_commands(self, event: str) -> list[str]:
        """Those of the hooks that are defined in the config, and not by a file."""
        last = {(name, key): value for name, key, value in self._hook_settings}
        names = dict.fromkeys(name for name, key, value in self._hook_settings if (key, value) == ("event", event))
        enabled = (name for name in names if last.get((name, "enabled")) not in ("false", "no", "off", "0"))
        return [last[name, "command"] for name in enabled if (name, "command") in last]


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
