"""Everything that happens in a session. The log of these is the only record; state is a fold over them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from bridge.model.cards import Card, CardKind, CardOutcome, SettledBy
from bridge.model.checkpoints import ChangedFile, Irreversible, Span
from bridge.model.checks import CheckRun, ProjectRun
from bridge.model.choices import Effort
from bridge.model.cuts import WorkCut
from bridge.model.decisions import Approver, Effect, Ruling, RunPlan
from bridge.model.errors import Problem
from bridge.model.files import Fingerprint
from bridge.model.forks import ForkPoint
from bridge.model.memories import Memory
from bridge.model.messages import AttachedFile
from bridge.model.modes import Ceiling, Mode
from bridge.model.origins import Origin
from bridge.model.pauses import Pause, ResumedBy
from bridge.model.pulls import Published
from bridge.model.records import Record
from bridge.model.reviews import Review
from bridge.model.routing import ChosenRoute
from bridge.model.spending import Budget, Spent
from bridge.model.usage_limits import LimitHit, UsageWindow
from bridge.model.workers import Attachment as Attachment
from bridge.model.workers import Result, Worker
from bridge.model.worktrees import Worktree

TurnStatus = Literal["completed", "stopped", "failed"]
Agent = Annotated[str | None, Field(description="For a subagent's activity, the call that started that subagent.")]


class BaseEvent(Record):
    """The hub fills these in; an adapter leaves them alone."""

    session: str = ""
    seq: int | None = Field(default=None, description="Rises across the whole hub. Deltas have none.")
    time: float = Field(default=0, description="Seconds since 1970.")


class SessionCreated(BaseEvent):
    type: Literal["session.created"] = "session.created"
    origin: Origin | None = Field(default=None, description="Who asked for it. Null if 0.1.0 stored it.")
    host: str
    cwd: str
    mode: Mode
    model: str | None = None
    effort: Effort | None = None
    host_agent: str | None = None
    title: str | None = None
    parent: str | None = None
    sandboxed: bool = False
    worktree: Worktree | None = None
    base: str | None = None
    requested_mode: Mode | None = Field(default=None, description="If a ceiling makes `mode` lower.")
    capped: str | None = None
    ceiling: Ceiling | None = None
    refuse_cards: bool = False
    budget: Budget | None = None
    worker: Worker | None = None
    channel: str | None = None
    earlier: tuple[str, ...] = ()
    earlier_hosts: tuple[str, ...] = ()
    planned_in: tuple[str, ...] = ()
    forked_from: str | None = None
    schedule: str | None = None
    stranger: bool = False
    routed: bool = False
    untrusted: bool = False


class SessionUpdated(BaseEvent):
    """Holds only what changed."""

    type: Literal["session.updated"] = "session.updated"
    title: str | None = None
    model: str | None = None
    effort: Effort | Literal[""] | None = Field(default=None, description="Empty for the host's default.")
    host_agent: str | None = Field(default=None, description="The session's `agent`. Empty for the host's default.")
    conversation: str | None = Field(default=None, description="The host's own id for the conversation.")
    folders: tuple[str, ...] | None = None
    ports: tuple[int, ...] | None = None
    sandboxed: bool | None = None
    archived: bool | None = None
    worktree: Worktree | None = None
    moved_to: str | None = None
    parent: str | None = Field(default=None, description="A worker's parent was moved, and goes on as this session.")
    base: str | None = None
    released: dict[str, float] | None = None
    refuse_cards: Literal[True] | None = None
    budget: Budget | None = None
    spent_by_deleted: Spent | None = None
    published: Published | None = None
    routed: bool | None = None


class SessionDeleted(BaseEvent):
    """All that is left of a session. Its other events are gone."""

    type: Literal["session.deleted"] = "session.deleted"


class Briefed(BaseEvent):
    """What is added to a worker's system prompt."""

    type: Literal["briefed"] = "briefed"
    playbook: str | None = None
    text: str


