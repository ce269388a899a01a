"""The protocol between the hub and a host's adapter.

A `Host` describes a host and is found by entry point. Its `Adapter` owns whatever the host's sessions share.
Each session is a `HostSession` on the adapter's side and a `Link` on the hub's.
"""

from __future__ import annotations

import shlex
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from pydantic import Field

from bridge.model.cards import Question, Reply
from bridge.model.choices import AgentInfo, Effort
from bridge.model.events import HostEvent
from bridge.model.forks import ForkPoint
from bridge.model.modes import Mode
from bridge.model.places import Places
from bridge.model.records import Record

if TYPE_CHECKING:
    from bridge.model.calls import Call
    from bridge.model.handback import Resumption
    from bridge.model.library import Provided
    from bridge.model.mcp_servers import LocalServer, RemoteServer

FOLDER_INSIDE = "BRIDGE_FOLDER_INSIDE"
"""A variable with which a wrapper starts its command in another folder, such as one that only the sandbox has."""
TIME_LIMIT = "BRIDGE_TIME_LIMIT"
TICKET_DESCRIPTOR = 8


class ModelInfo(Record):
    id: str
    name: str
    default: bool = False
    fast: bool = Field(default=False, description="The host's own choice for the model `fast`.")
    needs_pick: bool = Field(
        default=False, description="It may train on what it is sent, so only a person can choose it."
    )
    efforts: tuple[Effort, ...] = Field(default=(), description="The levels of effort that it has, in rising order.")
    sees_images: bool = Field(default=True, description="False if the host says that it takes no images.")
    strength: int = Field(default=2, description="From 1 for a maker's small models to 3 for its largest, by name.")


@dataclass(frozen=True, slots=True)
class Image:
    path: Path
    media_type: str


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    """Passed on literally: never read as the host's own slash commands or file mentions."""
    images: tuple[Image, ...] = ()
    note: str | None = None
    """The hub's word to the model, such as its mode. It goes before the text, as a part of its own."""
    command: str | None = None
    """The library's command that the person typed, of which `text` is the expansion."""


@dataclass(frozen=True, slots=True)
class Launch:
    """How an allowed command must be started."""

    env: Mapping[str, str]
    """Among other things, marks the command's processes, so that the hub can end them."""
    wrapper: str | None = None
    """A program that confines the command, run as `WRAPPER COMMAND [SHELL]` in its folder, in place of a shell."""
    ticket: str | None = None
    """A file that the command holds open as a second mark. The hub empties it to take the permission back."""
    unasked: Literal["read", "workspace"] | None = None
    """Where the hub has no sandbox: all that a command with no card should do, for the host's own sandbox to hold."""
    awaits_card: bool = False
    """It is expected to open a card while it runs, so the host's time limit must leave the person time to answer."""
    filter: tuple[str, ...] = ()
    """Masks the project's keys in the output. The adapter runs `FILTER... PROGRAM...`, outside any wrapper."""
    card_file: str | None = None
    """For a command that can open a card while it runs: a file that exists while one is open."""

    def limited_to(self, seconds: float) -> Launch:
        """Has the wrapper keep the time limit, in which the wait for a card does not count. It needs a `card_file`."""
        return replace(self, env={**self.env, TIME_LIMIT: f"{seconds} {self.card_file}"})

    @property
    def exports(self) -> str:
        """The shell statements that must come before the command or its wrapper."""
        exports = "".join(f"export {name}={shlex.quote(value)}; " for name, value in self.env.items())
        if self.ticket is None:
            return exports
        ticket, refusal = shlex.quote(self.ticket), "echo 'Not run: the mode changed, or the turn was stopped.' >&2"
        return f"{exports}exec {TICKET_DESCRIPTOR}<{ticket}; [ -s {ticket} ] || {{ {refusal}; exit 126; }}; "

    def shell_line(self, command: str) -> str:
        """The line that starts `command` this way, for a host that lets the gate rewrite it."""
        if self.wrapper is None:
            return self.exports + command
        return f"({self.exports}exec {shlex.join([self.wrapper, command])})"


@dataclass(frozen=True, slots=True)
class Verdict:
    allowed: bool
    reason: str = ""
    """On a refusal, the text that the model must receive."""
    launch: Launch | None = None
    """Given for every allowed shell command. A command that has a wrapper must never run without it."""
    input: Mapping[str, Any] | None = None
    """For an edit that was written from a masked view: what the tool must get instead. The model must not see it."""


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    input_schema: Mapping[str, Any]


