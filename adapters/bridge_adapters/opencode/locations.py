"""Where OpenCode keeps things."""

from collections.abc import Mapping
from pathlib import Path

from bridge.model.adapter import HostPaths

CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
SHARED_SKILLS = (".claude/skills", ".agents/skills")
# Skills are here because OpenCode evaluates front matter that is marked as JavaScript.
CONTROL_FILES = (".opencode", *CONFIG_NAMES, *SHARED_SKILLS)
SECOND_DATABASE = "opencode-v1.db"
LOAN_MARK = "logins-lent"
"""Lies beside a private database of version 2 for as long as that may hold logins."""

_SAVED = ("tool-output", "snapshot", "storage", "log", "shell", "artifacts")
_PROMPTS = ("prompt-history.jsonl", "prompt-stash.jsonl")
_MANAGED = ("/etc/opencode", "/Library/Application Support/opencode")


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def _folder(env: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(env.get(variable) or home(env) / default) / "opencode"


def data_folder(env: Mapping[str, str]) -> Path:
    return _folder(env, "XDG_DATA_HOME", ".local/share")


def database(env: Mapping[str, str]) -> Path:
    return data_folder(env) / (env.get("OPENCODE_DB") or "opencode.db")


def moved_by(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that put the database elsewhere."""
    return {name: env[name] for name in ("XDG_DATA_HOME", "OPENCODE_DB") if env.get(name)}


def version_1_logins(env: Mapping[str, str]) -> Path:
    return data_folder(env) / "auth.json"


def locks(env: Mapping[str, str]) -> Path:
    """Where OpenCode 2 holds a lock while it renews a login."""
    return chosen_models(env).with_name("locks")


def chosen_models(env: Mapping[str, str]) -> Path:
    """Where OpenCode's terminal keeps the models that were chosen from its list."""
    return _folder(env, "XDG_STATE_HOME", ".local/state") / "model.json"


def own_ripgrep(env: Mapping[str, str]) -> Path:
    """Where OpenCode keeps the one that it downloads."""
    return _folder(env, "XDG_CACHE_HOME", ".cache") / "bin" / "rg"


def working_folders(env: Mapping[str, str]) -> list[Path]:
    """Where OpenCode, npm and the usual launchers of MCP servers must write in order to start."""
    cache, state = _folder(env, "XDG_CACHE_HOME", ".cache"), _folder(env, "XDG_STATE_HOME", ".local/state")
    return [*user_folders(env), cache, state, cache.with_name("uv"), home(env) / ".npm"]


def own_state(env: Mapping[str, str]) -> list[Path]:
    """What OpenCode writes as it works."""
    return [data_folder(env), *working_folders(env)]


def user_folders(env: Mapping[str, str]) -> list[Path]:
    """The config folders that apply in every project."""
    extra = [Path(folder)] if (folder := env.get("OPENCODE_CONFIG_DIR")) else []
    return [_folder(env, "XDG_CONFIG_HOME", ".config"), home(env) / ".opencode", *extra]


def user_config_files(env: Mapping[str, str]) -> list[Path]:
    folders = user_folders(env)
    extra = [Path(file)] if (file := env.get("OPENCODE_CONFIG")) else []
    return [folders[0] / "config.json", *(folder / name for folder in folders for name in CONFIG_NAMES), *extra]


def managed_config_files() -> list[Path]:
    return [Path(folder, name) for folder in _MANAGED for name in CONFIG_NAMES]


def images_folder(env: Mapping[str, str], conversation: str) -> Path:
    return data_folder(env) / "tool-output" / f"images_{conversation}"


def host_paths(env: Mapping[str, str]) -> HostPaths:
    data, cache = data_folder(env), _folder(env, "XDG_CACHE_HOME", ".cache")
    folders, configs = user_folders(env), user_config_files(env)
    # The database holds account tokens, and the server's environment holds its password.
    files = (database(env), data / SECOND_DATABASE, data / "opencode-*.db")
    databases = [f"{file}{end}" for file in files for end in ("", "-wal", "-shm")]
    # With the password of version 2's background service, a command could run turns that no gate sees.
    state = chosen_models(env).parent
    services = [folder / name for folder in (state, folders[0]) for name in ("service.json", "service-*.json")]
    logins = [version_1_logins(env), data / "mcp-auth.json", *services]
    environments = ["/proc/*/environ", "/proc/*/task/*/environ"]
    skills = [home(env) / name for name in SHARED_SKILLS]
    guides = [folder / name for folder in folders for name in ("skill", "skills", "AGENTS.md")]
    return HostPaths(
        secrets=tuple(map(str, [*logins, *databases, *configs, *environments])),
        readable=tuple(map(str, [*guides, *skills, cache / "skills"])),
        saved=(*(str(data / name) for name in _SAVED), *(str(state / name) for name in _PROMPTS)),
        plans=(str(data / "plans"),),
        control=tuple(map(str, [*folders, *configs, *skills, cache, *_MANAGED])),
    )
