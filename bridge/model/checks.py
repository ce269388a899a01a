"""The runs of a project's own commands that the hub makes: `setup` in a new worktree, and `check` on a result."""

from typing import Literal

from pydantic import Field, computed_field

from bridge.model.records import Record

RunState = Literal["running", "passed", "failed", "stopped", "skipped"]


class ProjectRun(Record):
    state: RunState = Field(description="`skipped` if it could not be run at all. A time limit makes it `failed`.")
    command: str = Field(description="Empty if the project's file cannot be read.")
    call: str | None = Field(default=None, description="Its `tool.*` events, which carry the output, have this id.")
    cause: str | None = Field(default=None, description="Why it failed, was stopped or was skipped.")
    seconds: float = 0


class Alteration(Record):
    """A change of the session's that bears on what a pass is worth."""

    path: str
    kind: Literal["added-test", "test", "check", "dependency"] = Field(
        description="It only added tests; it changed or removed a test; or it changed what runs them."
    )
    what: str = Field(description="A few words, such as `deleted` or `skips a test`.")


class CheckRun(ProjectRun):
    output: str = Field(default="", description="Both ends of it, masked. The session's code wrote it: untrusted.")
    alterations: tuple[Alteration, ...] = Field(default=(), description="The weightiest first.")
    left_out: tuple[str, ...] = Field(default=(), description="Its files that would not merge, so the check had none.")
    sent_back: int = Field(default=0, description="How often a failure has gone back to the worker in this run.")
    token: str | None = Field(default=None, description="Stands for the files that were checked.")
    stale: bool = Field(default=False, description="The files have changed since.")

    @computed_field(description="The outcome in a few words. Only a pass on the present files begins with `checked`.")  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        kinds = {each.kind for each in self.alterations}
        if self.state == "running":
            return "checking"
        if self.state in ("stopped", "skipped"):
            return "not checked"
        if self.stale:
            return "changed since its check"
        if self.state == "failed":
            return "check failed"
        if kinds & {"check", "dependency"}:
            return "passed a check that it changed"
        return "checked, with tests that it changed" if "test" in kinds else "checked"


class CheckStatus(Record):
    command: str | None = Field(description="The project's `check`. Null if it has none.")
    obstacle: str | None = Field(description="Why it cannot be run now.")
    check: CheckRun | None = Field(description="The latest.")
