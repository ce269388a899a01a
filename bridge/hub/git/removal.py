"""Removing a worktree, after setting aside whatever in it exists nowhere else.

The whole folder is first renamed into the place for kept things. Only what is then known to be safe is deleted from
it, so a file that is saved at the last moment stays too.
"""

import contextlib
import os
import secrets
import shutil
import stat
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.hub.git import pending, separate, supplied, transfer
from bridge.hub.git.dependency_edits import edited_dependencies
from bridge.hub.git.differences import TreeEntry, folders_above, listed
from bridge.hub.git.layout import borrows_for_a_stranger
from bridge.hub.git.leftovers import branches_of, ignored_in, only_staged, stashes_of, stranded
from bridge.hub.git.personal import personal_work
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.running import Git, lines
from bridge.hub.git.saves import open_for_writing
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import leave_to_gc
from bridge.hub.git.work import ReviewedWork, bare_repository, record_of
from bridge.model.errors import BridgeError
from bridge.model.places import PROJECT_MARK
from bridge.model.worktrees import Worktree
from bridge.sandbox.trees import remove_tree

recording = threading.Lock()
"""`git worktree add` fails on a record that is half made or half removed."""
_dropping = threading.Lock()


@dataclass(frozen=True)
class Removal:
    """All that is needed to finish a removal, in values that JSON can hold."""

    kept: str
    """The folder for what is set aside."""
    safe_trees: list[str] = field(default_factory=list)
    """A file that is as in one of these exists elsewhere."""
    refs: list[str] = field(default_factory=list)
    """Commits that get a ref in the project's repository."""
    private_refs: list[str] = field(default_factory=list)
    """Commits that hold what the person has not committed, and so get a ref that no push of theirs can publish."""
    versions: dict[str, str] = field(default_factory=dict)
    """The blob of each file to be written in `kept`."""
    notes: list[str] = field(default_factory=list)


def kept_ref(worktree: Worktree, commit: str) -> str:
    return f"refs/bridge/kept/{worktree.name}-{commit[:8]}"


def kept_folder(worktree: Worktree) -> Path:
    return Path(worktree.path).parents[2] / "kept" / f"{worktree.name}-{secrets.token_hex(3)}"


def plan(
    stage: Stage,
    worktree: Worktree,
    work: ReviewedWork | None,
    safe_trees: Sequence[str],
    landing: Collection[str] = (),
    replaced: Sequence[TreeEntry] = (),
) -> Removal:
    """`landing` are commits that a merge puts on a branch, and `replaced` the person's versions that it takes away."""
    repository, kept = stage.repository, kept_folder(worktree)
    tips = stranded(repository, worktree, landing)
    hidden = [tip for tip in tips if _is_personal(stage, worktree, tip)]
    refs, notes = [tip for tip in tips if tip not in hidden], []
    versions: dict[str, str] = {}
    for some, where in ((refs, ""), (hidden, f" in {kept / 'repository.git'}")):
        if names := ", ".join(kept_ref(worktree, tip) for tip in some):
            notes.append(f"Commits that are on no branch are kept as {names}{where}.")
    if not (worktree.is_private or worktree.project_repository):
        if branches := branches_of(repository, worktree, landing):
            notes.append(f"Its commits on {listed(branches)} stay there.")
        if stashes_of(repository, worktree):
            notes.append("What it stashed stays in `git stash list`.")
    staged = only_staged(work) if work else []
    for folder, whose, entries in (("staged", "The staged", staged), ("yours", "Your uncommitted", replaced)):
        if entries:
            versions |= {f"{folder}/{each.path}": each.id for each in entries}
            notes.append(f"{whose} version of {listed([each.path for each in entries])} is kept in {kept / folder}.")
    return Removal(str(kept), [*safe_trees], refs, hidden, versions, notes)


def holds_personal(stage: Stage, worktree: Worktree, commits: Iterable[str]) -> bool:
    """Whether any of the commits has some of what the person had not committed."""
    personal = personal_work(stage, worktree)
    if not (personal.changes and worktree.start):
        return bool(personal.changes)
    return any(personal.carried_by(stage.between(worktree.start, commit)) for commit in commits)


