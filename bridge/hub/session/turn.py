"""A turn's life, as a state machine. Every transition is in `TRANSITIONS`, and nothing here does I/O.

A turn is STARTING while its host opens, and RUNNING once the host has been handed the prompt. A host can also begin a
turn by itself, such as when a subagent reports back.

A stop takes time, since it interrupts the host and then ends the session's commands. Only its completion ends a
stopped turn, whatever the host says meanwhile, so that no command outlives the turn. A stop without a turn is CLEARING.

Reports can come late or twice. So one that is about a turn carries that turn's number, and counts only while that turn
is the current one. A trigger that the table does not list for the phase is ignored. `Action.END` comes only on the way
from a turn to IDLE, which is what makes each turn end exactly once.

A hold keeps queued messages from starting a turn: between turns, a session that has any is HELD and not IDLE. A hold
that is taken during a turn or a stop takes effect when that ends. It cannot keep a host from beginning a turn.
"""

from collections import Counter
from collections.abc import Mapping
from enum import Enum, auto

from bridge.model.causes import SHUTDOWN, Cause
from bridge.model.origins import Origin


class Phase(Enum):
    IDLE = auto()
    HELD = auto()
    """There is no turn, and the queue waits."""
    STARTING = auto()
    RUNNING = auto()
    ABORTING = auto()
    """The turn is being stopped, and its host never got it."""
    INTERRUPTING = auto()
    """The turn is being stopped, and its host has it."""
    CLEARING = auto()
    """The session is being stopped between turns."""


class Trigger(Enum):
    MESSAGE_DUE = auto()
    HOST_READY = auto()
    HOST_BEGAN = auto()
    HOST_ENDED = auto()
    FAILED = auto()
    """The host could not be opened or prompted, or was lost."""
    STOP_ASKED = auto()
    STOP_DONE = auto()
    HELD = auto()
    RELEASED = auto()
    """The last hold was given back. `TurnState` raises this trigger and `HELD` itself."""


class Action(Enum):
    """What the caller must do about a trigger."""

    IGNORE = auto()
    OPEN_HOST = auto()
    PROMPT = auto()
    FOLLOW = auto()
    """Follow a turn that the host began."""
    INTERRUPT = auto()
    """Stop the host, wait for its word that the turn is over, and end the commands."""
    CLEAR = auto()
    """Stop the host and end the commands. The host has no turn to report on."""
    CONFIRM = auto()
    """Tell the stop that the host is done."""
    END = auto()
    FLUSH = auto()
    """Close what the host's subagents left open between turns."""
    WAIT = auto()
    RESUME = auto()
    """Go on with the queue."""


class Hold(Enum):
    """Why the queue waits."""

    PAUSED = auto()
    STEERING = auto()
    CATCHING_UP = auto()
    RECOVERING = auto()
    RECORDING_END = auto()
    CLOSED = auto()


TRANSITIONS: Mapping[Phase, Mapping[Trigger, tuple[Phase, Action]]] = {
    Phase.IDLE: {
        Trigger.MESSAGE_DUE: (Phase.STARTING, Action.OPEN_HOST),
        Trigger.HOST_BEGAN: (Phase.RUNNING, Action.FOLLOW),
        Trigger.STOP_ASKED: (Phase.CLEARING, Action.CLEAR),
        Trigger.HELD: (Phase.HELD, Action.WAIT),
    },
    Phase.HELD: {
        Trigger.RELEASED: (Phase.IDLE, Action.RESUME),
        Trigger.HOST_BEGAN: (Phase.RUNNING, Action.FOLLOW),
        Trigger.STOP_ASKED: (Phase.CLEARING, Action.CLEAR),
    },
    Phase.STARTING: {
        Trigger.HOST_READY: (Phase.RUNNING, Action.PROMPT),
        Trigger.FAILED: (Phase.IDLE, Action.END),
        Trigger.STOP_ASKED: (Phase.ABORTING, Action.CLEAR),
    },
    Phase.RUNNING: {
        Trigger.HOST_ENDED: (Phase.IDLE, Action.END),
        Trigger.FAILED: (Phase.IDLE, Action.END),
        Trigger.STOP_ASKED: (Phase.INTERRUPTING, Action.INTERRUPT),
    },
    Phase.ABORTING: {
        Trigger.STOP_DONE: (Phase.IDLE, Action.END),
    },
    Phase.INTERRUPTING: {
        Trigger.HOST_ENDED: (Phase.INTERRUPTING, Action.CONFIRM),
        Trigger.FAILED: (Phase.INTERRUPTING, Action.CONFIRM),
        Trigger.STOP_DONE: (Phase.IDLE, Action.END),
    },
    Phase.CLEARING: {
        Trigger.HOST_BEGAN: (Phase.INTERRUPTING, Action.FOLLOW),
        Trigger.STOP_DONE: (Phase.IDLE, Action.FLUSH),
    },
}


