"""Whether Codex has what it needs to reach a model."""

from collections.abc import Mapping

from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.home import env_file_names
from bridge_adapters.codex.shapes import obj, text


async def what_is_missing(server: AppServer, env: Mapping[str, str]) -> str | None:
    config = obj((await server.request("config/read", {})).get("config"))
    provider = text(config.get("model_provider"))
    variable = text(obj(obj(config.get("model_providers")).get(provider)).get("env_key"))
    if variable and not env.get(variable, "").strip() and not env_file_names(env).get(variable):
        return f"Codex's provider {provider} takes its key from {variable}, which is not set."
    account = await server.request("account/read", {})
    if account.get("requiresOpenaiAuth") and not (variable or account.get("account")):
        return "Codex has no account and no key."
    return None
