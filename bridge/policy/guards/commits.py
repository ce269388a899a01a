"""A commit or a push asks first if it would take a key or the person's uncommitted work, or skip their hooks.

The line's git commands are played in order over the few files that matter, so that a commit of the agent's own files
gets no card. What cannot be read is taken to reach every file.
"""

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bridge.model import calls
from bridge.model.commits import RepositoryFacts, Sensitive
from bridge.model.places import is_within
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding
from bridge.policy.shell.git_steps import GitStep, git_steps
from bridge.policy.shell.values import AS_LITERAL, HOME, START, TOP, find_mark
from bridge.policy.table import Rule
from bridge.policy.touches import command_in, folder_of

_MAX_NAMED = 20
_CONTINUED = ("merge", "rebase", "cherry-pick", "revert", "am")
_VALUE_LETTERS = "mFCct"
_VALUE_OPTIONS = (
    *("--message", "--file", "--author", "--date", "--reuse-message", "--reedit-message", "--fixup", "--squash"),
    *("--template", "--trailer", "--cleanup", "--source", "--chmod", "--pathspec-from-file"),
)
_MAGIC = re.compile(r":(?:\(([^)]*)\)|([/!^]*):?)(.*)", re.DOTALL)
_TURNS_HOOKS_OFF = re.compile(r"(?:^|[\s;&|(])(?:HUSKY=0|LEFTHOOK=(?:0|false)|SKIP=\S+)\s")
_MCP_STEP = re.compile(r"git[_-]?(commit|push)\b")
_CLAUSES = {
    "personal": "the user's own uncommitted work in {}",
    "key": "{}, which may hold keys",
}
INSTEAD = "You can commit your own files by name, with the hooks on. Leave the rest uncommitted: it is not lost."


def steps_by_folder(action: calls.Action, facts: Facts, aliases: Mapping[str, str]) -> list[tuple[str, GitStep]]:
    """Each git command, with the folder in which it runs. One that is known only at run time stands for the line's."""
    if isinstance(action, calls.Mcp) and (found := _MCP_STEP.search(action.tool)):
        return [(facts.places.workspace, GitStep(found[1], (), ""))]
    if not (command := command_in(action)):
        return []
    start = folder_of(command, facts)
    steps = git_steps(command.command, aliases)
    return [(facts.disk.trail(_absolute(step.folder, start, facts) or start)[-1], step) for step in steps]


def commits_or_pushes(step: GitStep) -> bool:
    return step.name in ("commit", "write-tree", "push") or (step.name in _CONTINUED and "--continue" in step.words)


def commit_guard(action: calls.Action, facts: Facts) -> Iterator[Finding]:
    known = facts.files.repositories
    if not known:
        return
    plays = {repository.root: _Play(repository, facts) for repository in known.values()}
    command = command_in(action)
    for folder, step in steps_by_folder(action, facts, facts.files.git_aliases):
        if folder in known:
            plays[known[folder].root].step(step, folder, bool(command and _TURNS_HOOKS_OFF.search(command.command)))
    if clauses := [clause for play in plays.values() for clause in play.clauses()]:
        yield Finding(Rule.COMMIT, ", and ".join(clauses))


@dataclass(frozen=True, slots=True)
class _Arguments:
    options: set[str]
    paths: list[str]

    @classmethod
    def of(cls, words: Sequence[str]) -> "_Arguments":
        found, rest = cls(set(), []), iter(words)
        for word in rest:
            if word == "--":
                found.paths.extend(rest)
            elif word.startswith("--"):
                found.options.add(word.partition("=")[0])
                if word in _VALUE_OPTIONS:
                    next(rest, None)
            elif word.startswith("-"):
                letters, value = re.split(f"(?<=[{_VALUE_LETTERS}])|$", word[1:], maxsplit=1)
                found.options.update(f"-{letter}" for letter in letters)
                if not value and letters.endswith(tuple(_VALUE_LETTERS)):
                    next(rest, None)
            else:
                found.paths.append(word)
        return found

    def has(self, *names: str) -> bool:
        """Git accepts the start of a long option."""
        return any(name == each or (len(each) > 3 and name.startswith(each)) for name in names for each in self.options)