class WorkerChanged(BaseEvent):
    """In a worker's own session: it was queued, began a run, finished one, or widened its scope."""

    type: Literal["worker.changed"] = "worker.changed"
    worker: Worker


class WorkerReported(BaseEvent):
    """A worker handed in its report. That becomes its result, unless it is given more to do."""

    type: Literal["worker.reported"] = "worker.reported"
    report: Result


class Dispatched(BaseEvent):
    """In a parent's session: a worker of its own began a run."""

    type: Literal["dispatched"] = "dispatched"
    worker: str
    replaces: str | None = Field(default=None, description="The worker whose run it carries on, on another host.")


class RouteChosen(BaseEvent):
    """In a routed session: who does the turn's work is settled."""

    type: Literal["route.chosen"] = "route.chosen"
    call: str
    route: ChosenRoute


class SetupChanged(BaseEvent):
    """The project's `setup` began or ended in the session's worktree."""

    type: Literal["setup.changed"] = "setup.changed"
    setup: ProjectRun


class CheckChanged(BaseEvent):
    """The project's `check` began or ended on the session's files, or those were found to have changed since."""

    type: Literal["check.changed"] = "check.changed"
    check: CheckRun


class FilesSeen(BaseEvent):
    """The session has read or written these files, as they were then."""

    type: Literal["files.seen"] = "files.seen"
    files: dict[str, Fingerprint]


class Checkpointed(BaseEvent):
    """A folder was saved as a whole: before a turn's first write in it, or before a merge or a discard."""

    type: Literal["checkpoint"] = "checkpoint"
    checkpoint: str
    folder: str
    reason: Literal["turn", "merge", "discard"] = "turn"


class FilesChanged(BaseEvent):
    """One step of the session's work on a folder. A rewind reverses these."""

    type: Literal["files.changed"] = "files.changed"
    span: Span
    began: int = Field(description="The log's last `seq` when the step began. It belongs to the turn of that moment.")
    by: Literal["agent", "merge", "revert", "rewind"] = "agent"
    unsaved: tuple[str, ...] = Field(default=(), description="What it changed that no checkpoint holds.")
    outside: bool = Field(default=False, description="It lies beyond the session's folders, by the reviewer's leave.")


class LastingEffects(BaseEvent):
    """What a deleted session did for this one, as its worker or before a move, that no rewind takes back."""

    type: Literal["effects.lasting"] = "effects.lasting"
    irreversible: tuple[Irreversible, ...]


class EarlierTurn(BaseEvent):
    """Takes the place of a `turn.started` from before a move, once the session that held the turn is deleted."""

    type: Literal["turn.earlier"] = "turn.earlier"
    message: str | None = Field(description="Null if the host began it, or if it ran before there were checkpoints.")
    ended: int | None = Field(description="The `seq` at which it ended.")
    changed: bool = Field(description="Whether it changed a file.")


class Reverted(BaseEvent):
    """The person took back one file or one hunk, or undid that. A notice follows."""

    type: Literal["reverted"] = "reverted"
    what: str
    spans: tuple[Span, ...]
    step: bool = Field(description="It counts as the session's work, and so has `files.changed` events too.")
    undoes: int | None = Field(default=None, description="The `seq` of the revert that this one undoes.")


class TurnChanges(BaseEvent):
    """What a turn changed. It comes just before `turn.ended`, unless the turn changed nothing."""

    type: Literal["turn.changes"] = "turn.changes"
    turn: int = Field(description="The `seq` of its `turn.started` event.")
    message: str | None = Field(default=None, description="The message that the turn answered.")
    files: tuple[ChangedFile, ...] = ()
    more_files: int = Field(default=0, description="How many are not listed.")
    added: int = Field(default=0, description="Lines, in all of the files.")
    removed: int = 0
    git: bool = Field(default=False, description="It changed a branch, HEAD, the index or the stash.")


