"""Clearing up once a pull request is merged. GitHub tells whether it is, since a squash leaves no trace in git."""

import asyncio
import os

from bridge.hub.changes import reviewing, showing
from bridge.hub.git import worktrees
from bridge.hub.git.differences import listed
from bridge.hub.git.repository import Repository
from bridge.hub.github.repository import GitHubRepository
from bridge.hub.lending.remotes import reach
from bridge.hub.publishing.pulls import the_pull
from bridge.hub.publishing.site import PublishingSite, PushTarget
from bridge.hub.session.git_outcomes import record_closed
from bridge.model.changes import ChangesQuery
from bridge.model.errors import BridgeError, Conflict, WouldLoseWork
from bridge.model.events import Notice
from bridge.model.pulls import ClearUp, Published, PullRequest


async def clear_up(site: PublishingSite, request: ClearUp) -> None:
    """It can be repeated. The worktree goes first, since nothing is lost if the remote's branch then stays."""
    registry, session = site.registry, site.session.id
    github, pull = await the_pull(site)
    if pull.state != "merged":
        raise Conflict(f"Pull request #{pull.number} is {pull.state}, not merged. To drop the work, discard it.")
    said = f"Pull request #{pull.number} was merged into {pull.base}."
    if registry.session(session).worktree and not site.is_closed:
        async with reviewing.closing_worktree(registry, session, "merged") as worktree:
            if not request.force and (left := await _left_over(site, pull)):
                raise WouldLoseWork(f"{left} Open another pull request, or clear up with force to set that aside.")
            if os.path.isdir(worktree.path):
                await registry.drive(session).timeline.keep(worktree.path)
            closed = await asyncio.to_thread(worktrees.remove, worktree, True, registry.context.env)
            outcome = [said, "The worktree is removed. `git pull` brings the work into your project.", *closed.notes]
            record_closed(registry, session, worktree, "merged", " ".join(outcome))
        said = ""
    known = site.published or Published(remote=await site.remote_of(pull), branch=pull.head, commit=pull.head_commit)
    site.record(known.model_copy(update={"pull": pull.number, "pull_url": pull.url, "merged": True}))
    try:
        about_branch = await _delete_branch(site, github, pull) if request.delete_branch else ""
    except BridgeError as error:
        about_branch = f"The remote's branch {pull.head} could not be deleted. {error}"
    if text := f"{said} {about_branch}".strip():
        registry.drive(session).journal.record(Notice(text=text))


async def _left_over(site: PublishingSite, pull: PullRequest) -> str | None:
    changes = await showing.changes_of(site.registry, site.session.id, ChangesQuery())
    if uncommitted := [each.path for each in changes.files if each.uncommitted]:
        return f"The worktree has changes that are not committed: {listed(uncommitted)}."
    if (head := await site.head()) != pull.head_commit:
        # Others may have added to the pull request, and GitHub may have deleted its branch.
        [merged] = await site.remotes.fetch(await site.remote_of(pull), f"refs/pull/{pull.number}/head")
        if not await asyncio.to_thread(site.repository.is_ancestor, head or "HEAD", merged):
            return f"The worktree has commits that were not in pull request #{pull.number}."
    return None


async def _delete_branch(site: PublishingSite, github: GitHubRepository, pull: PullRequest) -> str:
    """Only one that was made for this session: a pull request can also come from a branch that is meant to last."""
    published, worktree = site.published, site.session.worktree
    if not (published and worktree and published.branch == pull.head):
        return ""
    target = PushTarget(published.remote, published.branch)
    if not (published.created or target.branch == worktree.branch):
        return f"The branch {pull.head} stays, since this session did not make it."
    remote = site.remotes.named(target.remote, pushing=True)[0]
    tip = (await site.remotes.heads(remote)).get(target.ref)
    if tip not in (None, pull.head_commit):
        return f"{target} stays, since it has commits that were not merged."
    if tip and pull.head_repository == pull.repository and await github.has_pulls_into(target.branch):
        return f"{target} stays, since GitHub would close the pull requests that are based on it."
    if tip:
        with site.remotes.outpost(remote) as outpost:
            await reach(outpost, remote, "push", f"--force-with-lease={target.ref}:{tip}", "origin", f":{target.ref}")
    await asyncio.to_thread(_forget, site, target)
    return f"{target} is deleted." if tip else ""


def _forget(site: PublishingSite, target: PushTarget) -> None:
    common = site.repository.common  # The worktree's own git folder is gone by now.
    if not common.is_dir():  # That of a stranger's code has gone with it.
        return
    repository = Repository(common, common, common, site.repository.env)
    git = repository.writing(target.tracking)
    git("update-ref", "--no-deref", "-d", target.tracking)
    if not repository.commit_named(target.ref):
        git.ask("config", "--remove-section", f"branch.{target.branch}")
