"""The copy of the workspace in which a plan's commands run, where no overlay can be mounted.

Each file has its real path below the copy's folder, so relative links between the session's folders hold, and taking
that prefix out of the output is all that it takes to make it read as the workspace's.
"""

import contextlib
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from bridge.model.places import is_within
from bridge.sandbox.bare import cloning, folders
from bridge.sandbox.control.supervisor.layout import holds_packages
from bridge.sandbox.trees import remove_tree

MOST_BYTES, MOST_FILES = 2 << 30, 200_000
_LINKED, _HIDDEN = 0, 1
"""In place of a file's stamp: the copy has a link to the real one, which is too large, or hidden."""
_CLOCK_STEP_NS = 20_000_000
_BUILT = ("target", "build", "dist", "out", "venv", "vendor", ".next", ".gradle")


@dataclass(slots=True)
class _CopiedFolder:
    """What a real folder held when it was last copied."""

    entries: "dict[str, int | _CopiedFolder]" = field(default_factory=dict)
    only_links: bool = False


class CopyAbandoned(Exception):
    pass


class PlanCopy:
    def __init__(self, folder: Path, most_bytes: int = MOST_BYTES, most_files: int = MOST_FILES) -> None:
        self.prefix = os.path.realpath(folder)
        self._most = most_bytes, most_files
        self._bytes_left, self._files_left = self._most
        self._shares_blocks = False
        self._known: dict[str, _CopiedFolder] = {}
        self._hidden: Collection[str] = ()
        self._blank: tuple[str, ...] = ()
        self._linked: list[str] = []
        self._move: Callable[[bytes], bytes] = bytes
        self._working, self.abandoned = threading.Lock(), threading.Event()

    @property
    def tops(self) -> list[str]:
        """The real folders of which there is a copy."""
        return list(self._known)

    def follow(self, tops: list[str], hidden: Collection[str], blank: Collection[str] = ()) -> list[str]:
        """Brings over what has changed in the real folders, and leaves the rest as the commands have made it.

        A `hidden` path becomes a link. Files at or below `blank` ones keep their size and dates, and have no content.
        Returns what was left out this time for its size. Blocks.
        """
        with self._working:
            os.makedirs(self.prefix, mode=0o700, exist_ok=True)
            self._hidden, self._blank, self._linked = {*hidden} - {*blank}, tuple(f"{each}/" for each in blank), []
            for top in self._known.keys() - tops:  # A grant has been taken back.
                with folders.made(self.prefix, os.path.dirname(top)) as above:
                    folders.remove(os.path.basename(top), above)
            self._known = {top: self._known.get(top) or _CopiedFolder() for top in tops}
            paths = re.compile(rb"(?<![\w./-])(?:%b)(?![\w.-])" % b"|".join(re.escape(os.fsencode(t)) for t in tops))
            self._move = lambda text: paths.sub(lambda found: os.fsencode(self.prefix) + found[0], text)
            for top, known in self._known.items():
                with folders.opened(top) as source, folders.made(self.prefix, top):
                    self._follow(source, top, known)
            return self._linked

    def rest(self, discard: bool) -> None:
        """Waits for copying that was abandoned. The next command takes that up where it stopped. Blocks."""
        with self._working:
            self.abandoned.clear()
            if discard:
                remove_tree(Path(self.prefix))
                self._known, (self._bytes_left, self._files_left) = {}, self._most

    def _follow(self, source: int, path: str, known: _CopiedFolder) -> None:
        found: dict[str, os.stat_result] = {}
        for name in os.listdir(source):
            with contextlib.suppress(FileNotFoundError):
                found[name] = os.lstat(name, dir_fd=source)
        with contextlib.ExitStack() as stack:
            held: list[int] = []

            def target() -> int:  # Only for a change, or a folder that a command has removed would come back.
                held[:] = held or [stack.enter_context(folders.made(self.prefix, path))]
                return held[0]

            for name in known.entries.keys() - found.keys():
                folders.remove(name, target())
                del known.entries[name]
            # What can be built or fetched again comes last, so that it is what a bound leaves out.
            for name in sorted(found, key=lambda name: (stat.S_ISDIR(found[name].st_mode), _is_derived(name))):
                if self.abandoned.is_set():
                    raise CopyAbandoned
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # The next command gets it.
                    self._follow_entry(source, f"{path}/{name}", found[name], known, target)

    def _follow_entry(
        self, source: int, path: str, status: os.stat_result, known: _CopiedFolder, target: Callable[[], int]
    ) -> None:
        name, is_folder = os.path.basename(path), stat.S_ISDIR(status.st_mode)
        is_blank = f"{path}/".startswith(self._blank)
        stamp = hash((status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns, is_blank)) | 2
        before, is_hidden = known.entries.get(name), path in self._hidden
        if before == _HIDDEN if is_hidden else before in (stamp, _LINKED):
            return
        try:
            if is_hidden or (before is None and known.only_links and not stat.S_ISLNK(status.st_mode)):
                folders.link(path, name, target())
                known.entries[name] = _HIDDEN if is_hidden else _LINKED
            elif before is None and not self._has_room(0 if is_folder else status.st_size, 1):
                self._leave_out(path, known, target())
            elif is_folder:
                with folders.opened(name, source) as inner:
                    self._follow_folder(inner, path, known, target)
            else:
                folders.remove(name, target())
                self._bring(source, path, status, target(), is_new=before is None)
                known.entries[name] = stamp
        except PermissionError:  # The command could not read it either, and gets the same error by a link.
            folders.link(path, name, target())
            known.entries[name] = _HIDDEN

    def _follow_folder(self, source: int, path: str, above: _CopiedFolder, target: Callable[[], int]) -> None:
        name = os.path.basename(path)
        is_store = name == "objects" and os.path.isfile(f"{os.path.dirname(path)}/HEAD")
        if not isinstance(known := above.entries.get(name), _CopiedFolder):
            folders.remove(name, target())
            os.mkdir(name, dir_fd=target())
            self._files_left -= 1
            # Half of a folder of packages would give a program two of each module that it imports by both ways.
            known = above.entries[name] = _CopiedFolder(only_links=holds_packages(name) and not self._fits(path))
            self._linked += [path] if known.only_links else []
            if is_store:  # Git reads the real objects, and writes its new ones here.
                with folders.made(self.prefix, f"{path}/pack"), folders.made(self.prefix, f"{path}/info") as info:
                    new = os.open("alternates", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=info)
                    with open(new, "wb") as alternates:
                        alternates.write(os.fsencode(f"{path}\n"))
        if not is_store:
            self._follow(source, path, known)

    def _bring(self, source: int, path: str, status: os.stat_result, target: int, is_new: bool) -> None:
        name = os.path.basename(path)
        self._files_left -= is_new
        if stat.S_ISLNK(status.st_mode):
            os.symlink(self._led_to(path, os.readlink(name, dir_fd=source)), name, dir_fd=target)
        elif stat.S_ISREG(status.st_mode) and f"{path}/".startswith(self._blank):
            cloning.make_blank(status, name, target)
        elif stat.S_ISREG(status.st_mode):
            # A second write within one step of the kernel's clock would leave the stamp as it is.
            time.sleep(_CLOCK_STEP_NS / 1e9 if 0 <= time.time_ns() - status.st_ctime_ns < _CLOCK_STEP_NS else 0)
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=source), "rb") as file:
                move = self._move if cloning.names_paths(path, status.st_size) else None
                self._shares_blocks |= cloning.copy_file(file.fileno(), name, target, move)
            self._bytes_left -= status.st_size if is_new else 0

    def _led_to(self, path: str, text: str) -> str:
        """A link leads to the copy of what it led to, or to the real thing if that has no copy."""
        place = os.path.normpath(os.path.join(os.path.dirname(path), text))
        if any(is_within(place, top) for top in self._known):
            return self.prefix + text if os.path.isabs(text) else text
        return text if os.path.isabs(text) else place

    def _leave_out(self, path: str, known: _CopiedFolder, target: int) -> None:
        folders.link(path, name := os.path.basename(path), target)
        known.entries[name] = _LINKED
        self._linked.append(path)

    def _has_room(self, size: int, files: int) -> bool:
        """No one file may take more than a quarter, or a data set would crowd out the code."""
        has_bytes = size <= min(self._bytes_left, self._most[0] // 4 if files == 1 else size)
        return files <= self._files_left and (self._shares_blocks or has_bytes)

    def _fits(self, top: str) -> bool:
        size, files = 0, 2
        for folder, subfolders, names in os.walk(top):
            files += len(subfolders) + len(names)
            with contextlib.suppress(OSError):
                size += 0 if self._shares_blocks else sum(os.lstat(f"{folder}/{name}").st_size for name in names)
            if not self._has_room(size, files):
                return False
        return True


def _is_derived(name: str) -> int:
    return 2 if holds_packages(name) else int(name in _BUILT)
