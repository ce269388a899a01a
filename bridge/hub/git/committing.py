"""Making a commit in the person's name, and moving their branch and index to it together."""

import contextlib
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bridge.hub.git import pending
from bridge.hub.git.differences import Difference, listed
from bridge.hub.git.repository import Repository, pointer_in, read_regular
from bridge.hub.git.running import Git
from bridge.hub.git.stage import Stage, stage_of
from bridge.model.changes import Commit
from bridge.model.errors import Conflict, InvalidInput

_NEW_INDEX = "index.bridge"


class Committer:
    """Can publish only while `committing` has the repository's index locked."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._repository = stage, stage.repository
        if trouble := self._repository.in_progress():
            raise Conflict(trouble)
        self.head = self._repository.commit_named("HEAD")
        self.head_tree = stage.tree_of(self.head)
        self.index = stage.holding_index()
        """Becomes the repository's index."""
        if unmerged := self.index.unmerged():
            raise Conflict(f"There are unresolved conflicts in {listed(unmerged)}. Resolve them with git first.")

    def prepare(self, changes: Sequence[Difference], message: str) -> Commit:
        """Of HEAD with these changes. Nothing refers to it yet."""
        self.check(changes, message)
        return self.make(self._stage.tree_with(self.head, (each.new for each in changes)), [self.head], message)

    def check(self, changes: Sequence[Difference], message: str) -> None:
        """Raises if bridge cannot commit these."""
        if "\0" in message:
            raise InvalidInput("A commit message cannot hold a NUL character.")
        if not all(self._stage.git.ask("var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")):
            raise InvalidInput(
                'Git does not know who you are. Run `git config --global user.name "Your Name"` and '
                "`git config --global user.email you@example.com`."
            )
        self._refuse_unfiltered(changes)

    def make(self, tree: str, parents: Sequence[str | None], message: str) -> Commit:
        text = self._stage.git.raw("stripspace", feed=message.encode(errors="replace"))
        made = self._commit_tree(self._stage.git, tree, parents, text)
        return Commit(id=made, subject=" ".join(text.decode().partition("\n\n")[0].split("\n")).strip())

    def copy(self, commit: Commit, tree: str, parent: str | None) -> Commit:
        """With the same author and message, as a rebase makes it."""
        options = ("-1", "--encoding=UTF-8", "--date=raw", "--format=%x00%an%x00%ae%x00%ad%x00%B")
        _, *author, text = self._repository.git.raw("rev-list", *options, commit.id, "--").split(b"\0", 4)
        name, email, date = map(os.fsdecode, author)
        git = self._stage.git.with_env(GIT_AUTHOR_NAME=name, GIT_AUTHOR_EMAIL=email, GIT_AUTHOR_DATE=f"@{date}")
        return Commit(id=self._commit_tree(git, tree, [parent], text.removesuffix(b"\n")), subject=commit.subject)

    @staticmethod
    def _commit_tree(git: Git, tree: str, parents: Sequence[str | None], text: bytes) -> str:
        signing = ("-S",) if git.ask("config", "--bool", "commit.gpgsign") == "true" else ()
        return git(
            "commit-tree", *signing, *(word for each in parents if each for word in ("-p", each)), tree, feed=text
        )

    def _refuse_unfiltered(self, changes: Sequence[Difference]) -> None:
        """The filter that was not run may be the one that encrypts the file."""
        if filtered := self.index.with_skipped_filter(each.path for each in changes if each.new.exists):
            raise Conflict(
                f"The repository's own config names a filter for {listed(filtered)}, and bridge does not run those. "
                "Commit with git instead."
            )

    def publish(self, commit: Commit, action: str = "commit") -> None:
        """The commit is made once the branch has moved. From then on, a crash is followed by `recover`."""
        repository = self._repository
        ref = repository.head_ref() or "HEAD"
        git = repository.writing("HEAD", ref)
        trees = self._stage.holding_index().tree(), self.index.tree()
        self.write_index()
        pending.note(publishing={"ref": ref, "commit": commit.model_dump(), "index": trees})
        git("update-ref", "-m", f"{action}: {commit.subject[:200]}", "HEAD", commit.id, self.head or "")
        self.replace_index()

    def write_index(self) -> None:
        self.index.refresh()
        new = self._repository.own / _NEW_INDEX
        new.unlink(missing_ok=True)
        with new.open("xb") as file:
            file.write(self.index.index.read_bytes())
            file.flush()
            os.utime(file.fileno(), ns=(self.index.index.stat().st_mtime_ns,) * 2)

    def replace_index(self) -> None:
        os.replace(self._repository.own / _NEW_INDEX, self._repository.own / "index")


def locked_out(repository: Repository) -> Conflict:
    return Conflict(
        "Git's index is locked. Wait for the other git command to finish or, if none is running, "
        f"delete {repository.own / 'index.lock'}."
    )


@contextlib.contextmanager
def committing(stage: Stage) -> Iterator[Committer]:
    repository, mark = stage.repository, f"bridge {secrets.token_hex(8)}"
    path, folders = (
        repository.own / "index.lock",
        [str(each) for each in (repository.root, repository.own, repository.common)],
    )
    # The mark tells this lock from that of another git. It is empty for the moment before the mark is written.
    pending.note(lock={"repository": folders, "marks": ["", mark]})
    try:
        lock = path.open("x")
    except FileExistsError:
        pending.note(lock={"repository": folders, "marks": []})
        raise locked_out(repository) from None
    try:
        with lock:
            lock.write(mark)
        pending.note(lock={"repository": folders, "marks": [mark]})
        yield Committer(stage)
    finally:
        _unlock(repository)


def _unlock(repository: Repository) -> None:
    for name in (_NEW_INDEX, "index.lock"):
        (repository.own / name).unlink(missing_ok=True)


def recover(notes: Mapping[str, Any], env: Mapping[str, str]) -> Commit | None:
    """Frees what a crash left locked. Returns the commit if it was made, and then has the index follow it."""
    if "lock" not in notes:
        return None
    root, own, common = map(Path, notes["lock"]["repository"])
    repository = Repository(root, own, common, env)
    if read_regular(own / "index.lock") and pointer_in(own / "index.lock") in notes["lock"]["marks"]:
        _unlock(repository)
    if not (publishing := notes.get("publishing")):
        return None
    commit, ref = Commit(**publishing["commit"]), publishing["ref"]
    # Git leaves these if it was killed with the hub.
    for lock in (own / "HEAD.lock", common / f"{ref}.lock"):
        if lock.is_file() and lock.resolve() == lock and pointer_in(lock) in ("", commit.id):
            lock.unlink()
    if not repository.is_ancestor(commit.id, ref):
        return None
    if repository.commit_named("HEAD") == commit.id and not repository.in_progress():
        before, after = publishing["index"]
        with stage_of(repository, keep_objects=True) as stage:
            restaged = {each.path for each in stage.holding_index().since(before)}
            if stale := [each.new for each in stage.between(before, after) if each.path not in restaged]:
                with committing(stage) as committer:
                    committer.index.put(stale)
                    committer.write_index()
                    committer.replace_index()
    return commit
