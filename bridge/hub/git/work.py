"""Finding a worktree's repository without believing its `.git` file, and telling the session's work in it."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from bridge.hub.git import layout as git_layout
from bridge.hub.git.differences import REPOSITORY, TreeEntry, folders_above
from bridge.hub.git.history import OwnHistory, combined, own_history
from bridge.hub.git.listing import MAX_FILE_BYTES
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import personal_changes
from bridge.model.worktrees import Worktree

# `git stash` leaves this entry too.
_RESET = re.compile(r"\treset: moving to ")


def record_of(checkout: Path, common: Path) -> Path | None:
    records = (each for each in common.glob("worktrees/*") if each.resolve() == each)
    wanted = str(checkout / ".git")
    return next((each for each in records if os.path.normpath(each / pointer_in(each / "gitdir")) == wanted), None)


def repository_of(worktree: Worktree, env: Mapping[str, str]) -> Repository | None:
    """None if git no longer knows the worktree."""
    checkout, common = Path(worktree.path), Path(worktree.repository)
    record = record_of(checkout, common)
    return Repository(checkout, record, common, env) if record else None


def bare_repository(worktree: Worktree, env: Mapping[str, str]) -> Repository | None:
    """For its refs, which outlast its folder. None if the repository is gone."""
    common = Path(worktree.repository)
    own = record_of(Path(worktree.path), common) or common
    return Repository(common, own, common, env) if (common / "HEAD").is_file() else None


def history_of(stage: Stage, worktree: Worktree, head: str | None) -> OwnHistory:
    """Commits that the origin's branch has are not the session's, even if that is another worktree's branch.

    Nor are those of a branch that it has switched to, which may be the person's, unless it made them.
    """
    origin = git_layout.git_folders(Path(worktree.origin))[:1] if not worktree.is_private else []
    branches = [pointer_in(each / "HEAD") for each in origin]
    targets = [each.removeprefix("ref: ") for each in branches if each.startswith("ref: refs/heads/")]
    elsewhere = ("--exclude=bridge/*", "--branches", "--tags", *targets)
    repository, began = stage.repository, worktree.start or worktree.base
    # The person may have merged some of its commits by hand.
    if head and head != began and targets:
        shared = repository.git.ask("merge-base", head, *targets)
        began = shared if shared and repository.is_ancestor(began, shared) else began
    unlogged = _likely_own(repository, worktree, head, targets) if head and not _has_whole_log(repository) else []
    return own_history(stage, began, elsewhere=elsewhere, head=head, unlogged=unlogged)


def _has_whole_log(repository: Repository) -> bool:
    """The first entry of a reflog that has not expired comes from no commit."""
    return pointer_in(repository.own / "logs/HEAD").startswith("0" * 40)


def _likely_own(repository: Repository, worktree: Worktree, head: str, targets: Sequence[str]) -> list[str]:
    """The commits since the worktree was made that only its own branches have, here or on a remote."""
    names = {worktree.branch, (repository.head_ref() or worktree.branch).removeprefix("refs/heads/")}
    branches = (*(f"--exclude={name}" for name in (*names, "bridge/*")), "--branches")
    remotes = (*(f"--exclude=*/{name}" for name in names), "--remotes")
    since = f"--max-age={int((repository.own / 'commondir').stat().st_mtime)}"
    return repository.git(
        "rev-list", "--ignore-missing", since, head, "--not", *branches, *remotes, *targets, "--"
    ).split()


def base_of(stage: Stage, worktree: Worktree, history: OwnHistory, tree: str, by_hunk: bool = True) -> str:
    """`tree` without the session's work: other people's commits, and those of the person's changes that it has.

    `git stash`, `git clean` and their kin drop the person's changes from a worktree. That is no work of the session's,
    and to merge it would delete what exists nowhere else. Without `by_hunk`, only whole files count as dropped.
    """
    if worktree.start in (None, worktree.base):
        return history.base
    personal = combined(stage, stage.tree_of(worktree.start), history.base, stage.tree_of(worktree.base))
    changes = stage.holding(tree).since(personal, renames=True)
    if not any(each.old.exists for each in changes):
        return personal
    if by_hunk:
        base = combined(stage, combined(stage, history.base, personal, tree), tree, personal)
    else:
        differing = {each.path for each in stage.between(history.base, tree)}
        dropped = (each.old for each in stage.between(history.base, personal) if each.path not in differing)
        base = stage.tree_with(personal, dropped)
    # A new file of the person's that was renamed has not been dropped.
    absent = {each.path for each in stage.between(base, personal) if not each.old.exists}
    renamed = [each.old for each in changes if each.old.path != each.path and each.old.path in absent]
    return stage.tree_with(base, renamed) if renamed else base


@dataclass(frozen=True)
class ReviewedWork:
    files: Stage
    """Its index holds the files, but for those in `unread`."""
    unread: list[str]
    """Too large to be read at every look, or unreadable."""
    tree: str
    base: str
    """The tree from which the session's work counts."""
    head: str | None
    history: OwnHistory
    token: str
    """Changes whenever the diff does."""
    untracked_repositories: list[str]

    def paths(self) -> set[str]:
        return {*self.unread, *(each.path for each in self.files.between(self.base, self.tree))}

    def repositories(self) -> set[str]:
        """Those inside it that hold work of their own, which `tree` lacks."""
        changes = self.files.between(self.base, self.tree)
        moved = {each.path for each in changes if REPOSITORY in (each.old.mode, each.new.mode)}
        edited = {entry.path for entry in self.files.submodules() if _was_edited(self.files.repository, entry)}
        return {*self.untracked_repositories, *moved, *edited}


