"""A session's own copy of a project, from its making to its removal."""

import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridge.hub.git import branches, committing, pending, removal, separate, supplied, transfer
from bridge.hub.git.branch_merging import base_elsewhere, plan_of
from bridge.hub.git.changes import existing_folder
from bridge.hub.git.differences import listed, printable
from bridge.hub.git.hooks import Hooks, copy_ignored_hooks
from bridge.hub.git.landing import Landing
from bridge.hub.git.leftovers import branches_of, ignored_in, ignored_output, stashes_of, unfinished
from bridge.hub.git.listing import MAX_FILES
from bridge.hub.git.merging import FilesConflict, target_of
from bridge.hub.git.removal import Removal
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, disk_errors, without_programs_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import Beginning, first_commits, private_repository, protect_from_gc
from bridge.hub.git.strangers import hide_from_git, only_control_files
from bridge.hub.git.work import ReviewedWork, bare_repository, repository_of, review
from bridge.hub.settings.home import home_of
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, WouldLoseWork
from bridge.model.worktrees import Merge, MergePreview, Worktree

_CHECKOUT_WORKERS = min(os.cpu_count() or 1, 8)
_merging: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
"""By origin. Two workers that finish together must each see the other's work."""


@disk_errors()
def create(
    cwd: str,
    folder: Path,
    name: str,
    env: Mapping[str, str],
    beginning: Beginning | None = None,
    head_start: Callable[[Worktree, Repository], None] | None = None,
) -> tuple[Worktree, str]:
    """Also returns the folder in the worktree that matches `cwd`. `head_start` can begin on the supplies."""
    source, folder, branch = existing_folder(cwd), Path(os.path.realpath(folder)), f"bridge/{name}"
    repository = project_containing(source, env)
    origin = repository.root if repository else source
    if not repository and (home_of(env).is_relative_to(origin) or folder.is_relative_to(origin)):
        raise InvalidInput(f"{origin} holds your home folder or bridge's data. Choose the folder of one project.")
    git = Git.of_user(Path("/"), without_programs_in(env, origin))
    if "\0" in name or git.ask("check-ref-format", f"refs/heads/{branch}") is None:
        raise InvalidInput(f"{branch!r} cannot be the name of a branch. Use letters, digits and dashes.")
    if repository and repository.commit_named(f"refs/heads/{branch}"):
        raise Conflict(f"The branch {branch} exists already. Choose another name, or delete it.")
    checkout, private = folder / origin.name, repository is None
    common = repository.common if repository else Path(f"{checkout}.git")
    worktree = Worktree(path=str(checkout), origin=str(origin), repository=str(common), branch=branch, base="")
    beginning = beginning or Beginning()
    worktree = worktree.model_copy(update={"based_on": beginning.base, "trusted_commit": beginning.trusted_commit})
    is_new_stranger = False
    if repository and (project := separate.project_of(repository, folder)):
        worktree = worktree.model_copy(update={"project_repository": project})
    elif repository and beginning.trusted_commit:
        if not (beginning.base or origin.is_relative_to(folder.parent)):
            raise Conflict(
                "The worktree with the stranger's code is gone, and that code must not get your files. "
                "Start a new session from the pull request."
            )
        folders = {"repository": str(separate.folder_for(folder)), "project_repository": str(common)}
        worktree, is_new_stranger = worktree.model_copy(update=folders), True
    if os.path.lexists(folder):
        raise Conflict(f"{folder} is in the way of a new worktree. Move it elsewhere.")
    pending.note(creating=worktree.model_dump())
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as undoing:
        undoing.callback(undo_creation, worktree, env)
        repository = repository or private_repository(origin, common, env)
        if head_start:
            supplied.order(worktree)
            head_start(worktree, repository)
        with stage_of(repository, keep_objects=True) as stage:
            start, base = first_commits(stage, private, beginning)
            worktree = worktree.model_copy(update={"start": start, "base": base})
            if is_new_stranger:
                worktree = _with_little_to_trust(stage, worktree, beginning)
        own = separate.make(repository, worktree, beginning.unvouched_urls) if is_new_stranger else repository
        with stage_of(own, keep_objects=True) as stage:
            protect_from_gc(stage, worktree, start)
            _check_out(stage, worktree, start, beginning)
        copy_ignored_hooks(repository, checkout)
        inside = checkout / source.relative_to(origin)
        # Another branch can have a link there, which would make any folder the session's workspace.
        if not Path(os.path.realpath(inside)).is_relative_to(checkout) or inside.is_file():
            raise InvalidInput(f"{source.relative_to(origin)} is no folder on that branch. Start in {origin} instead.")
        inside.mkdir(parents=True, exist_ok=True)
        worktree = named(worktree, beginning.title, env)
        pending.note(creating=worktree.model_dump())
        supplied.order(worktree)
        undoing.pop_all()
    return worktree, str(inside)