class Picture(BaseEvent):
    """A screenshot, or an image that the host's own model made."""

    type: Literal["picture"] = "picture"
    call: str
    image: Attachment
    caption: str
    generated: bool = Field(default=False, description="A model made it, and `caption` is the start of its prompt.")
    agent: Agent = None


class Handover(BaseEvent):
    """The conversation so far was held on another host."""

    type: Literal["handover"] = "handover"
    from_session: str
    from_host: str
    text: str = Field(description="What the model is told about it, with the next message.")


class Forked(BaseEvent):
    """The messages and calls before this are copies of another session's."""

    type: Literal["forked"] = "forked"
    from_session: str
    from_host: str
    message: str | None = Field(default=None, description="That session's first user message that the fork lacks.")
    as_of: int = Field(description="The fork was made of that session as it stood before this `seq`.")
    note: str = Field(default="", description="What the model is told about its new place.")


class ConversationSwitched(BaseEvent):
    """The next turn goes on in another of the host's conversations: a named one, a fork of one, or a new one."""

    type: Literal["conversation.switched"] = "conversation.switched"
    conversation: str = Field(default="", description="The host's own id for one to resume.")
    fork: ForkPoint | None = None
    text: str | None = Field(default=None, description="What the model is told, with the next message.")
    fallback: str | None = Field(default=None, description="What it is told instead, if the host cannot fork.")


class Delta(BaseEvent):
    message: str
    offset: int = Field(default=0, description="The number of Unicode code points before this piece.")
    text: str
    agent: Agent = None


class TextDelta(Delta):
    type: Literal["text.delta"] = "text.delta"


class ReasoningDelta(Delta):
    type: Literal["reasoning.delta"] = "reasoning.delta"


class Message(BaseEvent):
    type: Literal["message"] = "message"
    id: str
    role: Literal["user", "assistant"]
    text: str
    origin: Origin | None = Field(default=None, description="Who sent it through the hub, if that is known.")
    agent: Agent = None
    images: tuple[Attachment, ...] = ()
    files: tuple[AttachedFile, ...] = ()
    expand: bool = Field(default=False, description="Its command and `@` paths are expanded when the agent gets it.")
    prompt: str | None = Field(default=None, description="What the model gets in place of `text`, if that is known.")
    command: str | None = Field(default=None, description="The library's command that `prompt` comes from.")
    partial: bool = Field(default=False, description="The turn ended before the message did.")
    compact: str | None = Field(
        default=None, description="Its turn compacts the conversation, with this focus. The model is not sent it."
    )
    review: bool = Field(default=False, description="It is a `/review`, whose turn cannot write.")
    unattended: bool = Field(default=False, description="Nobody is there to answer its turn's cards.")
    imported: bool = Field(
        default=False, description="It was said on another host or in the host's terminal, and starts no turn."
    )
    from_worker: str | None = Field(default=None, description="It is this worker's result, and not a person's word.")
    from_parent: bool = Field(default=False, description="The parent's agent wrote it, and not a person.")
    untrusted: bool = Field(default=False, description="It holds or stems from forwarded text, which caps its turn.")
    composed: bool = Field(default=False, description="It is sent in the person's name, but holds an agent's text.")
    quiet: bool = Field(default=False, description="It starts no turn, and joins the next that another message starts.")
    resumes: bool = Field(default=False, description="The hub sent it, ahead of the queue, so that a cut turn goes on.")
    fail_at_limit: bool = Field(default=False, description="At a usage limit its turn fails, and does not pause.")


class MessageExpanded(BaseEvent):
    """What the model gets for a message with a command, `@` paths or files. The calls for that come before it."""

    type: Literal["message.expanded"] = "message.expanded"
    message: str
    text: str
    command: str | None = Field(default=None, description="The name of the library's command or skill.")
    images: tuple[Attachment, ...] = Field(default=(), description="Those that its `@` paths name.")
    notes: tuple[str, ...] = Field(default=(), description="A sentence for each part that was refused, cut or failed.")


