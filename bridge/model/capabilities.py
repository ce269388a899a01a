"""What a sandbox can enforce. A back end claims only those that it has proved on this machine."""

from enum import StrEnum


class Capability(StrEnum):
    HIDE = "hide"
    """A command reads and writes only what its run plan shows it. Without this there is no sandbox."""
    FREEZE = "freeze"
    """Paths inside a writable tree can be kept from change, whether or not they exist yet."""
    OVERLAY = "overlay"
    """Writes can go to a layer that is thrown away."""
    PROXY = "proxy"
    """A command's only way to the network is through the hub. Without this there is no sandbox."""
    LOOPBACK = "loopback"
    """A session's commands have a loopback of their own, on which none of the machine's services answers."""
    ENCLOSE = "enclose"
    """In `read-only` and `plan`, hosts and their local MCP servers cannot write the workspace."""