def _with_little_to_trust(project: Stage, worktree: Worktree, beginning: Beginning) -> Worktree:
    """A stranger's branch gets its control files from the person's last commit, and must get no more of that."""
    if beginning.trusted_commit and beginning.base and not beginning.base.pull:
        trusted = only_control_files(project, beginning.trusted_commit, beginning.control_names)
        worktree = worktree.model_copy(update={"trusted_commit": trusted})
    return worktree


def named(worktree: Worktree, title: str, env: Mapping[str, str]) -> Worktree:
    """With its branch named from the title, unless that has a name or has been used."""
    return branches.named(_known(worktree, _trusted(worktree, env)), worktree, title) if title else worktree


def _check_out(stage: Stage, worktree: Worktree, start: str, beginning: Beginning) -> None:
    """What the person has not committed is uncommitted here too."""
    # Git adds to a log that exists, whatever the settings. Only the log tells of commits that HEAD has left.
    git = stage.repository.writing(f"refs/heads/{worktree.branch}").with_settings("core.logAllRefUpdates=true")
    git("update-ref", "-m", branches.log_entry(worktree), f"refs/heads/{worktree.branch}", start, "")
    with removal.recording:
        git("worktree", "add", "--quiet", "--no-checkout", worktree.path, worktree.branch)
    record = _known(worktree, stage.repository.env).own
    (record / "info/sparse-checkout").unlink(missing_ok=True)
    # git-crypt looks for its keys in the worktree's own git folder, and fails `git status` without them.
    if (keys := stage.repository.own / "git-crypt").is_dir():
        (record / keys.name).symlink_to(keys.resolve())
    git = stage.at(Path(worktree.path)).git.with_env(GIT_INDEX_FILE=record / "index")
    # Git goes on alone below 100 files, and for any file that has a filter.
    git.with_settings(f"checkout.workers={_CHECKOUT_WORKERS}")("read-tree", "--reset", "-u", worktree.base)
    if start != worktree.base:
        git("read-tree", "--reset", start)
        hide_from_git(replace(stage, git=git), worktree, beginning.control_names)


@disk_errors()
def undo_creation(worktree: Worktree, env: Mapping[str, str]) -> None:
    """For one that no session has had."""
    removal.delete(Path(worktree.path))
    removal.forget(worktree, _trusted(worktree, env))


def project_containing(folder: Path, env: Mapping[str, str]) -> Repository | None:
    """A repository of dotfiles is not the project, and neither is one that ignores the folder."""
    repository = Repository.containing(folder, env)
    if repository is None or repository.root == folder:
        return repository
    if home_of(env).is_relative_to(repository.root):
        return None
    with stage_of(repository, keep_objects=False) as stage:
        ignored = stage.holding_index().git.ask("check-ignore", "--", f"./{folder.relative_to(repository.root)}")
    return None if ignored else repository


def _known(worktree: Worktree, env: Mapping[str, str]) -> Repository:
    if not os.path.isdir(worktree.path):
        raise NotFound(f"The worktree {worktree.path} is gone. What was committed there is on {worktree.branch}.")
    if not (repository := repository_of(worktree, env)):
        raise NotFound(
            f"The repository {worktree.repository} is gone, or no longer knows this worktree. "
            f"Copy what you need from {worktree.path}."
        )
    return repository


