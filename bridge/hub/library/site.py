"""The folders in which a session's library is looked for, and which files there the hub may read unasked."""

import functools
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.control.trust import has_trusted_files, is_trusted_folder
from bridge.hub.git.layout import repository_root
from bridge.hub.machine.disk import RealDisk
from bridge.hub.rules.book import InForce
from bridge.model import textfiles
from bridge.model.calls import Read
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.model.places import Places, is_within
from bridge.model.sessions import Session
from bridge.policy.decide import decide
from bridge.policy.facts import Facts
from bridge.policy.paths import is_saved, is_secret

MAX_BYTES = 1 << 20
_TEXT_ENDINGS = (".md", ".markdown", ".mdc", ".mdx", ".txt", ".rst", ".toml", "rules")


class UnusableFile(Exception):
    """The message is a sentence about a file, which it calls "it"."""


@dataclass
class Site:
    context: Context
    places: Places
    _is_trusted: Callable[[], bool]
    _rules: Callable[[], InForce | None] = lambda: None

    @classmethod
    def of_session(cls, context: Context, session: Session) -> "Site":
        places = context.places_of(session)
        return cls(context, places, lambda: has_trusted_files(context, session), lambda: context.rules_of(session))

    @classmethod
    def of_folder(cls, context: Context, folder: str) -> "Site":
        return cls(context, context.places(folder, ""), lambda: is_trusted_folder(context, folder))

    @functools.cached_property
    def trusted(self) -> bool:
        return self._is_trusted()

    @functools.cached_property
    def own_folders(self) -> list[Path]:
        """From the workspace up to the top of its repository."""
        return self._upwards(self.places.workspace)

    @functools.cached_property
    def origin_folders(self) -> list[Path]:
        """The same for the project behind a worktree, which has the files that git does not track."""
        return self._upwards(self.places.origin) if self.places.origin else []

    def _upwards(self, start: str) -> list[Path]:
        """What lies in home itself is the user's, and a repository of dotfiles is no project."""
        folder, home = Path(start), Path(os.path.realpath(self.places.home))
        top = repository_root(folder)
        top = top if top and not home.is_relative_to(top) else folder
        return [each for each in (folder, *folder.parents) if each.is_relative_to(top) and each != home]

    def origin_of(self, folder: Path) -> Path | None:
        if not (self.own_folders and self.origin_folders):
            return None
        return self.origin_folders[-1] / folder.relative_to(self.own_folders[-1])

    def is_of_origin(self, path: Path) -> bool:
        inside = [any(map(path.is_relative_to, each[-1:])) for each in (self.origin_folders, self.own_folders)]
        return inside == [True, False]

    def is_missing_here(self, path: Path) -> bool:
        """Takes a file of the project behind a worktree. The worktree's own copy stands for it."""
        return self.is_of_origin(path) and not os.path.lexists(
            self.own_folders[-1] / path.relative_to(self.origin_folders[-1])
        )

    def is_in_project(self, path: str) -> bool:
        return any(is_within(path, str(each)) for each in (*self.own_folders[-1:], *self.origin_folders[-1:]))

    def check(self, path: Path, of_project: bool) -> str:
        """Returns where `path` really is. A project's links came with a clone, so they could point at anything."""
        trail = RealDisk().trail(str(path))
        real = trail[-1]
        if any(is_secret(each, self.places) for each in trail):
            raise UnusableFile("It is a secret, or a link to one.")
        if of_project and not self.is_in_project(real):
            if is_saved(real, self.places) or is_within(real, self.places.data):
                raise UnusableFile("It leads to the saved work of a session.")
            if not (any(is_within(real, each) for each in self.places.readable) or self.trusted):
                raise UnusableFile("It leads out of a project that is not trusted. `bridge trust` allows that.")
        if self._facts.rules and decide(Read((str(path),)), Mode.FULL, self._facts).ruling is Ruling.DENY:
            raise UnusableFile("A rule denies reading it.")
        return real

    @functools.cached_property
    def _facts(self) -> Facts:
        facts = self.context.facts(self.places, rules=self._rules())
        return replace(facts, external_directory=Ruling.ALLOW)

    def read(self, path: Path, of_project: bool) -> str:
        """With Unix line endings."""
        real = self.check(path, of_project)
        if not os.path.exists(path):
            raise UnusableFile("It is a link that leads nowhere.")
        if os.path.basename(real) != path.name and not real.lower().endswith(_TEXT_ENDINGS):
            raise UnusableFile(f"It is a link to {os.path.basename(real)}, which is not a document.")
        try:
            # A pipe would block, and a link may have been put there since the check.
            with open(os.open(real, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    raise UnusableFile("It is not a regular file.")
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UnusableFile(f"It cannot be read: {error.strerror}.") from None
        if len(data) > MAX_BYTES:
            raise UnusableFile(f"It is larger than {MAX_BYTES >> 20} MiB.")
        text = textfiles.decode(data, "replace")
        if "\0" in text:
            raise UnusableFile("It is not text.")
        return text.replace("\r\n", "\n").replace("\r", "\n")
