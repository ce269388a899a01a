"""One repository on GitHub: its issues, its pull requests, and their checks and comments."""

import contextlib
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from bridge.hub.github import replies
from bridge.hub.github.gh import MAX_PAGES, PAGE_SIZE, Gh, GitHubDenied
from bridge.hub.github.replies import INSIDERS, understood
from bridge.model.errors import NotFound
from bridge.model.pulls import PullCheck, PullComment, PullRequest, Topic

_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    nodes { isResolved comments(first: 1) { nodes { databaseId } } }
    pageInfo { hasNextPage endCursor }
} } } }"""


@dataclass(frozen=True)
class GitHubRepository:
    gh: Gh
    name: str
    """As `owner/name`."""

    def __str__(self) -> str:
        return f"{self.gh.host}/{self.name}"

    @property
    def _path(self) -> str:
        return f"repos/{self.name}"

    async def default_branch(self) -> str:
        with understood():
            return str((await self.gh.get(self._path))["default_branch"])

    async def owner(self) -> str:
        """The present one, which a remote's address need not name."""
        with understood():
            return str((await self.gh.get(self._path))["owner"]["login"])

    async def topics(self) -> list[Topic]:
        with understood():
            found = await self.gh.get(f"{self._path}/issues?state=open&sort=updated&per_page={PAGE_SIZE}")
            return [replies.topic_of(each | {"body": ""}, str(self)) for each in found]

    async def topic(self, number: int) -> Topic:
        with understood():
            return replies.topic_of(await self.gh.get(f"{self._path}/issues/{number}"), str(self))

    async def pull(self, number: int) -> PullRequest:
        with understood():
            return replies.pull_of(await self.gh.get(f"{self._path}/pulls/{number}"), str(self))

    async def pulls_from(self, owner: str, branch: str) -> list[PullRequest]:
        """Open or not, the newest first."""
        query = urlencode({"state": "all", "head": f"{owner}:{branch}", "per_page": PAGE_SIZE})
        with understood():
            found = (replies.pull_of(each, str(self)) for each in await self.gh.get(f"{self._path}/pulls?{query}"))
            return [each for each in found if each.head == branch]

    async def has_pulls_into(self, branch: str) -> bool:
        return bool(await self.gh.get(f"{self._path}/pulls?{urlencode({'state': 'open', 'base': branch})}"))

    async def is_from_stranger(self, pull: PullRequest) -> bool:
        """Whoever owns a fork decides what is in it, so only the user's own fork counts as theirs."""
        is_inside = pull.head_repository == pull.repository
        if is_inside and pull.association in INSIDERS:
            return False
        with understood(), contextlib.suppress(GitHubDenied):  # An app's token has no user.
            user = (await self.gh.get("user"))["login"]
            return not (pull.author == user and (is_inside or f"/{user}/" in (pull.head_repository or "")))
        return True

    async def open_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> PullRequest:
        request = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
        with understood():
            return replies.pull_of((await self.gh.request(f"{self._path}/pulls", request)).json(), str(self))

    async def checks(self, commit: str) -> list[PullCheck]:
        path = f"{self._path}/commits/{quote(commit, safe='')}"
        with understood():
            runs = await self.gh.pages(f"{path}/check-runs", "check_runs")
            statuses = await self.gh.pages(f"{path}/status", "statuses")
            return [*map(replies.run_of, runs), *map(replies.status_of, statuses)]

    async def log_of(self, check: PullCheck) -> str:
        """Only GitHub Actions keeps logs, and not for ever. Any check can have a report."""
        kind, _, id = check.id.partition("-")
        if kind != "run":
            return check.summary
        with understood():
            run = await self.gh.get(f"{self._path}/check-runs/{id}")
            parts = [run["output"].get(name) for name in ("title", "summary", "text")]
            if run["output"].get("annotations_count"):
                notes = await self.gh.get(f"{self._path}/check-runs/{id}/annotations?per_page=50")
                parts += [f"{each['path']}:{each['start_line']}: {each['message']}" for each in notes]
            parts = [replies.failure_in("\n".join(filter(None, parts)))]
            if (run.get("app") or {}).get("slug") == "github-actions":
                try:
                    log = (await self.gh.request(f"{self._path}/actions/jobs/{id}/logs")).body
                    parts.append(replies.failure_in(log.decode(errors="replace")))
                except (NotFound, GitHubDenied):
                    parts.append("[GitHub does not give its log. It may have expired.]")
        return "\n".join(filter(None, parts)) or check.summary

    async def discussion(self, number: int) -> list[PullComment]:
        """The comments under an issue or a pull request."""
        with understood():
            return [*map(replies.comment_of, await self.gh.pages(f"{self._path}/issues/{number}/comments"))]

    async def reviews(self, number: int) -> list[PullComment]:
        """With their comments on lines."""
        with understood():
            reviews = await self.gh.pages(f"{self._path}/pulls/{number}/reviews")
            drafts = {each["id"] for each in reviews if each["state"] == "PENDING"}
            on_lines = await self.gh.pages(f"{self._path}/pulls/{number}/comments")
            on_lines = [each for each in on_lines if each.get("pull_request_review_id") not in drafts]
            resolved = await self._resolved(number) if on_lines else set()
            return [*replies.reviews_of(reviews), *(replies.line_comment_of(each, resolved) for each in on_lines)]

    async def _resolved(self, number: int) -> set[int]:
        """Only GraphQL tells."""
        (owner, name), after, found = self.name.split("/"), None, set()
        for _ in range(MAX_PAGES):
            answer = await self.gh.query(_THREADS, owner=owner, name=name, number=number, after=after)
            threads = answer["repository"]["pullRequest"]["reviewThreads"]
            firsts = (each["comments"]["nodes"] for each in threads["nodes"] if each["isResolved"])
            found |= {comment["databaseId"] for each in firsts for comment in each}
            if not threads["pageInfo"]["hasNextPage"]:
                break
            after = threads["pageInfo"]["endCursor"]
        return found
