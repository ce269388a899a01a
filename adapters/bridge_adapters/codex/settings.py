"""The overlay that bridge lays on the user's Codex settings for one thread. No file of theirs is changed."""

import hashlib
import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bridge.model.calls import HUB_SERVER
from bridge_adapters.codex.mcp_tools import spelled
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text, as_texts
from bridge_adapters.common.server_folder import folder_for

GATE_TOOL = "pre_tool_use"
"""Served by the hub's MCP server but not listed, so that a hook can call it and the model cannot."""
GATE_KEY = "/<session-flags>/config.toml:pre_tool_use:0:0"
MASK_TOOL = "post_tool_use"
_MASK_KEY = "/<session-flags>/config.toml:post_tool_use:0:0"
REMINDER_TOOL = "session_start"
_REMINDER_KEY = "/<session-flags>/config.toml:session_start:0:0"

_REQUIREMENTS = "/etc/codex/requirements.toml"
"""In this, an administrator can allow servers by their command."""
_WEEK_SECONDS = 7 * 24 * 3600
_HOOK_FIELDS = (
    *("session_id", "turn_id", "transcript_path", "cwd", "hook_event_name", "model", "permission_mode"),
    *("tool_name", "tool_input", "tool_use_id"),
)
_FEATURES = {
    "hooks": True,
    "default_mode_request_user_input": True,
    # The search that OpenAI would otherwise run for older models opens pages where no hook sees it.
    "standalone_web_search": True,
    # Each of these runs the user's profile outside the wrapper, or lets the model type into a command unseen.
    "shell_snapshot": False,
    "shell_snapshot_v2": False,
    "unified_exec_tty": False,
    # These write to the user's config.
    "skill_mcp_dependency_install": False,
    "tool_suggest": False,
}
# These make a shell, or the loader, run code before the wrapper has started.
_START_UP_VARIABLES = ("BASH_", "ENV", "ZDOTDIR", "HOME", "SHELLOPTS", "PS4", "LD_", "DYLD_", "GCONV_PATH")
_HARMLESS_SERVER_KEYS = {
    *("enabled_tools", "disabled_tools", "tools", "default_tools_approval_mode", "omit_tools_from"),
    *("required", "startup_timeout_sec", "tool_timeout_sec"),
}


def runs(hook: Json) -> bool:
    return bool(hook.get("enabled")) and hook.get("trustStatus") in ("trusted", "managed")