class MemoriesRecalled(BaseEvent):
    """The model got these notes with a message."""

    type: Literal["memory.recalled"] = "memory.recalled"
    message: str
    memories: tuple[Memory, ...]


class MessageSteered(BaseEvent):
    """A queued message joined the running turn."""

    type: Literal["message.steered"] = "message.steered"
    message: str


class MessageDropped(BaseEvent):
    """A queued message was taken back."""

    type: Literal["message.dropped"] = "message.dropped"
    message: str


class MessageQuieted(BaseEvent):
    """A queued result will no longer start a turn, because the session was stopped."""

    type: Literal["message.quieted"] = "message.quieted"
    message: str


class MessageRetracted(BaseEvent):
    """The model's stream broke off in this message or reasoning, and the host asked again. Its text does not count."""

    type: Literal["message.retracted"] = "message.retracted"
    message: str


class Reasoning(BaseEvent):
    type: Literal["reasoning"] = "reasoning"
    id: str
    text: str
    agent: Agent = None


class ToolStarted(BaseEvent):
    type: Literal["tool.started"] = "tool.started"
    call: str
    tool: str
    title: str = Field(default="", description="One line for a person: the command, or the path.")
    input: dict[str, Any] = Field(default_factory=dict)
    agent: Agent = None


class ToolOutput(BaseEvent):
    """What a running command has written, masked and without escape sequences. It is not stored.

    A command in the background goes on after its call's `tool.finished`. One that ends at once has none of these.
    """

    type: Literal["tool.output"] = "tool.output"
    call: str
    offset: int = Field(
        default=0, description="Where this piece starts, in code points. It jumps ahead where output was left out."
    )
    text: str = Field(description="A carriage return with no line feed after it starts its line anew.")
    ended: bool = Field(default=False, description="The command has ended, and this is its last piece.")
    agent: Agent = None


class ToolFinished(BaseEvent):
    type: Literal["tool.finished"] = "tool.finished"
    call: str
    tool: str = ""
    ok: bool
    output: str
    diff: str | None = None
    agent: Agent = None


class Decided(BaseEvent):
    type: Literal["decision"] = "decision"
    call: str
    tool: str
    title: str
    command: str | None = Field(default=None, description="A shell command, whole. `title` has only its start.")
    mode: Mode
    effect: Effect
    decision: Ruling
    rule: str
    reason: str
    paths: tuple[str, ...] = ()
    agent: Agent = None
    run: RunPlan | None = Field(default=None, description="What a command gets. With `ask`, what approval would give.")
    approved_by: Approver | None = Field(default=None, description="For `allow`. With `ask`, see `card.closed`.")
    within: str | None = Field(default=None, description="The call of the running command that asked for this one.")
    irreversible: tuple[Irreversible, ...] = Field(default=(), description="What no rewind takes back, if it runs.")


class CardOpened(BaseEvent):
    type: Literal["card.opened"] = "card.opened"
    card: str
    call: str
    kind: CardKind
    details: Card


class CardChanged(BaseEvent):
    """An open card shows something else: the person edited its plan, or the mode or the rules changed."""

    type: Literal["card.changed"] = "card.changed"
    card: str
    call: str
    details: Card


class CardClosed(BaseEvent):
    type: Literal["card.closed"] = "card.closed"
    card: str
    call: str
    outcome: CardOutcome
    by: SettledBy
    origin: Origin | None = Field(default=None, description="Where the user's answer came from.")
    message: str | None = None
    answers: dict[str, tuple[str, ...]] | None = None
    plan: str | None = Field(default=None, description="The plan as the person edited it.")
    started: str | None = Field(default=None, description="The new session in which a chat's plan is carried out.")
    overrules: str | None = Field(default=None, description="The denied card whose overruling allowed this one.")


class ReviewerAsked(BaseEvent):
    """The reviewer has a card, which is not among the open ones. `card.closed` follows, or else `card.opened`."""

    type: Literal["reviewer.asked"] = "reviewer.asked"
    card: str
    call: str
    details: Card


