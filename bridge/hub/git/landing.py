"""Writing the result of a merge among the person's files: all of it or none, and over nothing that git has not seen.

No file is overwritten or deleted where it lies. It is first renamed into a holding folder, and only there compared with
what was expected, so a save cannot slip in between the look and the step.
"""

import contextlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.git import pending
from bridge.hub.git.differences import EXECUTABLE, Difference, TreeEntry, folders_above, listed
from bridge.hub.git.running import nul_ended
from bridge.hub.git.saves import digest_of, open_for_writing
from bridge.hub.git.stage import Stage
from bridge.model.errors import Conflict, MergeConflict, StorageError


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


def _unlike_disk(stage: Stage, entries: Sequence[TreeEntry]) -> set[str]:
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


@dataclass(frozen=True)
class Landing:
    """Every step goes through open folders, so that one swapped for a link meanwhile is not followed."""

    root: str
    holding: str
    """Beside the files, so that each step is a rename, and neither a full disk nor a filter can fail halfway."""
    old: dict[str, str | None] = field(default_factory=dict)
    """The digest of each file that is replaced or deleted."""
    new: dict[str, str | None] = field(default_factory=dict)
    new_folders: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def _parent(self, path: str, make: bool = False) -> Iterator[tuple[int, str]]:
        *folders, name = path.split("/")
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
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

    def _move(self, source: str, target: str) -> None:
        """Raises `FileExistsError` rather than replace the target."""
        with self._parent(source) as (old, old_name), self._parent(target, make=True) as (new, new_name):
            try:
                os.link(old_name, new_name, src_dir_fd=old, dst_dir_fd=new, follow_symlinks=False)
            except OSError as error:
                if not os.path.lexists(self._at(target)):  # The disk has no hard links.
                    os.rename(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)
                    return
                if not os.path.samestat(self._at(source).lstat(), self._at(target).lstat()):
                    raise FileExistsError(target) from error
            os.unlink(old_name, dir_fd=old)

    def _take(self, path: str, side: str) -> None:
        """Into the holding folder. One rename takes whatever is there at that moment."""
        with self._parent(path) as (old, name), self._parent(self._held(side, path), make=True) as (new, _):
            os.rename(name, name, src_dir_fd=old, dst_dir_fd=new)

    def _held(self, side: str, path: str) -> str:
        return f"{self.holding}/{side}/{path}"

    def _at(self, path: str) -> Path:
        return Path(self.root, path)

    def _drop_empty(self, folders: Iterable[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with contextlib.suppress(OSError), self._parent(folder) as (parent, name):
                os.rmdir(name, dir_fd=parent)

    def _make_way(self, path: str) -> None:
        if _kind(self._at(path)) == stat.S_IFDIR:
            self._drop_empty(os.path.relpath(folder, self.root) for folder, _, _ in os.walk(self._at(path)))

    def _is_as(self, path: str, digest: str | None) -> bool:
        """In this order, since a program could write and close between the two looks."""
        file = f"{self.root}/{path}"
        return not open_for_writing(file) and digest_of(file) == digest

    def apply(self) -> None:
        for path in sorted({*self.old, *self.new}, key=lambda path: (path in self.new, path)):
            try:
                self._replace(path)
            except (FileExistsError, FileNotFoundError):
                raise Conflict(
                    f"{listed([path])} was saved during the merge, or a program has it open for writing. "
                    "The merge was undone. Merge again when that is over."
                ) from None

    def _replace(self, path: str) -> None:
        """The look at the old file comes last, so that the path is empty for as short a time as can be."""
        if path in self.old:
            self._take(path, "old")
        else:
            self._make_way(path)
        if path in self.new:
            self._move(self._held("new", path), path)
        if path in self.old and not self._is_as(self._held("old", path), self.old[path]):
            raise FileExistsError(path)

    def undo(self) -> str | None:
        """Can be repeated. A file that was saved since stays, and the sentence says where its earlier text is."""
        for path in sorted({*self.old, *self.new}, key=lambda path: (path in self.old, path)):
            was_taken = os.path.lexists(self._at(self._held("old", path)))
            if path in self.new and (was_taken or path not in self.old):
                self._take_back(path)
            if was_taken:
                self._make_way(path)
                with contextlib.suppress(FileExistsError, NotADirectoryError):
                    self._move(self._held("old", path), path)
        self._drop_empty(self.new_folders)
        return self._clear("What you saved meanwhile stays. Other versions of {} are in {}.")

    def _take_back(self, path: str) -> None:
        held = self._held("undone", path)
        if not os.path.lexists(self._at(held)):
            if digest_of(self._at(path)) != self.new[path]:
                return
            self._take(path, "undone")
        if self._is_as(held, self.new[path]):
            self._delete(held)
        else:
            with contextlib.suppress(FileExistsError):
                self._move(held, path)

    def finish(self) -> str | None:
        """Can be repeated. Returns a sentence on any file that was written to after it was replaced."""
        for path, digest in self.old.items():
            if self._is_as(self._held("old", path), digest):
                self._delete(self._held("old", path))
        self._drop_empty({folder for path in self.old.keys() - self.new for folder in folders_above(path)})
        return self._clear("What was saved to {} as the merge replaced it is in {}.")

    def _delete(self, path: str) -> None:
        with self._parent(path) as (parent, name):
            os.unlink(name, dir_fd=parent)

    def _clear(self, sentence: str) -> str | None:
        holding = self._at(self.holding)
        sides = [side for side in ("old", "undone") if _kind(holding / side) == stat.S_IFDIR]
        left = {path.partition("/")[2] for side in sides for path in _inside(holding, side)}
        shutil.rmtree(holding / "new" if left else holding, ignore_errors=True)
        return sentence.format(listed(left), holding) if left else None


@contextlib.contextmanager
def landed(stage: Stage, tree: str, changes: Sequence[Difference]) -> Iterator[Landing]:
    """Takes the files back if the block fails. Otherwise the caller calls `finish`."""
    root = stage.git.cwd
    landing = Landing(str(root), f".bridge-merge-{secrets.token_hex(4)}")
    holding = root / landing.holding
    pending.note(landing=vars(landing))
    holding.mkdir(mode=0o700)
    try:
        (holding / ".gitignore").write_text("*\n")
        paths = nul_ended(each.path for each in changes if each.new.exists)
        stage.holding(tree).git("checkout-index", f"--prefix={holding.name}/new/", "-z", "--stdin", feed=paths)
        # This comes before git's own look, so that a save after either is seen.
        old = {each.path: digest_of(f"{root}/{each.path}") for each in changes if each.old.exists}
        arriving = [each for each in still_to_write(stage, changes) if each.new.exists]
        for each in arriving:
            _keep_permissions(root / each.path, holding / "new" / each.path, each)
        new = {each.path: digest_of(f"{holding}/new/{each.path}") for each in arriving}
        folders = {folder for path in new for folder in folders_above(path)}
        landing = Landing(str(root), holding.name, old, new, [each for each in folders if not (root / each).is_dir()])
        pending.note(landing=vars(landing))
        landing.apply()
        yield landing
    except BaseException as error:
        try:
            left = landing.undo()
        except OSError as cause:
            message = f"The merge failed and cannot be undone ({cause}). Your earlier files are in {holding / 'old'}."
            raise StorageError(message) from cause
        if left and isinstance(error, Exception):
            raise Conflict(f"{error} {left}") from error
        raise


def _keep_permissions(old: Path, new: Path, change: Difference) -> None:
    """Git knows only whether a file is executable, and a private one must stay private."""
    if change.old.exists and _kind(old) == _kind(new) == stat.S_IFREG:
        mode = old.lstat().st_mode & 0o777
        if change.old.mode != change.new.mode:
            mode = mode | (mode & 0o444) >> 2 if change.new.mode == EXECUTABLE else mode & 0o666
        new.chmod(mode)
