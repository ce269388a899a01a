"""Making a commit in the person's name, and moving their branch and index to it together."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from bridge.hub.git.differences import Difference, listed
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import nul_ended
from bridge.hub.git.stage import Stage
from bridge.model.changes import Commit
from bridge.model.errors import Conflict, InvalidInput

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Committer:
    """Exists while the repository's index is locked."""

    def __init__(self, stage: Stage, lock: BinaryIO) -> None:
        self._stage, self._repository, self._lock = stage, stage.repository, lock
        self.head = self._repository.commit_named("HEAD")
        self.head_tree = stage.tree_of(self.head)
        self.index = stage.holding_index()
        """Becomes the repository's index."""
        self.published = False
        if unmerged := self.index.unmerged():
            raise Conflict(f"There are unresolved conflicts in {listed(unmerged)}. Resolve them with git first.")
        if not all(stage.git.ask("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")):
            raise InvalidInput(
                'Git does not know who you are. Run `git config --global user.name "Your Name"` and '
                "`git config --global user.email you@example.com`."
            )

    def prepare(self, changes: Sequence[Difference], message: str) -> Commit:
        """Of HEAD with these changes. Nothing refers to it yet."""
        if "\0" in message:
            raise InvalidInput("A commit message cannot hold a NUL character.")
        self._refuse_unfiltered(changes)
        draft, git = self._stage.holding(self.head), self._stage.git
        draft.put(each.new for each in changes)
        text = git.raw("stripspace", feed=message.encode(errors="replace"))
        signing = ("-S",) if git.ask("config", "--bool", "commit.gpgsign") == "true" else ()
        made = git("commit-tree", *signing, *(("-p", self.head) if self.head else ()), draft.tree(), feed=text)
        return Commit(id=made, subject=" ".join(text.decode().partition("\n\n")[0].split("\n")).strip())

    def _refuse_unfiltered(self, changes: Sequence[Difference]) -> None:
        """The filter that was not run may be the one that encrypts the file."""
        if not (skipped := self._repository.settings.skipped_filters):
            return
        paths = nul_ended(each.path for each in changes if each.new.exists)
        fields = self.index.git("check-attr", "-z", "--stdin", "filter", feed=paths).split("\0")[:-1]
        if filtered := [path for path, name in zip(fields[::3], fields[2::3], strict=True) if name in skipped]:
            raise Conflict(
                f"The repository's own config names a filter for {listed(filtered)}, and bridge does not run those. "
                "Commit with git instead."
            )

    def publish(self, commit: Commit) -> None:
        repository = self._repository
        git = repository.writing("HEAD", repository.head_ref() or "HEAD")
        self.index.refresh()
        self._lock.write(self.index.index.read_bytes())
        self._lock.flush()
        written = self.index.index.stat().st_mtime_ns
        os.utime(self._lock.fileno(), ns=(written, written))
        git("update-ref", "-m", f"commit: {commit.subject[:200]}", "HEAD", commit.id, self.head or "")
        os.replace(self._lock.name, repository.own / "index")
        self.published = True


@contextlib.contextmanager
def committing(stage: Stage) -> Iterator[Committer]:
    _refuse_if_busy(stage.repository)
    path, committer = stage.repository.own / "index.lock", None
    try:
        lock = path.open("xb")
    except FileExistsError:
        raise Conflict(
            f"Git's index is locked. Wait for the other git command to finish or, if none is running, delete {path}."
        ) from None
    try:
        with lock:
            committer = Committer(stage, lock)
            yield committer
    finally:
        if not (committer and committer.published):
            path.unlink(missing_ok=True)


def _refuse_if_busy(repository: Repository) -> None:
    for name, command in _UNDER_WAY.items():
        if (repository.own / name).exists():
            raise Conflict(
                f"A {command} is in progress in {repository.root}. Finish it with `git {command} --continue`, or "
                f"drop it with `git {command} --abort`."
            )
