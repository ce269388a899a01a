"""The commands, skills, subagents and instruction files that a person has written for any host."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from pydantic import Field

from bridge.model.dialects import Dialect
from bridge.model.records import Record, Request

EntryKind = Literal["skill", "command", "subagent"]
Scope = Literal["project", "user", "plugin", "system"]
"""In the order of precedence."""


@dataclass(frozen=True, slots=True)
class Definition:
    """Where an adapter found something. The hub decides whether the file may be read, and reads it."""

    kind: EntryKind
    scope: Scope
    path: Path
    name: str
    """What its place gives. A colon parts a folder or a plugin from the rest."""
    dialect: Dialect = field(default_factory=Dialect)
    named_inside: bool = False
    """A `name` in its front matter takes the place of the last part of `name`."""
    aliases: tuple[str, ...] = ()
    for_model: bool = True
    for_user: bool = True
    variables: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, object] | None = None
    """For one that is part of a config file: what front matter would hold, and its text as `body`."""
    bundled: bool = False
    """It stands for a skill that is built into its host, so it can be typed only there."""
    off: str = ""
    """Why its own host would not load it, as when the person has switched it off."""
    broken: str = ""
    """Why the adapter could not read `path`."""


@dataclass(frozen=True, slots=True)
class Entry:
    kind: EntryKind
    host: str
    """The host that it was written for."""
    scope: Scope
    path: Path
    name: str
    """What follows the slash. In a library, no other command or skill has it."""
    description: str
    body: str
    """Without front matter, with Unix line endings. It is not masked."""
    dialect: Dialect = field(default_factory=Dialect)
    argument_hint: str = ""
    argument_names: tuple[str, ...] = ()
    """Names for the arguments by position, each of which stands in the body as `$name`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The value of each `${NAME}` that its host would fill in, such as a skill's folder."""
    aliases: tuple[str, ...] = ()
    for_user: bool = True
    for_model: bool = True
    model: str = ""
    """The model that it asks for, in its own host's terms."""
    effort: str = ""
    agent: str = ""
    """The agent that it asks for, in its own host's terms."""
    in_subagent: bool = False
    """It asks to be run in a subagent."""
    can_lead: bool = True
    """For a subagent's definition: it can be a session's main agent too."""
    skills: tuple[str, ...] = ()
    """For a subagent's definition: those that it starts with."""

    @property
    def folder(self) -> Path | None:
        """Where a skill's other files are."""
        return self.path.parent if self.kind == "skill" else None


@dataclass(frozen=True, slots=True)
class InstructionFile:
    path: Path
    extra: bool = False
    """It adds to a folder's main file, so it is also for a host that has a main file of its own there."""


@dataclass(frozen=True, slots=True)
class InstructionStyle:
    """What a host does by itself with instruction files."""

    names: tuple[str, ...]
    """Those by which a subfolder is known to have some."""
    imports: bool = False
    """It follows `@path`."""
    nested: bool = False
    """It loads a subfolder's when the model reads a file there."""
    masked: bool = False
    """All that it loads, its subagents' definitions too, passes `Link.mask`."""


@dataclass(frozen=True, slots=True)
class HubSkill:
    """A skill or command that the hub answers for, whether it offers it or not."""

    host: str
    path: Path
    names: tuple[str, ...]
    is_command: bool = False


@dataclass(frozen=True, slots=True)
class Provided:
    """What the hub gives one opening of a host from the library, and what the host must therefore leave out."""

    sections: tuple[str, ...] = ()
    """These are part of `SessionSpec.instructions`. They can differ from those with which a conversation began."""
    skills: tuple[HubSkill, ...] = ()
    """The host must not list or load these by itself."""
    given_files: tuple[str, ...] = ()
    """Instruction files that are in `sections`."""
    refused_files: tuple[str, ...] = ()
    """Instruction files that must not reach the model, such as a link to a secret."""
    refused_agents: tuple[str, ...] = ()
    """The host's own subagents whose definition, or a skill that they start with, holds a key."""


class HostLibrary(Protocol):
    """A module. Its functions block, start no process and change nothing."""

    STYLE: InstructionStyle

    def instructions(self, env: Mapping[str, str], folder: Path | None) -> Iterator[InstructionFile]:
        """Those that the host loads in one folder of a project, or for None the user's own."""

    def variables(self, env: Mapping[str, str], folders: Sequence[Path]) -> Mapping[str, str]:
        """The environment of the host's commands, under the user's settings and those in `folders`, nearest first."""

    def keeps(self, entry: Entry, subagents: Sequence[Entry]) -> bool:
        """Whether the host lists and loads this skill of its own by itself."""

    def definitions(self, env: Mapping[str, str], folders: Sequence[Path], trusted: bool) -> Iterator[Definition]:
        """The user's, and those in a project's `folders`, which come nearest first. So does what wins a clash."""


class LibraryQuery(Request):
    project: str | None = Field(default=None, description="A folder. Without one, only what is the user's own.")


class ItemReach(Record):
    host: str
    gets: bool
    why: str


class LibraryItem(Record):
    name: str = Field(description="What follows the slash, or an instruction file's path.")
    kind: Literal["command", "skill", "subagent", "instructions"]
    source: str = Field(description="The host that it was written for.")
    scope: Scope
    file: str
    description: str = ""
    argument_hint: str = ""
    hosts: list[ItemReach]


class LibraryListing(Record):
    project: str | None
    items: list[LibraryItem]
    problems: list[str] = Field(description="Each file that cannot be used, with the cause.")
