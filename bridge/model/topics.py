"""Starting a session from an issue or a pull request."""

from pydantic import Field

from bridge.model.requests import NewSession


class NewTopicSession(NewSession):
    topic: str = Field(max_length=500, description="`#12`, `owner/name#12` or its URL. A pull request gets a worktree.")
    text: str | None = Field(default=None, description="What to do about it, in place of the usual request.")
