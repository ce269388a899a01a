"""Publishing a session's work: pushes, pull requests, and what comes back from them."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from bridge.model.changes import Commit, CommitMessage, HookChoice, HookRun
from bridge.model.records import Record, Request

RefName = Annotated[str, Field(min_length=1, max_length=250)]
CheckState = Literal["passed", "failed", "pending", "skipped"]


class Published(Record):
    """Where a session's work was last pushed."""

    remote: str
    branch: str = Field(description="Its name on the remote.")
    commit: str
    local: str | None = Field(default=None, description="The branch that was pushed. Null if HEAD was detached.")
    created: bool = Field(default=False, description="The remote had no such branch before.")
    pull: int | None = Field(default=None, description="The number of its pull request, once one is known.")
    pull_url: str | None = None
    merged: bool = Field(default=False, description="That was merged on GitHub, and the session was cleared up.")


class NewPush(Request):
    remote: RefName | None = Field(default=None, description="Left out: the last push's, or else git's default.")
    branch: RefName | None = Field(default=None, description="Its name on the remote. Left out: as before, or its own.")
    message: CommitMessage | None = Field(default=None, description="First commit the uncommitted work with this.")
    commit: str | None = Field(default=None, description="From the preview. 409 if the branch has moved since.")
    replace: str | None = Field(default=None, description="To force the push: the preview's `remote_commit`.")
    personal: StrictBool = Field(default=False, description="Go ahead although it holds your own uncommitted work.")
    key_files: tuple[str, ...] = Field(default=(), description="Those of the preview that may be published.")
    hooks: HookChoice = "run"


class PushPreview(Record):
    """What a push with the same body would do."""

    remote: str
    url: str = Field(description="Without a user or a password.")
    remotes: tuple[str, ...] = Field(description="All that it could go to.")
    branch: str
    commit: str
    remote_commit: str | None = Field(default=None, description="Where the remote's branch is. Null if it has none.")
    change: Literal["create", "update", "force", "none"]
    commits: tuple[Commit, ...] = Field(default=(), description="Those that the remote lacks, newest first.")
    uncommitted: tuple[str, ...] = Field(default=(), description="The session's files that go only with `message`.")
    key_files: tuple[str, ...] = Field(default=(), description="Files in the commits that may hold keys.")
    personal: tuple[str, ...] = Field(default=(), description="Files in the commits with your uncommitted work.")
    blocker: str | None = Field(default=None, description="Why it would be refused.")


class Pushed(PushPreview):
    text: str = Field(description="What was done and what was left, for the person.")
    hooks: tuple[HookRun, ...] = ()


class Topic(Record):
    """An issue or a pull request. Its text is its author's, and untrusted."""

    kind: Literal["issue", "pull"]
    repository: str = Field(description="As `host/owner/name`.")
    number: int
    url: str
    title: str
    body: str = ""
    author: str
    association: str = Field(description="GitHub's word for the author's standing, such as OWNER or NONE.")
    state: Literal["open", "closed", "merged"]


class Topics(Record):
    repository: str
    topics: tuple[Topic, ...] = Field(description="The open ones that were last active, without their bodies.")


class TopicsQuery(Request):
    cwd: str = Field(description="A folder of the project.")


class PullRequest(Topic):
    draft: bool = False
    base: str = Field(description="The branch that it merges into.")
    base_commit: str
    head: str = Field(description="The branch that it comes from.")
    head_commit: str
    head_repository: str | None = Field(default=None, description="Null if that fork was deleted.")
    conflicts: bool | None = Field(default=None, description="Null while GitHub has yet to work it out.")


class PullCheck(Record):
    id: str
    name: str
    state: CheckState
    summary: str = ""
    url: str | None = None


class PullComment(Record):
    id: str
    kind: Literal["comment", "review", "line"]
    author: str
    association: str
    body: str
    url: str
    time: str
    verdict: Literal["approved", "changes_requested"] | None = None
    path: str | None = None
    line: int | None = None
    hunk: str | None = Field(default=None, description="The lines of the diff that it is about.")
    reply_to: str | None = None
    resolved: bool = False
    outdated: bool = False


class PullStatus(Record):
    pull: PullRequest | None = Field(default=None, description="Null if the session's branch has none.")
    base_branch: str | None = Field(default=None, description="Its base as REMOTE/BRANCH, for handing on a conflict.")
    outcome: CheckState | None = Field(default=None, description="Of all its checks. Null if it has none.")
    checks: tuple[PullCheck, ...] = ()
    comments: tuple[PullComment, ...] = Field(default=(), description="Oldest first.")
    sent: tuple[str, ...] = Field(default=(), description="The checks and comments that the agent was sent.")
    unsent: tuple[str, ...] = Field(default=(), description="Those that a `send` which names none would take.")
    unpushed: bool = Field(default=False, description="The session has commits that the pull request lacks.")
    notes: tuple[str, ...] = Field(default=(), description="A sentence on each part that could not be read.")


class PullDraft(Record):
    repository: str = Field(description="Where it would be opened, as `host/owner/name`.")
    base: str
    title: str
    body: str
    push: PushPreview
    existing: PullRequest | None = Field(default=None, description="The open one that the branch has already.")


class NewPull(NewPush):
    """What is left out is taken from the draft."""

    title: Annotated[str, Field(pattern=r"\S", max_length=256)] | None = None
    body: Annotated[str, Field(max_length=65_536)] | None = None
    base: RefName | None = None
    draft: StrictBool = False


class OpenedPull(Record):
    pull: PullRequest
    created: bool = Field(description="If not, it was open already, and nothing was pushed or changed.")
    pushed: Pushed | None = None


class PullFeedback(Request):
    items: tuple[str, ...] | None = Field(default=None, description="Ids of checks and comments. Left out: `unsent`.")
    text: str | None = Field(default=None, description="Your own words, in place of the usual request.")


class CheckLog(Record):
    text: str = Field(description="The part around its failure. It is untrusted.")


class ClearUp(Request):
    delete_branch: StrictBool = Field(default=True, description="On the remote too, if it has not moved since.")
    force: StrictBool = Field(default=False, description="Go ahead although it holds other work, and set that aside.")
