"""Turning GitHub's replies into bridge's records."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from bridge.model.errors import RemoteError
from bridge.model.pulls import CheckState, PullCheck, PullComment, PullRequest, Topic

INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")

_CONCLUSIONS: dict[str, CheckState] = {"success": "passed", "neutral": "skipped", "skipped": "skipped"}
_STATUSES: dict[str, CheckState] = {"success": "passed", "pending": "pending"}
_VERDICTS = {"APPROVED": "approved", "CHANGES_REQUESTED": "changes_requested"}
_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|(?:\x1b|\^\[)\[[\d;?]*[A-Za-z]|\r", re.MULTILINE)
_MAX_LOG_CHARACTERS = 12_000


@contextlib.contextmanager
def understood() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise RemoteError(f"GitHub's answer is not as its API describes it ({type(error).__name__}).") from error


def _link(url: str | None) -> str | None:
    """Whoever reports a check chooses its address, and the panel makes a link of it."""
    return url if url and re.match(r"https?://", url) else None


def _written(item: Any) -> dict[str, Any]:
    """A deleted account leaves no user."""
    return {
        "author": (item.get("user") or {}).get("login", "ghost"),
        "association": item.get("author_association", "NONE"),
        "body": (item.get("body") or "").replace("\r\n", "\n"),
        "url": _link(item["html_url"]),
    }


def topic_of(item: Any, repository: str) -> Topic:
    return Topic(
        kind="pull" if "pull_request" in item or "head" in item else "issue",
        repository=repository,
        number=item["number"],
        title=item["title"],
        state="merged" if item.get("pull_request", item).get("merged_at") else item["state"],
        **_written(item),
    )


def pull_of(item: Any, repository: str) -> PullRequest:
    """A repository that was renamed answers under its new name, which its remote may not have yet."""
    base, head, host = item["base"], item["head"], repository.partition("/")[0]
    fork = head["repo"] and head["repo"]["full_name"]
    return PullRequest(
        **dict(topic_of(item, repository)),
        draft=item.get("draft", False),
        base=base["ref"],
        base_commit=base["sha"],
        head=head["ref"],
        head_commit=head["sha"],
        head_repository=repository if fork == base["repo"]["full_name"] else fork and f"{host}/{fork}",
        conflicts=None if item.get("mergeable") is None else not item["mergeable"],
    )


def run_of(item: Any) -> PullCheck:
    return PullCheck(
        id=f"run-{int(item['id'])}",
        name=item["name"],
        state=_CONCLUSIONS.get(item["conclusion"], "failed") if item["status"] == "completed" else "pending",
        summary=item["output"].get("title") or (item["conclusion"] or item["status"]).replace("_", " "),
        url=_link(item.get("html_url")),
    )


def status_of(item: Any) -> PullCheck:
    return PullCheck(
        id=f"status-{int(item['id'])}",
        name=item["context"],
        state=_STATUSES.get(item["state"], "failed"),
        summary=item.get("description") or "",
        url=_link(item.get("target_url")),
    )


def comment_of(item: Any) -> PullComment:
    return PullComment(id=f"comment-{item['id']}", kind="comment", time=item["created_at"], **_written(item))


def reviews_of(items: Any) -> Iterator[PullComment]:
    """A pending one is a draft. One with no words and no verdict only holds comments on lines."""
    for item in items:
        if item["state"] != "PENDING" and (item.get("body") or item["state"] in _VERDICTS):
            more: dict[str, Any] = {"verdict": _VERDICTS.get(item["state"]), "resolved": item["state"] == "DISMISSED"}
            time = item["submitted_at"]
            yield PullComment(id=f"review-{item['id']}", kind="review", time=time, **more, **_written(item))


def line_comment_of(item: Any, resolved: set[int]) -> PullComment:
    """`resolved` holds the first comment of each thread that is."""
    first = item.get("in_reply_to_id")
    return PullComment(
        id=f"line-{item['id']}",
        kind="line",
        time=item["created_at"],
        path=item["path"],
        line=item.get("line") or item.get("original_line"),
        hunk="\n".join(item.get("diff_hunk", "").splitlines()[-8:]),
        reply_to=first and f"line-{first}",
        resolved=(first or item["id"]) in resolved,
        outdated=item.get("line") is None and item.get("subject_type") != "file",
        **_written(item),
    )


def failure_in(log: str) -> str:
    """What leads up to a job's last error. The steps that clear up come after that, and can be long."""
    if (error := log.rfind("##[error]")) >= 0:
        log = log[:error] + log[error:].partition("\n")[0]
    text = _NOISE.sub("", log[-8 * _MAX_LOG_CHARACTERS :]).strip()
    if len(text) <= _MAX_LOG_CHARACTERS:
        return text
    end = text[-_MAX_LOG_CHARACTERS:]
    return "[The start is left out.]\n" + (end.partition("\n")[2] or end)
