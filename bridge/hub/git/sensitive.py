"""Finding the files of a repository that no commit or push takes unasked, for the policy."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bridge.hub.git import differences
from bridge.hub.git.differences import Difference, shown
from bridge.hub.git.hooks import Hooks
from bridge.hub.git.key_files import key_files, key_files_on_disk
from bridge.hub.git.personal import PersonalWork, personal_work
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import private_repository
from bridge.model.commits import Place, RepositoryFacts, Sensitive
from bridge.model.errors import BridgeError
from bridge.model.worktrees import Worktree

_MAX_COMMITS = 2000


def aliases_in(folder: str, env: Mapping[str, str]) -> dict[str, str]:
    with contextlib.suppress(BridgeError):
        git = Git.of_user(Path(folder), without_programs_in(env, folder))
        entries = (git.ask("config", "--null", "--get-regexp", r"^alias\.") or "").split("\0")[:-1]
        return {key.removeprefix("alias."): value for key, _, value in (each.partition("\n") for each in entries)}
    return {}


def facts_of(
    folder: str, worktree: Worktree | None, since: float, pushed: Sequence[str] | None, env: Mapping[str, str]
) -> RepositoryFacts:
    """`pushed` holds the words of the line's pushes, if it has any. `since` is when the session began."""
    try:
        with _repository_for(Path(folder), env) as repository, stage_of(repository, keep_objects=False) as stage:
            worktree = worktree if worktree and worktree.path == str(repository.root) else None
            personal = personal_work(stage, worktree)
            files = [*_uncommitted(stage, personal)]
            if pushed is not None:
                files += _among(stage, personal, _unpushed(repository, worktree, since, pushed), "unpushed")
            hooks = tuple(name for name in Hooks().names(repository) if name != "post-commit")
            return RepositoryFacts(str(repository.root), files, hooks)
    except (BridgeError, OSError) as error:
        return RepositoryFacts(folder, problem=str(error))


@contextlib.contextmanager
def _repository_for(folder: Path, env: Mapping[str, str]) -> Iterator[Repository]:
    """An empty one stands in for the one that `git init && git add -A && git commit` is about to make."""
    if repository := Repository.around(folder, env):
        yield repository
        return
    with tempfile.TemporaryDirectory(prefix="bridge-git-") as name:
        yield private_repository(folder if folder.is_dir() else Path(name), Path(name).resolve() / "git", env)


def _among(stage: Stage, personal: PersonalWork, changes: Sequence[Difference], place: Place) -> Iterator[Sensitive]:
    yield from (Sensitive(shown(path), "key", place) for path in key_files(stage, (each.new for each in changes)))
    yield from (Sensitive(shown(path), "personal", place) for path in personal.carried_by(changes))


def _uncommitted(stage: Stage, personal: PersonalWork) -> Iterator[Sensitive]:
    root, files, head = stage.git.cwd, stage.holding_index(), stage.tree_of(stage.repository.commit_named("HEAD"))
    yield from _among(stage, personal, files.since(head), "staged")
    unstaged = files.unstaged()
    ignored = files.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    on_disk: dict[Place, Iterable[str]] = {
        "modified": unstaged.modified,
        "untracked": unstaged.untracked,
        "ignored": ignored,
    }
    for place, paths in on_disk.items():
        yield from (Sensitive(shown(path), "key", place) for path in key_files_on_disk(root, paths))
    if not personal.changes:
        return
    sizes, untracked = personal.sizes(), set(unstaged.untracked)
    # Storing every new file would be slow, and a copy of one of the person's has its size.
    suspects = (
        path for path in (*unstaged.modified, *untracked) if path in personal.changes or files.size_of(path) in sizes
    )
    files.take([*suspects], unstaged.deleted)
    present = personal.carried_by(files.since(head))
    yield from (
        Sensitive(shown(path), "personal", "untracked" if path in untracked else "modified") for path in present
    )
    as_at_start = stage.holding(head)
    as_at_start.put(each.new for each in personal.changes.values())
    yield from (
        Sensitive(shown(path), "personal", "stashed") for path in personal.carried_by(as_at_start.since(head)) - present
    )


def _unpushed(
    repository: Repository, worktree: Worktree | None, since: float, words: Sequence[str]
) -> list[Difference]:
    """What the session's commits that no remote has would bring, even if a later one takes it back."""
    sources = (word.lstrip("+").partition(":")[0] for word in words if word.isprintable() and word[:1] != "-")
    tips = [*filter(None, map(repository.commit_named, ("HEAD", *list(sources)[:20])))]
    tips += ["--branches"] if {"--all", "--mirror", "--branches"} & set(words) else []
    if not tips:
        return []
    theirs = Repository.around(Path(worktree.origin), repository.env) if worktree else None
    known = filter(None, [theirs.commit_named("HEAD") if theirs else None])
    span = (f"--max-count={_MAX_COMMITS}", f"--max-age={int(since)}", *tips, "--not", "--remotes", *known, "--")
    commits = repository.git.raw("rev-list", *span)
    options = ("--stdin", "-r", "--root", "--raw", "-z", "--no-renames", "--no-commit-id")
    return differences.parse(os.fsdecode(repository.git.raw("diff-tree", *options, feed=commits)).split("\0")[:-1])
