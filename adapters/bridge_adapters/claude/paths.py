"""Where Claude Code keeps things."""

import os
from collections.abc import Mapping
from pathlib import Path

from bridge.model.adapter import HostPaths


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_folder(env) / ".claude")


def state_file(env: Mapping[str, str]) -> Path:
    """Holds the account, the user's MCP servers and the list of trusted projects."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_folder(env)) / ".claude.json"


def host_paths(env: Mapping[str, str]) -> HostPaths:
    config, state = config_folder(env), str(state_file(env))
    plugins = env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or str(config / "plugins")
    temporary = Path(env.get("CLAUDE_CODE_TMPDIR") or env.get("TMPDIR") or "/tmp") / f"claude-{os.getuid()}"

    def below(folder: Path, *names: str) -> tuple[str, ...]:
        return tuple(str(folder / name) for name in names)

    instructions = below(config, "CLAUDE.md", "rules", "skills", "commands", "agents")
    return HostPaths(
        secrets=(
            state,
            f"{state}.backup",
            *below(config, ".credentials.json", "settings.json", "backups", "sessions", "ide"),
        ),
        readable=(
            plugins,
            *instructions,
            *below(config, "plans", "projects/*/memory", "projects/*/*/tool-results"),
            *below(temporary, "*/*/tasks", "*/*/images", "bundled-skills"),
        ),
        plans=below(config, "plans"),
        control=(
            state,
            plugins,
            *below(config, "settings.json", "hooks", "skills", "commands", "agents", "workflows"),
            # Sourced before each command, outside its sandbox.
            *below(config, "shell-snapshots", "session-env"),
        ),
    )