class _Play:
    def __init__(self, repository: RepositoryFacts, facts: Facts) -> None:
        self._repository, self._facts = repository, facts
        self._staged = self._in("staged")
        self._tracked = self._in("staged", "modified")
        self._untracked = self._in("untracked")
        self._committed: set[Sensitive] = set()
        self._pushed: set[Sensitive] = set()
        self._acts = self._skips_hooks = False

    def _in(self, *places: str) -> set[Sensitive]:
        return {file for file in self._repository.files if file.place in places}

    def step(self, step: GitStep, folder: str, hooks_are_off: bool) -> None:
        given = _Arguments.of(step.words)
        everything = given.has("--pathspec-from-file", "--stdin", "--interactive", "--patch", "-p")
        self._acts |= commits_or_pushes(step)

        def named(files: set[Sensitive], unreadable: bool = True) -> set[Sensitive]:
            return {file for file in files if self._matches(file, given.paths, folder, unreadable)}

        if step.name in ("add", "stage", "update-index") and not given.has("-n", "--dry-run"):
            reach = self._tracked | (set() if given.has("-u", "--update") else self._untracked)
            reach |= self._in("ignored") if given.has("-f", "--force") or step.name == "update-index" else set()
            whole = not given.paths and (everything or given.has("-A", "--all", "-u", "--update"))
            self._staged |= reach if whole else named(reach)
        elif step.name == "reset" and not given.has("--soft"):
            given.paths[:] = [path for path in given.paths if path != "HEAD"]
            self._staged -= named(self._staged, unreadable=False) if given.paths else self._staged
        elif (step.name == "restore" and given.has("-S", "--staged")) or step.name == "rm":
            self._staged -= named(self._staged, unreadable=False)
        elif step.name == "stash" and given.paths[:1] in (["pop"], ["apply"]):
            self._tracked |= self._in("stashed")
        elif step.name == "push" and not given.has("-n", "--dry-run"):
            self._pushed |= self._in("unpushed") | self._committed
        elif commits_or_pushes(step) and not given.has("--dry-run") and step.name != "push":
            tracked = self._tracked | self._staged
            if everything or given.has("-a", "--all"):
                self._committed |= tracked
            elif given.paths:
                self._committed |= named(tracked) | (self._staged if given.has("-i", "--include") else set())
            else:
                self._committed |= self._staged
            overridden = any(setting.lower().startswith("core.hookspath") for setting in step.settings)
            self._skips_hooks |= hooks_are_off or overridden or given.has("-n", "--no-verify")

    def _matches(self, file: Sensitive, pathspecs: Sequence[str], folder: str, unreadable: bool) -> bool:
        path, included, excluded = posixpath.join(self._repository.root, file.path), [], []
        for pathspec in pathspecs:
            magic = _MAGIC.fullmatch(pathspec)
            long, short, text = magic.groups("") if magic else ("", "", pathspec)
            start = self._repository.root if "top" in long or "/" in short else folder
            pattern = _absolute(text.replace(TOP, self._repository.root), start, self._facts)
            fits = pattern is not None and (is_within(path, pattern) or _fits_glob(path, pattern, "icase" in long))
            if "exclude" in long or short.strip("/"):
                excluded.append(fits)
            else:
                included.append(fits or (pattern is None and unreadable))
        return bool(pathspecs) and (any(included) or not included) and not any(excluded)

    def clauses(self) -> Iterator[str]:
        if self._acts and self._repository.problem:
            yield f"what it would commit or push cannot be checked ({self._repository.problem.rstrip('.')})"
        both = bool(self._committed and self._pushed)
        verb = "commit and push" if both else "push" if self._pushed else "commit"
        files = self._committed | self._pushed
        keys = {file.path for file in files if file.reason == "key"}
        for reason, paths in (("personal", {file.path for file in files} - keys), ("key", keys)):
            if paths:
                more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
                yield f"it would {verb} " + _CLAUSES[reason].format(", ".join(sorted(paths)[:_MAX_NAMED]) + more)
        if self._skips_hooks and self._repository.hooks:
            yield f"it would skip the user's hooks ({', '.join(self._repository.hooks)})"


def _fits_glob(path: str, pattern: str, any_case: bool) -> bool:
    path, pattern = (path.lower(), pattern.lower()) if any_case else (path, pattern)
    return any(fnmatch.fnmatchcase(path, each) for each in (pattern, f"{pattern}/*", pattern.replace("**/", "")))


def _absolute(word: str, start: str, facts: Facts) -> str | None:
    """None if only running the line shows it."""
    text = word.translate(AS_LITERAL).replace(HOME, facts.places.home).replace(START, start)
    return None if find_mark(text) else posixpath.normpath(posixpath.join(start, text))
