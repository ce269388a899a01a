"""The slash commands that set the mode. The text after one is a message, which is sent in that mode."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridge.hub.prompts.syntax import command_in
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.modes import Mode
from bridge.model.requests import Answer
from bridge.model.slash import MODE_COMMANDS

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


@dataclass(frozen=True, slots=True)
class Done:
    note: str
    rest: str
    """This is what is left to send to the agent."""


def task_in(name: str, arguments: str) -> str:
    """The part of a mode command's arguments that is for the agent."""
    return "".join(arguments.split(maxsplit=1)[1:]) if name == "mode" else arguments


def run_slash_command(text: str, session: LiveSession, may_raise: bool) -> Done | None:
    typed, arguments = command_in(text) or ("", "")
    if (name := typed.lower()) not in MODE_COMMANDS:
        return None
    rest = task_in(name, arguments)
    card = session.planning.card
    after_plan = card.plan.next_mode if card and card.plan else session.state.return_mode
    mode = {"plan": Mode.PLAN, "build": after_plan}.get(name, session.state.requested_mode)
    if name == "mode" and arguments:
        mode = _mode_named(arguments.split()[0])
    if mode.rank > session.state.mode.rank and mode is not session.state.requested_mode and not may_raise:
        raise InvalidInput(
            f"`text` would raise the mode from {session.state.mode} to {mode}, which this message may not."
        )
    if name == "build":
        rest = _build(session, rest)
    else:
        session.set_mode(mode)
    now = session.state
    return Done(" ".join(filter(None, (f"Mode: {now.mode}.", now.mode.summary, now.capped))), rest)


def _build(session: LiveSession, rest: str) -> str:
    """Approves the plan that is waiting, as its card shows it, or just leaves plan mode."""
    if card := session.planning.card:
        session.cards.answer(card.id, Answer(answer="allow", message=rest), "person")
        return ""
    if session.cards.durable:
        raise Conflict("A chat's plan is carried out in a new session. Approve it on its card, in the panel.")
    if session.state.mode is Mode.READ_ONLY:
        raise Conflict("/build leaves plan mode, and this session is read-only. Use `/mode ask` to let it write.")
    session.set_mode(session.state.return_mode)
    return rest


def _mode_named(word: str) -> Mode:
    try:
        return Mode(word.lower())
    except ValueError:
        raise InvalidInput(f"`mode` must be one of {', '.join(Mode)}, not {word!r}.") from None
