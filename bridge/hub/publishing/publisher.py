"""What the doors can ask about pushes, pull requests and issues."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from bridge.hub.checkouts.locks import CheckoutLocks, checkout_of
from bridge.hub.github.references import reference_in
from bridge.hub.lending.remotes import remotes_of
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.machine.places import existing_folder
from bridge.hub.publishing import clearing, feedback, pulls, pushing
from bridge.hub.publishing.site import PublishingSite, site_of
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.pulls import (
    CheckLog,
    ClearUp,
    NewPull,
    NewPush,
    OpenedPull,
    PullDraft,
    PullFeedback,
    PullStatus,
    Pushed,
    PushPreview,
    Topics,
)
from bridge.model.requests import Accepted, NewSession
from bridge.model.sessions import Session
from bridge.model.topics import NewTopicSession
from bridge.model.validation import check_length


class Publisher:
    def __init__(
        self,
        registry: SessionRegistry,
        messenger: Messenger,
        start: Callable[[NewSession], Awaitable[Session]],
        archive: Callable[[str], Awaitable[Session]],
    ) -> None:
        self._registry, self._messenger, self._start, self._archive = registry, messenger, start, archive
        self._turns = CheckoutLocks()
        """Apart from git's, so that a slow remote holds up no commit and no merge."""

    @contextlib.asynccontextmanager
    async def _changing(self, session: str) -> AsyncIterator[PublishingSite]:
        """A second click waits, and then finds that the first has done it."""
        state = self._registry.drive(session).state
        async with self._turns.held(checkout_of(state)), site_of(self._registry, session) as site:
            yield site

    async def preview_push(self, session: str, request: NewPush) -> PushPreview:
        async with site_of(self._registry, session) as site:
            return (await pushing.plan_push(site, request)).preview

    async def push(self, session: str, request: NewPush) -> Pushed:
        async def work() -> Pushed:
            async with self._changing(session) as site:
                return await pushing.push(site, request, await pushing.plan_push(site, request))

        return await self._registry.run_to_end(work())

    async def draft_pull(self, session: str, request: NewPull) -> PullDraft:
        async with site_of(self._registry, session) as site:
            return await pulls.draft_pull(site, request)

    async def open_pull(self, session: str, request: NewPull) -> OpenedPull:
        async def work() -> OpenedPull:
            async with self._changing(session) as site:
                return await pulls.open_pull(site, request)

        return await self._registry.run_to_end(work())

    async def pull_status(self, session: str) -> PullStatus:
        async with site_of(self._registry, session) as site:
            found = await pulls.find_pull(site)
            return await pulls.status_of(site, *found) if found else PullStatus()

    async def check_log(self, session: str, check: str) -> CheckLog:
        async with site_of(self._registry, session) as site:
            github, pull = await pulls.the_pull(site)
            if not (found := next((each for each in await github.checks(pull.head_commit) if each.id == check), None)):
                raise NotFound(f"The last commit of pull request #{pull.number} has no check {check}.")
            return CheckLog(text=(await site.keys()).masks.for_log.text(await github.log_of(found)))

    async def send_feedback(self, session: str, request: PullFeedback) -> Accepted:
        """What does not fit in one message stays unsent, for the next."""
        async with self._changing(session) as site:
            github, pull = await pulls.the_pull(site)
            status = await pulls.status_of(site, github, pull)
            checks, comments = {e.id: e for e in status.checks}, {e.id: e for e in status.comments}
            wanted = list(dict.fromkeys(status.unsent if request.items is None else request.items))
            if unknown := [id for id in wanted if id not in checks and id not in comments]:
                raise InvalidInput(f"`items`: Pull request #{pull.number} has no check or comment {unknown[0]}.")
            if not wanted:
                raise Conflict(" ".join(("There is no failed check and no new comment to send.", *status.notes)))
            parts: dict[str, str] = {}
            for id in wanted:
                if sum(map(len, parts.values())) > feedback.MAX_CHARACTERS:
                    break
                if check := checks.get(id):
                    parts[id] = feedback.check_part(check, await github.log_of(check))
                else:
                    parts[id] = feedback.comment_part(comments[id])
            message = feedback.message_of(feedback.request_for(pull, request.text), parts.values(), parts)
            accepted = await self._messenger.send(session, message)
        note = f"Sent {len(parts)} of {len(wanted)}. Send again for the rest." if len(parts) < len(wanted) else None
        return accepted.model_copy(update={"note": note})

    async def clear_up(self, session: str, request: ClearUp) -> Session:
        async def work() -> None:
            async with self._changing(session) as site:
                await clearing.clear_up(site, request)

        await self._registry.run_to_end(work())
        state = self._registry.session(session)
        return state if state.is_at_work else await self._archive(session)

    async def topics(self, cwd: str) -> Topics:
        context = self._registry.context
        async with remotes_of(context, existing_folder(cwd, "cwd", context.env)) as remotes:
            _, github = await remotes.github()
            return Topics(repository=str(github), topics=tuple(await github.topics()))

    async def start_on_topic(self, request: NewTopicSession) -> Session:
        """All is read before the session is made, so that a failure leaves nothing behind."""
        context, reference = self._registry.context, reference_in(request.topic)
        check_length("text", request.text or "")
        async with remotes_of(context, existing_folder(request.cwd, "cwd", context.env)) as remotes:
            _, github = await remotes.github(reference)
            topic = await github.topic(reference.number)
            comments = await github.discussion(topic.number)
            comments += await github.reviews(topic.number) if topic.kind == "pull" else []
        new = NewSession(**{name: value for name, value in request if name in NewSession.model_fields})
        new = new.model_copy(update={"title": new.title or " ".join(topic.title.split())[:200]})
        if topic.kind == "pull":
            if new.base:
                raise InvalidInput("`base`: A session on a pull request starts from that pull request. Leave it out.")
            new = new.model_copy(update={"base": topic.url, "worktree": True})
        parts = {topic.url: feedback.topic_part(topic)}
        for comment in feedback.worth_sending(comments, topic):
            if sum(map(len, parts.values())) <= feedback.MAX_CHARACTERS:
                parts[comment.id] = feedback.comment_part(comment)
        what, usual = _REQUESTS[topic.kind]
        words = f"This is about {what} #{topic.number}. {(request.text or '').strip() or usual}"
        session = await self._start(new)
        await self._messenger.send(session.id, feedback.message_of(words, parts.values(), parts))
        return self._registry.session(session.id)


_REQUESTS = {
    "issue": ("issue", "Resolve it, and say what you changed."),
    "pull": ("pull request", "It is checked out here. Review it, and say what it still needs. Change nothing yet."),
}
