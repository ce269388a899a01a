"""A session's pull request: finding it, opening it, and reading how it stands."""

import asyncio
from collections.abc import Awaitable
from pathlib import Path
from typing import TypeVar

from bridge.hub.changes import showing
from bridge.hub.git.repository import Repository
from bridge.hub.github.gh import GitHubDenied, NoGitHub
from bridge.hub.github.references import reference_in
from bridge.hub.github.repository import GitHubRepository
from bridge.hub.keys.records import masked_record
from bridge.hub.publishing import drafting, feedback
from bridge.hub.publishing.pushing import PushPlan, WouldPublishKeys, plan_push, push
from bridge.hub.publishing.site import PublishingSite, PushTarget
from bridge.model.changes import ChangesQuery
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound, TooLarge
from bridge.model.events import Notice
from bridge.model.pulls import CheckState, NewPull, NewPush, OpenedPull, Published, PullDraft, PullRequest, PullStatus

Item = TypeVar("Item")

_WORST_FIRST: tuple[CheckState, ...] = ("failed", "pending", "passed", "skipped")


async def _owner_of(site: PublishingSite, target: PushTarget, github: GitHubRepository) -> str:
    """That of the repository which gets the branch. It can be a fork."""
    source = await site.remotes.on_github(site.remotes.named(target.remote, pushing=True)[0])
    if not source or source.gh.host != github.gh.host:
        raise NoGitHub(f"The remote {target.remote} is not on {github.gh.host}. Choose one that is.")
    return await source.owner()


async def _pull_from(
    site: PublishingSite, github: GitHubRepository, owner: str, target: PushTarget
) -> PullRequest | None:
    """An open one comes first. One from another branch of that name, as an old one may be, is not the session's."""

    def is_own(pull: PullRequest) -> bool:
        if pull.state != "open":
            return pull.head_commit in site.own_commits
        is_titled = site.session.worktree and site.session.worktree.branch == target.branch
        return not is_titled or site.has_pushed(target, pull.head_commit)

    pulls = sorted(await github.pulls_from(owner, target.branch), key=lambda each: each.state != "open")
    return await asyncio.to_thread(lambda: next(filter(is_own, pulls), None))


def _remember(site: PublishingSite, target: PushTarget, pull: PullRequest) -> None:
    known = site.published
    if not known or PushTarget(known.remote, known.branch) != target:
        known = Published(remote=target.remote, branch=target.branch, commit=pull.head_commit, local=site.branch)
    site.record(known.model_copy(update={"pull": pull.number, "pull_url": pull.url}))


async def find_pull(site: PublishingSite) -> tuple[GitHubRepository, PullRequest] | None:
    """It may have been opened by bridge, by the agent's `gh`, or on GitHub's page."""
    if site.published and site.published.pull_url:
        _, github = await site.remotes.github(reference := reference_in(site.published.pull_url))
        if (pull := await github.pull(reference.number)).state != "closed" or site.is_closed:
            return github, pull
    first = await site.first_pull()
    if (first and not site.published) or not site.branch:
        return first
    (_, github), target = await site.remotes.github(), await site.target(NewPush())
    if not (found := await _pull_from(site, github, await _owner_of(site, target, github), target)):
        return first
    _remember(site, target, found)
    return github, await github.pull(found.number)


async def the_pull(site: PublishingSite) -> tuple[GitHubRepository, PullRequest]:
    if not (found := await find_pull(site)):
        raise NotFound("The session's branch has no pull request. Open one first.")
    return found


async def _base_for(site: PublishingSite, github: GitHubRepository, heads: dict[str, str]) -> str:
    """The branch from which the work began, if GitHub has that."""
    session = site.session
    above = filter(None, map(site.registry.find, session.worker.above if session.worker else ()))
    base = next((e.worktree.based_on for e in (session, *above) if e.worktree and e.worktree.based_on), None)

    def of_project() -> str | None:
        project = Repository.containing(Path(session.project), site.repository.env)
        ref = project.head_ref() if project and session.worktree else None
        return ref.removeprefix("refs/heads/") if ref and site.repository.is_ancestor(site.start or ref, ref) else None

    if first := await site.first_pull():
        return first[1].base
    name = (base.remote_branch or base.branch) if base else await asyncio.to_thread(of_project)
    return name if name and f"refs/heads/{name}" in heads else await github.default_branch()


