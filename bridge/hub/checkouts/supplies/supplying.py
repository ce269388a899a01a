"""Giving a new worktree its submodules, its included files and the project's dependencies.

Each is copied beside the worktree, noted, and then renamed into it. So it is there whole or not at all, and after a
crash the next attempt does what is left.
"""

import contextlib
import logging
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bridge.hub.checkouts.supplies import finding, submodules
from bridge.hub.checkouts.supplies.copying import Copier, CopyHalted
from bridge.hub.checkouts.supplies.finding import Installed
from bridge.hub.checkouts.supplies.head_start import FolderCopy
from bridge.hub.checkouts.supplies.relocating import Relocation
from bridge.hub.git import supplied
from bridge.hub.git.differences import folders_above, listed, printable
from bridge.hub.git.removal import delete
from bridge.hub.git.repository import Repository, read_regular
from bridge.hub.git.running import failure, nul_ended, without_programs_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.supplied import GivenSubmodule, Supplied
from bridge.hub.git.work import repository_of
from bridge.model import textfiles
from bridge.model.errors import BridgeError
from bridge.model.worktrees import Worktree

log = logging.getLogger(__name__)

INCLUDE_FILE = ".worktreeinclude"
_MAX_PROBLEMS = 10


def supply(worktree: Worktree, env: Mapping[str, str]) -> None:
    """Does nothing for a worktree that has had its supplies. Blocks."""
    checkout = worktree.path
    with contextlib.suppress(FileNotFoundError, CopyHalted), supplied.locked(checkout):
        record = supplied.read(checkout)
        if not (record and supplied.due_mark(checkout).exists() and os.path.isdir(checkout)):
            return
        supplied.stop_mark(checkout).unlink(missing_ok=True)
        # A fork's source can have been merged since, or still be waiting for its own.
        source = record.source if os.path.isdir(record.source) else worktree.origin
        with contextlib.suppress(FileNotFoundError):
            above = supplied.ordered_for(source)
            # A fork learns only after the order that it holds a stranger's code.
            supply(above.model_copy(update={"trusted_commit": above.trusted_commit or worktree.trusted_commit}), env)
        supplier = _Supplier(
            worktree, record, Path(source), without_programs_in(env, checkout, source, worktree.origin)
        )
        supplier.run()
        delete(supplied.ahead_folder(checkout))
        if problems := supplier.problems:
            more = [f"There are {len(problems) - _MAX_PROBLEMS} more."] * (len(problems) > _MAX_PROBLEMS)
            text = printable(" ".join([*problems[:_MAX_PROBLEMS], *more]))
            textfiles.write_atomically(supplied.folder_of(checkout) / "problems", text)
        supplied.due_mark(checkout).unlink()


