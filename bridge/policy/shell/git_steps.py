"""The git commands of a line, in the order in which they run."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bridge.policy.shell.state import Outcome, State, inside
from bridge.policy.shell.walker import Walker

_TAKE_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_MAX_ALIAS_DEPTH = 3


@dataclass(frozen=True, slots=True)
class GitStep:
    """Its words have the marks of `values`."""

    name: str
    words: tuple[str, ...]
    folder: str
    """From the line's starting folder."""
    settings: tuple[str, ...] = ()
    """Those given with `-c`."""


def git_steps(line: str, aliases: Mapping[str, str]) -> list[GitStep]:
    """A line that cannot be read, and speaks of a commit or a push, is taken to do the most that it could."""
    if "git" not in line:
        return []
    walker = _GitWalker(aliases)
    try:
        walker.script(line, State())
    except Exception:  # As in `analyse`, a fault of ours must not let the line through.
        named = [name for name in ("add", "commit", "push") if re.search(rf"\bgit\b.*\b{name}\b", line[:100_000])]
        return [GitStep(name, ("--all",), "") for name in named]
    return walker.steps


class _GitWalker(Walker):
    def __init__(self, aliases: Mapping[str, str]) -> None:
        super().__init__()
        self.steps: list[GitStep] = []
        self._aliases, self._depth = aliases, 0

    def command(self, argv: list[str], state: State) -> Outcome:
        if posixpath.basename(argv[0]) == "git":
            for step in (step for folder in state.folders for step in _step_of(argv[1:], folder)):
                self._take(step, state)
        return super().command(argv, state)

    def _take(self, step: GitStep, state: State) -> None:
        self.steps.append(step)
        if (alias := self._aliases.get(step.name)) and self._depth < _MAX_ALIAS_DEPTH:
            self._depth += 1
            self.script(alias[1:] if alias[0] == "!" else f"git {alias}", state._replace(folders=(step.folder,)))
            self._depth -= 1
            last = self.steps.pop()
            self.steps.append(replace(last, words=(*last.words, *step.words), settings=last.settings + step.settings))


def _step_of(words: list[str], folder: str) -> Iterator[GitStep]:
    rest, settings = iter(words), list[str]()
    for word in rest:
        if not word.startswith("-"):
            yield GitStep(word, tuple(rest), folder, tuple(settings))
        elif word in _TAKE_A_VALUE:
            value = next(rest, "")
            folder = inside(folder, value) if word == "-C" else folder
            settings += [value] if word == "-c" else []
