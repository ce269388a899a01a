"""What is known of the shell at one point of a line."""

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from bridge.policy.shell.values import ANY, HOME, INHERITED, NUMBER, PIPE, START, TOKEN, UNDASHED, is_numeric
from bridge.policy.shell.variables import is_ordinary

_MAX_FOLDERS = 8
_LONGEST_VALUE = 4096
_ROOTS = ("/", HOME, START, ANY, TOKEN, PIPE, INHERITED, UNDASHED)
_SET_BY_THE_SHELL = frozenset(("_", "MATCH", "match", "status", "pipestatus"))
_NUMERIC = frozenset(("?", "#", "$", "RANDOM", "SECONDS", "LINENO", "PPID", "UID", "EUID"))


class State(NamedTuple):
    folders: tuple[str, ...] = ("",)
    """Everywhere the shell may be, since a `cd` can fail. "" is where the line starts."""
    variables: Mapping[str, str] = {}
    """All that the line may have set. `@` is among them once it may have set the positional parameters."""
    exited: bool = False
    listed: tuple[str, ...] = ()
    """For an `xargs` straight after `find -print0`, what its input can hold."""

    def value(self, name: str) -> str:
        if name in self.variables and name not in _SET_BY_THE_SHELL:
            return self.variables[name]
        if name == "HOME":
            return HOME
        if name == "PWD":
            if len(self.folders) > 1:
                return "/" + ANY
            return inside(START, self.folders[0]) if self.folders[0] else START
        if name in ("USER", "LOGNAME"):
            return TOKEN
        if name in _NUMERIC:
            return NUMBER
        if name.isdigit():
            return ANY if "@" in self.variables or not name.strip("0") else INHERITED
        return INHERITED if is_ordinary(name) else ANY

    def in_child(self, arguments: Mapping[str, str]) -> "State":
        """How a new shell starts. Whether a variable was exported is not followed, so none stays known."""
        return State(self.folders, {**dict.fromkeys([*self.variables, "@"], ANY), **arguments})

    def assign(self, name: str, value: str) -> "State":
        return self._replace(variables={**self.variables, name: value if len(value) <= _LONGEST_VALUE else ANY})

    def enter(self, folder: str, *, logical: bool = False) -> "State":
        """With `logical`, as `cd` does it: `link/..` may lead back, as well as to the parent of the link's target."""
        folders = [inside(current, folder) for current in self.folders]
        if logical and ".." in folder:
            collapsed = [posixpath.normpath(path) for path in folders if path[:1] not in _ROOTS[1:]]
            folders += ["" if path == "." else path for path in collapsed]
        return self._replace(folders=_bounded(folders))

    def join(self, other: "State") -> "State":
        """What holds whichever of the two ways the shell came."""
        if other is self or other.exited:
            return self
        if self.exited:
            return other
        variables = self.variables
        if variables is not other.variables:
            names = variables.keys() | other.variables.keys()
            variables = {name: _either(self.value(name), other.value(name)) for name in names}
        return State(_bounded([*self.folders, *other.folders]), variables)


Outcome = tuple[State, State]
"""The state if a command succeeds, and if it fails."""


def inside(folder: str, path: str) -> str:
    if not folder or path[:1] in _ROOTS:
        return path
    return folder if path == "." else f"{folder.rstrip('/')}/{path.removeprefix('./')}"


def _bounded(folders: list[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(folder if len(folder) <= _LONGEST_VALUE else ANY for folder in folders))
    return distinct if len(distinct) <= _MAX_FOLDERS else (*distinct[: _MAX_FOLDERS - 1], ANY)


def _either(one: str, other: str) -> str:
    if one == other:
        return one
    return NUMBER if is_numeric(one) and is_numeric(other) else ANY
