"""What a call to one of the user's MCP tools would do, told from its names, its hints and its arguments."""

from bridge.policy.mcp.classifier import classify
from bridge.policy.mcp.report import Kind, McpReport

__all__ = ["Kind", "McpReport", "classify"]