def _is_personal(stage: Stage, worktree: Worktree, tip: str) -> bool:
    if worktree.project_repository:  # A stranger's code was given nothing of the person's.
        return False
    unpushed = ("rev-list", tip, f"^{worktree.start or worktree.base}", "--not", "--remotes", "--")
    # The commits of a lead's worktree may hold some too, and only the lead's record could tell.
    is_nested = Path(worktree.origin).is_relative_to(Path(worktree.path).parents[1])
    if worktree.is_private or (is_nested and _lasting_past(stage.repository, worktree) != [worktree.start]):
        return True
    return holds_personal(stage, worktree, stage.repository.git(*unpushed).split())


def _lasting_past(repository: Repository, worktree: Worktree) -> list[str]:
    """The newest commits at or before the worktree's start that will outlast all worktrees."""
    if not worktree.start:
        return [f"{worktree.base}^@"]
    lasting = ("--exclude=bridge/*", "--branches", "--remotes")
    passing = repository.git("rev-list", "--boundary", worktree.start, "--not", *lasting, "--").split()
    return [each[1:] for each in passing if each[0] == "-"] if passing else [worktree.start]


def carry_out(worktree: Worktree, removal: Removal, env: Mapping[str, str]) -> list[str]:
    """Can be repeated. Returns sentences on what is kept. The worktree is whole if this fails."""
    checkout, kept = Path(worktree.path), Path(removal.kept)
    files, notes = kept / "files", list(removal.notes)
    pending.note(removal=vars(removal))
    repository = bare_repository(worktree, env)
    if not files.exists():
        kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        if repository:
            _set_aside(repository, worktree, removal)
        with supplied.halted(worktree.path):
            for path in edited_dependencies(worktree):
                (kept / "dependencies" / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(checkout / path, kept / "dependencies" / path, follow_symlinks=False)
            checkout.rename(files) if checkout.is_dir() and not checkout.is_symlink() else files.mkdir()
    with _noting_failure(notes):
        if repository and worktree.project_repository:
            _move_kept(repository, worktree, removal.refs)
    with _noting_failure(notes):
        if repository:
            _delete_submodules(files, worktree, env)
    with _noting_failure(notes):
        if repository:
            _delete_safe(Repository(files, repository.own, repository.common, env), worktree, removal.safe_trees)
    with _noting_failure(notes):
        if repository and repository.own != repository.common and any(repository.own.glob("modules/**/HEAD")):
            shutil.move(repository.own / "modules", kept / "modules")
        notes += forget(worktree, env)
    if (kept / "modules").exists():
        notes.append(f"The repositories of its submodules are kept in {kept / 'modules'}.")
    if edits := _files_in(kept / "dependencies"):
        notes.append(f"Its edits to installed dependencies are kept in {kept / 'dependencies'}: {listed(edits)}.")
    if left := _files_in(files):
        notes.append(f"Files that exist nowhere else are kept in {files}: {listed(left)}.")
    for folder in (files, kept):
        with contextlib.suppress(OSError):
            folder.rmdir()
    return notes


@contextlib.contextmanager
def _noting_failure(notes: list[str]) -> Iterator[None]:
    """Once its folder has moved, the worktree is closed whatever else happens."""
    try:
        yield
    except (BridgeError, OSError) as error:
        notes.append(f"Not all of the worktree could be cleared away: {error}")


def _set_aside(repository: Repository, worktree: Worktree, removal: Removal) -> None:
    _keep(repository, worktree, removal.refs)
    if removal.versions:
        _write_versions(repository, worktree, removal)
    if not removal.private_refs:
        return
    folder = Path(removal.kept, "repository.git")
    folder.mkdir(exist_ok=True)
    git = Git.of_user(folder, repository.env).with_env(GIT_DIR=folder)
    git("init", "--quiet", "--bare", "--template=", f"--object-format={repository.settings.object_format}")
    wanted = list(removal.private_refs)
    if not worktree.is_private:
        (folder / "objects/info/alternates").write_bytes(lines([str(repository.common / "objects")]))
        wanted += (f"^{each}" for each in _lasting_past(repository, worktree))
    repository.git("pack-objects", "-q", "--revs", str(folder / "objects/pack/pack"), feed=lines(wanted))
    for tip in removal.private_refs:
        git("update-ref", kept_ref(worktree, tip), tip)


def _keep(repository: Repository, worktree: Worktree, tips: Iterable[str]) -> None:
    for tip in tips:
        repository.writing(kept_ref(worktree, tip))("update-ref", "--no-deref", kept_ref(worktree, tip), tip)


def _move_kept(repository: Repository, worktree: Worktree, tips: Sequence[str]) -> None:
    """From the repository of a stranger's code to the project's. If this fails, the former stays."""
    for tip in tips:
        transfer.take(repository, project := separate.project_repository(worktree, repository.env), [tip])
        _keep(project, worktree, [tip])
        repository.writing(kept_ref(worktree, tip))("update-ref", "--no-deref", "-d", kept_ref(worktree, tip))


@contextlib.contextmanager
def _stage_for(repository: Repository, worktree: Worktree, keep_objects: bool) -> Iterator[Stage]:
    """A merge makes its trees among the project's objects, which a stranger's worktree does not share."""
    with stage_of(repository, keep_objects) as stage:
        project = worktree.project_repository
        yield replace(stage, git=transfer.also_reading(stage.git, project)) if project else stage


def _write_versions(repository: Repository, worktree: Worktree, removal: Removal) -> None:
    """As a checkout writes them, since the blob of an LFS file is only a pointer."""
    with _stage_for(repository, worktree, keep_objects=True) as stage:
        git = stage.at(Path(worktree.path)).git if os.path.isdir(worktree.path) else stage.git
        for path, blob in removal.versions.items():
            file = Path(removal.kept, path)
            if file.resolve().is_relative_to(removal.kept):  # A forged index can name any path.
                filtered = git.attempt("cat-file", "--filters", f"--path={path.partition('/')[2]}", blob)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(git.raw("cat-file", "blob", blob) if filtered.returncode else filtered.stdout)


def _delete_safe(repository: Repository, worktree: Worktree, trees: Sequence[str]) -> None:
    root = repository.root
    with _stage_for(repository, worktree, keep_objects=False) as stage:
        for number, tree in enumerate(trees):
            # The worktree's own index spares reading every file.
            files = (stage.holding_index() if repository.own != repository.common else stage.holding(tree)).unhidden()
            files.put(each.old for each in files.since(tree))
            if number == 0:  # This needs the .gitignore files, which are still there.
                for path in ignored_in(files, worktree, with_dependencies=False).disposable:
                    delete(root / path)
            stamps = _stamps(root, files.git.fields("ls-files", "-z"))
            busy = {path for path in stamps if open_for_writing(root / path)}
            files.refresh()
            differing = set(files.git.fields("diff-files", "--name-only", "-z", "--ignore-submodules"))
            for path in stamps.keys() - differing - busy:
                if stamps[path] and stamps[path] == _stamp(file := f"{root}/{path}"):
                    os.unlink(file)


def _delete_submodules(root: Path, worktree: Worktree, env: Mapping[str, str]) -> None:
    """Of those that it was given, the files that are as they were, and the repositories in which nothing happened."""
    if (record := supplied.read(worktree.path)) is None:
        return
    for path in record.dependencies:
        if record.submodules.keys() & folders_above(path) and (root / path).resolve() == root / path:
            delete(root / path)
    for path, given in sorted(record.submodules.items(), reverse=True):
        folder, git_folder = root / path, Path(given.git_folder)
        if folder.resolve() != folder or git_folder.resolve() != git_folder or not (git_folder / "HEAD").exists():
            continue
        # Git refuses a repository whose files are not where its config says.
        Git.of_user(Path("/"), env).ask("config", "--file", str(git_folder / "config"), "--unset", "core.worktree")
        if (folder / ".git").is_file():
            if not borrows_for_a_stranger(git_folder):
                _delete_safe(Repository(folder, git_folder, git_folder, env), worktree, [given.commit])
            (folder / ".git").unlink()
        if not given.since or given.is_unused():
            delete(git_folder / "HEAD")  # Half a repository must not pass for one.
            delete(git_folder)


def _stamps(root: Path, paths: Sequence[str]) -> dict[str, tuple[int, int, int] | None]:
    """Without the paths that lead through a link. Each folder is resolved once, since that costs most."""
    folders = {os.path.dirname(path) for path in paths}
    direct = {folder for folder in folders if (root / folder).resolve() == root / folder}
    return {path: _stamp(f"{root}/{path}") for path in paths if os.path.dirname(path) in direct}


def _stamp(file: str) -> tuple[int, int, int] | None:
    """None for a folder."""
    try:
        status = os.lstat(file)
    except OSError:
        return None
    return None if stat.S_ISDIR(status.st_mode) else (status.st_ino, status.st_size, status.st_mtime_ns)


def _files_in(top: Path) -> list[str]:
    """Drops the empty folders in it, and the `.git` file, which leads nowhere."""
    if (top / ".git").is_file():
        (top / ".git").unlink()
    for folder, _, _ in os.walk(top, topdown=False):
        if folder != str(top):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    return [str(each.relative_to(top)) for each in top.rglob("*") if each.is_symlink() or not each.is_dir()]


def forget(worktree: Worktree, env: Mapping[str, str]) -> list[str]:
    """Not `git worktree prune`, which would also drop the person's worktrees on a disk that is not mounted.

    Returns sentences on what is kept.
    """
    checkout, common, ref = Path(worktree.path), Path(worktree.repository), f"refs/heads/{worktree.branch}"
    if worktree.is_private:
        delete(common / "HEAD")  # Half a repository must not pass for one.
        delete(common)
    elif (common / "HEAD").is_file():
        repository, record = Repository(common, common, common, env), record_of(checkout, common)
        others = [each for each in (common, *common.glob("worktrees/*")) if each != record]
        # The person may have checked the branch out to go on with it.
        if all(pointer_in(each / "HEAD") != f"ref: {ref}" for each in others):
            repository.writing(ref)("update-ref", "--no-deref", "-d", ref)
        leave_to_gc(repository, worktree)
        # It goes in one step, since half a record is of no use to git, and could not be found again.
        removed = common / f"removed-{worktree.name}"
        if record:
            with recording:
                delete(removed)
                record.rename(removed)
        delete(removed)
    with supplied.halted(worktree.path):
        delete(supplied.folder_of(worktree.path))
    if checkout.is_symlink():
        checkout.unlink()
    with contextlib.suppress(OSError):
        checkout.parent.rmdir()
    return _drop_separate(worktree, env) if worktree.project_repository else []


def _drop_separate(worktree: Worktree, env: Mapping[str, str]) -> list[str]:
    """The repository of a stranger's code goes with its last worktree, once the project has what only it held."""
    common, tips = Path(worktree.repository), []
    with _dropping:
        if any(common.glob("worktrees/*/gitdir")):
            return []
        if not (project := separate.lasting_repository(worktree, env)):
            return [f"The project's repository is gone, so its commits stay in {common}."] * common.exists()
        if (common / PROJECT_MARK).exists():
            tips = separate.only_here(Repository(common, common, common, env), project)
            _keep(project, worktree, tips)
        separate.let_go(project, common)
        delete(common / PROJECT_MARK)  # Half a repository must not pass for one.
        delete(common / "HEAD")
        delete(common.parent)
    names = ", ".join(kept_ref(worktree, tip) for tip in tips)
    return [f"Its stashes and other branches are kept as {names}."] * bool(tips)


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.chmod(0o700)
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
