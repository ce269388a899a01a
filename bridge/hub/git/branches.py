"""A project's branches: listing them, finding the one that a person means, and naming a worktree's."""

import itertools
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.git.differences import printable
from bridge.hub.git.repository import Repository, pointer_in
from bridge.hub.git.running import disk_errors
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.worktrees import Base, BranchList, CurrentBranch, Worktree
from bridge.sandbox.control.provenance import OF_A_STRANGER

PREFIX = "bridge/"

_MAX_NAME = 40
_MAX_LISTED = 200
_NO_PART_OF_A_NAME = re.compile(r"\[hidden key: [^\]]*\]?|\w+://\S+|^/\w+(?=\s)|['\u2019]")


def slug_of(title: str) -> str:
    """Its first words, as part of a ref's name. Empty if it has none."""
    text = unicodedata.normalize("NFKD", _NO_PART_OF_A_NAME.sub("", title[:1000])).casefold()
    text = unicodedata.normalize("NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", text))
    slug = "-".join("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in text).split())
    return slug if len(slug) <= _MAX_NAME else slug[: _MAX_NAME + 1].rpartition("-")[0] or slug[:_MAX_NAME]


def log_entry(worktree: Worktree, action: str = "branch: made by bridge") -> str:
    """For a branch's reflog, by which a stranger's commits are known later under any name."""
    return f"{action} {OF_A_STRANGER}" if worktree.is_strangers else action


def _names(repository: Repository, *patterns: str) -> list[str]:
    """Newest first, without such pointers as `origin/HEAD`."""
    listed = repository.git("for-each-ref", "--sort=-committerdate", "--format=%(refname) %(symref)", *patterns)
    return [line[:-1] for line in listed.split("\n") if line.endswith(" ")]


def _taken(repository: Repository) -> set[str]:
    """A name on a remote would clash at the push, and one in the stash would claim another session's stash."""
    refs = _names(repository, f"refs/heads/{PREFIX}", "refs/remotes")
    stashed = re.findall(r"\t(?:WIP on|On) (\S+): ", pointer_in(repository.common / "logs/refs/stash"))
    return {name.partition(PREFIX)[2].partition("/")[0].casefold() for name in (*refs, *stashed)}


@disk_errors()
def named(repository: Repository, worktree: Worktree, title: str) -> Worktree:
    """Names the branch from the title, unless it has a name or has been used. `repository` is the worktree's."""
    old, slug = f"refs/heads/{worktree.branch}", slug_of(title)
    if not (slug and worktree.start and worktree.branch == PREFIX + worktree.name and repository.head_ref() == old):
        return worktree
    if repository.commit_named(old) != worktree.start or worktree.name.casefold() in {
        ref.rpartition("/")[2] for ref in _names(repository, "refs/remotes")
    }:
        return worktree
    taken = _taken(repository)
    candidates = itertools.chain([slug], (f"{slug}-{number}" for number in itertools.count(2)))
    # Another worktree can take a name at the same moment. `git branch -m` would rewrite the repository's config.
    for name in itertools.islice((each for each in candidates if each not in taken), 20):
        new = f"refs/heads/{PREFIX}{name}"
        git = repository.writing(old, new, "HEAD").with_settings("core.logAllRefUpdates=true")
        if git.ask("update-ref", "-m", log_entry(worktree), new, worktree.start, "") is not None:
            git("symbolic-ref", "HEAD", new)
            git.ask("update-ref", "--no-deref", "-d", old, worktree.start)
            return worktree.model_copy(update={"branch": PREFIX + name, "id": worktree.name})
    return worktree


def current_branch(folder: str, env: Mapping[str, str]) -> CurrentBranch:
    if not (Path(folder).is_dir() and (repository := Repository.containing(Path(folder), env))):
        return CurrentBranch()
    ref = repository.head_ref()
    return CurrentBranch(
        branch=ref and printable(ref.removeprefix("refs/heads/")), commit=repository.commit_named("HEAD")
    )


def listed_branches(repository: Repository, search: str) -> BranchList:
    refs = (*_names(repository, "refs/heads"), *_names(repository, "refs/remotes"))
    names = [name for ref in refs if search.casefold() in (name := ref.split("/", 2)[2]).casefold()]
    names = [name for name in names if printable(name) == name]
    ref = repository.head_ref()
    return BranchList(
        current=ref and printable(ref.removeprefix("refs/heads/")),
        branches=tuple(names[:_MAX_LISTED]),
        more=max(0, len(names) - _MAX_LISTED),
    )


def remotes_of(repository: Repository) -> list[str]:
    return repository.git("remote").split()


def check_name(repository: Repository, name: str) -> None:
    if (
        not name.isprintable()
        or name[:1] in "-@"
        or repository.git.ask("check-ref-format", f"refs/heads/{name}") is None
    ):
        raise InvalidInput(f"`base`: {name!r} is neither a branch's name nor a pull request, such as `#12`.")


def local_base(repository: Repository, name: str) -> Base | None:
    if not (commit := tip_of(repository, f"refs/heads/{name}")):
        return None
    merges = repository.git.ask("config", f"branch.{name}.merge") or ""
    is_remote = repository.git.ask("config", f"branch.{name}.remote") in remotes_of(repository)
    # A branch that was made from `origin/main` follows it, and yet is not `main`.
    pushed_as = merges.removeprefix("refs/heads/") if is_remote and merges.endswith(f"/{name}") else name
    return Base(name=name, commit=commit, branch=name, remote_branch=pushed_as)


def remote_and_branch(repository: Repository, name: str) -> tuple[str, str] | None:
    """Where a branch that is not local is to be looked for. None if there is no remote."""
    remotes = sorted(remotes_of(repository), key=len, reverse=True)
    if remote := next((each for each in remotes if name.startswith(f"{each}/")), None):
        return remote, name.removeprefix(f"{remote}/")
    having = [each for each in remotes if tip_of(repository, f"refs/remotes/{each}/{name}")] or remotes
    if len(having) > 1 and "origin" not in having:
        raise InvalidInput(f"`base`: There is no local branch {name}. Name its remote too, as in {having[0]}/{name}.")
    return ("origin" if "origin" in having else having[0], name) if having else None


def tip_of(repository: Repository, ref: str) -> str | None:
    """Unlike `rev-parse`, this never takes a tag that is named like the ref."""
    return repository.git.ask("show-ref", "--verify", "--hash", ref)


def head_of_base(repository: Repository, base: Base) -> str:
    """A local branch that is missing, or only behind the remote one that the worktree began from, catches up."""
    tip = tip_of(repository, f"refs/heads/{base.branch}")
    return base.commit if tip is None or (base.remote and repository.is_ancestor(tip, base.commit)) else tip


def refuse_if_checked_out(repository: Repository, ref: str) -> None:
    """Moving a branch under a checkout would make its files look as if they undid the new commits."""
    for folder in (repository.common, *repository.common.glob("worktrees/*")):
        rebased = (pointer_in(folder / name / "head-name") for name in ("rebase-merge", "rebase-apply"))
        if ref in (pointer_in(folder / "HEAD").removeprefix("ref: "), *rebased):
            where = Path(pointer_in(folder / "gitdir") or folder).parent
            raise Conflict(
                f"{ref.removeprefix('refs/heads/')} is checked out in {where}, so it cannot be moved from here. "
                "Nothing was merged. Switch to another branch there, or push the worktree's branch instead."
            )
