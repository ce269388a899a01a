"""Mistakes in OpenCode's config. Its own words quote the file, API keys and all, so these say only where they are."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bridge_adapters.common.schema import as_list, as_object, as_text

# Only the end of a long report is kept, so the first two may be missing.
_SIGNS = ("Configuration is invalid", "--- JSONC Input ---", "--- End ---", "↳ Expected")
_FILE = re.compile(r"Config file at (.+) is not valid JSON|Configuration is invalid at ([^\n:]+)")
_SYNTAX_SLIP = re.compile(r"^\w+ at line \d+, column \d+$", re.MULTILINE)
_KEY = re.compile(r"^↳ .* ([\w.-]+)$", re.MULTILINE)


def _mistake(file: str, words: str, keys: Iterable[str]) -> str:
    places = _SYNTAX_SLIP.findall(words)[:1] or [f"see `{key}`" for key in dict.fromkeys(keys) if key]
    where = f" ({', '.join(places)})" if places else ""
    return f"{file or 'Its config'} has a mistake{where}. Correct it; `opencode debug config` says more."


def in_error(error: Mapping[str, Any]) -> str | None:
    if error.get("name") not in ("ConfigJsonError", "ConfigInvalidError"):
        return None
    details = as_object(error.get("data"))
    keys = (".".join(map(str, as_list(as_object(issue).get("path")))) for issue in as_list(details.get("issues")))
    return _mistake(as_text(details.get("path")), as_text(details.get("message")), keys)


def in_output(printed: str) -> str | None:
    if not any(sign in printed for sign in _SIGNS):
        return None
    file = _FILE.search(printed)
    return _mistake(file[1] or file[2] if file else "", printed, _KEY.findall(printed))
