"""Standing rules: what the user has said once, so as not to be asked again."""

import hashlib
from dataclasses import astuple, dataclass
from typing import Literal

from pydantic import Field

from bridge.model.decisions import Ruling
from bridge.model.places import is_within
from bridge.model.records import Record

RuleKind = Literal["prefix", "command", "edit", "read", "mcp"]


def with_tilde(path: str, home: str) -> str:
    return "~" + path[len(home) :] if home != "/" and is_within(path, home) else path


@dataclass(frozen=True, slots=True)
class StandingRule:
    kind: RuleKind
    pattern: str
    project: str | None = None
    """The real path of the one project in which it holds. None for all."""
    cwd: str = "."
    """For a `command`, where in the workspace it starts."""
    decision: Ruling = Ruling.ALLOW

    @property
    def id(self) -> str:
        """Follows from what the rule says, so that the file need not hold it and an edit elsewhere keeps it."""
        return hashlib.sha256("\0".join(part or "" for part in astuple(self)).encode()).hexdigest()[:8]

    def summary(self, home: str) -> str:
        pattern = self.pattern.replace("\n", " ⏎ ")
        project = with_tilde(self.project, home) if self.project else "any project"
        match self.kind:
            case "prefix":
                return f"Run `{pattern} …` in {project}"
            case "command":
                return f"Run exactly `{pattern}` in {'' if self.cwd == '.' else f'{self.cwd}/ of '}{project}"
            case "edit" | "read":
                return f"{self.kind.title()} {'files in ' if pattern.endswith('/') else ''}{pattern}"
            case "mcp":
                return f"Use MCP tool {pattern}"


class ListedRule(Record):
    id: str
    decision: Ruling
    summary: str
    project: str | None = Field(description="The folder in which it holds. Null for all projects.")


class RuleList(Record):
    rules: list[ListedRule] = Field(description="Those in force, in the file's order.")
    problem: str | None = Field(description="What is wrong with the file. The last good rules then stay in force.")
    file: str
