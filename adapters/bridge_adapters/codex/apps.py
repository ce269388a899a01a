"""ChatGPT's apps. They share one MCP server, and Codex renames each of its tools after the app that it belongs to."""

import re

from bridge_adapters.common.schema import Json, as_text, as_texts

APPS_SERVER = "codex_apps"


def app_tool_name(tool: str, meta: Json) -> str:
    """As a hook has it, such as `github__search_issues`. `meta` names the app."""
    name, app = _plain(tool), _plain(as_text(meta.get("connector_name")))
    prefixes = (app, _plain(as_text(meta.get("connector_id"))))
    name = next((name.removeprefix(each) for each in prefixes if each and name.startswith(each) and name != each), name)
    return f"{app}__{name.lstrip('_')}" if app else name


def uploads(arguments: Json, meta: Json) -> tuple[str, ...]:
    """The files on this machine that Codex sends to the app in place of their paths."""
    values = (arguments.get(name) for name in as_texts(meta.get("openai/fileParams")))
    return tuple(path for value in values for path in (as_text(value), *as_texts(value)) if path)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", name.lower()).strip("_")
