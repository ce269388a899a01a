"""Finding a host that can make images, or saying why there is none."""

from collections.abc import Sequence

from bridge.hub.hosts.pool import FAST_MODEL, with_remedy
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.classes import TaskClass
from bridge.model.adapter import Host
from bridge.model.errors import Conflict, HostError
from bridge.model.workers import Dispatch


async def image_hosts(
    registry: SessionRegistry, request: Dispatch, named: Sequence[str], kind: TaskClass, parent: str
) -> tuple[str, ...]:
    """Each host that was named must make images. Otherwise it is the first that does, beginning with the parent's.

    The hosts are asked each time, since a login or a plan can change at any moment.
    """
    hosts = registry.hosts

    def model_on(host: Host) -> str | None:
        return (kind.model_on(host.name) if request.model is None else request.model) or None

    if not named and kind.host not in ("parent", "other"):
        named = [kind.host]
    elif not named and (request.agent or request.model not in (None, "", FAST_MODEL)):
        named = [parent]  # They mean nothing on another host.
    for host in map(hosts.named, named):
        if reason := await _why_not(registry, host, model_on(host)):
            raise Conflict(reason + _elsewhere(hosts.known, host))
    if named:
        return tuple(named)

    def rank(host: Host) -> tuple[bool, bool]:
        is_limited = hosts.limits.binding(host.name, model_on(host)) is not None
        return is_limited, (host.name == parent) == (kind.host == "other")

    reasons = []
    for host in sorted(hosts.known, key=rank):
        if (reason := await _why_not(registry, host, model_on(host))) is None:
            return (host.name,)
        reasons.append(reason)
    raise Conflict(f"No host here can make images. {' '.join(reasons)}")


def refuse_those_that_never_can(known: Sequence[Host], chosen: Sequence[str]) -> None:
    """Needs no host's answer, so a card can stay open on it."""
    for host in known:
        if host.name in chosen and not host.makes_images:
            raise Conflict(_never(host) + _elsewhere(known, host))


async def _why_not(registry: SessionRegistry, host: Host, model: str | None) -> str | None:
    if not host.makes_images:
        return _never(host)
    try:
        if model == FAST_MODEL:
            model = await registry.hosts.fast_model(host) or None
        return await registry.hosts.why_no_images(host, model)
    except HostError as error:
        return with_remedy(host, error.problem, str(error))


def _never(host: Host) -> str:
    return f"{host.title} has no model that makes images."


def _elsewhere(known: Sequence[Host], tried: Host) -> str:
    others = [host.name for host in known if host.makes_images and host is not tried]
    return f" Try the host {' or '.join(others)}." if others else ""
