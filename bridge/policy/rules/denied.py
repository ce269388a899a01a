"""The paths that restrictions name, and those of them that the sandbox must hide or freeze."""

import glob
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bridge.model.decisions import Ruling
from bridge.model.places import is_within
from bridge.model.rules import StandingRule
from bridge.policy.facts import Facts
from bridge.policy.globs import Found, anchored, at_any_depth, find, fixed_start

MAX_HELD = 500
"""Of mounts. The time that they add to the start of a command grows with the square of their number."""

_MANY = 20
_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_in_a_package = re.compile(r"/(?:node_modules|site-packages)/").search


@dataclass(frozen=True, slots=True)
class DeniedPaths:
    hidden: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()
    gap: str | None = None
    """Why the sandbox cannot hold all that is denied."""


def spellings(rule: StandingRule, facts: Facts) -> list[str]:
    """A restriction's anchored patterns: as written, and with the links in their fixed beginnings followed."""
    places, deep = facts.places, at_any_depth(rule.pattern)
    tops = [places.workspace, places.origin]
    tops += (places.repository, *places.folders) if deep.startswith("**") else ()
    # An accented letter has two encodings, which look the same.
    forms = [unicodedata.normalize(form, deep) for form in _FORMS]
    patterns = dict.fromkeys((rule.pattern, deep, *forms))
    written = [anchored(each, top, places.home) for top in tops if top for each in patterns]
    named = [each for pattern in written for each in (pattern, _followed(pattern, facts))]
    return list(dict.fromkeys([*named, *_in_the_worktree(named, facts)]))


def _in_the_worktree(patterns: Sequence[str], facts: Facts) -> list[str]:
    """What is denied by its whole path in the project is denied in the worktree, which may hold a copy of it."""
    places = facts.places
    if places.origin is None:
        return []
    top = places.repository or places.workspace
    origin = places.origin.removesuffix(places.workspace.removeprefix(top))
    return [top + each[len(origin) :] for each in patterns if is_within(each, origin) and not is_within(each, top)]


def _followed(pattern: str, facts: Facts) -> str:
    fixed = fixed_start(pattern)
    return facts.disk.trail(fixed)[-1].rstrip("/") + pattern[len(fixed.rstrip("/")) :]


def paths_under(rule: StandingRule, facts: Facts, folder: str) -> Found:
    """The real paths that exist and that a restriction names, at least those in `folder`."""

    def counts(path: str) -> bool:
        """Installers replace packages whole, and each has its own `dist` and `package.json`."""
        inside = path.removeprefix(facts.places.repository or facts.places.workspace)
        return rule.kind == "read" or not _in_a_package(inside) or _in_a_package(f"/{rule.pattern}") is not None

    found = [find(pattern, facts, folder) for pattern in spellings(rule, facts)]
    paths = dict.fromkeys(path for each in found for path in each.paths if counts(path))
    return Found(list(paths), all(each.complete for each in found))


def has_denied_paths(facts: Facts) -> bool:
    return bool(facts.places.blocked) or any(_denies(facts))


def _denies(facts: Facts) -> Iterator[StandingRule]:
    return (rule for rule in facts.rules if rule.decision is Ruling.DENY and rule.kind in ("read", "edit"))


def denied_paths(facts: Facts, writes: bool = True) -> DeniedPaths:
    """It can take long, so the hub asks in a thread. Nothing is frozen unless the command `writes`."""
    places = facts.places
    roots = (places.repository or places.workspace, *places.folders)
    rules = [*(StandingRule("read", pattern) for pattern in places.blocked), *_denies(facts)]
    held: dict[str, dict[str, None]] = {"read": {}, "edit": {}}
    mounts, gap = set[str](), None
    for rule in sorted((each for each in rules if writes or each.kind == "read"), key=lambda each: each.kind == "edit"):
        found = [paths_under(rule, facts, root) for root in roots]
        if not all(each.complete for each in found):
            gap = f"a folder is too large, or closed, to be searched for all of `{rule.pattern}`"
        # Of what lies elsewhere, a command sees only the toolchains, the caches and what it was allowed to read.
        start = fixed_start(pattern := anchored(rule.pattern, places.workspace, places.home))
        if "**" in pattern and not any(is_within(start, root) for root in (*roots, places.origin) if root):
            found.append(paths_under(rule, facts, start))
        paths = list(dict.fromkeys(path for each in found for path in each.paths))
        for path in paths if rule.kind == "read" else _whole_folders(paths, facts):
            mounts.update([path] if rule.kind == "read" else _with_folders_above(path, roots))
            if len(mounts) > MAX_HELD:
                gap = f"with `{rule.pattern}` they name too many paths. A rule for their folder counts as one"
                return DeniedPaths(tuple(held["read"]), tuple(held["edit"]), gap)
            held[rule.kind][path] = None
    return DeniedPaths(tuple(held["read"]), tuple(held["edit"]), gap)


def _whole_folders(paths: list[str], facts: Facts) -> list[str]:
    """A folder that holds many of the paths and nothing else, as one of migrations does, stands for them."""
    counts = Counter(map(posixpath.dirname, paths))
    whole = {
        folder
        for folder, count in counts.items()
        if count >= _MANY and count == len(facts.disk.expand(f"{glob.escape(folder)}/*", dotted=True) or ())
    } - set(facts.places.roots)
    return list(dict.fromkeys(folder if (folder := posixpath.dirname(path)) in whole else path for path in paths))


def _with_folders_above(path: str, roots: Sequence[str]) -> Iterator[str]:
    """The sandbox mounts each of them, so that none can be renamed to make way for another file."""
    top = next((root for root in roots if is_within(path, root)), path)
    yield path
    while len(path := posixpath.dirname(path)) > len(top):
        yield path
