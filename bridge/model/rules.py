"""Standing rules: what the user has said once, so as not to have to say it again."""

import hashlib
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from bridge.model.decisions import Ruling
from bridge.model.places import is_within
from bridge.model.records import Record, Request

RuleKind = Literal["prefix", "command", "edit", "read", "mcp", "domain"]
DOMAIN = r"^(\*|(\*?\.)?[\w-]+(\.[\w-]+)*\.?)$"
Domain = Annotated[str, Field(pattern=DOMAIN, description="A host, or `*.example.com` for it and all below it.")]
PROJECT_RULES = ".bridge/rules.toml"


def with_tilde(path: str, home: str) -> str:
    return "~" + path[len(home) :] if home != "/" and is_within(path, home) else path


def digest_of(*parts: str | None) -> str:
    return hashlib.sha256("\0".join(part or "" for part in parts).encode(errors="replace")).hexdigest()


@dataclass(frozen=True, slots=True)
class StandingRule:
    kind: RuleKind
    pattern: str
    project: str | None = None
    """The real path of the one project in which it holds. None for all."""
    cwd: str = "."
    """For a `command`, where in the workspace it starts."""
    decision: Ruling = Ruling.ALLOW
    session: str | None = None
    """The one session in which it holds, along with its workers."""
    note: str | None = field(default=None, compare=False)
    source: str | None = field(default=None, compare=False)
    """Where it is written, if not in a rules file."""
    readings: tuple[tuple[RuleKind, str], ...] = field(default=(), compare=False)
    """The kinds and patterns that `pattern` was understood as."""
    problem: str | None = field(default=None, compare=False)
    """Why `pattern` cannot be understood. It then holds letter for letter, and a restriction asks about the rest."""
    written_id: str | None = field(default=None, compare=False)
    """For one reading of a rule, the id of that rule."""
    run: str | None = field(default=None, compare=False)
    """The bridge process for whose life it holds."""

    @property
    def id(self) -> str:
        """Follows from what the rule says, so that the file need not hold it and an edit elsewhere keeps it."""
        said = self.kind, self.pattern, self.project, self.cwd, self.decision, self.session
        return self.written_id or digest_of(*said)[:8]

    def summary(self, home: str) -> str:
        pattern = self.pattern.replace("\n", " ⏎ ")
        project = with_tilde(self.project, home) if self.project else "this session" if self.session else "any project"
        match self.kind:
            case "prefix":
                return f"Run `{pattern} …` in {project}"
            case "command":
                return f"Run exactly `{pattern}` in {'' if self.cwd == '.' else f'{self.cwd}/ of '}{project}"
            case "edit" | "read":
                return f"{self.kind.title()} {'files in ' if pattern.endswith('/') else ''}{pattern}"
            case "mcp":
                return f"Use MCP tool {pattern}"
            case "domain":
                return f"Contact {pattern}"


@dataclass(frozen=True, slots=True)
class Trust:
    """The user has read a project's own allow rules. The digest ends the trust when those change."""

    project: str
    digest: str

    @property
    def id(self) -> str:
        return digest_of("trust", self.project)[:8]


class ListedRule(Record):
    id: str
    decision: Ruling
    kind: RuleKind
    pattern: str
    summary: str
    project: str | None = Field(description="The folder in which it holds. Null for all projects.")
    session: str | None
    cwd: str = Field(description="For an allowed `command`, where in the workspace it starts.")
    note: str | None
    understood: list[str] = Field(description="What it holds for, a sentence for each reading of its pattern.")
    problem: str | None = Field(description="Why its pattern cannot be understood, or its project is not found.")


class ProjectRules(Record):
    """Those that came with a repository."""

    project: str
    file: str
    rules: list[ListedRule]
    trusted: bool = Field(description="If not, its allow rules are not in force.")
    digest: str = Field(description="Of its allow rules, to be given when trusting them.")
    problem: str | None


class RuleList(Record):
    rules: list[ListedRule] = Field(description="The user's, in the file's order.")
    problem: str | None = Field(description="What is wrong with the file, with a rule, or with the blocklist.")
    file: str
    projects: list[ProjectRules] = Field(default_factory=list)


class NewRule(Request):
    decision: Ruling
    kind: RuleKind
    pattern: str = Field(max_length=10_000)
    project: str | None = None
    session: str | None = None
    cwd: str | None = Field(default=None, description="For a `command`, a folder of the project, such as `web`.")
    note: str | None = Field(default=None, max_length=10_000)


class CaughtCall(Record):
    session: str
    time: float
    title: str


class RulePreview(Record):
    rule: ListedRule = Field(description="As it would be saved.")
    exists: bool = Field(description="You have this rule already.")
    folders: list[str] = Field(description="The projects that were searched for files.")
    files: list[str] = Field(description="The first of the files and folders that it names.")
    more_files: int
    calls: list[CaughtCall] = Field(description="The recent calls that it would have caught, newest first.")


class TrustChange(Request):
    project: str
    digest: str | None = Field(description="That of the rules which the user has read. Null takes the trust back.")