class Link(Protocol):
    """The hub, as one session's adapter sees it.

    The coroutines may wait on a person for hours. They never raise, and cancelling one withdraws its card.
    """

    before_answer: Callable[[], Awaitable[None]] | None
    """The adapter sets this to what must be done before the host hears an answer. If it raises, that is a refusal."""

    @property
    def mode(self) -> Mode:
        """The effective mode now."""

    @property
    def places(self) -> Places: ...

    @property
    def tools(self) -> Sequence[ToolSpec]:
        """What the hub's MCP server offers."""

    def reminder(self) -> str:
        """The mode and the hub's instructions. After any compaction, the model must get this with its next request."""

    def emit(self, event: HostEvent) -> None:
        """Reports what the host did.

        The hub itself reports the start of each gated call and the end of each refused one, and drops repeats.
        """

    def remember(self, conversation: str) -> None:
        """Stores the host's id for the conversation, once the host can resume it."""

    def saved(self, path: str) -> None:
        """Names a file or folder in `HostPaths.saved` that is this session's own, though its name does not show it."""

    def made_image(self, call: str, image: bytes, prompt: str, agent: str | None = None) -> None:
        """Hands in what a call of the host's image tool made. The hub keeps it if it is a PNG, JPEG, GIF or WebP."""

    def returned(self, call: str, result: Any) -> None:
        """Gives a call's whole result, as JSON data, where `ToolFinished` has less than the model gets."""

    def lost(self, detail: str) -> None:
        """The host died or the gate is gone. The hub fails the turn, and opens the session anew for the next."""

    async def gate(self, call: Call) -> Verdict:
        """Decides on a call, asking a person if the mode says so."""

    async def trusted(self) -> bool:
        """`SessionSpec.trusted`, as it is by now."""

    async def mask(self, result: Any) -> Any:
        """A tool's result, as JSON data, with markers for the project's keys. The same object if it has none.

        Unlike the others, this one can raise. The result must then be withheld.
        """

    async def ask(self, questions: Sequence[Question], call: str, agent: str | None = None) -> Reply:
        """Puts the questions of the host's own question tool to the person."""

    async def propose_plan(self, plan: str, call: str, agent: str | None = None) -> Reply:
        """The model handed in a plan by the host's own means."""

    async def call_tool(self, name: str, arguments: Mapping[str, Any], call: str, agent: str | None = None) -> Reply:
        """Runs one of `tools`. `accepted` is false when the result is an error."""


def _nothing_provided() -> Provided:
    from bridge.model.library import Provided

    return Provided()


@dataclass(frozen=True, slots=True)
class SessionSpec:
    id: str
    cwd: Path
    model: str | None
    """With None, a conversation keeps its last. With "", it gets the agent's own, or else the folder's default."""
    instructions: str
    """Added to the host's system prompt. The same for the session's whole life."""
    conversation: str | None = None
    """What `Link.remember` was given, when this resumes a conversation."""
    ungated_web: bool = True
    """Whether the host may use the web by tools that no hook sees, such as a search run by the model's provider."""
    trusted: bool = False
    """Whether a person has approved the project's control files, here or in a host."""
    stranger: bool = False
    """The code is a stranger's, so the host's own record of trust in the project must not count."""
    key_files: tuple[str, ...] = ()
    """The project's key files. The host must not load one as instructions, unless they pass `Link.mask`."""
    fork: ForkPoint | None = None
    """In place of `conversation`: begin as a copy of this, which stays as it is, or raise `CANNOT_RESUME`."""
    effort: Effort | None = None
    """The model gets the nearest level that it has. With none it gets the host's default, on a resume too."""
    agent: str | None = None
    """One of the host's own agents, in place of its default. If the host has none such, raise `UNKNOWN_AGENT`."""
    servers: Mapping[str, LocalServer | RemoteServer] = field(default_factory=dict)
    """Other hosts' MCP servers by name, to be run as the user's own. The hub opens the session anew if they change."""
    library: Provided = field(default_factory=_nothing_provided)


class HostSession(Protocol):
    @property
    def version(self) -> str:
        """The version of the host that runs it."""

    async def prompt(self, prompt: Prompt) -> None:
        """Starts a turn and returns. Unless this raises `HostError`, one `TurnEnded` or `Link.lost` follows."""

    async def compact(self, focus: str) -> None:
        """Starts a turn, as `prompt` does, in which the host summarises the conversation and reports `Compacted`.

        `focus` says what the summary should keep, and may be empty. It is passed on literally.
        """

    async def steer(self, prompt: Prompt) -> bool:
        """Adds to the running turn. False if it came too late, in which case the host has not got it."""

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        """Ends the running turn, if any, and all subagents and background work.

        The commands of the `spared` calls go on. If the host cannot end just the others, it leaves that to the hub.
        """

    async def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> bool:
        """Takes these in place of its `SessionSpec`'s, between turns. False if it must be opened anew for them."""

    async def mode_changed(self) -> None:
        """Applies what the host can change live. The gate does not depend on it."""

    def suits(self, mode: Mode) -> bool:
        """False if the host must be opened anew before a turn in this mode."""

    async def close(self) -> None:
        """Frees the host's side. The conversation stays resumable."""


