"""The tools of the hub's own MCP server."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, ValidationError

from bridge.hub import briefing
from bridge.hub.cards import Cards
from bridge.hub.planning import Planning
from bridge.model.adapter import ToolSpec
from bridge.model.cards import Choice, Question, Reply
from bridge.model.records import Request
from bridge.model.validation import explain


class PlanEnter(Request):
    """Switch to plan mode, in which nothing can be changed. Use it before a large or unclear task."""

    focus: str = Field(default="", description="What the plan is about.")


class PlanExit(Request):
    """Hand in your plan and wait for the user to approve it, edit it or send it back."""

    plan: str = Field(description="The whole plan in Markdown, with numbered steps.")


class AskUser(Request):
    """Ask the user one question and wait for the answer. Use it for choices that are theirs to make."""

    question: str = Field(min_length=1)
    choices: list[str] = Field(default_factory=list, max_length=20, description="Leave out for a free answer.")
    multiple: bool = Field(default=False, description="Whether several choices can be picked.")
    free_text: bool = Field(default=True, description="Whether an answer outside the choices is accepted.")
    default: str = Field(default="", description="The answer that stands if the user gives none in time.")
    timeout_seconds: float = Field(default=0, ge=0, le=86_400, description="How long to wait. 0 has no limit.")


_TOOLS: dict[str, type[Request]] = {"plan_enter": PlanEnter, "plan_exit": PlanExit, "ask_user": AskUser}


@functools.cache
def tool_specs() -> tuple[ToolSpec, ...]:
    schemas = {name: arguments.model_json_schema() for name, arguments in _TOOLS.items()}
    return tuple(ToolSpec(name, schema.pop("description"), schema) for name, schema in schemas.items())


class Tools:
    def __init__(self, cards: Cards, planning: Planning) -> None:
        self._cards = cards
        self._planning = planning

    async def call(self, name: str, arguments: Mapping[str, Any], call: str, agent: str | None) -> Reply:
        try:
            request = _TOOLS[name].model_validate(arguments) if name in _TOOLS else None
        except ValidationError as error:
            return Reply(False, explain(error, _TOOLS[name].model_fields, "argument"))
        match request:
            case PlanEnter():
                return self._planning.enter(request.focus)
            case PlanExit():
                return await self._planning.propose(request.plan, call, agent)
            case AskUser():
                return await self._ask_user(request, call, agent)
        return Reply(False, f"There is no tool {name}. The tools are {', '.join(_TOOLS)}.")

    async def _ask_user(self, request: AskUser, call: str, agent: str | None) -> Reply:
        free_text = request.free_text or not request.choices
        if request.default and not free_text and request.default not in request.choices:
            return Reply(False, "`default` must be one of `choices`.")
        question = Question(
            id="answer",
            text=request.question,
            choices=tuple(Choice(label=label) for label in request.choices),
            multiple=request.multiple,
            free_text=free_text,
            default=(request.default,) if request.default else (),
        )
        return await self.ask([question], call, agent, request.timeout_seconds or None)

    async def ask(
        self, questions: Sequence[Question], call: str, agent: str | None, seconds: float | None = None
    ) -> Reply:
        if not questions:
            return Reply(False, "There was no question to ask.")
        closed = await self._cards.wait_for(questions, call, agent, seconds)
        if closed.answers is None:
            return Reply(False, briefing.not_allowed(closed, "the question"))
        return Reply(True, briefing.answered(questions, closed), closed.answers)
