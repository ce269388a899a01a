"""Codex's web tool, one call of which can hold any number of searches and pages."""

import re
from collections.abc import Mapping

from bridge.model.calls import UNKNOWN_ADDRESS, Fetch, Unknown
from bridge_adapters.common.schema import Json, as_objects, as_text

WEB_TOOL = "webrun"

_SEARCHES = ("search_query", "image_query", "literature_search_query", "finance", "weather", "sports", "time")
_PAGES = ("open", "find", "screenshot", "click")
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"[.:/]")


def web_action(arguments: Json, pages: Mapping[str, str]) -> Fetch | Unknown:
    """`pages` has the address behind each reference, such as `turn0search3`, that earlier results gave."""
    queries: list[str] = []
    urls: list[str] = []
    for operation, parts in arguments.items():
        if operation == "response_length" or parts in (None, []):
            continue
        if operation not in (*_SEARCHES, *_PAGES) or as_objects(parts) != parts:
            return Unknown(f"bridge cannot read the web tool's operation {operation}")
        for part in parts:
            if operation in _SEARCHES:
                queries.append(as_text(part.get("q")) or operation)
            elif not (page := as_text(part.get("ref_id"))):
                return Unknown(f"the web tool's operation {operation} names no page")
            elif _LOOKS_LIKE_AN_ADDRESS.search(page):
                urls.append(page)
            else:
                urls.append(pages.get(page, UNKNOWN_ADDRESS))
        if operation == "click":  # Only OpenAI's service knows where a numbered link leads.
            urls.append(UNKNOWN_ADDRESS)
    urls = list(dict.fromkeys(urls))
    return Fetch(next(iter(urls), None), tuple(urls[1:]), "; ".join(queries))


def pages_found(item: Json) -> dict[str, str]:
    """The references in a finished search's results, each with its address."""
    results = as_objects(item.get("results")) if item.get("type") == "webSearch" else []
    return {as_text(each.get("ref_id")): as_text(each.get("url")) or UNKNOWN_ADDRESS for each in results}
