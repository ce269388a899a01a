"""The hosts that have an adapter installed."""

import functools
from collections.abc import Sequence
from importlib.metadata import entry_points

from bridge.model.adapter import Host
from bridge.model.errors import InvalidInput


@functools.cache
def installed_hosts() -> tuple[Host, ...]:
    return tuple(sorted((entry.load() for entry in entry_points(group="bridge.hosts")), key=lambda host: host.name))


def host_named(name: str, hosts: Sequence[Host]) -> Host:
    for host in hosts:
        if host.name == name:
            return host
    raise InvalidInput(f"`host` must be one of {', '.join(host.name for host in hosts)}, not {name!r}.")
