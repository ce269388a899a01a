"""Requests through `gh api`. It holds the login, so bridge never sees a token."""

import json
import math
import re
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import anyio

from bridge.model.errors import Conflict, NotFound, RemoteError, TooLarge

TIMEOUT = 60.0
PAGE_SIZE = 100
MAX_PAGES = 30

_NEEDED = re.compile(
    r"HOME|PATH|LANG|LC_\w+|TZ|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|SSL_CERT_\w+|(?i:(https?|all|no)_proxy)"
    r"|GH_CONFIG_DIR|(GH|GITHUB)_(ENTERPRISE_)?TOKEN"
)
_QUIET = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1", "GH_PAGER": "cat", "NO_COLOR": "1"}
_IN_COLOUR = "--allow-escape-sequences"
"""Newer versions of gh want it for a log, and older ones refuse it."""
_NEEDS_LOGIN = 4
"""An exit status of gh."""


class NoGitHub(Conflict):
    """There is no `gh`, no login, or no remote on GitHub."""

    code = "no_github"


class GitHubLimit(RemoteError):
    code = "github_rate_limited"


class GitHubDenied(Conflict):
    code = "github_denied"


@dataclass(frozen=True, slots=True)
class GhReply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise RemoteError("GitHub's answer is not JSON. A proxy may have answered in its place.") from None


@dataclass(frozen=True)
class Gh:
    host: str
    env: Mapping[str, str]
    """Its PATH must hold no folder of the project."""

    async def _run(self, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        env = {name: value for name, value in self.env.items() if _NEEDED.fullmatch(name)}
        if not (program := shutil.which("gh", path=env.get("PATH", ""))):
            raise NoGitHub("This needs GitHub's `gh`. Install it and run `gh auth login`. Pushing works without it.")
        env |= _QUIET | {"GH_HOST": self.host}
        with anyio.move_on_after(TIMEOUT):
            argv = [program, *arguments]
            return await anyio.run_process(argv, input=feed or b"\n", env=env, cwd="/", check=False)
        raise RemoteError(f"{self.host} did not answer within {TIMEOUT:g} seconds.")

    async def is_known(self) -> bool:
        """`gh` would send an enterprise token to any host, so one that the user has not named to it is never asked."""
        if self.host in ("github.com", self.env.get("GH_HOST", "").lower()):
            return True
        return bool((await self._run("config", "get", "user", "--host", self.host)).stdout.strip())

    async def request(self, path: str, body: Mapping[str, Any] | None = None) -> GhReply:
        """With a body it is a POST, which is never repeated."""
        posting = ("--input", "-") if body else ()
        for pause in (0,) if body else (0, 1):
            await anyio.sleep(pause)
            done = await self._run("api", "--include", *posting, path, feed=json.dumps(body).encode() if body else b"")
            if done.returncode and not body and _IN_COLOUR.encode() in done.stderr:
                done = await self._run("api", "--include", _IN_COLOUR, path)
            if (reply := self._reply_in(done)).status < 500:
                break
        if reply.status >= 300:
            raise self._error(reply, path)
        if done.returncode and path != "graphql":
            raise RemoteError(f"The answer of {self.host} broke off: {done.stderr.decode(errors='replace').strip()}")
        return reply

    async def get(self, path: str) -> Any:
        return (await self.request(path)).json()

    async def pages(self, path: str, key: str | None = None) -> list[Any]:
        """`key` names the list in each page. An address in a reply is not followed, since the token would go there."""
        found: list[Any] = []
        for page in range(1, MAX_PAGES + 1):
            reply = await self.request(f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}&page={page}")
            found += reply.json()[key] if key else reply.json()
            if 'rel="next"' not in reply.headers.get("link", ""):
                return found
        raise TooLarge(f"GitHub lists more than {MAX_PAGES * PAGE_SIZE:,} of them, which is the limit.")

    async def query(self, query: str, **variables: Any) -> Any:
        """GraphQL tells of its errors in a reply with the status 200."""
        reply = await self.request("graphql", {"query": query, "variables": variables})
        if errors := reply.json().get("errors"):
            if errors[0].get("type") == "RATE_LIMITED":
                raise _limit(reply)
            raise RemoteError(f"GitHub says: {errors[0].get('message')}")
        return reply.json()["data"]

    def _reply_in(self, done: subprocess.CompletedProcess[bytes]) -> GhReply:
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        first, *rest = head.decode(errors="replace").splitlines() or [""]
        if found := re.match(r"HTTP/\S+ (\d{3})", first):
            headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in rest)}
            return GhReply(int(found[1]), headers, body)
        if done.returncode == _NEEDS_LOGIN:
            raise self._logged_out()
        # The address of a log is signed, and so is a secret for a minute.
        said = re.sub(r"\?[^\s\"]+", "", done.stderr.decode(errors="replace").strip()[-500:])
        raise RemoteError(f"`gh` could not reach {self.host}: {said}")

    def _logged_out(self) -> NoGitHub:
        return NoGitHub(f"`gh` has no valid login for {self.host}. Run `gh auth login --hostname {self.host}`.")

    def _error(self, reply: GhReply, path: str) -> Exception:
        said = _message_in(reply)
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
        if reply.status == 429 or (reply.status == 403 and (is_spent or "rate limit" in said.lower())):
            return _limit(reply)
        match reply.status:
            case 401:
                return self._logged_out()
            case 404 | 410:
                what = path.partition("?")[0].removeprefix("repos/")
                return NotFound(f"{self.host} has no {what}, or your login may not see it. It says: {said}")
            case 403:
                return GitHubDenied(f"GitHub does not let your login do that: {said}")
            case 409 | 422:
                return Conflict(f"GitHub refused it: {said}")
        return RemoteError(f"{self.host} answered with the status {reply.status}: {said} Try again later.")


def _message_in(reply: GhReply) -> str:
    try:
        answer = json.loads(reply.body)
        details = (
            each if isinstance(each, str) else each.get("message") or f"`{each.get('field')}` is {each.get('code')}"
            for each in answer.get("errors") or ()
        )
        return ": ".join([answer["message"], *details])[:1000].rstrip(".") + "."
    except (ValueError, KeyError, TypeError, AttributeError):
        return "It gave no reason."


def _limit(reply: GhReply) -> GitHubLimit:
    after, reset = (reply.headers.get(name, "") for name in ("retry-after", "x-ratelimit-reset"))
    is_spent = reset.isdecimal() and reply.headers.get("x-ratelimit-remaining") == "0"
    seconds = int(after) if after.isdecimal() else int(reset) - time.time() if is_spent else 60
    minutes = max(1, math.ceil(seconds / 60))
    return GitHubLimit(f"GitHub's rate limit is reached. Try again in {minutes} minute{'s' * (minutes > 1)}.")
