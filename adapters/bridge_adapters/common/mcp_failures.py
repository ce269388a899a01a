"""Word of an MCP server that did not start. Without it, its tools would just be missing."""

from bridge.model.events import Notice


def server_failed(name: str) -> Notice:
    """Leaves out the host's reason, which can quote the server's command line or address, keys and all."""
    text = f"The MCP server {name} did not start, so its tools are missing. Check it in the host's own settings."
    return Notice(level="warning", text=text)
