"""The tools of the hub's own MCP server."""
