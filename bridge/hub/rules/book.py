"""The rules in force. The file is read again whenever it has changed, and a broken one is never written to."""

import codecs
import contextlib
import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bridge.hub.rules import text
from bridge.model.errors import Conflict, NotFound, StorageError
from bridge.model.rules import ListedRule, RuleList, StandingRule


class RuleBook:
    def __init__(self, file: Path, home: str) -> None:
        self._file = file
        self._home = home
        self._stamp: tuple[int, ...] | None = None
        self._rules: tuple[StandingRule, ...] = ()
        self.problem: str | None = None
        """What was wrong with the file when it was last looked at."""

    def for_project(self, project: str) -> tuple[StandingRule, ...]:
        self._refresh()
        return tuple(rule for rule in self._rules if rule.project in (None, project))

    def listing(self) -> RuleList:
        self._refresh()
        rules = [
            ListedRule(id=rule.id, decision=rule.decision, summary=rule.summary(self._home), project=rule.project)
            for rule in self._rules
        ]
        return RuleList(rules=rules, problem=self.problem, file=str(self._file))

    def add(self, rules: Sequence[StandingRule]) -> None:
        def change(before: str, entries: list[text.Entry]) -> str:
            known = {entry.rule for entry in entries}
            return text.with_rules(before or text.NEW_FILE, [rule for rule in rules if rule not in known], self._home)

        self._rewrite(change)

    def remove(self, *ids: str) -> None:
        def change(before: str, entries: list[text.Entry]) -> str:
            for missing in sorted(set(ids) - {entry.rule.id for entry in entries}):
                raise NotFound(f"There is no rule {missing}. `bridge rules list` shows them.")
            return text.without(before, [entry for entry in entries if entry.rule.id in ids])

        self._rewrite(change)

    def _refresh(self) -> None:
        try:
            status = self._file.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            stamp = (error.errno or 0,)
        if stamp == self._stamp:
            return
        try:
            self._rules = tuple(dict.fromkeys(entry.rule for entry in self._load()[2]))
            self._stamp, self.problem = stamp, None
        except text.BrokenRules as error:
            self._stamp, self.problem = stamp, f"{self._file}, {error}"
        except OSError as error:  # may pass with no change to the file, so the next call tries again
            self._stamp, self.problem = None, f"Cannot read {self._file}: {error.strerror}."

    def _load(self) -> tuple[bytes, str, list[text.Entry]]:
        """The byte order mark, the text after it, and its rules."""
        try:
            raw = self._file.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            raw = b""
        mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        try:
            content = raw.decode().removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise text.BrokenRules(raw.count(b"\n", 0, error.start) + 1, "This is not UTF-8. Save it so.") from None
        return mark, content, text.parse(content, self._home)

    def _rewrite(self, change: Callable[[str, list[text.Entry]], str]) -> None:
        target = Path(os.path.realpath(self._file))  # a link into the user's dotfiles stays a link
        try:
            with _locked(target.parent):
                mark, before, entries = self._load()
                after = change(before, entries)
                text.parse(after, self._home)
                _replace(target, mark + after.encode())
        except text.BrokenRules as error:
            raise Conflict(f"The rules were not changed. First mend {self._file}, {error}") from None
        except OSError as error:
            raise StorageError(f"The rules were not changed. Cannot write {self._file}: {error.strerror}.") from error
        self._stamp = None
        self._refresh()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Against another bridge process that saves at the same moment."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(target: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f"{target.name}-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
