"""The push that a person asks for. It is made from an outpost, as that of a confined command is."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Literal

from bridge.hub.changes import reviewing, showing
from bridge.hub.checkouts.hooks import hooks_for, report_of
from bridge.hub.checkouts.locks import checkout_of
from bridge.hub.git.differences import listed
from bridge.hub.git.personal import WouldCarry
from bridge.hub.git.running import lines
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.records import masked_record
from bridge.hub.lending.outgoing import Command
from bridge.hub.lending.remotes import reach
from bridge.hub.publishing.contents import left_in_submodules, sensitive_in
from bridge.hub.publishing.site import PublishingSite, PushTarget
from bridge.model.changes import ChangesQuery, Commit, NewCommit
from bridge.model.errors import BridgeError, Conflict, RemoteError
from bridge.model.events import Notice
from bridge.model.pulls import NewPush, Published, Pushed, PushPreview

_MAX_LISTED = 200


class PushRejected(Conflict):
    code = "push_rejected"


class UncommittedWork(Conflict):
    code = "uncommitted_work"


class WouldPublishKeys(Conflict):
    code = "would_publish_keys"


@dataclass(frozen=True, slots=True)
class PushPlan:
    target: PushTarget
    preview: PushPreview
    refusal: Conflict | None


async def plan_push(site: PublishingSite, request: NewPush) -> PushPlan:
    if site.is_closed:
        site.registry.check_can_go_on(site.session.model_copy(update={"moved_to": None}))
    if not (head := await site.head()):
        raise Conflict("The project has no commit yet. Commit first.")
    target = await site.target(request)
    heads = await site.remotes.heads(site.remotes.named(target.remote, pushing=True)[0])
    if not request.branch:
        target = await asyncio.to_thread(site.free_name, target, heads)
    changes, masks = await showing.changes_of(site.registry, site.session.id, ChangesQuery()), (await site.keys()).masks
    preview = await asyncio.to_thread(_look, site, target, head, heads, masks.for_requests)
    edited, unpushed = await asyncio.to_thread(left_in_submodules, site, head, [*heads.values()])
    files = [each.path for each in changes.files if each.uncommitted and not each.key]
    uncommitted = tuple(dict.fromkeys([*files, *edited]))
    preview = masked_record(preview, masks.for_log).model_copy(update={"uncommitted": uncommitted})
    refusal = await asyncio.to_thread(_refusal, site, request, preview, bool(changes.commits))
    refusal = _refusal_for_submodules(request, edited, unpushed) or refusal
    return PushPlan(target, preview.model_copy(update={"blocker": refusal and str(refusal)}), refusal)


def _look(site: PublishingSite, target: PushTarget, head: str, heads: dict[str, str], mask: Mask) -> PushPreview:
    remote, old = site.remotes.named(target.remote, pushing=True)[0], heads.get(target.ref)
    change: Literal["create", "update", "force", "none"] = "create"
    if old:
        change = "none" if old == head else "update" if site.repository.is_ancestor(old, head) else "force"
    with site.remotes.outpost(remote) as outpost:
        keys, personal = sensitive_in(site, outpost, Command(target.ref, old or "", head), [*heads.values()], mask)
    options = ("--ignore-missing", f"--max-count={_MAX_LISTED}", "--format=%H %s", "--stdin")
    span = lines([head, *(f"^{id}" for id in heads.values())])
    output = site.repository.git.raw("rev-list", *options, "--not", f"--remotes={target.remote}", "--", feed=span)
    rows = (row.partition(" ") for row in output.decode(errors="replace").split("\n")[1::2])
    return PushPreview(
        remote=target.remote,
        url=remote.shown,
        remotes=tuple(site.remotes.names),
        branch=target.branch,
        commit=head,
        remote_commit=old,
        change=change,
        commits=tuple(Commit(id=id, subject=subject) for id, _, subject in rows),
        key_files=tuple(keys),
        personal=tuple(personal),
    )


def _refusal_for_submodules(request: NewPush, edited: list[str], unpushed: list[str]) -> Conflict | None:
    if edited and request.message:
        return Conflict(
            f"The submodule {listed(edited)} has changes that a commit of the project cannot hold. "
            "Have the agent commit and push them there, or undo them."
        )
    if unpushed:
        return Conflict(
            f"The branch needs a commit of the submodule {listed(unpushed)} that none of its remotes has, so nobody "
            "else could check it out. Push that commit from the submodule first, or have the agent do so."
        )
    return None


def _refusal(site: PublishingSite, request: NewPush, preview: PushPreview, has_commits: bool) -> Conflict | None:
    worktree, where = site.session.worktree, f"{preview.remote}/{preview.branch}"
    if unfinished := site.repository.in_progress():
        return Conflict(unfinished)
    if request.commit not in (None, preview.commit):
        return Conflict("The branch has moved since it was shown. Look again.")
    is_elsewhere = worktree and site.branch != worktree.branch and not (request.branch or site.published)
    if is_elsewhere and preview.change in ("update", "force"):
        return Conflict(f"The worktree has left its own branch. To push to {where}, name it as the `branch`.")
    if site.session.stranger and preview.change == "create" and not request.branch:
        return Conflict(
            f"It holds a stranger's code, which on a branch of {preview.remote} could run in your CI with its secrets. "
            "To push it all the same, name a `branch`."
        )
    if preview.uncommitted and request.message and reviewing.works_or_awaits(site.session):
        return Conflict("The session is at work, so its files may be half done. Stop it, or wait for it to finish.")
    if preview.uncommitted and not request.message and (preview.change == "none" or not has_commits):
        return UncommittedWork(f"The session's work is not committed: {listed(preview.uncommitted)}. Commit it first.")
    if worktree and preview.change == "create" and preview.commit == site.start and not preview.uncommitted:
        return Conflict("There is nothing to push: the session has changed nothing.")
    if preview.change == "force" and request.replace != preview.remote_commit:
        return PushRejected(
            f"{where} has commits that this branch lacks. Have the agent run "
            f"`git pull --no-rebase {preview.remote} {preview.branch}`, or replace {preview.remote_commit} by force."
        )
    if keys := [each for each in preview.key_files if each not in request.key_files]:
        return WouldPublishKeys(
            f"The commits may hold keys, in {listed(keys)}. Have the agent take them out of the history: "
            "a later commit that removes them is not enough."
        )
    if preview.personal and not request.personal:
        return WouldCarry(f"The commits hold work that you had not committed, in {listed(preview.personal)}.")
    return None


async def push(site: PublishingSite, request: NewPush, plan: PushPlan) -> Pushed:
    registry, session = site.registry, site.session
    if request.message and plan.preview.uncommitted and not plan.refusal:
        commit = NewCommit(message=request.message, hooks=request.hooks, personal=request.personal)
        made = await reviewing.commit(registry, session.id, commit)
        plan = await plan_push(site, request.model_copy(update={"commit": made.id}))
    if plan.refusal:
        raise type(plan.refusal)(f"{plan.refusal} Nothing was pushed.")
    target, preview = plan.target, plan.preview
    hooks, live = hooks_for(registry.context, registry.run, session, request.hooks), registry.drive(session.id)
    if preview.change != "none":
        ids = (preview.commit, preview.remote_commit or "0" * len(preview.commit))
        update = f"{f'refs/heads/{site.branch}' if site.branch else 'HEAD'} {ids[0]} {target.ref} {ids[1]}"
        async with registry.checkouts.held(checkout_of(session)):
            await asyncio.to_thread(hooks.before_push, site.repository, target.remote, preview.url, update)
    if preview.change == "force":
        await site.remotes.fetch(target.remote, target.ref)  # What is replaced can then be had back.
    await _send(site, target, preview)
    new = Published(remote=target.remote, branch=target.branch, commit=preview.commit, local=site.branch)
    if (old := site.published) and (old.remote, old.branch) == (new.remote, new.branch):
        site.record(old.model_copy(update={"commit": new.commit, "merged": False}))
    else:
        site.record(new.model_copy(update={"created": preview.change == "create"}))
    with contextlib.suppress(BridgeError):  # The next fetch makes up for it.
        await asyncio.to_thread(_track, site, target, preview.commit)
    text = _account_of(target, preview)
    if preview.change != "none":
        live.journal.record(Notice(text=text + report_of(hooks)))
    return masked_record(Pushed(**dict(preview), text=text, hooks=tuple(hooks.ran)), (await site.keys()).masks.for_log)


async def _send(site: PublishingSite, target: PushTarget, preview: PushPreview) -> None:
    """The lease makes it exactly the update that was looked at. At a remote's further addresses, git decides."""
    lfs, lease = site.repository.common / "lfs", [f"--force-with-lease={target.ref}:{preview.remote_commit or ''}"]
    for number, remote in enumerate(site.remotes.named(target.remote, pushing=True)):
        with site.remotes.outpost(remote) as outpost:
            if await asyncio.to_thread(any, (lfs / "objects").glob("*/*/*")):
                await asyncio.to_thread(outpost.git, "update-ref", target.ref, preview.commit)  # git-lfs wants a ref.
                await reach(outpost, remote, "-c", f"lfs.storage={lfs}", "lfs", "push", "origin", target.branch)
            options = lease if number == 0 or preview.change == "force" else []
            options = [*options, "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
            try:
                await reach(outpost, remote, "push", *options, "origin", f"{preview.commit}:{target.ref}")
            except RemoteError as error:
                if "(stale info)" in str(error):
                    raise Conflict(f"{target} has just changed, so it was not pushed to. Look again.") from None
                raise Conflict(str(error)) if "rejected]" in str(error) else error from None


def _track(site: PublishingSite, target: PushTarget, commit: str) -> None:
    """As `git push -u` does, but an upstream that is set stays."""
    git = site.repository.writing(target.tracking)
    git("update-ref", "--no-deref", "-m", "update by push", target.tracking, commit)
    if site.branch == target.branch and not git.ask("config", "--get", f"branch.{site.branch}.merge"):
        git("config", f"branch.{site.branch}.remote", target.remote)
        git("config", f"branch.{site.branch}.merge", target.ref)


def _account_of(target: PushTarget, preview: PushPreview) -> str:
    count = len(preview.commits)
    what = f"{count}{' or more' * (count == _MAX_LISTED)} commit{'s' * (count > 1)}" if count else preview.commit[:8]
    said = f"{target} is up to date." if preview.change == "none" else f"You pushed {what} to {target} ({preview.url})."
    if preview.change == "force":
        said += f" That replaced {preview.remote_commit}, which git still has here."
    return said + (f" Not committed, so not pushed: {listed(preview.uncommitted)}." if preview.uncommitted else "")
