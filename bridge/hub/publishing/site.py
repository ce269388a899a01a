"""A session's branch, and where on the project's remotes it belongs."""

import asyncio
import contextlib
import functools
import itertools
from collections.abc import AsyncIterator
from dataclasses import dataclass

from bridge.hub.changes.showing import keys_of
from bridge.hub.checkouts.placing import with_shared_start
from bridge.hub.git.repository import Repository
from bridge.hub.github.gh import NoGitHub
from bridge.hub.github.references import reference_in
from bridge.hub.github.repository import GitHubRepository
from bridge.hub.keys.known import KnownKeys
from bridge.hub.lending.remotes import ProjectRemotes, remotes_of
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import SessionUpdated
from bridge.model.pulls import NewPush, Published, PullRequest
from bridge.model.sessions import Session


@dataclass(frozen=True, slots=True)
class PushTarget:
    remote: str
    branch: str

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"


@dataclass
class PublishingSite:
    registry: SessionRegistry
    session: Session
    """With the worktree that it shares, if it does."""
    remotes: ProjectRemotes
    branch: str | None
    """The one that is checked out. None if HEAD is detached, or the worktree is gone."""
    published: Published | None
    """The last push of that branch."""

    @property
    def repository(self) -> Repository:
        return self.remotes.repository

    @property
    def is_closed(self) -> bool:
        return bool(self.session.worktree and self.session.worktree.state != "open")

    @property
    def start(self) -> str | None:
        return self.session.worktree.start if self.session.worktree else self.session.base

    async def head(self) -> str | None:
        return None if self.is_closed else await asyncio.to_thread(self.repository.commit_named, "HEAD")

    async def keys(self) -> KnownKeys:
        return await keys_of(self.registry, self.session, history=False)

    def record(self, published: Published) -> None:
        """The sessions that share a worktree share its branch."""
        self.published = published
        for each in _sharing(self.registry, self.session):
            if each.published != published:
                self.registry.drive(each.id).journal.record(SessionUpdated(published=published))

    @functools.cached_property
    def own_commits(self) -> set[str]:
        """Those at which the branch has been, before a rebase too. Blocks."""
        git, before = self.repository.git, [f"^{self.start}"] if self.start else []
        logged = git.ask("rev-list", "-g", f"refs/heads/{self.branch}", "--") or ""
        return {*logged.split(), *(git.ask("rev-list", "HEAD", *before, "--") or "").split()} - {self.start or ""}

    def has_pushed(self, target: PushTarget, commit: str) -> bool:
        """Whether a branch of the remote that is at `commit` stems from this one, whoever pushed it. Blocks."""
        if self.published and PushTarget(self.published.remote, self.published.branch) == target:
            return True
        return not self.own_commits.isdisjoint((commit, self.repository.commit_named(target.tracking)))

    async def first_pull(self) -> tuple[GitHubRepository, PullRequest] | None:
        """The one from which its worktree began."""
        base = self.session.worktree and self.session.worktree.based_on
        if not (base and base.url):
            return None
        _, github = await self.remotes.github(reference := reference_in(base.url))
        return github, await github.pull(reference.number)

    async def remote_of(self, pull: PullRequest) -> str:
        """The one that has its base."""
        return (await self.remotes.github(reference_in(f"{pull.repository}/pull/{pull.number}")))[0]

    async def target(self, request: NewPush) -> PushTarget:
        """Before `free_name`."""
        if self.published:
            usual = PushTarget(self.published.remote, self.published.branch)
        else:
            usual = await self._of_first_pull() or await asyncio.to_thread(self._by_git, request)
        target = PushTarget(request.remote or usual.remote, request.branch or usual.branch)
        self.remotes.named(target.remote, pushing=True)
        is_odd = not target.branch.isprintable() or target.branch.startswith(("-", "refs/")) or target.branch == "HEAD"
        if is_odd or await asyncio.to_thread(self.repository.git.ask, "check-ref-format", target.ref) is None:
            raise InvalidInput(f"`branch`: {target.branch!r} cannot be the name of a branch.")
        return target

    async def _of_first_pull(self) -> PushTarget | None:
        with contextlib.suppress(NoGitHub):
            if (first := await self.first_pull()) and (pull := first[1]).state == "open":
                for name in self.remotes.names:
                    found = await self.remotes.on_github(self.remotes.named(name)[0])
                    if found and str(found).lower() == (pull.head_repository or "").lower():
                        return PushTarget(name, pull.head)
        return None

    def _by_git(self, request: NewPush) -> PushTarget:
        if not (branch := self.branch or request.branch):
            raise Conflict("No branch is checked out in the session's folder. Check one out, or name a `branch`.")
        names, config = self.remotes.names, functools.partial(self.repository.git.ask, "config", "--get")
        keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
        chosen = next((each for each in (*map(config, keys), "origin") if each in names), None)
        if not names:
            raise Conflict("The project has no remote to push to. Add one with `git remote add origin URL`.")
        if not (remote := request.remote or chosen or (names[0] if len(names) == 1 else None)):
            raise InvalidInput(f"`remote`: Choose one of {', '.join(names)}.")
        return PushTarget(remote, branch)

    def free_name(self, target: PushTarget, heads: dict[str, str]) -> PushTarget:
        """A title can give a worktree the name of somebody else's branch, or of an old one. Blocks."""
        worktree = self.session.worktree
        if not worktree or target.branch != worktree.branch:
            return target
        names = itertools.chain([target.branch], (f"{target.branch}-{number}" for number in itertools.count(2)))
        targets = (PushTarget(target.remote, name) for name in names)
        return next(each for each in targets if each.ref not in heads or self.has_pushed(each, heads[each.ref]))


def _sharing(registry: SessionRegistry, session: Session) -> list[Session]:
    """The session, and the others whose own worktree is the one in which it works."""
    path = session.worktree and session.worktree.path
    others = (each for each in registry.sessions() if each.worktree and each.worktree.path == path)
    return [registry.session(session.id), *(each for each in others if each.id != session.id)]


@contextlib.asynccontextmanager
async def site_of(registry: SessionRegistry, session: str) -> AsyncIterator[PublishingSite]:
    context, state = registry.context, with_shared_start(registry.session(session), registry.log)
    worktree = state.worktree
    if worktree and worktree.is_private:
        raise Conflict(f"{worktree.origin} is not in a git repository, so it has no remotes. Merge the work instead.")
    is_closed = worktree and worktree.state != "open"
    places = await asyncio.to_thread(context.places_of, state)
    async with remotes_of(context, state.project if is_closed else state.cwd, places) as remotes:
        expected = worktree and ((is_closed and worktree.project_repository) or worktree.repository)
        if expected and str(remotes.repository.common) != expected:
            raise Conflict(f"{state.cwd} no longer belongs to the repository {expected}.")
        ref = None if is_closed else await asyncio.to_thread(remotes.repository.head_ref)
        branch = ref and ref.removeprefix("refs/heads/")
        earlier = filter(None, map(registry.find, reversed(state.earlier)))
        pushes = (each.published for each in (*_sharing(registry, state), *earlier) if each.published)
        published = next((each for each in pushes if is_closed or each.local == branch), None)
        yield PublishingSite(registry, state, remotes, branch, published)
