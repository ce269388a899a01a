"""A GitHub Enterprise on loopback for the real `gh` and git, with the replies that GitHub's REST API documents.

    async with github_for(tmp_path, workspace, context.env) as github:
        number = github.add_pull("fix", {"a.txt": "two\n"}, author="mallory", fork="mallory/app")

The workspace becomes a repository whose `origin` is `team/app` there, and `env` gets a made-up login.
"""

import contextlib
import itertools
import re
from pathlib import Path

from aiohttp import web

from tests.lending.servers import PASSWORD, Forge, https_forge
from tests.support.repository import git, make_repository

TIME = "2026-01-01T10:00:00Z"
DOCS = {"documentation_url": "https://docs.github.com/rest"}


def failure(status, message, headers=None, **more):
    return web.json_response({"message": message, **DOCS, **more}, status=status, headers=headers)


class LoopbackGitHub(Forge):
    def __init__(self, folder):
        super().__init__(folder)
        self.user, self.topics, self.logs, self.resolved = "ada", {}, {}, set()
        self.lists = {}
        """What is listed at each path under the repository, such as `pulls/1/reviews`."""
        self.failures = []
        """Pairs of a pattern for `METHOD path` and a response, each of which is given once."""
        self.bare, self._ids = folder / "team/app.git", itertools.count(1000)

    @property
    def host(self):
        return self.url.removeprefix("https://")

    def add_repository(self, name):
        git(self.folder, "init", "-q", "--bare", "-b", "main", f"{name}.git")
        return f"{self.url}/{name}.git"

    def tip(self, branch, name="team/app"):
        return git(
            self.folder / f"{name}.git", "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}"
        ).strip()

    def commit(self, ref, files, start="main"):
        """Somebody else's commit, on top of `start`."""
        work = self.folder / f"work-{next(self._ids)}"
        git(self.folder, "clone", "-q", "-b", start, str(self.bare), str(work))
        for path, text in files.items():
            (work / path).parent.mkdir(parents=True, exist_ok=True)
            (work / path).write_text(text)
        git(work, "add", "-Af")
        git(work, "-c", "user.name=Bob", "-c", "user.email=bob@example.invalid", "commit", "-qm", "Bob's change")
        git(work, "push", "-qf", "origin", f"HEAD:{ref}")
        return git(work, "rev-parse", "HEAD").strip()

    def _written(self, body, author, association):
        user = {"login": author} if author else None
        written = {"id": next(self._ids), "body": body, "user": user, "author_association": association}
        return written | {"created_at": TIME, "html_url": f"{self.url}/team/app/issues/1#comment"}

    def add_issue(self, title, body=None, author="bob", association="MEMBER"):
        number = len(self.topics) + 1
        own = {"number": number, "title": title, "state": "open", "html_url": f"{self.url}/team/app/issues/{number}"}
        self.topics[number] = self._written(body, author, association) | own
        return number

    def add_pull(self, branch, files, author="bob", association=None, fork=None, title="A change", body=None):
        ref = f"refs/pull/{len(self.topics) + 1}/head"
        commit = self.commit(ref if fork else f"refs/heads/{branch}", files)
        association = association or ("NONE" if fork else "MEMBER")
        return self._open(title, body, author, association, fork or "team/app", branch, commit, "main")

    def _open(self, title, body, author, association, source, branch, commit, base, draft=False):
        number = self.add_issue(title, body, author, association)
        self.topics[number] |= {
            "html_url": f"{self.url}/team/app/pull/{number}",
            "head": {"ref": branch, "sha": commit, "repo": {"full_name": source}},
            "base": {"ref": base, "sha": self.tip(base), "repo": {"full_name": "team/app"}},
            "draft": draft,
            "merged_at": None,
            "mergeable": True,
        }
        self._follow(self.topics[number])
        return number

    def _follow(self, pull):
        """An open pull request moves with its branch."""
        source = pull["head"]["repo"]["full_name"]
        if pull["state"] == "open" and (self.folder / f"{source}.git").exists():
            pull["head"]["sha"] = self.tip(pull["head"]["ref"], source) or pull["head"]["sha"]
            ref = f"+{pull['head']['sha']}:refs/pull/{pull['number']}/head"
            git(self.folder / f"{source}.git", "push", "-q", str(self.bare), ref)
        return pull

    def squash(self, number):
        pull = self._follow(self.topics[number])
        base, bob = pull["base"]["ref"], ("-c", "user.name=Bob", "-c", "user.email=bob@example.invalid")
        commit = git(self.bare, *bob, "commit-tree", "-p", base, "-m", pull["title"], f"{pull['head']['sha']}^{{tree}}")
        git(self.bare, "update-ref", f"refs/heads/{base}", commit.strip())
        pull |= {"state": "closed", "merged_at": TIME, "mergeable": None}

    def add_check(self, commit, name, conclusion, log=None, app="github-actions", **output):
        """With no conclusion it is still running."""
        run = {"id": next(self._ids), "name": name, "conclusion": conclusion, "app": {"slug": app}}
        run |= {"status": "completed" if conclusion else "in_progress", "html_url": f"{self.url}/team/app/runs/1"}
        run["output"] = {"title": None, "summary": None, "text": None, "annotations_count": 0, **output}
        self.lists.setdefault(f"commits/{commit}/check-runs", []).append(run)
        self.logs[run["id"]] = (run, log)
        return f"run-{run['id']}"

    def add_comment(self, number, body, author="bob", association="MEMBER", **more):
        """With a `state` it is a review, and with a `path` it is on a line."""
        where = (
            "pulls/{}/reviews" if "state" in more else "pulls/{}/comments" if "path" in more else "issues/{}/comments"
        )
        comment = self._written(body, author, association) | {"submitted_at": TIME} | more
        self.lists.setdefault(where.format(number), []).append(comment)
        return comment["id"]

    async def handle(self, request):
        if request.path.startswith("/signed/"):
            return web.Response(text=self.logs[int(request.path[8:])][1])
        if not request.path.startswith("/api/"):
            return await super().handle(request)
        path = request.path.removeprefix("/api/").removeprefix("v3/")
        self.requests.append((request.method, request.path, dict(request.headers), await request.read()))
        if request.headers.get("Authorization") != f"token {PASSWORD}":
            return failure(401, "Bad credentials")
        if planned := next((each for each in self.failures if re.search(each[0], f"{request.method} {path}")), None):
            self.failures.remove(planned)
            return planned[1]
        try:
            answer = self._answer(request, path, await request.json() if request.method == "POST" else None)
        except KeyError:
            return failure(404, "Not Found")
        return answer if isinstance(answer, web.Response) else web.json_response(answer)

    def _answer(self, request, path, posted):
        query = request.query
        match path.removeprefix("repos/team/app/").split("/"):
            case ["user"]:
                return {"login": self.user}
            case ["graphql"] if "PullRequestByNumber" in posted["query"]:
                number = self.topics[posted["variables"]["pr_number"]]["number"]
                return {"data": {"repository": {"pullRequest": {"id": f"PR_{number}", "number": number}}}}
            case ["graphql"]:
                return self._threads(**posted["variables"])
            case ["repos", owner, name] if (self.folder / owner / f"{name}.git").exists():
                return {"full_name": f"{owner}/{name}", "owner": {"login": owner}, "default_branch": "main"}
            case ["issues"]:
                return _page(request, [_issue(each) for each in self.topics.values() if each["state"] == "open"][::-1])
            case ["issues", number]:
                return _issue(self.topics[int(number)])
            case ["pulls"] if posted:
                return self._create(**posted)
            case ["pulls"] if "base" in query:
                pulls = (each for each in self.topics.values() if "base" in each and each["state"] == query["state"])
                return _page(request, [each for each in pulls if each["base"]["ref"] == query["base"]])
            case ["pulls"]:
                found = [
                    each for each in self._from(*query["head"].split(":")) if query["state"] in ("all", each["state"])
                ]
                return _page(request, [{k: v for k, v in each.items() if k != "mergeable"} for each in found])
            case ["pulls", number] if "diff" in request.headers.get("Accept", ""):
                pull = self._follow(self.topics[int(number)])
                return web.Response(text=git(self.bare, "diff", f"{pull['base']['sha']}...{pull['head']['sha']}"))
            case ["pulls", number]:
                return self._follow(self.topics[int(number)])
            case ["commits", commit, ("check-runs" | "status") as kind]:
                key = "statuses" if kind == "status" else "check_runs"
                return _page(request, self.lists.get(f"commits/{commit}/{kind}", []), key)
            case ["check-runs", id]:
                return self.logs[int(id)][0]
            case ["actions", "jobs", id, "logs"]:
                if self.logs[int(id)][1] is None:
                    return failure(410, "Gone")
                return web.Response(status=302, headers={"Location": f"{self.url}/signed/{id}?sig=1"})
            case [("issues" | "pulls" | "check-runs"), _, _] as parts:
                return _page(request, self.lists.get("/".join(parts), []))
        raise KeyError(path)

    def _from(self, owner, branch):
        pulls = [each for each in reversed(self.topics.values()) if "head" in each and each["head"]["ref"] == branch]
        return [self._follow(each) for each in pulls if each["head"]["repo"]["full_name"] == f"{owner}/app"]

    def _create(self, head, base, title, body="", draft=False):
        owner, branch = head.split(":") if ":" in head else ("team", head)
        if not self.tip(base) or not (commit := self.tip(branch, f"{owner}/app")):
            error = {"field": "head" if self.tip(base) else "base", "code": "invalid"}
        elif any(each["state"] == "open" and each["base"]["ref"] == base for each in self._from(owner, branch)):
            error = {"code": "custom", "message": f"A pull request already exists for {owner}:{branch}."}
        elif commit == self.tip(base):
            error = {"code": "custom", "message": f"No commits between {base} and {branch}"}
        else:
            number = self._open(title, body, self.user, "MEMBER", f"{owner}/app", branch, commit, base, draft)
            return web.json_response(self.topics[number], status=201)
        return failure(422, "Validation Failed", errors=[{"resource": "PullRequest", **error}])

    def _threads(self, number, after, **_):
        firsts = [each["id"] for each in self.lists.get(f"pulls/{number}/comments", []) if "in_reply_to_id" not in each]
        end = int(after or 0) + 100
        nodes = [{"isResolved": id in self.resolved, "comments": {"nodes": [{"databaseId": id}]}} for id in firsts]
        page = {"nodes": nodes[end - 100 : end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}


def _issue(topic):
    own = {name: value for name, value in topic.items() if name not in ("head", "base", "merged_at", "mergeable")}
    return own | {"pull_request": {"merged_at": topic["merged_at"]}} if "head" in topic else own


def _page(request, items, key=None):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    some, following = items[(page - 1) * size : page * size], request.url.update_query(page=page + 1)
    headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
    return web.json_response({"total_count": len(items), key: some} if key else some, headers=headers)


@contextlib.asynccontextmanager
async def github_for(folder, workspace, env):
    (folder / "github").mkdir()
    async with https_forge(folder / "github", LoopbackGitHub) as github:
        if not (workspace / ".git").exists():
            make_repository(workspace)
        git(workspace, "branch", "-M", "main")
        git(workspace, "remote", "add", "origin", github.add_repository("team/app"))
        git(workspace, "push", "-q", str(github.bare), "main")
        git(workspace, "update-ref", "refs/remotes/origin/main", "main")
        (home := Path(env["HOME"])).mkdir(exist_ok=True)
        with (home / ".netrc").open("a") as netrc:
            netrc.write(f"machine 127.0.0.1 login ada password {PASSWORD}\n")
        env |= {"GH_HOST": github.host, "GH_ENTERPRISE_TOKEN": PASSWORD}
        env |= dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(github.authority))
        yield github
