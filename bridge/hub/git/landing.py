"""Writing the result of a merge among the person's files: all of it or none, and over nothing that git has not seen."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bridge.hub.git.differences import EXECUTABLE, Difference, Entry, folders_above, listed
from bridge.hub.git.running import nul_ended
from bridge.hub.git.stage import Stage
from bridge.model.errors import MergeConflict, StorageError


def _kind(path: Path) -> int | None:
    try:
        return stat.S_IFMT(path.lstat().st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _inside(root: Path, folder: str) -> Iterator[str]:
    """All but the folders. A link to one is not entered."""
    for name in os.listdir(root / folder):
        path = f"{folder}/{name}"
        yield from _inside(root, path) if _kind(root / path) == stat.S_IFDIR else [path]


def _unlike_disk(stage: Stage, entries: Sequence[Entry]) -> set[str]:
    """By content, whatever the person's index assumes."""
    expected = stage.holding(None)
    expected.put(entries)
    expected.refresh()
    return set(expected.git.fields("diff-files", "--name-only", "-z"))


def still_to_write(stage: Stage, changes: Sequence[Difference]) -> list[Difference]:
    """Leaves out new files that are there already. Raises if anything else is in the way."""
    root = stage.git.cwd
    leaving = {each.path for each in changes if not each.new.exists}
    obstacles = _unlike_disk(stage, [each.old for each in changes if each.old.exists])
    present = []
    for each in (each for each in changes if not each.old.exists):
        above = (path for path in folders_above(each.path) if _kind(root / path) not in (stat.S_IFDIR, None))
        if blocker := next(above, None):
            obstacles |= {blocker} - leaving
        elif _kind(root / each.path) == stat.S_IFDIR:
            obstacles |= set(_inside(root, each.path)) - leaving
        elif _kind(root / each.path) and not any(_same_file(root, each.path, path) for path in leaving):
            present.append(each.new)
    if obstacles := obstacles | _unlike_disk(stage, present):
        raise MergeConflict(
            f"The merge would overwrite what git does not track or has not seen: {listed(obstacles)} in {root}. "
            "Nothing was changed. Move that away, or take the file out of the worktree, then merge again."
        )
    there = {entry.path for entry in present}
    return [each for each in changes if each.path not in there]


def _same_file(root: Path, one: str, other: str) -> bool:
    """For a rename that only changes case, on a disk that ignores case."""
    return one.casefold() == other.casefold() and os.path.samestat((root / one).lstat(), (root / other).lstat())


class _Mover:
    """Every step goes through open folders, so that one swapped for a link meanwhile is not followed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.undoing: list[Callable[[], None]] = []

    @contextlib.contextmanager
    def _parent(self, path: str, make: bool = False) -> Iterator[tuple[int, str]]:
        *folders, name = path.split("/")
        descriptor = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for folder in folders:
                if make:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(folder, dir_fd=descriptor)
                inner = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            yield descriptor, name
        finally:
            os.close(descriptor)

    def _rename(self, source: str, target: str) -> None:
        with self._parent(source) as (old, old_name), self._parent(target, make=True) as (new, new_name):
            os.rename(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)

    def move(self, source: str, target: str) -> None:
        missing = [folder for folder in folders_above(target) if not _kind(self._root / folder)]
        self.undoing.append(lambda: self.drop_empty(missing))
        self._rename(source, target)
        self.undoing.append(lambda: self._rename(target, source))

    def drop_empty(self, folders: Sequence[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with contextlib.suppress(OSError), self._parent(folder) as (parent, name):
                os.rmdir(name, dir_fd=parent)


@contextlib.contextmanager
def landed(stage: Stage, tree: str, changes: Sequence[Difference]) -> Iterator[None]:
    """Takes the files back if the block fails."""
    root, mover = stage.git.cwd, _Mover(stage.git.cwd)
    # Beside the files, so that each step is a rename, and neither a full disk nor a filter can fail halfway.
    holding = Path(tempfile.mkdtemp(prefix=".bridge-merge-", dir=root))
    try:
        (holding / ".gitignore").write_text("*\n")
        paths = nul_ended(each.path for each in changes if each.new.exists)
        stage.holding(tree).git("checkout-index", f"--prefix={holding.name}/new/", "-z", "--stdin", feed=paths)
        changes = still_to_write(stage, changes)
        for each in changes:
            _keep_permissions(root / each.path, holding / "new" / each.path, each)
        for each in (each for each in changes if each.old.exists):
            mover.move(each.path, f"{holding.name}/old/{each.path}")
        for each in (each for each in changes if each.new.exists):
            if _kind(root / each.path) == stat.S_IFDIR:
                mover.drop_empty([os.path.relpath(folder, root) for folder, _, _ in os.walk(root / each.path)])
            mover.move(f"{holding.name}/new/{each.path}", each.path)
        yield
    except BaseException:
        try:
            for undo in reversed(mover.undoing):
                undo()
        except OSError as error:
            message = f"The merge failed and cannot be undone ({error}). Your earlier files are in {holding / 'old'}."
            raise StorageError(message) from error
        shutil.rmtree(holding, ignore_errors=True)
        raise
    shutil.rmtree(holding, ignore_errors=True)
    mover.drop_empty([*{folder for each in changes if not each.new.exists for folder in folders_above(each.path)}])


def _keep_permissions(old: Path, new: Path, change: Difference) -> None:
    """Git knows only whether a file is executable, and a private one must stay private."""
    if change.old.exists and _kind(old) == _kind(new) == stat.S_IFREG:
        mode = old.lstat().st_mode & 0o777
        if change.old.mode != change.new.mode:
            mode = mode | (mode & 0o444) >> 2 if change.new.mode == EXECUTABLE else mode & 0o666
        new.chmod(mode)
