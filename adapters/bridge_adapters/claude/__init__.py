"""Claude Code, driven over stream-json with one process for each session."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.model.adapter import Adapter, Host, HostContext
from bridge_adapters.claude.paths import host_paths

if TYPE_CHECKING:
    from bridge.model.calls import Call


def _read_packet(packet: Mapping[str, Any]) -> Call:
    from bridge_adapters.claude.calls import read_packet

    return read_packet(packet)


def _adapter(context: HostContext) -> Adapter:
    from bridge_adapters.claude.adapter import ClaudeAdapter

    return ClaudeAdapter(context)


def _trusts(folder: Path, env: Mapping[str, str]) -> bool:
    from bridge_adapters.claude.project import read_project

    return read_project(folder, env).trusted


HOST = Host(
    name="claude",
    title="Claude Code",
    npm_package="@anthropic-ai/claude-code",
    tested_version="2.1.358",
    login_command="claude auth login",
    control_files=(".claude", ".mcp.json"),
    paths=host_paths,
    read_packet=_read_packet,
    adapter=_adapter,
    scripted_module="bridge_adapters.claude.scripted",
    history_module="bridge_adapters.claude.history",
    rules_module="bridge_adapters.claude.rules",
    servers_module="bridge_adapters.claude.servers",
    library_module="bridge_adapters.claude.library",
    fast_models=("haiku",),
    trusts=_trusts,
    forks=True,
)