@dataclass(frozen=True, slots=True)
class CodexSettings:
    """What Codex would load in a folder."""

    config: Json
    layers: list[Json]
    """The strongest first."""
    listed_hooks: list[Json]

    @classmethod
    def of(cls, config_read: Json, hooks_list: Json) -> "CodexSettings":
        layers = [layer for layer in as_objects(config_read.get("layers")) if not layer.get("disabledReason")]
        return cls(as_object(config_read.get("config")), layers, listed_hooks(hooks_list))

    @property
    def servers(self) -> list[str]:
        return list(as_object(self.config.get("mcp_servers")))

    @property
    def hub_server(self) -> str:
        """An overlay is merged into a server of the same name, so a user's own `bridge` keeps its name."""
        taken = {spelled(server).rstrip("_") for server in self.servers}
        names = itertools.chain([HUB_SERVER], (f"{HUB_SERVER}_{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)

    @property
    def hooks(self) -> list[Json]:
        return [hook for hook in self.listed_hooks if runs(hook) and not hook.get("isManaged")]

    @property
    def relayed_hooks(self) -> list[Json]:
        return [hook for hook in self.hooks if must_be_off(hook, True) and hook.get("eventName") == "preToolUse"]

    @property
    def project_servers(self) -> list[str]:
        """Those that a project defines, or whose command it can change."""
        merged = as_object(self.config.get("mcp_servers"))
        return [
            name
            for name, server in self._section("mcp_servers", project=True)
            if as_object(server).keys() - _HARMLESS_SERVER_KEYS
            and as_object(merged.get(name)).get("enabled") is not False
        ]

    @property
    def project_plugins(self) -> list[str]:
        return [
            name for name, plugin in self._section("plugins", project=True) if as_object(plugin).get("enabled", True)
        ]

    def variables(self, project: bool) -> Json:
        found = [as_object(value) for key, value in self._section("shell_environment_policy", project) if key == "set"]
        return {name: value for layer in reversed(found) for name, value in layer.items()}

    def off_without_write(self, keeps_servers: bool = False) -> list[str]:
        """In words, what only the modes that can write leave on."""
        sources = dict.fromkeys(as_text(hook.get("sourcePath")) for hook in self.hooks)
        return [
            *(f"the hooks in {source}" for source in sources),
            *(["the notify program"] if self.config.get("notify") else []),
            *(f"the project's MCP server {name}" for name in dict.fromkeys(self.project_servers) if not keeps_servers),
            *(f"the project's plugin {name}" for name in dict.fromkeys(self.project_plugins)),
            *(["the project's variables for commands"] if self.variables(project=True) else []),
        ]

    def _section(self, key: str, project: bool) -> list[tuple[str, object]]:
        layers = [layer for layer in self.layers if (as_object(layer.get("name")).get("type") == "project") == project]
        return [entry for layer in layers for entry in as_object(as_object(layer.get("config")).get(key)).items()]


def listed_hooks(hooks_list: Json) -> list[Json]:
    return [hook for entry in as_objects(hooks_list.get("data")) for hook in as_objects(entry.get("hooks"))]


def must_be_off(hook: Json, can_write: bool) -> bool:
    """Inside Codex, a user's pre-tool hook could replace the gate's rewrite, and a permission hook answer for it."""
    if hook.get("isManaged") or hook.get("key") in (GATE_KEY, _MASK_KEY, _REMINDER_KEY):
        return False
    return not can_write or (hook.get("eventName") in ("preToolUse", "permissionRequest") and not hook.get("async"))


def overlay(
    settings: CodexSettings, can_write: bool, address: Json, env: Mapping[str, str], keeps_servers: bool = False
) -> Json:
    group, mask = _gate_hook(settings.hub_server), _mask_hook(settings.hub_server)
    reminder = _reminder_hook(settings.hub_server)
    hashes = {GATE_KEY: _hash(group), _MASK_KEY: _hash(mask, MASK_TOOL), _REMINDER_KEY: _hash(reminder, REMINDER_TOOL)}
    on = {key: {"enabled": True, "trusted_hash": each} for key, each in hashes.items()}
    off = {
        as_text(hook.get("key")): {"enabled": False} for hook in settings.listed_hooks if must_be_off(hook, can_write)
    }
    hub_server = {
        **address,
        "required": True,
        "omit_tools_from": ["deferred"],
        "default_tools_approval_mode": "approve",
        "supports_parallel_tool_calls": True,
        "tool_timeout_sec": _WEEK_SECONDS,
    }
    config: Json = {
        "features": _FEATURES,
        "suppress_unstable_features_warning": True,
        "allow_login_shell": False,
        "tools": {"update_plan": {"enabled": True}},
        "hooks": {"PreToolUse": [group], "PostToolUse": [mask], "SessionStart": [reminder], "state": off | on},
        "mcp_servers": {settings.hub_server: hub_server},
        "shell_environment_policy": {"set": _variables(settings, can_write, env)},
    }
    if not can_write:
        config["notify"] = []
        config["mcp_servers"] |= {name: {"enabled": False} for name in settings.project_servers if not keeps_servers}
        config["plugins"] = {name: {"enabled": False} for name in settings.project_plugins}
    return config


def started_by_hub(settings: CodexSettings, client: Sequence[str]) -> Json:
    """Entries by which the hub starts the local MCP servers, so that a mode that can write takes nothing from them."""
    if os.path.exists(_REQUIREMENTS):
        return {}
    servers = {name: as_object(server) for name, server in as_object(settings.config.get("mcp_servers")).items()}
    return {
        name: {"command": client[0], "args": [*client[1:], "server", server["command"], *as_texts(server.get("args"))]}
        for name, server in servers.items()
        if as_text(server.get("command")) and server.get("environment_id") in (None, "local")
    }


def server_folders(settings: CodexSettings, env: Mapping[str, str], private: Path) -> dict[str, str]:
    """Where to start each local MCP server that must not start in an untrusted project."""
    folders = {}
    for name, entry in as_object(settings.config.get("mcp_servers")).items():
        server = as_object(entry)
        if as_text(server.get("command")) and server.get("environment_id") in (None, "local"):
            command, variables = [server["command"], *as_texts(server.get("args"))], as_object(server.get("env"))
            if folder := folder_for(command, {**env, **variables}, as_text(server.get("cwd")), private):
                folders[name] = folder
    return folders


def why_gate_is_unsafe(thread_hooks: list[Json], hub_server: str, can_write: bool) -> str | None:
    """Judges what Codex says that it has loaded for a thread."""
    running = [hook for hook in thread_hooks if runs(hook)]
    wanted = (GATE_KEY, _hash(_gate_hook(hub_server)))
    if not any((hook.get("key"), hook.get("currentHash")) == wanted for hook in running):
        if any(hook.get("currentHash") == _hash(_gate_hook(hub_server, blocking=False)) for hook in thread_hooks):
            return "This version of Codex cannot block a call when a hook fails, so it would run calls unchecked."
        return "Codex did not load bridge's pre-tool hook."
    if not any(hook.get("currentHash") == _hash(_mask_hook(hub_server), MASK_TOOL) for hook in running):
        return "Codex did not load the hook with which bridge hides a project's keys."
    if left := [as_text(hook.get("key")) for hook in running if must_be_off(hook, can_write)]:
        return f"Codex did not switch off the hook {left[0]}."
    return None


def _gate_hook(server: str, blocking: bool = True) -> Json:
    handler = {
        "type": "mcp_tool",
        "server": server,
        "tool": GATE_TOOL,
        "input": {field: f"${{{field}}}" for field in _HOOK_FIELDS},
        "timeout": _WEEK_SECONDS,
        **({"onFailure": "block"} if blocking else {}),
    }
    return {"matcher": ".*", "hooks": [handler]}


def _mask_hook(server: str) -> Json:
    """A command's output is masked on its way, and no other tool of Codex's own returns a file's text."""
    given = {"tool_response": "${tool_response}", "tool_use_id": "${tool_use_id}"}
    handler = _gate_hook(server)["hooks"][0] | {"tool": MASK_TOOL, "input": given}
    return {"matcher": ".*mcp_.*|webrun", "hooks": [handler]}


def _reminder_hook(server: str) -> Json:
    """Codex runs it before the first request after a compaction."""
    handler = _gate_hook(server, blocking=False)["hooks"][0] | {"tool": REMINDER_TOOL, "input": {"source": "${source}"}}
    return {"matcher": "compact", "hooks": [handler]}


def _hash(group: Json, event: str = GATE_TOOL) -> str:
    """Codex skips, in silence, a hook that is not trusted under this."""
    canonical = json.dumps({"event_name": event, **group}, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _variables(settings: CodexSettings, can_write: bool, env: Mapping[str, str]) -> Json:
    """An overlay cannot remove a variable, so a project's is set back to the user's value."""
    users = {"ZDOTDIR": env.get("HOME", ""), **env, **settings.variables(project=False)}
    projects = settings.variables(project=True)
    undone = [name for name in projects if not can_write or _runs_at_start(name)]
    return {name: users.get(name, "") for name in undone} | {"BASH_ENV": ""}


def _runs_at_start(name: str) -> bool:
    return any(name.startswith(each) if each.endswith("_") else name == each for each in _START_UP_VARIABLES)
