"""Hosts in addresses, and the patterns that name them."""

import re
from collections.abc import Iterable

# Stricter than any one client. Where clients would disagree about the host, it does not match.
_AUTHORITY = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://)?(?:[\w.~%!*+,;=:-]*@)?(?P<host>[\w.-]+|\[[0-9a-f:.]+\])(?::\d*)?(?:[/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)


def _plain(host: str) -> str | None:
    try:
        return host.strip("[]").rstrip(".").encode("idna").decode().lower() or None
    except UnicodeError:
        return None


def host_of(address: str) -> str | None:
    found = _AUTHORITY.fullmatch(address.strip())
    return _plain(found["host"]) if found else None


def is_listed(host: str, patterns: Iterable[str]) -> bool:
    """`example.com` is that host alone. `*.example.com` and `.example.com` are it and all below it."""
    for pattern in patterns:
        name = _plain(pattern.lstrip("*."))
        if pattern == "*" or host == name or (pattern[0] in "*." and host.endswith(f".{name}")):
            return True
    return False
