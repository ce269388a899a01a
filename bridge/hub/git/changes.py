"""What a session changed, and committing it."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git.committing import committing
from bridge.hub.git.differences import listed, printable
from bridge.hub.git.history import OwnHistory, own_history
from bridge.hub.git.hooks import Hooks
from bridge.hub.git.leftovers import ignored_output
from bridge.hub.git.listing import Listed, Survey, name_from
from bridge.hub.git.personal import personal_work
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import disk_errors
from bridge.hub.git.selection import Selection, Share, names_for
from bridge.hub.git.stage import stage_of
from bridge.hub.git.work import repository_of, review
from bridge.model.changes import Changes, Commit, Committed, NewCommit
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.worktrees import Worktree

MAX_COMMITS = 200


def existing_folder(cwd: str) -> Path:
    if not os.path.isdir(cwd):
        raise NotFound(f"The folder {printable(cwd)} does not exist.")
    return Path(os.path.realpath(cwd))


def head_of(cwd: str, env: Mapping[str, str]) -> str | None:
    """Never fails, since a session must start without git too."""
    try:
        repository = Repository.containing(existing_folder(cwd), env)
        return repository.commit_named("HEAD") if repository else None
    except (BridgeError, OSError):
        return None


@dataclass(frozen=True)
class FolderDiff:
    """All that differs in a session's folder, whoever changed it. Paths are from the top of the repository."""

    changes: Changes
    files: list[Listed]
    survey: Survey
    head: str | None
    began: str | None
    """The commit at which the session began."""
    base: str
    """The tree with which the files are compared: that commit's, with what came from upstream."""
    committed: set[str]
    """The paths that the commits since then changed."""


@contextlib.contextmanager
def folder_diff(
    cwd: str,
    base: str | None,
    env: Mapping[str, str],
    is_secret: Callable[[str], bool],
    since: float = 0,
    worktree: Worktree | None = None,
) -> Iterator[FolderDiff | None]:
    """`since` is when the session began. All of a worktree is listed, since all of it would be merged."""
    folder = existing_folder(worktree.path if worktree else cwd)
    if not (repository := repository_of(worktree, env) if worktree else Repository.containing(folder, env)):
        yield None
        return
    head, here = repository.commit_named("HEAD"), repository.prefix_of(Path(cwd) if worktree else folder)
    prefix, began = "" if worktree else here, None
    with stage_of(repository, keep_objects=False) as stage:
        if work := worktree and review(stage, worktree):
            history, start = work.history, work.base
        else:
            began = (repository.commit_named(base) if base else None) or (head if base or not since else None)
            history = own_history(stage, began, since, _other_branches(repository))
            start = history.base
        # Halfway through a merge, the base has commits that HEAD still lacks.
        since_base = () if repository.in_progress() else stage.between(history.base, stage.tree_of(head))
        committed = {each.path for each in since_base}
        survey = Survey(stage, prefix, head, work.files if work else None)
        ignored = ignored_output(work, worktree, with_dependencies=False) if work and worktree else ()
        carried = personal_work(stage, worktree).carried_by(survey.uncommitted.values())
        files, more = survey.files(start, committed, carried, here, is_secret)
        ref = repository.head_ref()
        found = Changes(
            repository=True,
            scope="worktree" if worktree else "folder",
            branch=printable(ref.removeprefix("refs/heads/")) if ref else None,
            files=tuple(each.file for each in files),
            more_files=more,
            commits=_commits_under(repository, history, prefix),
            hooks=Hooks(origin=Path(worktree.origin) if worktree else None).names(repository),
            ignored=tuple(name_from(here, path) + "/" * path.endswith("/") for path in ignored),
            token=work.token if work else None,
        )
        yield FolderDiff(found, files, survey, head, began, start, committed)


@disk_errors()
def changes(
    cwd: str,
    base: str | None,
    env: Mapping[str, str],
    is_secret: Callable[[str], bool],
    since: float = 0,
    worktree: Worktree | None = None,
) -> Changes:
    with folder_diff(cwd, base, env, is_secret, since, worktree) as found:
        return found.changes if found else Changes(repository=False)


@disk_errors()
def count_unmerged(worktree: Worktree, env: Mapping[str, str]) -> int:
    """Counts the files of a worktree's work, with its ignored output. Unlike `changes`, it makes no diffs."""
    existing_folder(worktree.path)
    if not (repository := repository_of(worktree, env)):
        return 0
    with stage_of(repository, keep_objects=False) as stage:
        work = review(stage, worktree)
        changed = {each.path for each in work.files.since(work.base, renames=True)}
        output = ignored_output(work, worktree, with_dependencies=False)
        return len({*changed, *work.unread, *work.untracked_repositories}) + len(output)


def _other_branches(repository: Repository) -> tuple[str, ...]:
    current = (repository.head_ref() or "").removeprefix("refs/heads/")
    return f"--exclude={current}", "--exclude=bridge/*", "--branches"


