"""Seatbelt rules that keep control files from being changed or made, at any depth. They mirror `Layout.kind`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from bridge.model.places import is_within
from bridge.sandbox.control.supervisor.layout import DEPENDENCIES, Layout
from bridge.sandbox.seatbelt.filters import StoredNames, escaped, in_any_case, quoted

_ANY_FOLDERS = "([^/]*/)*"
_IN_GIT = ("config", "config.worktree", "commondir", "gitdir", "hooks")
_GIT = in_any_case(".git")
_OF_PARTS = f"(({in_any_case('modules')}/([^/]*/)+)?({in_any_case('worktrees')}/[^/]*/)?)"
_LONGEST_CHOICE = 400
"""The reader of profiles takes strings of about a thousand bytes."""


def _pattern(glob: str) -> str:
    return "[^/]*".join(map(in_any_case, glob.split("*")))


def _choices(globs: Iterable[str]) -> Iterator[str]:
    choice: list[str] = []
    for pattern in map(_pattern, sorted({*globs})):
        if choice and len("|".join([*choice, pattern])) > _LONGEST_CHOICE:
            yield f"({'|'.join(choice)})"
            choice = []
        choice.append(pattern)
    if choice:
        yield f"({'|'.join(choice)})"


def _regex(pattern: str) -> str:
    return f"(regex {quoted(pattern)})"


def _above(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents} - {".", "/"}


def _denial(operations: str, filters: Iterable[str], unless: Iterable[str]) -> Iterator[str]:
    if named := " ".join(filters):
        exceptions = "".join(f" (require-not {each})" for each in unless)
        whole = f"(require-all (require-any {named}){exceptions})" if exceptions else named
        yield f"(deny {operations} {whole})"


def frozen_control_files(control: Mapping[str, Any], disk: StoredNames) -> Iterator[str]:
    """`control` is what `SweepingGuard.order_for` gave."""
    described, standing = control["described"], control["standing"]
    layout = Layout(**described)
    roots = [*layout.roots, *(path for path in control["approved"] if not layout.root_of(path))]
    # A yes to a folder is none to the control files that it happens to hold.
    layout = Layout(**{**described, "roots": roots})
    approved = [disk.filter(path, below=True, forbids=False) for path in control["approved"] if layout.kind(path)[0]]
    packages = [disk.filter(path, below=True, forbids=False) for path in described["packages"]]
    names, changing = [name for name in described["names"] if name != ".git"], "file-write* file-link"
    for root in roots:
        top = f"^{escaped(disk.stored(root).rstrip('/'))}/"
        # Not below a name with a dot, since a host can keep packages in its own folder.
        plain = f"{top}([^./][^/]*/)*"
        installed = [_regex(f"{plain}{each}/") for each in _choices([*DEPENDENCIES, "*node_modules*"])]
        named = [_regex(f"{top}{_ANY_FOLDERS}{each}(/|$)") for each in _choices(names)]
        # A folder moved to the first part of such a name as `.idea/tools` would bring the rest with it.
        named += [_regex(f"{top}{_ANY_FOLDERS}{each}$") for each in _choices(_above(names))]
        yield from _denial(changing, named, [*installed, *packages, *approved])
        start = top if os.path.basename(root).lower() == ".git" else f"{top}{_ANY_FOLDERS}{_GIT}/"
        gits = [_regex(f"{start}{_OF_PARTS}{each}(/|$)") for each in _choices(_IN_GIT)]
        yield from _denial(changing, [*gits, _regex(f"{top}{_ANY_FOLDERS}{_GIT}$")], approved)

    def in_reach(paths: Iterable[str]) -> list[str]:
        return sorted({path for path in paths if any(is_within(path, root) for root in roots)})

    def naming(path: str, below: bool) -> str:
        if "*" in path:
            return _regex(f"^{_pattern(path)}{'(/|$)' if below else '$'}")
        return disk.filter(path, below=below, forbids=True)

    # No name gives away a bare repository's files.
    bare = {f"{holder}/{name}" for holder in standing if is_bare(layout, holder) for name in _IN_GIT}
    targets = in_reach([*described["targets"], *described["frozen"], *bare])
    yield from _denial(changing, (naming(path, below=True) for path in targets), approved)
    fixed = [*described["pinned"], *described["anchors"], *standing]
    pinned = in_reach([*fixed, *_above([*fixed, *targets])])
    yield from _denial("file-write-unlink file-write-create", (naming(path, below=False) for path in pinned), approved)


def is_bare(layout: Layout, holder: str) -> bool:
    return "/.git/" not in f"{holder.lower()}/" and layout.is_git_folder(holder)
