"""What the policy is told about a repository in which a command would commit or push."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Reason = Literal["key", "personal"]
"""`personal` is what the person had not committed when the worktree was made."""
Place = Literal["staged", "modified", "untracked", "ignored", "stashed", "unpushed"]


@dataclass(frozen=True, slots=True)
class Sensitive:
    """A file that no commit or push takes unasked."""

    path: str
    """From the top of the repository."""
    reason: Reason
    place: Place


@dataclass(frozen=True, slots=True)
class RepositoryFacts:
    root: str
    files: Sequence[Sensitive] = ()
    hooks: Sequence[str] = ()
    problem: str | None = None
    """Why the files could not be looked at."""
