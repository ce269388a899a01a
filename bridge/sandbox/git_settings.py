"""The user's git settings for a confined command: their identity and habits, without what can hold a token."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from bridge.model.places import Places
from bridge.model.textfiles import write_atomically

MOUNT_POINT = "/run/bridge-git"

_SECTIONS = (
    *("user", "author", "committer", "core", "init", "commit", "tag", "gpg", "merge", "rebase", "diff", "pull"),
    *("push", "branch", "log", "status", "grep", "color", "advice", "alias", "filter", "safe", "apply", "rerere"),
    *("fetch", "submodule", "protocol", "transfer", "clone", "checkout", "stash", "worktree", "format", "blame", "am"),
    *("help", "index", "pack", "gc", "feature", "i18n", "notes", "column", "versionsort", "remote", "url"),
)
_OF_THE_PROJECT = re.compile(r"(commit|tag)\.gpgsign|tag\.forcesignannotated|url\..*")
"""The hub signs and logs in only for the project. Another repository, as a test makes, would fail with these."""
_IS_SHAREABLE = re.compile(rf"(?s)(?:{'|'.join(_SECTIONS)}|extensions)\..*")
_MAY_LOG_IN = re.compile(r"(?s)(?:alias|url)\..*|.*\.(?:sshcommand|askpass|gitproxy|proxy|uploadpack|receivepack)")
_LOGIN = re.compile(r"(?i)\b((?:https?|socks\w*)://)[^/\s]*@")
_OVERRIDES = (("core.excludesfile", f"{MOUNT_POINT}/ignore"),)


def quoted(text: str) -> str:
    """As a value or a subsection's name in a git config file."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def without_login(text: str) -> str:
    """For a URL, or for a message that has some."""
    return _LOGIN.sub(r"\1", text)


def inside_of(git_folder: str) -> list[str]:
    """The conditions of `includeIf` that fit a repository, its worktrees and its submodules."""
    pattern = re.sub(r"[*?[\\]", r"\\\g<0>", git_folder)
    return [f"gitdir:{pattern}", f"gitdir:{pattern}/"]


def _as_file(settings: Iterable[tuple[str, str]]) -> bytes:
    lines = []
    for key, value in settings:
        section, *middle, name = without_login(key).split(".")
        subsection = " " + quoted(".".join(middle)) if middle else ""
        lines.append(f"[{section}{subsection}] {name} = {quoted(without_login(value))}\n")
    return os.fsencode("".join(lines))


class GitSettings:
    def __init__(self, folder: Path, places: Places, env: Mapping[str, str]) -> None:
        """Asks git, so that includes and conditions apply as they do outside. Blocks."""
        self.folder = folder
        self._root = places.repository or places.workspace
        settings = _users_settings(places, env)
        named = {key: str(Path(places.home, value[2:])) if value[:2] == "~/" else value for key, value in settings}
        self.paths = [path for path in [named.get("core.hookspath", "")] if os.path.isabs(path)]
        """What the settings name outside the workspace, and git needs."""
        config_home = env.get("XDG_CONFIG_HOME") or Path(places.home, ".config")
        excludes = Path(named.get("core.excludesfile") or Path(config_home, "git/ignore"))
        self._excludes = excludes.read_bytes() if excludes.is_file() else b""
        folder.mkdir(exist_ok=True)
        own = [each for each in settings if _OF_THE_PROJECT.fullmatch(each[0])]
        conditions = inside_of(places.git_folders[-1] if places.git_folders else f"{self._root}/.git") if own else []
        includes = [(f"includeIf.{condition}.path", f"{MOUNT_POINT}/project") for condition in conditions]
        self._write("project", _as_file(own))
        self._write("config", _as_file([*(each for each in settings if each not in own), *includes, *_OVERRIDES]))
        self.ignore([])

    def ignore(self, hidden: Iterable[str]) -> None:
        """Or `git add -A`, `git clean` and `git stash -u` would fail on them."""
        patterns = map(self._pattern, hidden)
        self._write("ignore", self._excludes + os.fsencode("".join(f"\n{each}" for each in patterns)))

    def _pattern(self, path: str | Path) -> str:
        return "/" + re.sub(r"[*?[\\ ]", r"\\\g<0>", os.path.relpath(path, self._root))

    def _write(self, name: str, content: bytes) -> None:
        write_atomically(self.folder / name, content)


def trusted_git(places: Places, env: Mapping[str, str]) -> str | None:
    """Not a git that the workspace has put on PATH."""
    trusted = [each for each in env.get("PATH", "").split(os.pathsep) if each[:1] == "/" and not places.holds(each)]
    return shutil.which("git", path=os.pathsep.join(trusted))


def without_secrets(file: str, places: Places, env: Mapping[str, str]) -> bytes:
    """A repository's config with its includes, less whatever can hold a login. Empty if it cannot be read."""
    settings = (_setting(each) for each in _listed(places, env, "--file", file, "--includes")[:-1])
    return _as_file(
        each for each in settings if _IS_SHAREABLE.fullmatch(each[0]) and not _MAY_LOG_IN.fullmatch(each[0])
    )


def may_hold_login(file: str, places: Places, env: Mapping[str, str]) -> bool:
    """Whether a repository's config has anything that `without_secrets` would take out, or a comment."""
    keys = [_setting(each)[0] for each in _listed(places, env, "--file", file, "--includes")[:-1]]
    text = os.fsdecode(Path(file).read_bytes())
    is_plain = all(_IS_SHAREABLE.fullmatch(key) and not _MAY_LOG_IN.fullmatch(key) for key in keys)
    return not is_plain or bool(_LOGIN.search(text) or re.search(r"(?m)(?:^|\s)[#;]", text))


def _users_settings(places: Places, env: Mapping[str, str]) -> list[tuple[str, str]]:
    fields = _listed(places, env, "--show-scope")
    entries = [entry for scope, entry in zip(fields[::2], fields[1::2], strict=False) if scope in ("global", "command")]
    return [(key, value) for key, value in map(_setting, entries) if key.partition(".")[0] in _SECTIONS]


def _setting(entry: str) -> tuple[str, str]:
    key, newline, value = entry.partition("\n")
    return key, value if newline else "true"


def _listed(places: Places, env: Mapping[str, str], *options: str) -> list[str]:
    git = trusted_git(places, env)
    if git is None:
        return []
    argv = [git, "config", *options, "--list", "--null"]
    try:
        listing = subprocess.run(argv, cwd=places.workspace, env=env, capture_output=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return os.fsdecode(listing.stdout).split("\0")