def _commits_under(repository: Repository, history: OwnHistory, prefix: str) -> tuple[Commit, ...]:
    commits = history.commits
    if prefix and commits:
        ids = "".join(f"{each.id}\n" for each in commits).encode()
        options = ("--stdin", "--root", "-r", "-s", "--", f":(top,literal){prefix}")
        touching = set(repository.git("diff-tree", *options, feed=ids).split())
        commits = tuple(each for each in commits if each.id in touching)
    return commits[:MAX_COMMITS]


@disk_errors()
def commit(
    cwd: str,
    request: NewCommit,
    env: Mapping[str, str],
    hooks: Hooks | None = None,
    worktree: Worktree | None = None,
    share: Share | None = None,
) -> Committed:
    """With `share`, the other files of the folder are committed only if they are named."""
    # A program may well send back every path that the diff listed.
    skipped = tuple(path for path in request.paths or () if share and path in share.beyond_git)
    if rest := tuple(path for path in request.paths or () if path not in skipped):
        request = request.model_copy(update={"paths": rest})
    folder, hooks = existing_folder(cwd), hooks or Hooks()
    if not (repository := Repository.containing(folder, env)):
        raise InvalidInput(f"{printable(cwd)} is not in a git repository. Run `git init` there to make one.")
    if request.paths == ():
        raise InvalidInput("Choose at least one file, or leave `paths` out to commit all.")
    here = repository.prefix_of(folder)
    prefix = "" if worktree else here
    names = None if request.paths is None else _chosen(repository, prefix, here, request.paths)
    with stage_of(repository, keep_objects=True) as stage:
        selection = Selection(
            request, names, here, personal_work(stage, worktree), _untouched(repository, worktree), share
        )
        with committing(stage) as committer:
            head, start = committer.head, committer.head_tree
            if not (wanted := selection.from_disk(committer.index, start, prefix)):
                raise Conflict(
                    f"There is nothing to commit but key files: {listed(selection.keys)}. Name one to commit it."
                    if selection.keys
                    else "There is nothing to commit: the session's files are as in the last commit."
                    + (" To commit other files, name them or choose the whole folder." if share else "")
                )
        draft = stage.holding(start)
        draft.put(each.new for each in wanted)
        tree, message = hooks.before_commit(stage, draft.tree(), request.message)
        # A hook can stage more, as one that ends in `git add -A` does.
        if hooks.ran and not (wanted := selection.among(stage, stage.between(start, tree))):
            raise Conflict("The hooks undid every change, so there is nothing to commit.")
        with committing(stage) as committer:
            if committer.head != head:
                raise Conflict("The branch has just moved, so nothing was committed. Commit again.")
            made = committer.prepare(wanted, message)
            # A chosen file can be staged in a version that the disk no longer has.
            staged = (each.old for each in committer.index.since(start, prefix) if selection.is_chosen(each.path))
            committer.index.put({entry.path: entry for entry in (*staged, *(each.new for each in wanted))}.values())
            committer.publish(made)
    hooks.after_commit(repository)
    keys = tuple(sorted(selection.keys))
    return Committed(id=made.id, subject=made.subject, left_out=keys, skipped=skipped, hooks=tuple(hooks.ran))


def _untouched(repository: Repository, worktree: Worktree | None) -> set[str]:
    """The person's uncommitted files that the diff does not list, since the session has left them alone."""
    if worktree is None:
        return set()
    with stage_of(repository, keep_objects=False) as stage:
        if not (personal := personal_work(stage, worktree).changes):
            return set()
        work = review(stage, worktree)
        committed = {each.path for each in stage.between(work.history.base, stage.tree_of(work.head))}
        return personal.keys() - work.paths() - committed


def _chosen(repository: Repository, prefix: str, here: str, paths: Collection[str]) -> set[str]:
    """From the top of the repository, and with the old name of a renamed file, which is listed under its new one."""
    given = {os.path.normpath(os.path.join(printable(here), path)) if path else path: path for path in paths}
    with stage_of(repository, keep_objects=False) as stage:
        head = repository.commit_named("HEAD")
        survey = Survey(stage, prefix, head)
        differing = survey.stage.since(stage.tree_of(head), prefix, renames=True)
        known = {*survey.stage.git.fields("ls-files", "-z"), *survey.uncommitted, *survey.beyond}
    known |= {path for path, why in survey.unread.items() if why != "repository"}
    names = {name for path in known if path.startswith(prefix) for name in names_for(path)}
    if unknown := [path for name, path in given.items() if name not in names and path != "."]:
        raise InvalidInput(f"Git has no change to commit for {listed(unknown)}. Use paths as the changes list them.")
    renamed = (each for each in differing if each.old.path != each.path and given.keys() & names_for(each.path))
    return {*given, *(printable(each.old.path) for each in renamed)}
