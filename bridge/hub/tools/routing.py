"""The tool with which a routed session says who does a request."""

from pydantic import Field

from bridge.hub.checkouts.naming import without_keys
from bridge.hub.tools.base import Caller, ToolSet
from bridge.hub.tools.workers import started_lines
from bridge.hub.workers.classes import class_named
from bridge.hub.workers.routing import Order
from bridge.model.cards import Reply
from bridge.model.choices import Effort
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.records import Request
from bridge.model.workers import Dispatch, ModelId

tools = ToolSet()

_TITLE_LENGTH = 80
_CHANGED_BY = {"pin": "The user has pinned this class's route.", "person": "The user changed the route."}


class RouteTool(Request):
    """Only in a routed session: say who does the user's request. Unless `direct`, it starts a worker."""

    task_class: str = Field(alias="class", description="As for dispatch.")
    summary: str = Field(pattern=r"\S", max_length=20_000, description="What is to be done, for the user.")
    confidence: float | None = Field(default=None, ge=0, le=1, description="In this route. Always give it.")
    direct: bool = Field(default=False, description="Do the work yourself.")
    host: str | None = None
    model: ModelId | None = None
    effort: Effort | None = None
    task: str | None = Field(
        default=None, pattern=r"\S", max_length=200_000, description="All that a worker needs, if not `summary`."
    )
    about: str | None = Field(default=None, description="As for dispatch.")


@tools.add
async def route(caller: Caller, request: RouteTool) -> Reply:
    from bridge.hub.routing import router  # A hub with no routed session need not load it.
    from bridge.hub.routing.proposals import ProposedRoute

    registry, live = caller.registry, caller.live
    if not live.state.routed:
        raise Conflict("This session is not routed, so it needs no route. Do the work, or use dispatch.")
    if caller.agent:
        raise Conflict("Only the main agent chooses a route. Report back to it.")
    direct = request.direct and not class_named(request.task_class, caller.context.data).images
    if direct and request.host and registry.hosts.named(request.host).name != live.state.host:
        raise InvalidInput(f"`direct` means here, on {live.state.host}. Leave out either `direct` or `host`.")
    place = {} if direct else request.model_dump(include={"host", "model", "effort"})
    await live.gate.keys.refresh()  # Keys go before the cut, since a piece of one may not be known for what it is.
    title = " ".join(without_keys(live.journal, request.summary).split())[:_TITLE_LENGTH]
    task = {"class": request.task_class, "task": request.task or request.summary, "title": title or None}
    order = Order(Dispatch.model_validate(task | place | {"about": request.about}), unattended=live.turn.unattended)
    proposal = ProposedRoute(order, request.summary, request.confidence, direct)
    proposal = await router.choose(registry, live, proposal, caller.call, caller.agent)
    if not proposal.direct:
        caller.crew.count_unasked_runs(live.state, 1)
    worker = await router.carry_out(registry, caller.messenger.post, live, proposal, caller.call)
    if worker is None:
        lines = [f"Routed as {proposal.task_class}. Do the work yourself now."]
    else:
        closing = "It has the task, so neither dispatch it nor do it yourself. End your turn: its result comes to you."
        lines = ["Routed.", *started_lines(live.state, [worker]), closing]
    return Reply(True, "\n".join(filter(None, (_CHANGED_BY.get(proposal.by), *lines))))
