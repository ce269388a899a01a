"""A session's own copy of a project, and the ways of closing it."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool

from bridge.model.changes import Commit, CommitMessage, HookChoice
from bridge.model.records import Record, Request

BaseName = Annotated[str, Field(min_length=1, max_length=500)]


class Base(Record):
    """The branch or pull request from which a worktree began, in place of the project's present files."""

    name: str = Field(description="As people say it: `dev`, `origin/dev` or `#12`.")
    commit: str = Field(description="Its last commit at that time.")
    branch: str = Field(description="The local branch on which a merge lands. The merge makes it if it is missing.")
    remote: str | None = Field(default=None, description="The remote that it came from, unless it is a local branch.")
    remote_branch: str | None = Field(
        default=None, description="What a new pull request targets. Null for a pull request from a fork."
    )
    stale: bool = Field(default=False, description="The remote did not give it, so it is as it was last fetched.")
    pull: int | None = Field(default=None, description="The pull request's number.")
    url: str | None = Field(default=None, description="The pull request's page.")
    trusted_commit: str | None = Field(
        default=None,
        description="For a stranger's pull request: the commit of its target that gives control files and `setup`.",
    )
    target: str | None = Field(
        default=None, description="For a stranger's code: the remote-tracking ref of the branch that it is meant for."
    )


class Worktree(Record):
    """A copy of a project in which one session works alone."""

    path: str = Field(description="The top of the copy. The session's `cwd` is this or a folder in it.")
    origin: str = Field(description="The top of the folder that it was made from, and merges into.")
    repository: str = Field(description="The git folder that holds its branch.")
    project_repository: str | None = Field(
        default=None, description="The project's git folder, if a stranger's code has its branch in a separate one."
    )
    branch: str
    base: str = Field(description="The commit that holds the files as they were at the start.")
    start: str | None = Field(
        default=None, description="The commit at which its branch began. Null if the branch began at `base`."
    )
    state: Literal["open", "merged", "discarded"] = "open"
    outcome: str | None = Field(default=None, description="Once it is closed: what landed where, and what was kept.")
    pruned: bool = Field(default=False, description="It was discarded for being idle. The next message makes it anew.")
    id: str | None = Field(default=None, description="Names its refs and what is kept of it. If null, its branch does.")
    based_on: Base | None = Field(default=None, description="Null if it began from the files of its origin.")
    trusted_commit: str | None = Field(
        default=None, description="If it holds a stranger's code: the commit that gives its control files and `setup`."
    )
    conflicts: tuple[str, ...] = Field(default=(), description="The files in which bridge has marked conflicts.")

    @property
    def name(self) -> str:
        return self.id or self.branch.removeprefix("bridge/")

    @property
    def is_strangers(self) -> bool:
        """Whether it holds a stranger's pull request, and so must get none of the person's keys."""
        return self.trusted_commit is not None

    @property
    def is_private(self) -> bool:
        """Whether its origin has no repository, so that it has one of its own beside it."""
        return self.repository == f"{self.path}.git"


class Merge(Request):
    message: CommitMessage | None = Field(
        default=None, description="Commit the uncommitted work with this message. Left out, it arrives uncommitted."
    )
    squash: StrictBool = Field(default=False, description="Treat the worktree's commits as uncommitted work.")
    token: str | None = Field(default=None, description="From the changes that were shown. 409 if they differ now.")
    target: str | None = Field(default=None, description="From the preview. 409 if the project is on another branch.")
    hooks: HookChoice = "run"


class MergePreview(Record):
    """What a merge with the same body would do."""

    origin: str
    target: str | None = Field(default=None, description="The project's branch. `HEAD` if detached, null without git.")
    token: str | None = None
    conflicts: tuple[str, ...] = Field(default=(), description="The files that conflict. The agent can be handed them.")
    blocker: str | None = Field(default=None, description="Why it would be refused.")
    files: tuple[str, ...] = Field(default=(), description="Those that would change, from the top of `origin`.")
    commits: tuple[Commit, ...] = Field(default=(), description="The session's own that would land, newest first.")
    uncommitted: bool = Field(default=False, description="Whether there is work that none of those holds.")
    ignored: tuple[str, ...] = Field(default=(), description="Output that git ignores. It is kept, not merged.")
    notes: tuple[str, ...] = Field(default=(), description="A sentence on each thing that would be set aside.")


class Discard(Request):
    force: StrictBool = Field(default=False, description="Go ahead although it holds work, and set that work aside.")


class HandConflict(Request):
    base: BaseName | None = Field(
        default=None,
        description="A branch to catch up with, such as a pull request's target. If left out, the merge's.",
    )


class HandedConflict(Record):
    files: tuple[str, ...] = Field(description="Those that conflict.")
    message: str | None = Field(description="The id of the message that the agent was sent.")


class BranchesQuery(Request):
    cwd: str = Field(description="A folder of the project.")
    search: str = Field(default="", max_length=200, description="Only the names that hold this, in any case.")


class BranchList(Record):
    current: str | None = Field(default=None, description="Null without git, and for a detached HEAD.")
    branches: tuple[str, ...] = Field(default=(), description="Local ones, then remote ones, each newest first.")
    more: int = Field(default=0, description="How many were left out.")


class CurrentBranch(Record):
    branch: str | None = Field(default=None, description="Null without git, and for a detached HEAD.")
    commit: str | None = None
