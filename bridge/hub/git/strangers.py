"""Giving a stranger's code the control files of a commit that the person trusts.

The swap goes into the worktree's snapshot, as the person's uncommitted changes do. So it is no work of the session's,
and the branch keeps the stranger's commits as they are.
"""

import posixpath
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bridge.hub.git.differences import LINK, Difference
from bridge.hub.git.running import nul_ended
from bridge.hub.git.stage import Stage
from bridge.model.worktrees import Worktree

_GITS_OWN = (".gitmodules", ".lfsconfig", ".worktreeinclude")


def _is_named(path: str, names: Sequence[list[str]]) -> bool:
    """At any depth and in any case. A link in the place of a folder above a control file counts too."""
    parts = path.casefold().split("/")
    return any(all(map(fnmatchcase, parts[depth:], name)) for name in names for depth in range(len(parts)))


def _linked(stage: Stage, trusted: str, names: Sequence[list[str]]) -> list[str]:
    """What the trusted control files lead to, since the stranger could have changed that instead."""
    rows = (row.partition("\t") for row in stage.git.fields("ls-tree", "-r", "-z", trusted))
    links = {path: head.split()[2] for head, _, path in rows if head.startswith(LINK)}
    targets: list[str] = []
    while found := [path for path in links if _is_named(path, names) or _overlaps(path, targets)]:
        for path in found:
            target = stage.git("cat-file", "blob", links.pop(path))
            targets.append(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
    return targets


def _overlaps(path: str, targets: Sequence[str]) -> bool:
    return any(f"{path}/".startswith(f"{each}/") or each.startswith(f"{path}/") for each in targets)


def control_changes(stage: Stage, commit: str, trusted: str, control_names: Sequence[str]) -> list[Difference]:
    """From the control files of `commit` to those of `trusted`."""
    names = [name.casefold().strip("/").split("/") for name in (*control_names, *_GITS_OWN)]
    targets = _linked(stage, trusted, names)
    changes = stage.between(commit, trusted)
    return [each for each in changes if _is_named(each.path, names) or _overlaps(each.path, targets)]


def only_control_files(stage: Stage, trusted: str, control_names: Sequence[str]) -> str:
    """A commit that can stand for `trusted`, without its other files and its history, which may not be pushed."""
    files = control_changes(stage, stage.tree_of(None), trusted, control_names)
    return stage.commit_as_bridge(stage.tree_with(None, (each.new for each in files)), None, "Take the control files")


def hide_from_git(stage: Stage, worktree: Worktree, control_names: Sequence[str]) -> None:
    """Or `git commit -a` would undo the stranger's change, and `git checkout .` would bring their files back.

    `stage` has the worktree's own index.
    """
    if worktree.trusted_commit:
        changes = control_changes(stage, stage.tree(), worktree.trusted_commit, control_names)
        paths = nul_ended(each.path for each in changes if each.old.exists)
        stage.git("update-index", "--skip-worktree", "-z", "--stdin", feed=paths)
