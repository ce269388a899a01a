"""Opening a thread in Codex's own terminal."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from bridge.model.errors import Conflict
from bridge.model.handback import Resumption
from bridge_adapters.codex.app_server import AppServer, RpcError
from bridge_adapters.codex.trust import trusts
from bridge_adapters.common.schema import Json, as_object, as_text


async def resumption(server: AppServer, thread: str, env: Mapping[str, str]) -> Resumption:
    """A resumed thread keeps its last permissions, which were made for bridge's gate.

    So the command names the ones that a new thread would get in that folder.
    """
    try:
        cwd = as_text(as_object((await server.request("thread/read", {"threadId": thread})).get("thread")).get("cwd"))
    except RpcError as error:
        raise Conflict(f"Codex cannot read the conversation {thread}: {error}") from None
    config = as_object((await server.request("config/read", {"cwd": cwd})).get("config"))
    settings = {
        "approval_policy": config.get("approval_policy") or "on-request",
        "approvals_reviewer": config.get("approvals_reviewer") or "user",
    }
    if profile := config.get("default_permissions"):
        settings["default_permissions"] = profile
    else:
        usual = "workspace-write" if await asyncio.to_thread(trusts, Path(cwd), env) else "read-only"
        settings["sandbox_mode"] = config.get("sandbox_mode") or usual
    options = [word for setting in _assignments(settings) for word in ("-c", setting)]
    return Resumption(("resume", *options, thread), {"CODEX_HOME": env["CODEX_HOME"]} if env.get("CODEX_HOME") else {})


def _assignments(settings: Json, table: str = "") -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _assignments(value, f"{table}{name}.")
        elif value is not None:
            yield f"{table}{name}={json.dumps(value)}"