class ReviewerAnswered(BaseEvent):
    type: Literal["reviewer.answered"] = "reviewer.answered"
    card: str
    call: str
    review: Review


class ReviewerOverruled(BaseEvent):
    """A person overruled the reviewer's denial of this card, so the same call passes once."""

    type: Literal["reviewer.overruled"] = "reviewer.overruled"
    card: str
    call: str


class ModeChanged(BaseEvent):
    type: Literal["mode.changed"] = "mode.changed"
    mode: Mode
    requested_mode: Mode
    return_mode: Mode
    by: Literal["user", "model", "ceiling"]
    capped: str | None = Field(default=None, description="Why `mode` is lower than `requested_mode`.")


class Todo(Record):
    text: str
    status: Literal["pending", "in_progress", "completed", "cancelled"] = "pending"
    priority: Literal["high", "medium", "low"] | None = None


class Todos(BaseEvent):
    """The whole list, replacing the last one."""

    type: Literal["todos"] = "todos"
    todos: tuple[Todo, ...]
    agent: Agent = None


class Usage(BaseEvent):
    """What was used since the last event of this type, by subagents too."""

    type: Literal["usage"] = "usage"
    input_tokens: int = Field(default=0, description="Cached ones included.")
    cached_tokens: int = 0
    output_tokens: int = Field(default=0, description="Reasoning included.")
    cost: float | None = Field(default=None, description="In US dollars. Null where the host gives no price.")
    price_follows: bool = Field(default=False, description="The turn's next `cost`, if one comes, covers these tokens.")
    context_tokens: int | None = Field(default=None, description="The size of the main conversation now.")
    context_window: int | None = None
    model: str | None = None
    images_made: int = Field(default=0, description="No host gives a price for them.")
    reviewer: bool = Field(default=False, description="The reviewer of `auto` used it. Its `cost` covers nothing else.")


class Background(BaseEvent):
    """How many subagents work on by themselves, or have a result that is about to start a turn."""

    type: Literal["background"] = "background"
    agents: int


class ProcessesChanged(BaseEvent):
    """The session's background processes, or the ports on which they listen, are no longer the same."""

    type: Literal["processes"] = "processes"
    running: int


class Compacted(BaseEvent):
    """The host replaced the conversation so far with a summary. The log keeps all of it."""

    type: Literal["compacted"] = "compacted"
    automatic: bool = Field(default=True, description="The host did it to make room, and nobody had asked.")
    tokens_before: int | None = None
    tokens_after: int | None = Field(default=None, description="Null if the host does not say.")


class Notice(BaseEvent):
    """Something that the person should know and the model is not told."""

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    text: str
    problem: Problem | None = None
    style_proposal: str | None = Field(default=None, description="The id of the proposal that it announces.")


class TurnStarted(BaseEvent):
    type: Literal["turn.started"] = "turn.started"
    message: str | None = Field(default=None, description="The message that it answers. Null if the host began it.")
    compacts: bool = Field(default=False, description="It is a `/compact`, in which the model is sent no message.")
    review: bool = Field(default=False, description="It is a `/review`, or carries one on, and cannot write.")


class TurnEnded(BaseEvent):
    type: Literal["turn.ended"] = "turn.ended"
    status: TurnStatus
    cause: str | None = Field(default=None, description="What stopped it, unless that was the person's Stop.")
    error: str | None = None
    problem: Problem | None = None
    limit: LimitHit | None = Field(default=None, description="For `rate_limited`, if the host says more.")
    paused: bool = Field(default=False, description="Its work is not over: a message with `resumes` is in the queue.")


class CutOff(BaseEvent):
    """The hub or the host ended in the middle of the session's work. It comes before the turn's end."""

    type: Literal["cut"] = "cut"
    cut: WorkCut


