"""The hosts that have an adapter installed."""

import functools
from collections.abc import Sequence
from importlib.metadata import EntryPoints, entry_points

from bridge.model.adapter import Host
from bridge.model.errors import InvalidInput


@functools.cache
def host_entries() -> EntryPoints:
    """Finding them reads a file of every installed package."""
    return entry_points(group="bridge.hosts")


@functools.cache
def installed_hosts() -> tuple[Host, ...]:
    return tuple(sorted((entry.load() for entry in host_entries()), key=lambda host: host.name))


def host_named(name: str, hosts: Sequence[Host]) -> Host:
    for host in hosts:
        if host.name == name:
            return host
    raise InvalidInput(f"`host` must be one of {', '.join(host.name for host in hosts)}, not {name!r}.")
