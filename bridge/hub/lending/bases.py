"""From what a person typed as `base` to the commit from which a worktree begins."""

import asyncio
import re
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git import branches
from bridge.hub.git.repository import Repository
from bridge.hub.git.worktrees import project_containing
from bridge.hub.machine.places import existing_folder
from bridge.model.errors import BridgeError, InvalidInput, RemoteError
from bridge.model.worktrees import Base, BranchesQuery, BranchList
from bridge.sandbox.control import provenance

_PULL = re.compile(r"(?:[\w.-]+/[\w.-]+)?#\d+|https?://.*")


async def branches_in(context: Context, query: BranchesQuery) -> BranchList:
    folder = Path(existing_folder(query.cwd, "cwd", context.env))
    repository = await asyncio.to_thread(project_containing, folder, context.env)
    return await asyncio.to_thread(branches.listed_branches, repository, query.search) if repository else BranchList()


async def base_named(context: Context, cwd: str, typed: str) -> Base:
    """Fetches a pull request or a remote branch. No ref of the project changes."""
    name = typed.strip()
    if not (repository := await asyncio.to_thread(project_containing, Path(cwd), context.env)):
        raise InvalidInput(f"`base`: {cwd} is not in a git repository, so it has no branches. Leave `base` out.")
    if _PULL.fullmatch(name):
        base = await _of_pull(context, cwd, name)
    else:
        await asyncio.to_thread(branches.check_name, repository, name)
        local = await asyncio.to_thread(branches.local_base, repository, name)
        base = await asyncio.to_thread(_with_trust, repository, local or await _of_remote(context, repository, name))
    if base.trusted_commit:
        # Or the worktree's branch would vouch for the stranger's control files, as one of the person's does.
        await asyncio.to_thread(provenance.disown, context.data.control, repository.common, base.commit)
    return base


async def _of_pull(context: Context, cwd: str, name: str) -> Base:
    from bridge.hub.lending.remotes import remotes_of

    async with remotes_of(context, cwd) as remotes:
        fetched = await remotes.fetch_pull(name)
    pull = fetched.pull
    # A fork's branch can have any name, such as `main`.
    is_own = not fetched.from_stranger and (pull.head_repository or "").lower() == pull.repository.lower()
    return Base(
        name=f"#{pull.number}",
        commit=pull.head_commit,
        branch=pull.head if is_own else f"pr-{pull.number}",
        remote=fetched.remote,
        remote_branch=pull.head if is_own else None,
        pull=pull.number,
        url=pull.url,
        trusted_commit=pull.base_commit if fetched.from_stranger else None,
        target=f"refs/remotes/{fetched.remote}/{pull.base}" if fetched.from_stranger else None,
    )


async def _of_remote(context: Context, repository: Repository, name: str) -> Base:
    from bridge.hub.lending.remotes import remotes_of

    missing = f"`base`: There is no branch {name}." + f" For the pull request, give #{name}." * name.isdecimal()
    if not (found := await asyncio.to_thread(branches.remote_and_branch, repository, name)):
        raise InvalidInput(missing)
    remote, branch = found
    is_stale = False
    try:
        async with remotes_of(context, str(repository.root)) as remotes:
            (commit,) = await remotes.fetch(remote, f"refs/heads/{branch}")
    except BridgeError as error:
        if not (known := await asyncio.to_thread(branches.tip_of, repository, f"refs/remotes/{remote}/{branch}")):
            if isinstance(error, RemoteError) and "couldn't find remote ref" in str(error):
                raise InvalidInput(missing) from None
            raise
        commit, is_stale = known, True
    return Base(
        name=f"{remote}/{branch}", commit=commit, branch=branch, remote=remote, remote_branch=branch, stale=is_stale
    )


def _with_trust(repository: Repository, base: Base) -> Base:
    """A pull request that the person has fetched as a branch is still a stranger's. Blocks."""
    ref = f"refs/remotes/{base.name}" if base.remote else f"refs/heads/{base.branch}"
    settings: dict[str, list[str]] = {}
    for key, _, value in (each.partition("\n") for each in repository.git.fields("config", "--list", "--null")):
        settings.setdefault(key, []).append(value)
    if ref == repository.head_ref() or not provenance.is_a_strangers(ref, repository.common, settings):
        return base
    if not (trusted := repository.commit_named("HEAD")):
        raise InvalidInput(f"`base`: {base.name} is a stranger's, and the project has no commit to take settings from.")
    # A merge must not take the stranger's commits to the person's branch of the same name.
    branch = base.name.replace("/", "-") if base.remote else base.branch
    # What the person has pushed stands for its target, since their own branch may be ahead of that.
    names = ("origin/HEAD", "@{upstream}", f"origin/{(repository.head_ref() or '').removeprefix('refs/heads/')}")
    refs = (repository.git.ask("rev-parse", "--symbolic-full-name", each) for each in names)
    target = next((each for each in refs if each and re.match(r"refs/remotes/[^/]+/", each)), None)
    update = {"trusted_commit": trusted, "branch": branch, "remote_branch": None, "target": target}
    return base.model_copy(update=update)
