"""Where Claude Code keeps things."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from bridge.model.adapter import HostPaths

_SAVED = (
    *("projects", "todos", "tasks", "teams", "file-history", "history.jsonl", "paste-cache", "image-cache", "debug"),
    *("shell-snapshots", "session-env", "agent-memory"),
)
_LONGEST_FOLDER_NAME = 200


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_folder(env) / ".claude")


def state_file(env: Mapping[str, str]) -> Path:
    """Holds the account, the user's MCP servers and the list of trusted projects."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_folder(env)) / ".claude.json"


def plugins_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or config_folder(env) / "plugins")


def own_state(env: Mapping[str, str]) -> list[Path]:
    """What the host writes as it works. The parts of its folder count where that folder is the workspace."""
    config, temporary = config_folder(env), env.get("CLAUDE_CODE_TMPDIR") or env.get("TMPDIR") or "/tmp"
    parts = ("projects", "plans", "sessions", "session-env", "shell-snapshots", ".credentials.json")
    return [config, state_file(env), Path(temporary, f"claude-{os.getuid()}"), *(config / name for name in parts)]


def memory_folder(named: str, user_settings: Mapping[str, object], env: Mapping[str, str]) -> str | None:
    """The folder that the host names for its memory, unless a project's settings chose it: they could name any."""
    folder, chosen = Path(named), str(user_settings.get("autoMemoryDirectory"))
    usual = folder == config_folder(env) / "projects" / folder.parent.name / "memory"
    users_own = folder == (home_folder(env) / chosen[2:] if chosen.startswith("~/") else Path(chosen))
    return os.path.normpath(folder) if folder.is_absolute() and (usual or users_own) else None


def _usual_memory(config: Path, project: str) -> tuple[str, ...]:
    """The host adds a hash of its own to a long name. Its sessions learn of that folder when it names it."""
    name = re.sub(r"[^a-zA-Z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", project)
    return (str(config / "projects" / name / "memory"),) if len(name) <= _LONGEST_FOLDER_NAME else ()


def host_paths(env: Mapping[str, str]) -> HostPaths:
    config, state = config_folder(env), str(state_file(env))
    plugins = str(plugins_folder(env))
    # On macOS the host passes over TMPDIR, and /tmp is a link.
    usual = ("/tmp", "/private/tmp") if sys.platform == "darwin" else (env.get("TMPDIR") or "/tmp",)
    roots = [moved] if (moved := env.get("CLAUDE_CODE_TMPDIR")) else usual
    temporary = [str(Path(root, f"claude-{os.getuid()}")) for root in roots]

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
            *(f"{root}/bundled-skills" for root in temporary),
        ),
        saved=(*below(config, *_SAVED), *temporary),
        of_conversation=tuple(f"{root}/*/{{conversation}}" for root in (config / "projects", *temporary)),
        of_project=lambda project: _usual_memory(config, project),
        plans=below(config, "plans"),
        control=(
            state,
            plugins,
            *below(config, "settings.json", "hooks", "skills", "commands", "agents", "workflows"),
            # The host sources these before each command, outside its sandbox.
            *below(config, "shell-snapshots", "session-env"),
        ),
    )
