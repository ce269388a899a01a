"""Tools for planning, asking the person, and keeping a todo list."""

from collections.abc import Sequence

from pydantic import Field

from bridge.hub.prompts import briefing
from bridge.hub.tools.base import Caller, ToolSet
from bridge.model.cards import Choice, Question, Reply
from bridge.model.events import Todo, Todos
from bridge.model.records import Request

tools = ToolSet()


class PlanEnter(Request):
    """Switch to plan mode, in which nothing can be changed. Use it before a large or unclear task."""

    focus: str = Field(default="", description="What the plan is about.")


@tools.add
async def plan_enter(caller: Caller, request: PlanEnter) -> Reply:
    return caller.live.planning.enter(request.focus)


class PlanExit(Request):
    """Hand in your plan and wait for the user to approve it, edit it or send it back."""

    plan: str = Field(description="The whole plan in Markdown, with numbered steps.")


@tools.add
async def plan_exit(caller: Caller, request: PlanExit) -> Reply:
    return await caller.live.planning.propose(request.plan, caller.call, caller.agent)


class AskUser(Request):
    """Ask the user one question and wait for the answer. Use it for choices that are theirs to make."""

    question: str = Field(min_length=1)
    context: str = Field(default="", description="What the user needs to know in order to answer, in Markdown.")
    choices: list[str] = Field(default_factory=list, max_length=20, description="Leave out for a free answer.")
    multiple: bool = Field(default=False, description="Whether several choices can be picked.")
    free_text: bool = Field(default=True, description="Whether an answer outside the choices is accepted.")
    default: str = Field(default="", description="The answer that stands if the user gives none in time.")
    timeout_seconds: float = Field(default=0, ge=0, le=86_400, description="How long to wait. 0 has no limit.")


@tools.add
async def ask_user(caller: Caller, request: AskUser) -> Reply:
    free_text = request.free_text or not request.choices
    if request.default and not free_text and request.default not in request.choices:
        return Reply(False, "`default` must be one of `choices`.")
    question = Question(
        id="answer",
        text=request.question,
        context=request.context,
        choices=tuple(Choice(label=label) for label in request.choices),
        multiple=request.multiple,
        free_text=free_text,
        default=(request.default,) if request.default else (),
    )
    return await ask(caller, [question], request.timeout_seconds or None)


async def ask(caller: Caller, questions: Sequence[Question], seconds: float | None = None) -> Reply:
    if not questions:
        return Reply(False, "There was no question to ask.")
    closed = await caller.live.cards.wait_for(questions, caller.call, caller.agent, seconds)
    if closed.answers is None:
        return Reply(False, briefing.not_allowed(closed, "the question"))
    return Reply(True, briefing.answered(questions, closed), closed.answers)


class SetTodos(Request):
    """Replace the todo list that the user sees. Use it only if you have no todo tool of your own."""

    todos: tuple[Todo, ...] = Field(max_length=200)


@tools.add
async def set_todos(caller: Caller, request: SetTodos) -> Reply:
    caller.live.journal.record(Todos(todos=request.todos, agent=caller.agent))
    return Reply(True, "The todo list is updated.")
