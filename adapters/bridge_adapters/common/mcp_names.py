"""Finding the server behind a tool name that a host has joined and respelled."""

from collections.abc import Callable, Iterable


def split_tool_name(name: str, servers: Iterable[str], prefix_of: Callable[[str], str]) -> list[tuple[str, str]]:
    """Each (server, tool) that the name could stand for among the session's real servers.

    More than one means that the name is ambiguous, and the caller must not guess.
    """
    prefixes = {server: prefix_of(server) for server in servers}
    return [
        (server, name.removeprefix(prefix))
        for server, prefix in prefixes.items()
        if name.startswith(prefix) and name != prefix
    ]
