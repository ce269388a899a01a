"""The client, on GitHub's paging, limits and errors."""

import time

import pytest
from aiohttp import web

from bridge.hub.github.gh import Gh, GitHubDenied, GitHubLimit, NoGitHub
from bridge.hub.github.references import TopicReference, reference_in
from bridge.hub.github.repository import GitHubRepository
from bridge.hub.lending.remotes import remotes_of
from bridge.model.errors import InvalidInput, NotFound, RemoteError
from tests.support.github import failure
from tests.support.repository import git


@pytest.fixture
def client(github, context):
    return GitHubRepository(Gh(github.host, context.env), "team/app")


def test_references():
    assert reference_in(" #12\n") == reference_in("12") == TopicReference(12)
    assert reference_in("team/app#3") == TopicReference(3, "team/app")
    assert reference_in("https://github.com/team/app/pull/3/files#r1") == TopicReference(3, "team/app", "github.com")
    for text in ("", "#0", "12x", "١٢", "https://github.com/team/app", "#1/../2"):
        with pytest.raises(InvalidInput):
            reference_in(text)


async def test_every_page_is_read(github, client):
    ids = [github.add_comment(1, str(n), None, path="a.txt", line=None, original_line=4) for n in range(101)]
    github.resolved.add(ids[-1])
    draft = github.add_comment(1, "Not yet", state="PENDING")
    github.add_comment(1, "Not yet", path="a.txt", line=1, pull_request_review_id=draft)
    found = await client.reviews(1)
    assert [(each.body, each.resolved) for each in found] == [(str(n), n == 100) for n in range(101)]
    assert (found[0].author, found[0].line, found[0].outdated) == ("ghost", 4, True)


@pytest.mark.release
async def test_errors_say_what_to_do(github, client):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 590)}
    for response, kind, words in (
        (failure(403, "API rate limit exceeded", spent), GitHubLimit, "in 10 minutes"),
        (failure(429, "You have exceeded a secondary rate limit", {"Retry-After": "120"}), GitHubLimit, "in 2 minutes"),
        (failure(403, "Resource not accessible by personal access token"), GitHubDenied, "not accessible"),
        (failure(401, "Bad credentials"), NoGitHub, "gh auth login"),
        (failure(404, "Not Found"), NotFound, "team/app/issues/1"),
        (web.Response(text="<html>", content_type="text/html"), RemoteError, "not JSON"),
    ):
        github.failures.append(("issues", response))
        with pytest.raises(kind, match=words):
            await client.topic(1)
    with pytest.raises(NoGitHub, match="Install it"):
        await Gh(github.host, {"PATH": "/nowhere"}).get("user")


@pytest.mark.release
async def test_checks_of_every_kind(github, client):
    for number in range(100):
        github.add_check("c", f"job {number}", "success")
    for conclusion in (None, "skipped", "timed_out"):
        github.add_check("c", "last", conclusion, summary="Too slow")
    github.lists["commits/c/status"] = [{"id": 1, "context": "ci", "state": "error", "target_url": "javascript:1"}]
    github.failures.append(("check-runs", failure(503, "Unavailable")))
    checks = await client.checks("c")
    assert [each.state for each in checks[99:]] == ["passed", "pending", "skipped", "failed", "failed"]
    assert checks[-1].url is None
    assert await client.log_of(checks[-2]) == "Too slow\n[GitHub does not give its log. It may have expired.]"
    github.failures.append(("graphql", web.json_response({"errors": [{"type": "RATE_LIMITED", "message": "No"}]})))
    with pytest.raises(GitHubLimit):
        await client.gh.query("{ viewer { login } }")


@pytest.mark.release
async def test_who_is_a_stranger(github, context, workspace):
    async with remotes_of(context, str(workspace)) as remotes:
        for author, association, fork, is_stranger in (
            ("bob", "MEMBER", None, False),
            ("ada", "CONTRIBUTOR", "ada/app", False),
            ("mallory", "NONE", "mallory/app", True),
            ("ada", "OWNER", "mallory/app", True),
            ("dependabot[bot]", "NONE", None, True),
        ):
            number = github.add_pull(f"b{len(github.topics)}", {"b.txt": author}, author, association, fork)
            fetched = await remotes.fetch_pull(f"#{number}")
            assert (fetched.from_stranger, git(workspace, "show", f"{fetched.pull.head_commit}:b.txt")) == (
                is_stranger,
                author,
            )


async def test_the_token_goes_to_no_host_that_gh_does_not_know(github, context, workspace):
    del context.env["GH_HOST"]
    async with remotes_of(context, str(workspace)) as remotes:
        with pytest.raises(NoGitHub):
            await remotes.fetch_pull("#1")
        assert not github.requests
        (hosts := workspace.parent / "home/.config/gh/hosts.yml").parent.mkdir(parents=True, exist_ok=True)
        hosts.write_text(f'"{github.host}":\n  user: ada\n')
        assert (await remotes.github())[1].name == "team/app"


@pytest.mark.release
async def test_a_log_in_colour_is_read(github, client):
    """Newer versions of gh print one only when told to."""
    github.add_check("c", "tests", "failure", "\x1b[31mexpected 3\x1b[0m\n")
    assert await client.log_of((await client.checks("c"))[0]) == "expected 3"


@pytest.mark.release
async def test_an_ssh_alias_counts_as_the_host_that_it_names(github, context, workspace, tmp_path):
    (tmp_path / "ssh_config").write_text("Host work\nHostName 127.0.0.1\nHost other\nHostName 127.0.0.2\n")
    context.env.update(GH_HOST="127.0.0.1", GIT_SSH_COMMAND=f"ssh -F {tmp_path}/ssh_config")
    git(workspace, "remote", "set-url", "origin", "git@work:team/app.git")
    git(workspace, "remote", "add", "upstream", "git@other:else/where.git")
    async with remotes_of(context, str(workspace)) as remotes:
        name, found = await remotes.github()
    assert (name, str(found)) == ("origin", "127.0.0.1/team/app")
