"""Entering plan mode, handing in a plan, and what approval leads to."""

import re
from collections.abc import Awaitable, Callable
from typing import Literal

from bridge.hub.cards.cards import Cards
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts import briefing
from bridge.model.cards import Card, Plan, Reply, is_blank
from bridge.model.events import Todo, Todos
from bridge.model.modes import Mode
from bridge.model.requests import Answer
from bridge.model.turns import TurnView

SetMode = Callable[[Mode, Literal["user", "model"]], None]

_NOBODY_APPROVES = "Nobody is there to approve the plan. Give it as your final answer, and stop."
_LEFT_FOR_THE_PANEL = (
    "The plan is not approved yet. The user has been sent all of it, and can approve it later at their computer, "
    "where another session will carry it out. Do not start on it or repeat it. End your turn with one short sentence."
)
_FENCED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.MULTILINE | re.DOTALL)
_STEP_FORMS = (
    re.compile(r"^#{1,6} +(?:Step +)?\d+[.):] +(.+)", re.MULTILINE | re.IGNORECASE),
    re.compile(r"^ ?\d+[.)] +(.+)", re.MULTILINE),
    re.compile(r"^ ?[-*+] +\[[ xX]\] +(.+)", re.MULTILINE),
    re.compile(r"^ ?[-*+] +(.+)", re.MULTILINE),
)


def steps_of(plan: str) -> list[str]:
    """The plan's top-level steps, in the first of the usual forms that it uses."""
    prose = _FENCED.sub("", plan)
    steps: list[str] = next(filter(None, (form.findall(prose) for form in _STEP_FORMS)), [])
    return [step.replace("**", "").strip() for step in steps]


class Planning:
    def __init__(
        self,
        journal: Journal,
        cards: Cards,
        turn: TurnView,
        set_mode: SetMode,
        follow_reviewer: Callable[[], Awaitable[None]],
    ) -> None:
        self._journal = journal
        self._cards = cards
        self._turn = turn
        self._set_mode = set_mode
        self._follow_reviewer = follow_reviewer
        self.explained: Mode | None = None
        """This is the mode that the model was last told about in full."""

    @property
    def card(self) -> Card | None:
        """The oldest plan card that a call waits for."""
        return next((card for card in self._cards.of_calls if card.plan), None)

    def enter(self, focus: str | None = None) -> Reply:
        # Plan mode can run tests, so entering it from read-only would raise the model's own mode.
        if self._journal.state.call_mode.can_write:
            self._set_mode(Mode.PLAN, "model")
        return Reply(True, self._explain() + (f" Focus: {focus}" if focus else ""))

    async def propose(self, plan: str, call: str, agent: str | None) -> Reply:
        if is_blank(plan):
            return Reply(False, "The plan is empty. Call plan_exit with the whole plan in `plan`.")
        if self._journal.state.call_mode is not self._journal.state.mode:
            return Reply(False, f"{briefing.REVIEWING} Put what you would change in your answer.")
        if self._journal.state.channel:
            return self._leave_for_the_panel(plan, call, agent)

        def approve(answer: Answer) -> None:
            self._set_mode(answer.mode or self._journal.state.return_mode, "user")
            if steps := steps_of(answer.plan or plan):
                self._journal.record(Todos(todos=tuple(Todo(text=step) for step in steps)))

        def objection() -> str | None:
            # A change of mode takes the place of an answer, unless the person has begun to work on the card.
            shown = next(card.plan for card in self._cards.of_calls if card.plan and card.call == call)
            if self._journal.state.return_mode is shown.return_mode or shown.edited is not None or shown.mode:
                return None
            return f"The user changed the mode without answering the plan. {self._explain()}"

        def restate(card: Card) -> Card:
            now = card.plan and card.plan.model_copy(update={"return_mode": self._journal.state.return_mode})
            return card.model_copy(update={"plan": now})

        subject = Plan(text=plan, return_mode=self._journal.state.return_mode)
        closed = await self._cards.wait_for(
            subject, call, agent, on_allow=approve, objection=objection, restate=restate
        )
        if closed.outcome == "allow":
            await self._follow_reviewer()
            return Reply(True, self._approval(closed.plan, closed.message))
        if closed.by == "user":
            said = f"They said: {closed.message}" if closed.message else "Ask them what should change."
            edited = f"\n\nTheir edited version:\n\n{closed.plan}" if closed.plan else ""
            return Reply(False, f"The user sent the plan back. Revise it and hand it in again. {said}{edited}")
        if closed.by == "unattended":
            return Reply(False, _NOBODY_APPROVES)
        return Reply(False, briefing.not_allowed(closed, "the plan"))

    def _leave_for_the_panel(self, plan: str, call: str, agent: str | None) -> Reply:
        """The person is away, so the card is durable, and the turn goes on without an answer."""
        state = self._journal.state
        if state.worker:
            return Reply(False, "Nobody can approve a worker's plan here. Put the plan in your report.")
        if state.refuse_cards:
            return Reply(False, _NOBODY_APPROVES)
        if self._turn.stopped:
            return Reply(False, briefing.STOPPED)
        self._cards.leave(Plan(text=plan, return_mode=Mode.ASK, starts_session=True), call, agent)
        return Reply(True, _LEFT_FOR_THE_PANEL)

    def _approval(self, edited: str | None, message: str | None) -> str:
        parts = ["The user approved the plan.", self._explain()]
        if self._journal.state.mode.can_write:
            parts.append("Carry it out now, and track its steps in your todo list.")
        else:
            parts.append("You cannot carry it out in this mode, so finish your turn.")
        if message:
            parts.append(f"They added: {message}")
        return " ".join(parts) + (f"\n\nThey edited it. Follow this version:\n\n{edited}" if edited else "")

    def _explain(self) -> str:
        self.explained = self._journal.state.call_mode
        return briefing.explanation(self._journal.state)
