"""Whether Codex has what it needs to reach a model."""

from collections.abc import Mapping

from bridge.model.errors import Problem
from bridge_adapters.codex.app_server import AppServer, RpcError
from bridge_adapters.codex.home import codex_home, env_file_names
from bridge_adapters.common.schema import as_object, as_text


async def what_is_missing(server: AppServer, env: Mapping[str, str]) -> str | None:
    config = as_object((await server.request("config/read", {})).get("config"))
    provider = as_text(config.get("model_provider"))
    variable = as_text(as_object(as_object(config.get("model_providers")).get(provider)).get("env_key"))
    if variable and not env.get(variable, "").strip() and not env_file_names(env).get(variable):
        return f"Codex's provider {provider} takes its key from {variable}, which is not set."
    try:
        account = await server.request("account/read", {})
    except RpcError as error:
        if error.problem is Problem.LOGGED_OUT:
            return str(error)
        raise
    if account.get("requiresOpenaiAuth") and not (variable or account.get("account")):
        if (codex_home(env) / "auth.json").exists():
            return "Codex's login has expired, or cannot be read."
        return "Codex has no account and no key."
    return None
