"""What a server is started with: the gate plugin, the shell that obeys only it, and the settings that keep both."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bridge.model.adapter import ToolSpec
from bridge.model.calls import HUB_SERVER
from bridge_adapters.common.schema import Json, as_list
from bridge_adapters.opencode.programs import install, install_copier
from bridge_adapters.opencode.v2.settings import OwnSettings, users_inline_config

GATE_FOLDER = "bridge-gate"
NO_CODE_MODE = {"action": "execute", "resource": "*", "effect": "deny"}
"""A rule for the conversation, where it beats an agent's. Without code mode, MCP tools are offered as ordinary ones."""
HIDDEN_TOOLS = ("opencode_session_move", "opencode_worktree_create", "opencode_worktree_remove")
"""The gate would refuse them."""

# A config that changes under a running turn could unload the gate. Each switch has two names, and the first wins.
_NO_RELOADS = dict.fromkeys(("OPENCODE_FILEWATCHER_DISABLE", "OPENCODE_DISABLE_FILEWATCHER"), "1")
_NO_PROJECT = dict.fromkeys(("OPENCODE_CONFIG_PROJECT_DISABLE", "OPENCODE_DISABLE_PROJECT_CONFIG"), "1")


def install_gate(folder: Path, settings: OwnSettings) -> tuple[Path, Path]:
    """Returns the plugin and the shell. OpenCode describes the shell to the model by its file name."""
    (plugin := folder / GATE_FOLDER).mkdir()
    install("v2/gate.js", plugin / "index.js")
    install("shell.sh", shell := folder / os.path.basename(settings.shell))
    install_copier(folder / "copier", takes_arguments=True)
    return plugin, shell


def environment(
    folder: Path,
    users: Mapping[str, str],
    private: Mapping[str, str],
    settings: OwnSettings,
    url: str,
    with_project: bool,
    distrusted: Sequence[Path],
) -> dict[str, str]:
    """`private` is added to the user's variables. No plugin is loaded from the `distrusted` folders. Blocks."""
    plugin, shell = install_gate(folder, settings)
    # OpenCode looks for new plugins once a day, even while it watches no files.
    policies = [{"action": "plugin.use", "resource": f"{each}/*", "effect": "deny"} for each in distrusted]
    policies.append({"action": "plugin.use", "resource": str(plugin), "effect": "allow"})
    own = {**private, **_NO_RELOADS, **({} if with_project else _NO_PROJECT)}
    if not users.get("OPENCODE_CONFIG"):
        # A policy in this file outranks the project's, as one in the content does not. The user's own file is left in
        # its place, since its paths are relative to it. A project that denies the gate then fails to open.
        (file := folder / "policies.json").write_text(json.dumps({"policies": policies}))
        own["OPENCODE_CONFIG"] = str(file)
    # A command that ran OpenCode with these would hand it the gate's address, and the database to resume from.
    restored = {name: users.get(name) for name in (*own, "OPENCODE_CONFIG_CONTENT")}
    options = {"url": url, "shell": str(shell), "usersShell": settings.shell, "restored": restored}
    config = settings.inline | {
        "plugins": [*as_list(settings.inline.get("plugins")), {"package": str(plugin), "options": options}],
        "policies": [*as_list(settings.inline.get("policies")), *policies],
        "shell": str(shell),
        # Snapshots serve OpenCode's own undo, and run git at every step. A formatter would run the project's programs,
        # with settings that the agent can write, outside the sandbox.
        "snapshots": False,
        "formatter": False,
        "share": "disabled",
        # A schedule would start turns and commands with no call, and an idle directory would be unloaded with its gate.
        "experimental": {"todo": True, **settings.experimental, "schedules": False, "location_idle_timeout": False},
    }
    return {**users, **own, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}


def sessionless_environment(users: Mapping[str, str], private: Mapping[str, str]) -> dict[str, str]:
    """For a server that runs no turn. It reads no project's settings, and starts none of the user's MCP servers."""
    inline = users_inline_config(users)
    policies = [*as_list(inline.get("policies")), {"action": "mcp.use", "resource": "*", "effect": "deny"}]
    config = json.dumps(inline | {"policies": policies, "snapshots": False})
    return {**users, **private, **_NO_RELOADS, **_NO_PROJECT, "OPENCODE_CONFIG_CONTENT": config}


def offered(tools: Sequence[ToolSpec]) -> list[Json]:
    """The hub's tools, as the plugin adds them."""
    options = {"namespace": HUB_SERVER, "codemode": False}
    return [
        {"name": tool.name, "description": tool.description, "input": dict(tool.input_schema), "options": options}
        for tool in tools
    ]
