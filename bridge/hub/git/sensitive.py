"""Finding the files of a repository that no commit or push takes unasked, for the policy."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.git import differences
from bridge.hub.git.differences import Difference, printable
from bridge.hub.git.hooks import Hooks
from bridge.hub.git.key_files import key_files, key_files_on_disk
from bridge.hub.git.personal import PersonalWork, personal_work
from bridge.hub.git.repository import Repository
from bridge.hub.git.running import Git, without_programs_in
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import private_repository
from bridge.hub.settings.temporary import temporary_folder
from bridge.model.commits import Place, RepositoryFacts, Sensitive
from bridge.model.errors import BridgeError
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.worktrees import Worktree
from bridge.policy.guards.commits import COMMIT_HOOKS, PUSH_HOOKS
from bridge.policy.keys import is_key_file

_MAX_COMMITS = 2000


def aliases_in(folder: str, env: Mapping[str, str]) -> dict[str, str]:
    with contextlib.suppress(BridgeError):
        git = Git.of_user(Path(folder), without_programs_in(env, folder))
        entries = (git.ask("config", "--null", "--get-regexp", r"^alias\.") or "").split("\0")[:-1]
        return {key.removeprefix("alias."): value for key, _, value in (each.partition("\n") for each in entries)}
    return {}


@dataclass(frozen=True, slots=True)
class Line:
    """What a command does besides committing."""

    pushed: Sequence[str] | None
    """The words of its pushes, if it has any."""
    created: Sequence[str]
    """The files that it writes, and that do not exist yet."""
    inits: bool


def facts_of(
    folder: str, line: Line, session: Session, worktrees: Mapping[str, Worktree], env: Mapping[str, str]
) -> RepositoryFacts:
    """`worktrees` are those of all sessions, by path: a lead can commit in any."""
    try:
        with contextlib.ExitStack() as stack:
            repository = Repository.containing(Path(folder), env)
            if repository is None and line.inits and os.path.isdir(folder):
                # An empty one stands in for the one that `git init && git add -A && git commit` is about to make.
                scratch = Path(stack.enter_context(temporary_folder("git")))
                repository = private_repository(Path(folder), scratch.resolve() / "git", env)
            if repository is None:
                return RepositoryFacts(folder)
            stage = stack.enter_context(stage_of(repository, keep_objects=False))
            worktree = worktrees.get(str(repository.root))
            personal = personal_work(stage, worktree)
            files = [*_uncommitted(stage, personal), *_keys_to_come(stage, line.created)]
            if line.pushed is not None:
                unpushed = _unpushed(repository, worktree, session, line.pushed)
                files += among(stage, personal, unpushed, "unpushed")
            hooks = Hooks().names(repository, (*COMMIT_HOOKS, *PUSH_HOOKS))
            return RepositoryFacts(str(repository.root), files, hooks)
    except (BridgeError, OSError) as error:
        return RepositoryFacts(folder, problem=str(error))


def _keys_to_come(stage: Stage, created: Iterable[str]) -> Iterator[Sensitive]:
    root = str(stage.git.cwd)
    for path in (os.path.relpath(each, root) for each in created if is_within(each, root) and is_key_file(each)):
        yield Sensitive(
            printable(path), "key", "ignored" if stage.git.ask("check-ignore", f"./{path}") else "untracked"
        )


def among(stage: Stage, personal: PersonalWork, changes: Sequence[Difference], place: Place) -> Iterator[Sensitive]:
    yield from (Sensitive(printable(path), "key", place) for path in key_files(stage, (each.new for each in changes)))
    yield from (Sensitive(printable(path), "personal", place) for path in personal.carried_by(changes))


def _staged(files: Stage, head: str) -> list[Difference]:
    """Less what a merge in progress brings, and the empty entries that `git add -N` makes."""
    empty, merging = files.git("hash-object", "--stdin"), files.repository.commit_named("MERGE_HEAD")
    own = {each.path for each in files.since(merging or head)}
    return [each for each in files.since(head) if each.path in own and (each.old.exists or each.new.id != empty)]


def _uncommitted(stage: Stage, personal: PersonalWork) -> Iterator[Sensitive]:
    root, files, head = stage.git.cwd, stage.holding_index(), stage.tree_of(stage.repository.commit_named("HEAD"))
    yield from among(stage, personal, _staged(files, head), "staged")
    unstaged = files.unstaged()
    ignored = files.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    on_disk: dict[Place, Iterable[str]] = {
        "modified": unstaged.modified,
        "untracked": unstaged.untracked,
        "ignored": ignored,
    }
    for place, paths in on_disk.items():
        yield from (Sensitive(printable(path), "key", place) for path in key_files_on_disk(root, paths))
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
        Sensitive(printable(path), "personal", "untracked" if path in untracked else "modified") for path in present
    )
    as_at_start = stage.holding(head)
    as_at_start.put(each.new for each in personal.changes.values())
    yield from (
        Sensitive(printable(path), "personal", "stashed")
        for path in personal.carried_by(as_at_start.since(head)) - present
    )


def _unpushed(
    repository: Repository, worktree: Worktree | None, session: Session, words: Sequence[str]
) -> list[Difference]:
    """What the session's commits that no remote has would bring, even if a later one takes it back."""
    sources = (word.lstrip("+").partition(":")[0] for word in words if word.isprintable() and word[:1] != "-")
    tips = [*filter(None, map(repository.commit_named, ("HEAD", *list(sources)[:20])))]
    tips += ["--all"] if "--mirror" in words else ["--branches"] if {"--all", "--branches"} & set(words) else []
    tips += ["--tags"] if "--tags" in words else []
    if not tips:
        return []
    origin = Repository.containing(Path(worktree.origin), repository.env) if worktree else None
    theirs = filter(None, [origin.commit_named("HEAD"), worktree.start] if origin and worktree else [session.base])
    age = () if worktree else (f"--max-age={int(session.created_at)}",)
    span = ("--ignore-missing", f"--max-count={_MAX_COMMITS}", *age, *tips, "--not", "--remotes", *theirs, "--")
    commits = repository.git.raw("rev-list", *span)
    options = ("--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-renames", "--no-commit-id")
    return differences.parse(os.fsdecode(repository.git.raw("diff-tree", *options, feed=commits)).split("\0")[:-1])
