"""What may pass in a turn of a routed session before that has a route."""

from dataclasses import replace

from bridge.model.calls import Action, Conversation, HubTool
from bridge.model.decisions import Decision, Ruling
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


def needs_route(action: Action) -> bool:
    match action:
        case HubTool():
            return action.name not in _HUB_TOOLS
        case Conversation():
            return action.what not in _TOPICS
    return True


def refused_unrouted(decision: Decision) -> Decision:
    """It holds in every mode, and no rule of the user's lifts it."""
    return replace(decision, ruling=Ruling.DENY, rule=UNROUTED_RULE, reason=_REASON)