async def _prepared(site: PublishingSite, request: NewPull) -> tuple[GitHubRepository, str, PushPlan, PullDraft]:
    remote, github = await site.remotes.github()
    # A pull request is of all the session's work, so the rest of it is committed.
    plan = await plan_push(site, request.model_copy(update={"message": request.message or "…"}))
    owner, heads = await _owner_of(site, plan.target, github), await site.remotes.heads(site.remotes.named(remote)[0])
    base, found = (
        request.base or await _base_for(site, github, heads),
        await _pull_from(site, github, owner, plan.target),
    )
    if f"refs/heads/{base}" not in heads:
        raise InvalidInput(f"`base`: {github} has no branch {base!r}.")
    refusal, preview = plan.refusal, plan.preview
    if plan.target == PushTarget(remote, base):
        refusal = Conflict(
            f"The session works on {base} itself. Switch to a new branch, or name a `branch` to push to."
        )
    elif found and found.state == "merged" and found.head_commit == preview.commit and not preview.uncommitted:
        refusal = Conflict(f"All of this work was merged in pull request #{found.number}.")
    changes = await showing.changes_of(site.registry, site.session.id, ChangesQuery())
    commits, closing = [each.id for each in changes.commits], drafting.closing_line(site, str(github))
    answer = drafting.last_answer(site)
    title, body = await asyncio.to_thread(drafting.words_for, site, commits, not preview.uncommitted, answer, closing)
    draft = PullDraft(
        repository=str(github),
        base=base,
        title=title,
        body=body,
        push=preview.model_copy(update={"blocker": refusal and str(refusal)}),
        existing=found if found and found.state == "open" else None,
    )
    return (
        github,
        owner,
        PushPlan(plan.target, preview, refusal),
        masked_record(draft, (await site.keys()).masks.for_log),
    )


async def draft_pull(site: PublishingSite, request: NewPull) -> PullDraft:
    return (await _prepared(site, request))[3]


async def open_pull(site: PublishingSite, request: NewPull) -> OpenedPull:
    github, owner, plan, draft = await _prepared(site, request)
    if draft.existing:
        _remember(site, plan.target, draft.existing)
        return OpenedPull(pull=draft.existing, created=False)
    title, body = " ".join((request.title or draft.title).split()), draft.body if request.body is None else request.body
    if (await site.keys()).masks.for_requests.finds(f"{title}\n{body}".lower()):
        raise WouldPublishKeys("The title or the body holds the value of one of the project's keys. Leave that out.")
    pushed = await push(site, request.model_copy(update={"message": request.message or title}), plan)
    try:
        pull = await github.open_pull(f"{owner}:{plan.target.branch}", draft.base, title, body, request.draft)
    except BridgeError as error:
        raise type(error)(f"{plan.target} is pushed, but has no pull request yet. {error}") from error
    _remember(site, plan.target, pull)
    site.registry.drive(site.session.id).journal.record(Notice(text=f"You opened #{pull.number}: {pull.url}"))
    return OpenedPull(pull=pull, created=True, pushed=pushed)


async def status_of(site: PublishingSite, github: GitHubRepository, pull: PullRequest) -> PullStatus:
    notes = []

    async def part(what: str, reading: Awaitable[list[Item]]) -> list[Item]:
        """A token can lack the right to read one of them."""
        try:
            return await reading
        except (GitHubDenied, TooLarge) as error:
            notes.append(f"Its {what} could not be read. {error}")
            return []

    checks, discussion, reviews = await asyncio.gather(
        part("checks", github.checks(pull.head_commit)),
        part("comments", github.discussion(pull.number)),
        part("reviews", github.reviews(pull.number)),
    )
    checks.sort(key=lambda each: _WORST_FIRST.index(each.state))
    comments = sorted([*discussion, *reviews], key=lambda each: each.time)
    family = (*site.session.earlier, site.session.id)
    sent = {source for each in family for source in feedback.sources_in(site.registry.log, each)}
    due = [*(e.id for e in checks if e.state == "failed"), *(e.id for e in feedback.worth_sending(comments, pull))]
    head = await site.head()
    is_pushed = not head or head in (pull.head_commit, site.published and site.published.commit, site.start)
    status = PullStatus(
        pull=pull,
        base_branch=f"{await site.remote_of(pull)}/{pull.base}",
        outcome=checks[0].state if checks else None,
        checks=tuple(checks),
        comments=tuple(comments),
        sent=tuple(id for id in (*(e.id for e in checks), *(e.id for e in comments)) if id in sent),
        unsent=tuple(id for id in due if id not in sent),
        unpushed=not (is_pushed or await asyncio.to_thread(site.repository.is_ancestor, head or "", pull.head_commit)),
        notes=tuple(notes),
    )
    return masked_record(status, (await site.keys()).masks.for_log)
