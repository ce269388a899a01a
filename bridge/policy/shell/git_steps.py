"""The git commands of a line, in the order in which they run."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bridge.policy.shell import syntax
from bridge.policy.shell.findings import Findings
from bridge.policy.shell.state import Outcome, State, inside
from bridge.policy.shell.walker import Walker

_TAKE_A_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_MAX_ALIAS_DEPTH = 3
_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "conda", "bundle", "mise", "direnv", "nix", "pnpm", "npx")
_PUSHING = (("gh", "pr", "create"), ("gh", "pr", "new"), ("gh", "repo", "create"), ("glab", "mr", "create"))
_turns_hooks_off = re.compile(
    r"HUSKY=0|HUSKY_SKIP_HOOKS=1|LEFTHOOK=(0|false)|(SKIP|LEFTHOOK_EXCLUDE)=.+|GIT_CONFIG_\w+=.*(?i:core\.hookspath).*"
).fullmatch


@dataclass(frozen=True, slots=True)
class GitStep:
    """Its words have the marks of `values`."""

    name: str
    words: tuple[str, ...]
    folder: str
    """From the line's starting folder."""
    hooks_are_off: bool = False
    """By a setting or a variable."""
    implied: bool = False
    """Another program's command amounts to it."""


def git_steps(line: str, aliases: Mapping[str, str]) -> list[GitStep]:
    """A line that cannot be read, and speaks of a commit or a push, is taken to do the most that it could."""
    if not re.search(r"git|\bgh\b|\bglab\b", line):
        return []
    walker = _GitWalker(aliases)
    try:
        walker.script(line, State())
    except Exception:  # As in `analyse`, a fault of ours must not let the line through.
        after_git = " ".join(re.findall(r"\bgit\b(.*)", line[:100_000]))
        named = [name for name in ("add", "commit", "push") if re.search(rf"\b{name}\b", after_git)]
        return [GitStep(name, ("--all",), "") for name in named]
    return walker.steps


class _HookSwitches(Findings):
    hooks_are_off = False

    def assignment(self, name: str, value: str, state: State, *, exported: bool) -> None:
        self.hooks_are_off |= bool(_turns_hooks_off(f"{name}={value}"))
        super().assignment(name, value, state, exported=exported)


class _GitWalker(Walker):
    def __init__(self, aliases: Mapping[str, str]) -> None:
        super().__init__()
        self.findings = self._switches = _HookSwitches()
        self.steps: list[GitStep] = []
        self._aliases, self._depth = dict(aliases), 0

    def _simple(self, node: syntax.Simple, state: State) -> Outcome:
        before = self._switches.hooks_are_off
        outcome = super()._simple(node, state)
        if self._last_argv and self._last_argv[0] not in ("export", "declare", "typeset", "eval"):
            self._switches.hooks_are_off = before  # A variable in front of a command is for that command alone.
        return outcome

    def command(self, argv: list[str], state: State) -> Outcome:
        for folder in state.folders if (words := _as_git(argv)) else ():
            self._take(words, folder, state, implied=posixpath.basename(argv[0]) in ("gh", "glab"))
        return super().command(argv, state)

    def _take(self, words: list[str], folder: str, state: State, implied: bool) -> None:
        rest, off = iter(words), self._switches.hooks_are_off
        for word in rest:
            if not word.startswith("-"):
                self._follow(GitStep(word, tuple(rest), folder, off, implied), state)
            elif word == "-C":
                folder = inside(folder, next(rest, ""))
            elif word in _TAKE_A_VALUE:
                key, _, value = next(rest, "").partition("=")
                off |= key.lower() == "core.hookspath"
                if key.startswith("alias."):
                    self._aliases[key.removeprefix("alias.")] = value

    def _follow(self, step: GitStep, state: State) -> None:
        self.steps.append(step)
        if (alias := self._aliases.get(step.name)) and self._depth < _MAX_ALIAS_DEPTH:
            self._depth += 1
            self.script(alias[1:] if alias[0] == "!" else f"git {alias}", state._replace(folders=(step.folder,)))
            self._depth -= 1
            last = self.steps.pop()
            off = last.hooks_are_off or step.hooks_are_off
            self.steps.append(replace(last, words=(*last.words, *step.words), hooks_are_off=off))


def _as_git(argv: list[str]) -> list[str]:
    """The arguments of the git command that it is, runs or amounts to."""
    program = posixpath.basename(argv[0])
    if program == "git" or (program in _RUNNERS and "git" in argv):
        return argv[1 if program == "git" else argv.index("git") + 1 :]
    if program in ("mv", "cp"):
        return ["mv", *argv[1:]]
    return ["push"] if (program, *argv[1:3]) in _PUSHING else []
