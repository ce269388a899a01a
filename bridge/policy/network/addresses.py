"""Hosts as programs spell them, and the addresses that do not lie on the internet."""

import contextlib
import functools
import ipaddress
import re
import socket
from ipaddress import IPv4Address, IPv6Address

LOOPBACK, LINK_LOCAL, PRIVATE = "loopback", "link-local", "private"

_RANGES = {
    LOOPBACK: ("127.0.0.0/8", "0.0.0.0/8", "::1/128", "::/128"),
    LINK_LOCAL: ("169.254.0.0/16", "fe80::/10"),
    PRIVATE: (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15"),
        *("224.0.0.0/3", "fc00::/7", "fec0::/10", "ff00::/8", "64:ff9b:1::/48"),
        "168.63.129.16/32",  # Azure's virtual machines reach their host at this one.
    ),
}
_NETWORKS = [(ipaddress.ip_network(each), kind) for kind, ranges in _RANGES.items() for each in ranges]
_HOLD_IPV4 = tuple(map(ipaddress.ip_network, ("::ffff:0:0/96", "64:ff9b::/96")))
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")


@functools.lru_cache(maxsize=256)
def as_address(host: str) -> IPv4Address | IPv6Address | None:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def plain_host(host: str) -> str | None:
    """The one spelling of a name or an address, or None if it is neither."""
    host = host.removeprefix("[").removesuffix("]").removesuffix(".").lower()
    if isinstance(address := as_address(host), IPv6Address):
        return None if address.scope_id else str(address.ipv4_mapped or address)
    if not _NAME.fullmatch(host):
        return None
    with contextlib.suppress(OSError):  # A resolver takes `2130706433` and `0x7f.1` for addresses too.
        return socket.inet_ntoa(socket.inet_aton(host))
    return host


@functools.lru_cache(maxsize=256)
def kind_of(host: str) -> str | None:
    """None for a public address, and for a name."""
    address = as_address(host)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if any(address in each for each in _HOLD_IPV4) else None
        address = inner or address.sixtofour or address
    return next((kind for network, kind in _NETWORKS if address and address in network), None)


def is_localhost(host: str) -> bool:
    """The names by which a program means its own machine, which for a confined one is its sandbox."""
    return host in ("localhost", "127.0.0.1", "::1", "0.0.0.0") or host.endswith(".localhost")


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