def review(stage: Stage, worktree: Worktree) -> ReviewedWork:
    """The one account of a worktree's work, from which both its diff and its merge are made."""
    files, repository = stage.holding_index(otherwise=worktree.base).unhidden(), stage.repository
    personal = {each.path for each in personal_changes(stage, worktree)}
    if repository.settings.skipped_filters:
        # The snapshot has these unfiltered. Staged through a filter that encrypts, they would pass for changed.
        files.take([], deleted=sorted(personal))
    if worktree.is_strangers:  # The index still lists the stranger's control files, which were never written.
        files.take([], deleted=[path for path in personal if not os.path.lexists(repository.root / path)])
    unstaged, head = files.unstaged(), repository.commit_named("HEAD")
    changed = [*unstaged.modified, *unstaged.untracked]
    unread = {path: stamp for path in changed if path not in personal and (stamp := _unread(repository.root / path))}
    files.take([path for path in changed if path not in unread], unstaged.deleted)
    files.take_unfiltered()
    # A file that was only untracked and ignored is still there. Merging must not delete the person's copy.
    missing = (each.path for each in files.since(worktree.base) if not each.new.exists and each.path not in unread)
    files.take([path for path in missing if _is_file(stage, path)])
    tree, history = files.tree(), history_of(stage, worktree, head)
    was_reset = bool(_RESET.search(pointer_in(repository.own / "logs/HEAD"))) or not _has_whole_log(repository)
    base = base_of(stage, worktree, history, tree, by_hunk=was_reset)
    token = hashlib.sha256(repr((base, tree, head, unread)).encode()).hexdigest()[:32]
    return ReviewedWork(files, [*unread], tree, base, head, history, token, unstaged.repositories)


def _unread(file: Path) -> tuple[int, int] | None:
    """The size and date of a file that a look passes over."""
    if file.is_symlink() or not file.is_file():
        return None
    status = file.stat()
    is_read = status.st_size <= MAX_FILE_BYTES and os.access(file, os.R_OK)
    return None if is_read else (status.st_size, status.st_mtime_ns)


def _is_file(stage: Stage, path: str) -> bool:
    root = stage.git.cwd
    behind_link = any((root / folder).is_symlink() for folder in folders_above(path))
    return not behind_link and ((root / path).is_symlink() or (root / path).is_file())


def _was_edited(outer: Repository, submodule: TreeEntry) -> bool:
    folder = outer.root / submodule.path
    if folder.resolve() != folder or not folder.is_dir() or not os.listdir(folder):
        return False
    folders = git_layout.git_folders(folder) if git_layout.repository_root(folder) == folder else []
    if not folders or git_layout.borrows_for_a_stranger(folders[-1]):
        return True
    with stage_of(Repository(folder, folders[0], folders[-1], outer.env), keep_objects=False) as stage:
        files, head = stage.holding_index().unhidden(), stage.tree_of(stage.repository.commit_named("HEAD"))
        unstaged = files.unstaged()
        inner = (_was_edited(stage.repository, entry) for entry in files.submodules())
        return any((*astuple(unstaged), files.since(head))) or any(inner)
