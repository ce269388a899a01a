"""Listing and reading a session's files for a person. The agent shapes these folders, and can change them meanwhile."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git.differences import printable
from bridge.hub.git.running import Git, nul_ended, without_programs_in
from bridge.model.browsing import FolderEntry, FolderView
from bridge.model.errors import BridgeError, InvalidInput, NotFound
from bridge.model.places import Places, is_within
from bridge.policy.paths import is_secret

MAX_ENTRIES = 5000
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


@dataclass(frozen=True, slots=True)
class Browsed:
    """What can be browsed: the workspace, its repository and the granted folders, less the secrets. It blocks."""

    places: Places
    env: Mapping[str, str]
    former: str | None = None
    """The removed worktree for which the workspace now stands, so that old answers' paths still lead somewhere."""

    def named(self, path: str) -> str:
        top = self.places.workspace
        if self.former and is_within(path, self.former):
            path = top + path.removeprefix(self.former)
        elif is_within(path, "~"):
            path = self.places.home + path[1:]
        return os.path.normpath(os.path.join(top, path))

    def shown(self, path: str) -> str:
        named, top = self.named(path), self.places.workspace
        return named[len(top) :].lstrip("/") if is_within(named, top) else named

    def real(self, path: str) -> str:
        """Raises if the path may not be opened. It need not exist."""
        if "\0" in path or printable(path) != path:
            raise InvalidInput("That name is not UTF-8, or holds a character that no path can.")
        real = os.path.realpath(named := self.named(path))
        if refusal := self._refusal(named, real):
            raise InvalidInput(f"{self.shown(path) or '.'} {refusal}.")
        return real

    def _refusal(self, named: str, real: str) -> str | None:
        places = self.places
        roots = [root for root in (places.workspace, places.repository, *places.folders) if root]
        if not any(is_within(real, root) for root in roots):
            is_link = any(is_within(named, root) for root in roots)
            return f"{'is a link that leads' if is_link else 'lies'} outside the session's folders"
        if is_secret(real, places) or (named != real and is_secret(named, places)):
            return "is a secret, which bridge does not show"
        return None

    def is_file(self, path: str) -> bool:
        try:
            return os.path.isfile(self.real(path))
        except InvalidInput:
            return False

    @contextlib.contextmanager
    def _opened(self, path: str) -> Iterator[int]:
        """Goes name by name and follows no link, since one could have been put there after the path was judged."""
        *folders, name = self.real(path).split("/")
        passing = getattr(os, "O_PATH", os.O_RDONLY) | os.O_NOFOLLOW | os.O_DIRECTORY
        try:
            with contextlib.ExitStack() as closing:
                closing.callback(os.close, descriptor := os.open("/", passing))
                for each in folders[1:]:
                    closing.callback(os.close, descriptor := os.open(each, passing, dir_fd=descriptor))
                mode = os.stat(name or ".", dir_fd=descriptor, follow_symlinks=False).st_mode
                if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                    raise InvalidInput(f"{self.shown(path)} is neither a file nor a folder.")
                closing.callback(os.close, descriptor := os.open(name or ".", _FLAGS, dir_fd=descriptor))
                yield descriptor
        except (FileNotFoundError, NotADirectoryError):
            raise NotFound(f"There is no {self.shown(path) or 'folder'} in {self.places.workspace}.") from None
        except OSError as error:
            raise InvalidInput(f"Cannot read {self.shown(path) or '.'}: {error.strerror}.") from None

    def read(self, path: str, most: int) -> tuple[bytes, int]:
        """Returns the file's start, and its whole size."""
        with self._opened(path) as descriptor:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                raise InvalidInput(f"{self.shown(path) or '.'} is a folder.")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(min(most, status.st_size)), status.st_size

    def listing(self, path: str) -> FolderView:
        with self._opened(path) as descriptor:
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                raise InvalidInput(f"{self.shown(path)} is a file.")
            with os.scandir(descriptor) as entries:
                found = [(each.name, _is_folder(each), each.is_symlink()) for each in entries if each.name != ".git"]
        found.sort(key=lambda each: (not each[1], _in_natural_order(each[0]), each[0]))
        shown, named, real = self.shown(path), self.named(path), self.real(path)
        ignored = self._ignored(real, [name for name, _, _ in found[:MAX_ENTRIES]])

        def entry(name: str, folder: bool, link: bool) -> FolderEntry:
            target, text = os.path.join(real, name), printable(name)
            refusal = self._refusal(os.path.join(named, name), os.path.realpath(target) if link else target)
            refusal = refusal if text == name else "has a name that is not UTF-8"
            return FolderEntry(
                name=text,
                path=os.path.join(shown, text),
                folder=folder and not (link and refusal),
                link=link,
                ignored=name in ignored,
                refusal=refusal and f"It {refusal}.",
            )

        listed = [entry(*each) for each in found[:MAX_ENTRIES]]
        return FolderView(path=shown, entries=listed, more=len(found) - len(listed))

    def _ignored(self, folder: str, names: list[str]) -> set[str]:
        git = Git.of_user(Path(folder), without_programs_in(self.env, self.places.repository or self.places.workspace))
        try:
            # With `./`, a name that starts with a colon is no pathspec magic.
            done = git.attempt("check-ignore", "-z", "--stdin", feed=nul_ended(f"./{name}" for name in names))
        except BridgeError:
            return set()
        return {name[2:] for name in os.fsdecode(done.stdout).split("\0")}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself.
        return False


def _in_natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())
