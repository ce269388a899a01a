"""The MCP servers of all hosts, and which of them a person offers to the others."""
