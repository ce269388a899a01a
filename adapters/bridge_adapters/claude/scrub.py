"""The user's wish that commands, hooks and MCP servers get no credentials, carried out by bridge.

The host's own way fills the project and home with empty files, and starts a sandbox inside which bridge's cannot start.
"""

import json
from collections.abc import Mapping, Sequence

from bridge.sandbox.launcher.environment import is_secret
from bridge_adapters.claude.project import ClaudeProject
from bridge_adapters.common.schema import Json, as_object

SCRUB = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"
_SPARED = ("GITHUB_TOKEN", "GH_TOKEN")
"""The host lets these through too."""


def scrubbed_variables(project: ClaudeProject, env: Mapping[str, str]) -> list[str]:
    return scrubbed(with_settings(env, [project.user_settings, *(project.settings if project.trusted else ())]))


def with_settings(env: Mapping[str, str], layers: Sequence[Json]) -> dict[str, str]:
    return {**env, **{name: str(value) for each in layers for name, value in as_object(each.get("env")).items()}}


def scrubbed(variables: Mapping[str, str]) -> list[str]:
    if variables.get(SCRUB, "").strip().lower() not in ("1", "true", "yes", "on"):
        return []
    return [
        name
        for name, value in variables.items()
        if name.isascii() and name.isidentifier() and name not in _SPARED
        if is_secret(name, value) or "CERTIFICATE_PA" in name
    ]


def given_to_servers(project: ClaudeProject, name: str) -> bool:
    """A variable that a server's own entry sets is meant for it."""
    return f'"{name}":' in json.dumps(project.servers)
