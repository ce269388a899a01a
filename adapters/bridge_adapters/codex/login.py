"""Whether Codex has what it needs to reach a model."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.shapes import obj, text


async def what_is_missing(server: AppServer, env: Mapping[str, str]) -> str | None:
    config = obj((await server.request("config/read", {})).get("config"))
    provider = text(config.get("model_provider"))
    variable = text(obj(obj(config.get("model_providers")).get(provider)).get("env_key"))
    if variable and not env.get(variable, "").strip() and not _in_env_file(variable, env):
        return f"Codex's provider {provider} takes its key from {variable}, which is not set."
    account = await server.request("account/read", {})
    if account.get("requiresOpenaiAuth") and not (variable or account.get("account")):
        return "Codex has no account and no key."
    return None


def _in_env_file(variable: str, env: Mapping[str, str]) -> bool:
    """Codex adds the `.env` in its home to its environment."""
    folder = env.get("CODEX_HOME") or os.path.join(env.get("HOME") or Path.home(), ".codex")
    try:
        lines = Path(folder, ".env").read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return False
    assigned = rf"""^[ \t]*(export[ \t]+)?{re.escape(variable)}[ \t]*=[ \t]*["']?[^\s"'#]"""
    return re.search(assigned, lines, re.MULTILINE) is not None
