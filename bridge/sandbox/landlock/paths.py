"""What a command may do at each path, and the Landlock rules that come nearest to that."""

import os

from bridge.sandbox.landlock import ruleset
from bridge.sandbox.landlock.family import SessionFamily

READ, WRITE, HIDDEN, ABSENT, DEVICE = "read", "write", "hidden", "absent", "device"
"""What is `ABSENT` lies in nothing that the command sees. A `DEVICE` can be opened to write, and not be changed."""

_SHARED_MEMORY = "/dev/shm/"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx")
_TERMINALS, _DELETED = "/dev/pts", " (deleted)"


def _above(path: str) -> list[str]:
    folders = []
    while path != "/":
        folders.append(path := os.path.dirname(path))
    return folders


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _folder_for(path: str) -> str:
    """A rule sticks to a file, and would be lost when that is replaced."""
    return next(each for each in (path, *_above(path)) if os.path.isdir(each) and not os.path.islink(each))


class PathRules:
    def __init__(
        self, rules: dict[str, str], substitutes: dict[str, str], shared_memory: str, family: SessionFamily
    ) -> None:
        """`shared_memory` is a folder that stands in for the machine's, if the command is not to have that."""
        self._rules = {**rules, shared_memory: WRITE} if shared_memory else rules
        self._shared_memory, self._family = shared_memory, family
        self.substitutes = substitutes
        """For some files, a copy without secrets that is read in their place."""
        limits = [path for path, access in rules.items() if access != WRITE]
        self._folded = {path.casefold(): path for path in limits}
        self._above_limits = {each for path in limits for each in _above(path)}
        self._folded_above = {each.casefold(): each for each in self._above_limits}
        self._above_writable = {each for path in rules if rules[path] == WRITE for each in _above(path)}
        self._granted: dict[str, tuple[int, int] | None] = {}

    def redirected(self, path: str) -> str:
        """Semaphores and shared memory are files in a folder that the whole machine uses."""
        if self._shared_memory and path.startswith(_SHARED_MEMORY):
            return f"{self._shared_memory}/{path.removeprefix(_SHARED_MEMORY)}"
        return path

    def access(self, path: str) -> str:
        """Takes a path with no link in it, as the kernel names an open file."""
        if path[:1] != "/" or (path.startswith("/memfd:") and path.endswith(_DELETED)):
            return WRITE  # A pipe or the like, which the command can have reached only through its own descriptors.
        if path[:5] == "/proc" and path[5:6] in ("", "/"):
            process = path[6:].partition("/")[0]
            return READ if not process.isdigit() or self._family.has(int(process)) else ABSENT
        if path in _DEVICES or path == f"{_TERMINALS}/ptmx":
            return DEVICE
        if path.startswith(f"{_TERMINALS}/"):
            return DEVICE if self._family.has_terminal(path.rpartition("/")[2]) else ABSENT
        rule = self._rule_for(path.removesuffix(_DELETED))
        if rule is None:
            return ABSENT
        is_in_sight = self._rules[rule] != HIDDEN or any(self._rules.get(up, HIDDEN) != HIDDEN for up in _above(rule))
        return self._rules[rule] if is_in_sight else ABSENT

    def _rule_for(self, path: str) -> str | None:
        while path not in self._rules:
            # A folder that is shared from macOS or Windows takes `.ENV` for `.env`.
            if (
                (alike := self._folded.get(path.casefold()))
                and (found := _identity(path))
                and found == _identity(alike)
            ):
                return alike
            if path == "/":
                return None
            path = path.rpartition("/")[0] or "/"
        return path

    def is_fixed(self, path: str) -> bool:
        """Whether rules would lose their hold if this were moved, or if something took its place."""
        alike = self._folded_above.get(path.casefold())
        if path in self._above_limits or (alike and _identity(alike) == _identity(path)):
            return True
        return path in self._rules and os.path.isdir(path) and self.access(os.path.dirname(path)) != WRITE

    def leads_to_writable(self, path: str) -> bool:
        return path in self._above_writable

    def for_supervisor(self) -> list[tuple[str, int]]:
        grants = [(path, ruleset.READ) for path, access in self._rules.items() if access == READ]
        grants += [(_folder_for(path), ruleset.EVERYTHING) for path, access in self._rules.items() if access == WRITE]
        grants += [(os.path.dirname(copy), ruleset.READ) for copy in self.substitutes.values()]  # It can be replaced.
        return [*grants, ("/proc", ruleset.READ), *((path, ruleset.USE) for path in (*_DEVICES, _TERMINALS))]

    def for_command(self) -> list[tuple[str, int]]:
        """The kernel itself opens a program, and the other side of a new terminal. The supervisor opens the rest."""
        shown = [path for path, access in self._rules.items() if access != HIDDEN]
        return [*((path, ruleset.RUN) for path in shown), (_TERMINALS, ruleset.USE)]

    def for_open_command(self) -> list[tuple[str, int]]:
        """Landlock cannot take a path out of a folder, so the folders above one are granted entry by entry."""
        grants, left = [], [path for path, access in self._rules.items() if access != HIDDEN]
        while left:
            if (path := left.pop()) not in self._above_limits:
                grants.append((path, ruleset.READ if self._rules.get(path) == READ else ruleset.EVERYTHING))
            elif os.access(path, os.R_OK) and self._rules.get(path) != READ:
                left += (each for name in os.listdir(path) if (each := os.path.join(path, name)) not in self._rules)
        self._granted = {path: _identity(path) for path, _ in grants}
        return grants

    def is_granted(self, path: str) -> bool:
        """Whether those grants cover it."""
        if path[:1] != "/":
            return True
        return any(each in self._granted and self._granted[each] == _identity(each) for each in _above(path))
