"""One rules file. It is read again whenever it has changed, and a broken one is never written to."""

import contextlib
import errno
import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from bridge.hub.rules import text
from bridge.model import textfiles
from bridge.model.decisions import Ruling
from bridge.model.errors import Conflict, StorageError
from bridge.model.rules import StandingRule, Trust
from bridge.policy.patterns import quoted

_LARGEST = 1 << 20


def unclear(rule: StandingRule) -> str:
    """Says what is wrong with a rule, and what holds until it is mended."""
    held = "Until it is mended, every call that it could be about needs a card."
    meanwhile = "It allows only that very text." if rule.decision is Ruling.ALLOW else held
    return f"{refusal(rule)} {meanwhile}"


def refusal(rule: StandingRule) -> str:
    return f"{quoted(rule.pattern)} is unclear. {rule.problem}."


class RuleFile:
    def __init__(self, path: Path, home: str, of_project: bool = False) -> None:
        self.path = path
        self._home = home
        self._of_project = of_project
        self._stamp: tuple[int, ...] | None = None
        self.rules: tuple[StandingRule, ...] = ()
        """The last good ones."""
        self.trusts: tuple[Trust, ...] = ()
        self.problem: str | None = None
        """What was wrong with the file when it was last looked at."""
        self.unclear: tuple[str, ...] = ()
        """A sentence on each of `rules` that cannot be understood."""

    def refreshed(self) -> "RuleFile":
        try:
            status = self.path.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            stamp = (error.errno or 0,)
        if stamp == self._stamp:
            return self
        try:
            entries = self._load()[2]
            said = dict.fromkeys(entry.rule for entry in entries)
            self.unclear = tuple(
                f"{self.path}, line {entry.lines.start + 1}: {unclear(entry.rule)}"
                for entry in entries
                if isinstance(entry.rule, StandingRule) and entry.rule.problem
            )
            self.rules = tuple(each for each in said if isinstance(each, StandingRule))
            self.trusts = tuple(each for each in said if isinstance(each, Trust))
            self._stamp, self.problem = stamp, None
        except text.BrokenRules as error:
            self._stamp, self.problem = stamp, f"{self.path}, {error}"
        except OSError as error:  # It may pass with no change to the file, so the next call tries again.
            self._stamp, self.problem = None, f"Cannot read {self.path}: {error.strerror}."
        return self

    def _load(self) -> tuple[bytes, str, list[text.RuleEntry]]:
        """Gives the file's bytes, its text and its rules."""
        raw = _read(self.path)
        try:
            content = textfiles.decode(raw)
        except textfiles.NotText as error:
            raise text.BrokenRules(error.line, "This is not UTF-8. Save it so.") from None
        return raw, content, text.parse(content, self._home, self._of_project)

    def rewrite(self, change: Callable[[str, list[text.RuleEntry]], str]) -> None:
        target = Path(os.path.realpath(self.path))  # A link into the user's dotfiles stays a link.
        try:
            with _locked(target.parent):
                raw, before, entries = self._load()
                after = change(before, entries)
                text.parse(after, self._home)
                textfiles.write_atomically(target, textfiles.encode_like(raw, after), sync=True)
        except text.BrokenRules as error:
            raise Conflict(f"The rules were not changed. First mend {self.path}, {error}") from None
        except OSError as error:
            raise StorageError(f"The rules were not changed. Cannot write {self.path}: {error.strerror}.") from error
        self._stamp = None
        self.refreshed()


def _read(path: Path) -> bytes:
    """A repository can put anything at that path, such as a pipe that never ends."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST:
        raise OSError(errno.EINVAL, "it must be a regular file of at most 1 MiB")
    with path.open("rb") as file:
        return file.read(_LARGEST)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps out another bridge process that saves at the same moment."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