def _trusted(worktree: Worktree, env: Mapping[str, str]) -> Mapping[str, str]:
    return without_programs_in(env, worktree.path, worktree.origin)


def _origin_of(worktree: Worktree, env: Mapping[str, str]) -> Repository:
    root, common = Path(worktree.origin), Path(worktree.repository)
    commons = (worktree.repository, worktree.project_repository)
    if root.is_dir() and root.resolve() == root:
        if worktree.is_private:
            return Repository(root, common, common, env)
        if (found := Repository.containing(root, env)) and found.root == root and str(found.common) in commons:
            return found
    raise NotFound(f"The project is no longer at {root}. Put it back, or copy what you need from {worktree.path}.")


@contextlib.contextmanager
def looking(worktree: Worktree, env: Mapping[str, str]) -> Iterator[tuple[Stage, ReviewedWork]]:
    """The origin and the work. What is made of them must be in the repository's objects, where a commit can use it."""
    origin = _origin_of(worktree, env := _trusted(worktree, env))
    with stage_of(_known(worktree, env), keep_objects=True) as own, stage_of(origin, keep_objects=True) as stage:
        if trouble := unfinished(own):
            raise Conflict(f"{trouble} Nothing was merged.")
        work = review(own, worktree)
        if own.repository.common != origin.common:
            work.files.take(work.unread)
            # A commit around each tree spares sending the files that the project has.
            trees = {work.base, work.history.base, work.files.tree()}
            commits = [own.commit_as_bridge(tree, work.head or worktree.base, "Merging") for tree in trees]
            transfer.take(own.repository, origin, [*commits, worktree.base])
        yield stage, work


def preview(worktree: Worktree, request: Merge, env: Mapping[str, str]) -> MergePreview:
    env, found = _trusted(worktree, env), dict[str, Any]()
    try:
        with disk_errors():
            base = base_elsewhere(project := _origin_of(worktree, env), worktree, request.target)
            found["target"] = base.branch if base else target_of(project, worktree)
            with looking(worktree, env) as (origin, work):
                found |= {
                    "token": work.token,
                    "ignored": ignored_output(work, worktree),
                    "commits": work.history.commits,
                }
                plan = plan_of(origin, worktree, work, request)
                found |= {"files": plan.paths[:MAX_FILES], "commits": plan.commits, "notes": plan.removal.notes}
                found["uncommitted"] = plan.has_uncommitted()
    except BridgeError as error:
        found |= {"blocker": str(error), "conflicts": error.files if isinstance(error, FilesConflict) else ()}
    return MergePreview(origin=worktree.origin, **found)


@dataclass(frozen=True)
class Closed:
    notes: list[str]
    """Sentences for the person."""
    paths: tuple[str, ...] = ()
    """Those that a merge changed, from the top of the origin."""


@disk_errors()
def merge(worktree: Worktree, request: Merge, env: Mapping[str, str], hooks: Hooks | None = None) -> Closed:
    """Also removes the worktree."""
    env = _trusted(worktree, env)
    with _merging[worktree.origin], looking(worktree, env) as (origin, work):
        plan = plan_of(origin, worktree, work, request)
        notes = plan.carry_out(hooks or Hooks())
    try:
        return Closed([*notes, *removal.carry_out(worktree, plan.removal, env)], plan.paths)
    except (BridgeError, OSError) as error:
        raise Conflict(f"{' '.join(notes)} The worktree stays open, since it cannot be removed: {error}") from error


