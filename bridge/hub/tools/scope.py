"""The tool with which a worker widens its scope."""

from pydantic import Field

from bridge.hub.tools.base import Caller, ToolSet
from bridge.hub.workers.routing import checked_scope
from bridge.model.cards import Reply
from bridge.model.errors import Conflict
from bridge.model.events import Notice, WorkerChanged
from bridge.model.records import Request
from bridge.model.workers import Glob

tools = ToolSet()

_MAX_GLOBS = 200


class WidenScope(Request):
    """For a worker whose write was refused as outside its scope. Ask for no more than the task needs."""

    globs: tuple[Glob, ...] = Field(min_length=1, max_length=20, description="From the top of the workspace.")
    reason: str = Field(pattern=r"\S", max_length=1000, description="The user and your parent see it.")


@tools.add
async def widen_scope(caller: Caller, request: WidenScope) -> Reply:
    state = caller.live.state
    if state.worker is None or state.worker.scope is None or state.parent is None:
        raise Conflict("You have no scope to widen.")
    globs = () if state.worker.scope_fixed else checked_scope(request.globs, caller.registry.session(state.parent))
    scope = tuple(dict.fromkeys((*state.worker.scope, *globs)))
    if state.worker.scope_fixed or len(scope) > _MAX_GLOBS:
        raise Conflict("Your scope is fixed. Say in your report what is needed outside it.")
    said = f"{', '.join(globs)}: {request.reason}"
    widened = state.worker.model_copy(update={"scope": scope, "widenings": (*state.worker.widenings, said)})
    caller.live.journal.record(WorkerChanged(worker=widened))
    caller.live.journal.record(Notice(text=f"The worker widened its scope to {said}"))
    return Reply(True, f"Your scope is now {', '.join(scope)}.")
