"""OpenCode's MCP servers: reading the person's own, in the format of either version, and handing it other hosts'."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import SessionSpec
from bridge.model.mcp_servers import LocalServer, McpServer, RemoteServer, ServerScope, UnreadableFile
from bridge_adapters.common.rules import text_of
from bridge_adapters.common.schema import Json, as_object, as_text, as_texts
from bridge_adapters.common.shared_servers import launcher_of
from bridge_adapters.opencode import jsonc
from bridge_adapters.opencode.locations import CONFIG_NAMES, home, user_config_files

_FILE = re.compile(r"\{file:([^}]+)\}")


def servers(env: Mapping[str, str], folders: Sequence[Path]) -> Iterator[McpServer | UnreadableFile]:
    """A later file's entry is laid over an earlier one's, key by key. One in version 2's format replaces it."""
    scopes: dict[Path, ServerScope] = dict.fromkeys(user_config_files(env), "user")
    for folder in (each for project in folders for each in (project, project / ".opencode")):
        scopes |= {folder / name: "project" for name in CONFIG_NAMES if folder / name not in scopes}
    merged: dict[str, Json] = {}
    found: dict[tuple[ServerScope, str], McpServer] = {}
    for file, scope in scopes.items():
        try:
            text = re.sub(r"\{env:([^}]+)\}", lambda name: json.dumps(env.get(name[1], ""))[1:-1], text_of(file))
            layers, whole = _listed(jsonc.loads(text))
        except ValueError as error:
            yield UnreadableFile(file, str(error))
            continue
        for name, layer in (layers | whole).items():
            entry = merged[name] = ({} if name in whole else merged.get(name, {})) | as_object(layer)
            enabled = entry.get("enabled") is not False and entry.get("disabled") is not True
            server = McpServer(name, scope, file, None, enabled=enabled)
            try:
                found[scope, name] = replace(server, transport=_transport(entry, file.parent, env))
            except ValueError as error:
                found[scope, name] = replace(server, obstacle=str(error))
    yield from reversed(found.values())


def _listed(config: Json) -> tuple[Json, Json]:
    """In the format of version 1, and of version 2, which has them under `servers`, beside settings for all of them."""
    table = as_object(config.get("mcp"))
    first = {name: each for name, each in table.items() if as_object(each).keys() & {"type", "enabled"}}
    return first, {} if "servers" in first else as_object(table.get("servers"))


def _transport(entry: Json, folder: Path, env: Mapping[str, str]) -> LocalServer | RemoteServer:
    def content(found: re.Match[str]) -> str:
        file = home(env) / found[1][2:] if found[1].startswith("~/") else folder / found[1]
        if not file.is_file():
            raise ValueError(f"It needs the file {file}, which is missing.")
        return text_of(file).strip()

    def filled(text: object) -> str:
        return _FILE.sub(content, as_text(text))

    def table(key: str) -> dict[str, str]:
        return {name: filled(value) for name, value in as_object(entry.get(key)).items()}

    if entry.get("type") == "local" and (command := as_texts(entry.get("command"))):
        return LocalServer(tuple(map(filled, command)), table("environment"), filled(entry.get("cwd")))
    if entry.get("type") != "remote" or not entry.get("url"):
        raise ValueError("Its entry has neither a command nor an address with its `type`.")
    if isinstance(entry.get("oauth"), dict):
        raise ValueError("It signs in through OpenCode.")
    url = filled(entry["url"])
    # OpenCode tries both transports, and the other hosts must be told which.
    return RemoteServer(url, table("headers"), sse=url.partition("?")[0].rstrip("/").endswith("/sse"))


def objection(server: McpServer) -> str:
    return ""


def shared_entries(spec: SessionSpec, env: Mapping[str, str], private: Path) -> dict[str, Json]:
    """As in a config file. A local one still needs all that the adapter does to the user's own."""
    return {
        name: {"type": "local", "command": [launcher_of(server, spec, env, private)]}
        if isinstance(server, LocalServer)
        else {"type": "remote", "url": server.url, "headers": {**server.headers}, "oauth": False}
        for name, server in spec.servers.items()
    }