class StopAsked(BaseEvent):
    """A worker or a scheduled run is being stopped. It must not resume, even if the hub ends before the stop does."""

    type: Literal["stop.asked"] = "stop.asked"
    cause: str | None = Field(default=None, description="Null for the person's Stop.")
    ends_run: bool = Field(default=False, description="A worker's run ends with it, whatever is queued.")
    quiet: bool = Field(default=False, description="The run's result will not wake its parent.")


class Paused(BaseEvent):
    """The queue waits for a limit to end. It replaces an earlier pause."""

    type: Literal["paused"] = "paused"
    pause: Pause
    again: bool = Field(default=False, description="The try after a pause was refused at once, so it is no news.")


class Resumed(BaseEvent):
    """The pause is over. After `stop` nothing goes on, and after `move` it goes on in another session."""

    type: Literal["resumed"] = "resumed"
    by: ResumedBy


class UsageWindows(BaseEvent):
    """How much of a subscription is used. It is about the host and not the session, so it is not stored."""

    type: Literal["usage.windows"] = "usage.windows"
    windows: tuple[UsageWindow, ...]


class Rewound(BaseEvent):
    """The session went back to an earlier moment. `bridge/model/counting.py` says which events still count."""

    type: Literal["rewound"] = "rewound"
    message: str | None = Field(default=None, description="It went back to before this message.")
    merge: bool = Field(default=False, description="It took back the merge of its worktree, or undid that.")
    undoes: int | None = Field(default=None, description="It went back to before the rewind with this `seq`.")
    files: bool
    conversation: bool
    since: int | None = Field(
        default=None, description="The events from this `seq` up to here no longer count, other rewinds included."
    )
    queued: tuple[int, ...] = Field(
        default=(), description="Nor do these: messages that were stored before `since`, and heard after it."
    )
    files_since: int | None = Field(default=None, description="What it had changed from this `seq` on went back.")
    began: int = Field(default=0, description="The `began` of its own `files.changed` events, which come just before.")
    modes: tuple[Mode, Mode] | None = Field(default=None, description="The mode went back from the one to the other.")
    paths: tuple[str, ...] = Field(default=(), description="The files that went back.")
    kept: tuple[str, ...] = Field(default=(), description="Those that the person chose to leave as they were.")
    git: tuple[str, ...] = Field(default=(), description="A sentence for each branch, index or stash that went back.")
    irreversible: tuple[str, ...] = Field(default=(), description="A sentence for each thing that stays done.")
    earlier: int | None = Field(default=None, description="The rewind that can be undone next, once this one is.")


class NoteForModel(BaseEvent):
    """The model is told this with the next message, such as that the person took a change of its back."""

    type: Literal["note"] = "note"
    text: str


HostEvent = (
    TextDelta
    | ReasoningDelta
    | Message
    | Reasoning
    | ToolStarted
    | ToolFinished
    | Todos
    | Usage
    | UsageWindows
    | Background
    | Compacted
    | Notice
    | TurnStarted
    | TurnEnded
)
"""What an adapter may report."""

Event = (
    HostEvent
    | SessionCreated
    | SessionUpdated
    | SessionDeleted
    | Handover
    | Forked
    | ConversationSwitched
    | Briefed
    | WorkerChanged
    | Dispatched
    | RouteChosen
    | SetupChanged
    | CheckChanged
    | Picture
    | ToolOutput
    | FilesSeen
    | Checkpointed
    | FilesChanged
    | LastingEffects
    | EarlierTurn
    | Reverted
    | TurnChanges
    | MessageExpanded
    | MemoriesRecalled
    | MessageSteered
    | MessageDropped
    | MessageQuieted
    | MessageRetracted
    | Decided
    | CardOpened
    | CardChanged
    | CardClosed
    | ReviewerAsked
    | ReviewerAnswered
    | ReviewerOverruled
    | ModeChanged
    | CutOff
    | StopAsked
    | WorkerReported
    | Paused
    | Resumed
    | Rewound
    | NoteForModel
    | ProcessesChanged
)
TaggedEvent = Annotated[Event, Field(discriminator="type")]
