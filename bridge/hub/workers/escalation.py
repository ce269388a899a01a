"""What a routed session is told when a worker that it routed to has failed."""

from bridge.hub.journal.history import history
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Problem
from bridge.model.events import RouteChosen
from bridge.model.routing import ChosenRoute
from bridge.model.sessions import Session
from bridge.model.workers import Result

MAX_SUGGESTIONS = 2


def advice_after(registry: SessionRegistry, parent: Session, worker: Session, result: Result) -> str | None:
    if not (parent.routed and worker.worker and worker.worker.runs == 0 and _has_failed(worker, result)):
        return None
    past = (each for id in (*parent.earlier, parent.id) for each in history(registry.log, id, ("route.chosen",)))
    routes = [each.route for each in past if isinstance(each, RouteChosen) and each.route.worker]
    if (own := next((each for each in routes if each.worker in (worker.id, *worker.earlier)), None)) is None:
        return None
    alike = [each for each in routes if each.task_class == own.task_class and each is not own]
    if _failures_in_a_row(registry, alike) >= MAX_SUGGESTIONS:
        return f"Runs of {own.task_class} keep failing. Do not try again: tell the user what went wrong."
    if (stronger := own.stronger) is None or registry.hosts.limits.binding(stronger.host, stronger.model):
        return f"{own.host} has no stronger model to offer. Route it to another host, or tell the user what went wrong."
    named = f"host {stronger.host}, model {stronger.model}{f', effort {stronger.effort}' if stronger.effort else ''}"
    if own.by != "model":
        return f"The user chose that route. Tell them what went wrong, and suggest a stronger model: {named}."
    return f"If the task was too hard for it, route it again with a stronger model, and say what went wrong: {named}."


def _has_failed(worker: Session, result: Result) -> bool:
    """No model helps against a missing login, a usage limit or a crash."""
    if result.status == "failed":
        return worker.problem in (None, Problem.MODEL_ERROR)
    return result.status == "blocked" or bool(result.check and result.check.state == "failed")


def _failures_in_a_row(registry: SessionRegistry, routes: list[ChosenRoute]) -> int:
    count = 0
    for found in filter(None, (registry.find(each.worker or "") for each in reversed(routes))):
        session = registry.latest(found)
        if result := session.worker and session.worker.result:
            if _has_failed(session, result):
                count += 1
            elif result.status == "done":
                break
    return count