class Adapter(Protocol):
    """Starts no process until one of its methods needs it. Failures are `HostError`s."""

    async def logged_in(self) -> bool:
        """Whether the host has credentials for a model, without calling the model."""

    async def models(self) -> list[ModelInfo]: ...

    async def agents(self) -> list[AgentInfo]:
        """Those of the host and of the user that can lead a session. A project's are not among them."""

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        """Starts or resumes a conversation, and returns only once the gate is shown to be loaded."""

    async def delete(self, conversation: str) -> None:
        """Removes a conversation that no session has open from the host's records. It may be gone already."""

    async def hand_back(self, conversation: str) -> Resumption:
        """Readies a conversation that no session has open for the host's own terminal, under the user's settings."""

    async def close(self) -> None:
        """Ends every process that the adapter started."""


@dataclass(frozen=True, slots=True)
class HostContext:
    executable: str
    env: Mapping[str, str]
    """The whole environment of the host: the user's own."""
    folder: Path
    """For the adapter's own files. Private to this run of the hub, and gone after it."""
    bubblewrap: str | None = None
    """Its path, if it is the sandbox's back end. Only then can the host itself be kept from writing."""
    hidden: tuple[str, ...] = ()
    """Patterns of what a host that runs a project's code in a sandbox must not see: the data folder, and secrets."""
    store: Path | None = None
    """A lasting folder that no agent can read, made by the adapter, for conversations that the host must not keep.

    Each has a folder named by its id, which goes with its last session. Files named `*.db` are backed up as SQLite.
    """
    back_end: str | None = None
    """That of the hub's sandbox. With any, the MCP servers that the hub starts for the host can be held."""

    @property
    def has_sandbox(self) -> bool:
        return bool(self.bubblewrap or self.back_end)


@dataclass(frozen=True, slots=True)
class HostPaths:
    """Where a host keeps things. Absolute paths, in which `*` stands for one name and a folder for all below it."""

    secrets: tuple[str, ...] = ()
    """Logins, and config files that can hold keys."""
    readable: tuple[str, ...] = ()
    """Skills and instructions."""
    saved: tuple[str, ...] = ()
    """Where it keeps the work of all its sessions: transcripts, output, plans, memory and temporary files."""
    of_conversation: tuple[str, ...] = ()
    """The parts of `saved` that belong to one conversation, whose id stands as `{conversation}`."""
    of_project: Callable[[str], tuple[str, ...]] = lambda project: ()
    """The parts of `saved` that all sessions of a project share. It takes the project's top folder."""
    plans: tuple[str, ...] = ()
    """Where the host's own plan mode writes its plan."""
    control: tuple[str, ...] = ()
    """Settings and plugins that the host runs in every project."""


@dataclass(frozen=True, slots=True)
class Release:
    """A tested version of a host's program."""

    npm_package: str
    version: str

    @property
    def major(self) -> str:
        return self.version.partition(".")[0]


@dataclass(frozen=True, slots=True)
class Host:
    """The object behind a `bridge.hosts` entry point. Importing it must be cheap."""

    name: str
    """Also the name of its program."""
    title: str
    npm_package: str
    tested_version: str
    login_command: str
    control_files: tuple[str, ...]
    """Names in a project, of files or folders, whose contents the host runs or obeys as settings."""
    paths: Callable[[Mapping[str, str]], HostPaths]
    """Takes the host's environment."""
    read_packet: Callable[[Mapping[str, Any]], Call]
    """Translates one permission or hook packet with no session at hand. Never raises: the unreadable is `Unknown`."""
    adapter: Callable[[HostContext], Adapter]
    scripted_module: str
    """The module that plays this host's side of the scripted model, as `bridge.scripted.server.Wire` describes."""
    history_module: str | None = None
    """The module that reads the host's own conversations, as `bridge.model.history.History` describes."""
    rules_module: str | None = None
    """The module that reads the host's own permission rules, as `bridge.model.host_rules.HostRules` describes."""
    library_module: str | None = None
    """The module that finds the host's commands and skills, as `bridge.model.library.HostLibrary` describes."""
    servers_module: str | None = None
    """The module that reads the host's own MCP servers, as `bridge.model.mcp_servers.HostServers` describes."""
    later_releases: tuple[Release, ...] = ()
    """Major versions after `tested_version` that the adapter drives too, the oldest first."""
    major_in_use: Callable[[Mapping[str, str]], str | None] | None = None
    """The major version whose data the person has, if any. Takes the host's environment, and blocks."""
    recover_store: Callable[[Path, Mapping[str, str]], None] | None = None
    """Tidies `HostContext.store` after a crash, while other hubs may use it. Takes the environment too, and blocks."""
    wipe_copy: Callable[[Path], None] | None = None
    """Takes the logins out of a backup's copy of a database in `HostContext.store`. Blocks."""
    fast_models: tuple[str, ...] = ()
    """Words that mark a quick, cheap model's id, the best first."""
    trusts: Callable[[Path, Mapping[str, str]], bool] | None = None
    """Whether the host has a record that the person trusts a folder. Takes the host's environment too, and blocks."""
    makes_images: bool = False
    """Whether it can with some login. Its adapter is then a `bridge.model.images.MakesImages`."""
    forks: bool = False
    """Whether its adapter obeys `SessionSpec.fork`. If not, the model is handed a transcript."""