def _survey(worktree: Worktree, env: Mapping[str, str]) -> tuple[Removal, list[str]]:
    """How to remove it without a merge, and a sentence on each kind of work that it holds."""
    has_files = os.path.isdir(worktree.path)
    if not (repository := _known(worktree, env) if has_files else bare_repository(worktree, env)):
        return Removal(str(removal.kept_folder(worktree))), []
    with stage_of(repository, keep_objects=False) as stage:
        if not has_files:
            plan = removal.plan(stage, worktree, None, [])
            return plan, _commits_held(stage, worktree, plan)
        work = review(stage, worktree)
        # The trees that this look made go with it, so the files are compared with those that the repository has.
        plan = removal.plan(stage, worktree, work, [worktree.base, *filter(None, [work.head])])
        held = [*filter(None, [unfinished(stage)]), *_commits_held(stage, worktree, plan)]
        if paths := work.paths() | work.repositories():
            count = "1 file differs" if len(paths) == 1 else f"{len(paths)} files differ"
            held.insert(0, f"{count} from the worktree's start: {listed(paths)}.")
        if staged := [path.partition("/")[2] for path in plan.versions]:
            held.append(f"It has staged versions of {listed(staged)} that are not on disk.")
        if output := ignored_in(work.files, worktree).output:
            held.append(f"It has output that git ignores: {listed(output)}.")
    return plan, held


def work_in(worktree: Worktree, env: Mapping[str, str]) -> list[str]:
    """A sentence on each reason for which `remove` would need force."""
    try:
        return _survey(worktree, _trusted(worktree, env))[1]
    except (BridgeError, OSError) as error:
        return [f"The worktree may hold work. {error}"]


def _commits_held(stage: Stage, worktree: Worktree, plan: Removal) -> list[str]:
    repository = stage.repository
    tips = [*plan.refs, *plan.private_refs]
    subjects = [repository.git("rev-list", "-1", "--format=%h %s", tip, "--").partition("\n")[2] for tip in tips[:5]]
    found = {
        f"It has commits that are on no other branch: {'; '.join(map(printable, subjects))}.": tips,
        f"It has committed to {listed(others := branches_of(repository, worktree))}.": others,
        "It has stashed changes.": stashes_of(repository, worktree),
    }
    return [sentence for sentence, some in found.items() if some]


@disk_errors()
def remove(worktree: Worktree, force: bool, env: Mapping[str, str]) -> Closed:
    """With force, work is set aside rather than refused."""
    env = _trusted(worktree, env)
    try:
        plan, held = _survey(worktree, env)
    except (BridgeError, OSError) as error:
        if not force:
            raise WouldLoseWork(f"The worktree may hold work. {error} To set it aside, discard with force.") from error
        plan = _blind(worktree, env)
    else:
        if held and not force:
            raise WouldLoseWork(f"{' '.join(held)} Merge the work, or discard with force to set it aside.")
    return Closed(removal.carry_out(worktree, plan, env))


def _blind(worktree: Worktree, env: Mapping[str, str]) -> Removal:
    """For a worktree whose files git cannot read. All of them are kept."""
    if not (repository := bare_repository(worktree, env)):
        return Removal(str(removal.kept_folder(worktree)))
    with stage_of(repository, keep_objects=False) as stage:
        return removal.plan(stage, worktree, None, [])


@disk_errors()
def recover(worktree: Worktree, notes: Mapping[str, Any], env: Mapping[str, str]) -> tuple[bool, list[str]]:
    """Finishes or undoes a merge or a removal that a crash cut. Returns whether it is closed, and sentences on that."""
    env, said = _trusted(worktree, env), []
    plan = notes.get("removal")
    if merging := notes.get("merging"):
        stands = bool(plan or committing.recover(notes, env) or notes.get("landed"))
        if (moving := notes.get("moving")) and (repository := bare_repository(worktree, env)):
            stands = stands or repository.is_ancestor(moving["commit"], moving["ref"])
        plan, said = (merging["removal"], [merging["summary"]]) if stands else (None, [])
        if "landing" in notes:
            landing = Landing(**notes["landing"])
            said += filter(None, [landing.finish() if stands else landing.undo()])
    elif "landing" in notes:  # Conflicts were being marked in the worktree.
        landing = Landing(**notes["landing"])
        said += filter(None, [landing.finish() if notes.get("landed") else landing.undo()])
    return (True, [*said, *removal.carry_out(worktree, Removal(**plan), env)]) if plan else (False, said)