class TurnState:
    """One session's place in `TRANSITIONS`. Other parts see it as a `TurnView`."""

    def __init__(self) -> None:
        self.phase = Phase.IDLE
        self.number = 0
        """This is the number of the current turn, or else of the last."""
        self.stopped_by: Cause | None = None
        self.unattended = False
        self.origin: Origin | None = None
        self._held = Counter[Hold]()

    @property
    def stopped(self) -> bool:
        return self.stopped_by is not None

    @property
    def stopping(self) -> Cause | None:
        if self._held[Hold.CLOSED]:
            return SHUTDOWN
        return self.stopped_by if Trigger.STOP_DONE in TRANSITIONS[self.phase] else None

    @property
    def in_turn(self) -> bool:
        return self.phase not in (Phase.IDLE, Phase.HELD, Phase.CLEARING)

    @property
    def at_host(self) -> bool:
        return self.phase in (Phase.RUNNING, Phase.INTERRUPTING)

    def is_current(self, number: int) -> bool:
        return self.in_turn and number == self.number

    def is_starting(self, number: int) -> bool:
        return self.phase is Phase.STARTING and number == self.number

    def can_steer(self, number: int) -> bool:
        return self.phase is Phase.RUNNING and number == self.number

    def accepts(self, trigger: Trigger) -> bool:
        return trigger in TRANSITIONS[self.phase]

    def handle(self, trigger: Trigger, number: int | None = None) -> Action:
        """Makes the transition. `number` names the turn that the trigger is about, if it may be late."""
        if not self.accepts(trigger) or number not in (None, self.number):
            return Action.IGNORE
        self.phase, action = TRANSITIONS[self.phase][trigger]
        if action in (Action.OPEN_HOST, Action.FOLLOW):
            self.number += 1
        if self.phase is Phase.IDLE and self._held.total():
            self.handle(Trigger.HELD)
        return action

    def begin(self, unattended: bool, origin: Origin | None = None) -> Action:
        """Only a message lifts a stop. A turn that the host begins does not."""
        action = self.handle(Trigger.MESSAGE_DUE)
        if action is not Action.IGNORE:
            self.stopped_by, self.unattended, self.origin = None, unattended, origin
        return action

    def stop(self, cause: Cause) -> Action:
        """A stop that is already under way keeps its own cause."""
        action = self.handle(Trigger.STOP_ASKED)
        if action is not Action.IGNORE:
            self.halt(cause)
        return action

    def halt(self, cause: Cause) -> None:
        """Refuses calls from now on, ahead of a stop that comes later."""
        self.stopped_by = cause

    def hold(self, reason: Hold) -> None:
        self._held[reason] += 1
        self.handle(Trigger.HELD)

    def release(self, reason: Hold) -> Action:
        assert self._held[reason], f"{reason} is not held."
        self._held[reason] -= 1
        return Action.IGNORE if self._held.total() else self.handle(Trigger.RELEASED)
