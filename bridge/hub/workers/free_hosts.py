"""Choosing a worker's host where the order names none, so that it avoids those at a usage limit."""

from bridge.hub.hosts.pool import FAST_MODEL
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.classes import TaskClass
from bridge.model.workers import Dispatch


def default_host(registry: SessionRegistry, request: Dispatch, kind: TaskClass, parent: str, author: str) -> str:
    """The class's own choice, unless that is at its limit and another host is not. Otherwise the worker waits."""
    hosts, listed = registry.hosts, registry.context.config.fallback_hosts
    others = [name for name in hosts.ready if name != author]
    usual = {"parent": parent, "other": next(iter(others), author)}.get(kind.host, kind.host)
    if request.agent or request.model not in (None, "", FAST_MODEL):  # They mean nothing on another host.
        return usual
    # A person who has listed the hosts that may stand in wants no others.
    stand_ins = [name for name in listed if name in hosts.ready] if listed else hosts.ready
    wanted = [usual, *((*others, author) if kind.host == "other" else ()), *stand_ins]
    return next((name for name in wanted if not _is_limited(registry, request, kind, name)), usual)


def any_limited(registry: SessionRegistry) -> bool:
    return any(registry.hosts.limits.of(host.name).reached for host in registry.context.hosts)


def _is_limited(registry: SessionRegistry, request: Dispatch, kind: TaskClass, host: str) -> bool:
    model = kind.model_on(host) if request.model is None else request.model
    return registry.hosts.limits.binding(host, model or None) is not None
