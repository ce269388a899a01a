"""Codex, driven over its `app-server`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.model.adapter import Adapter, Host, HostContext, HostPaths
from bridge_adapters.codex.home import codex_home
from bridge_adapters.codex.model_names import FAST_WORDS

if TYPE_CHECKING:
    from bridge.model.calls import Call

_SECRETS = ("auth.json", ".credentials.json", ".env", "config.toml", "*.config.toml", "secrets", "shell_snapshots")
_READABLE = ("skills", "AGENTS.md", "AGENTS.override.md", "plugins/cache/*/*/*/skills")
_SAVED = (
    "sessions",
    "archived_sessions",
    "history.jsonl",
    "session_index.jsonl",
    "memories",
    "generated_images",
    "log",
)
_HELPERS = "tmp/arg0*"
"""Links that Codex puts on its commands' PATH, `apply_patch` among them."""
_CONTROL = ("config.toml", "*.config.toml", ".env", "hooks.json", "hooks", "rules", "agents", "plugins", "tmp")


def _paths(env: Mapping[str, str]) -> HostPaths:
    home = env.get("HOME") or os.path.expanduser("~")
    folder = codex_home(env)
    databases = os.path.abspath(env.get("CODEX_SQLITE_HOME") or folder)
    return HostPaths(
        # The log database can hold the address of a session's gate.
        secrets=(*(f"{folder}/{name}" for name in _SECRETS), f"{databases}/logs_*.sqlite*"),
        readable=(
            *(f"{folder}/{name}" for name in (*_READABLE, _HELPERS)),
            *(f"{home}/.agents/skills", "/etc/codex/skills"),
        ),
        saved=(*(f"{folder}/{name}" for name in _SAVED), f"{databases}/*.sqlite*"),
        of_conversation=(f"{folder}/generated_images/{{conversation}}",),
        control=(*(f"{folder}/{name}" for name in _CONTROL), f"{home}/.agents/plugins", "/etc/codex"),
    )


def _read_packet(packet: Mapping[str, Any]) -> Call:
    from bridge_adapters.codex.packets import read_packet

    return read_packet(packet)


def _adapter(context: HostContext) -> Adapter:
    from bridge_adapters.codex.adapter import CodexAdapter

    return CodexAdapter(context)


def _trusts(folder: Path, env: Mapping[str, str]) -> bool:
    from bridge_adapters.codex.trust import trusts

    return trusts(folder, env)


HOST = Host(
    name="codex",
    title="Codex",
    npm_package="@openai/codex",
    tested_version="0.177.3",
    login_command="codex login",
    control_files=(".codex", ".agents", ".codex-plugin"),
    paths=_paths,
    read_packet=_read_packet,
    adapter=_adapter,
    scripted_module="bridge_adapters.codex.scripted",
    history_module="bridge_adapters.codex.history",
    rules_module="bridge_adapters.codex.rules",
    servers_module="bridge_adapters.codex.servers",
    library_module="bridge_adapters.codex.library",
    fast_models=FAST_WORDS,
    trusts=_trusts,
    forks=True,
    makes_images=True,
)
