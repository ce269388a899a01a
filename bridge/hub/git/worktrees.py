"""A session's own copy of a project, from its making to its removal."""

import contextlib
import os
import shutil
import threading
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.git.changes import existing_folder
from bridge.hub.git.differences import listed
from bridge.hub.git.merging import merge_into
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.running import Git, disk_errors, without_programs_in
from bridge.hub.git.stage import stage_of
from bridge.hub.git.starting import private_repository, starting_commit
from bridge.hub.git.work import is_private, private_folder, record_of, repository_of, work_in
from bridge.hub.places import home_of
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, WouldLoseWork
from bridge.model.worktrees import Merge, Worktree

_merging = threading.Lock()
"""Two workers that finish together must each see the other's work."""
_recording = threading.Lock()
"""`git worktree add` fails on a record that is half made or half removed."""


@disk_errors()
def create(cwd: str, folder: Path, name: str, env: Mapping[str, str]) -> tuple[Worktree, str]:
    """Also returns the folder in the worktree that matches `cwd`."""
    source, folder, branch = existing_folder(cwd), Path(os.path.realpath(folder)), f"bridge/{name}"
    repository = _project_around(source, env)
    origin = repository.root if repository else source
    if not repository and (home_of(env).is_relative_to(origin) or folder.is_relative_to(origin)):
        raise InvalidInput(f"{origin} holds your home folder or bridge's data. Choose the folder of one project.")
    git = Git.of_user(Path("/"), without_programs_in(env, origin))
    if "\0" in name or git.ask("check-ref-format", f"refs/heads/{branch}") is None:
        raise InvalidInput(f"{branch!r} cannot be the name of a branch. Use letters, digits and dashes.")
    if repository and repository.commit_named(f"refs/heads/{branch}"):
        raise Conflict(f"The branch {branch} exists already. Choose another name, or delete it.")
    checkout = folder / origin.name
    folder.mkdir(parents=True)
    with contextlib.ExitStack() as undoing:
        undoing.callback(_delete, folder)
        private = repository is None
        repository = repository or private_repository(origin, private_folder(checkout), env)
        with stage_of(repository, keep_objects=True) as stage:
            base = starting_commit(stage, private)
            common = str(repository.common)
            worktree = Worktree(path=str(checkout), origin=str(origin), repository=common, branch=branch, base=base)
            git = repository.writing(f"refs/heads/{branch}")
            git("update-ref", "-m", "branch: made by bridge", f"refs/heads/{branch}", base, "")
            undoing.callback(_forget, worktree, env)
            with _recording:
                git("worktree", "add", "--quiet", "--no-checkout", str(checkout), branch)
            record = _known(worktree, env).own
            (record / "info/sparse-checkout").unlink(missing_ok=True)
            stage.at(checkout).git.with_env(GIT_INDEX_FILE=record / "index")("read-tree", "--reset", "-u", base)
        inside = checkout / source.relative_to(origin)
        inside.mkdir(parents=True, exist_ok=True)
        undoing.pop_all()
    return worktree, str(inside)


def _project_around(folder: Path, env: Mapping[str, str]) -> Repository | None:
    """A repository of dotfiles is not the project, and neither is one that ignores the folder."""
    repository = Repository.around(folder, env)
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


@disk_errors()
def merge(worktree: Worktree, request: Merge, env: Mapping[str, str]) -> tuple[str, ...]:
    """Returns the paths that changed, from the top of the origin."""
    env = without_programs_in(env, worktree.path, worktree.origin)
    origin = _origin_of(worktree, env)
    if is_private(worktree) and request.message is not None:
        raise InvalidInput(f"{worktree.origin} has no repository to commit to. Merge without a message.")
    with stage_of(_known(worktree, env), keep_objects=True) as stage:
        work = work_in(stage, worktree.base)
    if work.repositories:
        raise Conflict(
            f"Work on a submodule or an inner repository cannot be merged: {listed(work.repositories)} in "
            f"{worktree.path}. Nothing was changed. Move that work out or undo it, then merge again. "
            "To merge a new repository as plain files, delete its .git."
        )
    if not work.paths:
        return ()
    with _merging, stage_of(origin, keep_objects=True) as stage:
        return merge_into(stage, worktree.base, work.tree, request.message)


def _origin_of(worktree: Worktree, env: Mapping[str, str]) -> Repository:
    root, common = Path(worktree.origin), Path(worktree.repository)
    if root.is_dir() and root.resolve() == root:
        if is_private(worktree):
            return Repository(root, common, common, env)
        if (found := Repository.around(root, env)) and (found.root, found.common) == (root, common):
            return found
    raise NotFound(f"The project is no longer at {root}. Put it back, or copy what you need from {worktree.path}.")


def _unsaved(worktree: Worktree, env: Mapping[str, str]) -> set[str]:
    """The paths that differ from the base, in the folder or on the branch."""
    env, common, paths = without_programs_in(env, worktree.path, worktree.origin), Path(worktree.repository), set()
    if os.path.isdir(worktree.path):
        with stage_of(_known(worktree, env), keep_objects=False) as stage:
            work = work_in(stage, worktree.base)
        paths = work.paths | work.repositories
    if (common / "HEAD").is_file():
        repository = Repository(common, common, common, env)
        if (tip := repository.commit_named(f"refs/heads/{worktree.branch}")) not in (None, worktree.base):
            with stage_of(repository, keep_objects=False) as stage:
                paths |= {each.path for each in stage.between(worktree.base, stage.tree_of(tip))}
    return paths


@disk_errors()
def remove(worktree: Worktree, force: bool, env: Mapping[str, str]) -> None:
    if not force:
        try:
            paths = _unsaved(worktree, env)
        except (BridgeError, OSError) as error:
            raise WouldLoseWork(f"The worktree may hold work. {error} To lose it, discard with force.") from error
        if paths:
            count = "1 file differs" if len(paths) == 1 else f"{len(paths)} files differ"
            raise WouldLoseWork(
                f"{count} from the worktree's start: {listed(paths)}. Merge the work, or discard with force to lose it."
            )
    checkout = Path(worktree.path)
    _forget(worktree, env)
    _delete(checkout)
    with contextlib.suppress(OSError):
        checkout.parent.rmdir()


def _forget(worktree: Worktree, env: Mapping[str, str]) -> None:
    """Not `git worktree prune`, which would also drop the person's worktrees on a disk that is not mounted."""
    common, ref = Path(worktree.repository), f"refs/heads/{worktree.branch}"
    if is_private(worktree):
        _delete(common)
    elif (common / "HEAD").is_file():
        repository = Repository(common, common, common, without_programs_in(env, worktree.path, worktree.origin))
        record = record_of(Path(worktree.path), common)
        others = [each for each in (common, *common.glob("worktrees/*")) if each != record]
        # The person may have checked the branch out to go on with it.
        if all(pointer_in(each / "HEAD") != f"ref: {ref}" for each in others):
            repository.writing(ref)("update-ref", "--no-deref", "-d", ref)
        if record:
            with _recording:
                _delete(record)


def _delete(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        path.chmod(0o700)
        # Go's module cache, for one, has folders that cannot be written.
        for folder, names, _ in os.walk(path):
            for inner in (Path(folder, name) for name in names):
                if not inner.is_symlink() and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                    inner.chmod(0o700)
        shutil.rmtree(path)