class _Supplier:
    def __init__(self, worktree: Worktree, record: Supplied, source: Path, env: Mapping[str, str]) -> None:
        self.problems: list[str] = []
        self._worktree, self._record, self._source, self._env = worktree, record, source, env
        self._root = Path(worktree.path)
        self._incoming = supplied.folder_of(worktree.path) / "incoming"
        relocation = Relocation({worktree.origin: worktree.path, str(source): worktree.path})
        self._copier = Copier(supplied.stop_mark(worktree.path).exists, relocation, not worktree.is_strangers)

    def run(self) -> None:
        with self._attempt("Its dependencies and included files"):
            if (repository := repository_of(self._worktree, self._env)) is None:
                return
            with stage_of(repository, keep_objects=False) as stage:
                self._submodules(stage, self._worktree)
                is_persons = not self._source.is_relative_to(self._root.parents[1])
                found = list(
                    finding.installed_in(self._source, self._root, self._env, is_persons, self._record.dependencies)
                )
                ignored = _ignored(stage, [each.path + "/" * each.is_folder for each in found if each.if_ignored])
                found = [each for each in found if not each.if_ignored or each.path in ignored]
                folders = [each for each in found if each.is_folder]
                with self._attempt(f"The files of {INCLUDE_FILE}"):
                    self._files(self._included(stage, {*self._record.dependencies, *(each.path for each in folders)}))
            self._files([each.path for each in found if not each.is_folder])
            for each in folders:
                with self._attempt(each.path):
                    self._dependencies(each)
            other = {name for each in folders for name in finding.other_lock_files(self._source, self._root, each.path)}
            if other:
                self.problems.append(
                    f"The dependencies were installed for another version of {listed(other)}, and may need an install."
                )

    @contextlib.contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        """One failure costs only that part."""
        try:
            delete(self._incoming)
            yield
        except CopyHalted:
            raise
        except Exception as error:
            if not isinstance(error, OSError | BridgeError):
                log.exception("Could not supply %s", self._root)
            reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            self.problems.append(f"{what} could not be copied into the worktree: {reason.rstrip('.')}.")
        finally:
            delete(self._incoming)

    def _is_free(self, path: str) -> bool:
        """The worktree's branch can have a link or a file where the project has a folder."""
        above = [self._root / folder for folder in folders_above(path)]
        is_blocked = any(os.path.islink(each) or os.path.isfile(each) for each in above)
        return not (is_blocked or os.path.lexists(self._root / path))

    def _place(self, copy: Path, path: str) -> None:
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        copy.rename(self._root / path)

    def _submodules(self, stage: Stage, worktree: Worktree | None) -> None:
        outer = stage.repository
        for pinned in submodules.pinned_in(stage, worktree):
            place, git_folder = outer.root / pinned.path, outer.own / "modules" / pinned.name
            path = str(place.relative_to(self._root))
            with self._attempt(f"The submodule {path}"):
                if place.resolve() != place or not (
                    source := submodules.checked_out_at(self._source / path, self._env)
                ):
                    continue
                is_ours = path in self._record.submodules or not os.path.lexists(git_folder)
                # A name such as `a/hooks` would put one repository into another's own folders.
                is_nested = any((outer.own / "modules" / each / "HEAD").exists() for each in folders_above(pinned.name))
                if is_ours and not is_nested and git_folder.resolve() == git_folder and not any(place.glob("*")):
                    given = GivenSubmodule(git_folder=str(git_folder), commit=pinned.commit)
                    self._submodule(source, path, given)
                if (place / ".gitmodules").exists() and (inner := submodules.checked_out_at(place, self._env)):
                    with stage_of(inner, keep_objects=False) as inner_stage:
                        self._submodules(inner_stage, None)

    def _submodule(self, source: Repository, path: str, given: GivenSubmodule) -> None:
        self._record.submodules[path], git_folder = given, Path(given.git_folder)
        self._record.save(self._worktree.path)
        try:
            copier = replace(self._copier, relocation=None)
            submodules.clone(source, given.commit, git_folder, self._root / path, self._incoming, copier)
            given.since = supplied.next_tick(self._worktree.path)
            self._record.save(self._worktree.path)
            self._place(self._incoming, path)
        except BaseException:
            delete(git_folder)
            raise
        if submodules.has_edits(source):
            self.problems.append(f"The submodule {path} is at its commit, without your uncommitted changes in it.")

    def _included(self, stage: Stage, dependencies: Collection[str]) -> list[str]:
        """The source's list counts, and never that of the branch from which the worktree starts."""
        if not self._copier.keys or not (found := read_regular(self._source / INCLUDE_FILE)):
            return []
        (patterns := stage.new_folder() / "patterns").write_text(textfiles.decode(found[0], "replace"), "utf-8")
        git = stage.holding_index().at(self._source).git
        skipped = [*dependencies, *(f"{each.relative_to(self._source)}" for each in self._own_data())]
        excluded = (f":(exclude,literal){path}" for path in skipped)
        named = git.fields(
            "ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}", "--", ".", *excluded
        )
        paths = [path for path in named if path[-1] != "/" and self._is_free(path)]
        ignored = _ignored(stage, paths)
        # A folder can ignore itself, by a `.gitignore` that comes along with it.
        own_rules = {os.path.dirname(path) for path in paths if os.path.basename(path) == ".gitignore"}
        ignored_there = _ignored(stage.at(self._source), [path for path in paths if path not in ignored])
        ignored |= {path for path in ignored_there if not own_rules.isdisjoint(folders_above(path))}
        if exposed := ignored_there - ignored:
            self.problems.append(f"Git would not ignore {listed(exposed)} on this branch, so the worktree lacks that.")
        return sorted(ignored, key=lambda path: os.path.basename(path) != ".gitignore")

    def _own_data(self) -> list[Path]:
        data = self._root.parents[2]
        return [data] if data != self._source and data.is_relative_to(self._source) else []

    def _files(self, paths: list[str]) -> None:
        if not (paths := [path for path in paths if self._is_free(path)]):
            return
        self._incoming.mkdir()
        copies = {}
        for number, path in enumerate(paths):
            try:
                self._copier.copy(self._source / path, copy := self._incoming / str(number))
                self._record.files[path], copies[path] = supplied.fingerprint(copy), copy
            except FileNotFoundError:
                continue
            except PermissionError:
                self.problems.append(f"{path} cannot be read, so the worktree lacks it.")
        self._record.save(self._worktree.path)
        for path, copy in copies.items():
            self._place(copy, path)

    def _dependencies(self, item: Installed) -> None:
        if not self._is_free(item.path):
            return
        copy = FolderCopy.of(item, self._worktree, self._source)
        try:
            copy.made_ahead.rename(self._incoming)
        except FileNotFoundError:
            copy.make(self._incoming)
        if self._incoming.is_symlink() or not self._incoming.is_dir():  # It was replaced meanwhile.
            return
        # With this, no `.gitignore` of any branch can make it part of the work.
        delete(self._incoming / ".gitignore")
        (self._incoming / ".gitignore").write_text("*\n")
        self._record.originals[item.path] = str(item.source)
        self._record.dependencies[item.path] = supplied.next_tick(self._worktree.path)
        self._record.save(self._worktree.path)
        self._place(self._incoming, item.path)


def _ignored(stage: Stage, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    # A leading colon would be taken for magic.
    done = stage.git.attempt("check-ignore", "--no-index", "-z", "--stdin", feed=nul_ended(f"./{p}" for p in paths))
    if done.returncode > 1:
        raise failure("check-ignore", done)
    return {name[2:].removesuffix("/") for name in os.fsdecode(done.stdout).split("\0")[:-1]}
