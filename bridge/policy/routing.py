"""What may pass in a turn of a routed session before that has a route."""

from dataclasses import replace

from bridge.model.calls import Action, Conversation, HubTool
from bridge.model.decisions import Decision, Effect, Ruling
from bridge.model.routing import UNROUTED_RULE

_HUB_TOOLS = frozenset(
    {"route", "remember", "recall", "forget", "ask_user", "dispatch", "catalogue"}
    | {"worker_list", "worker_status", "worker_read", "worker_wait", "worker_send", "worker_stop"}
)
# A host that defers its tools' descriptions finds `route` itself only by a search.
_TOPICS = frozenset({"question", "message", "todos", "todo list", "tool search", "tool list", "malformed call"})
_REASON = (
    "Refused: this turn has no route yet. Call the route tool of the bridge MCP server, with the task's class and a "
    "summary, and wait for its answer. With `direct: true` you do the work yourself, and can send this call again."
)
_HANDED_OVER = (
    "Refused: this turn's work was routed to a worker, so you can only read. End your turn, and its result comes to "
    "you. For other work of your own, call the route tool of the bridge MCP server again, with `direct: true`."
)


def needs_route(action: Action) -> bool:
    match action:
        case HubTool():
            return action.name not in _HUB_TOOLS
        case Conversation():
            return action.what not in _TOPICS
    return True


def held_for_a_route(action: Action, decision: Decision, handed_over: bool) -> Decision | None:
    """The refusal, if the call must wait for a route. It holds in every mode, and no rule of the user's lifts it.

    Work that went to a worker is not to be done here as well, since the user may have chosen or pinned that worker.
    """
    only_reads = decision.effect is Effect.READ and not isinstance(action, Conversation)  # A subagent can do anything.
    if not needs_route(action) or (handed_over and only_reads):
        return None
    return replace(decision, ruling=Ruling.DENY, rule=UNROUTED_RULE, reason=_HANDED_OVER if handed_over else _REASON)
