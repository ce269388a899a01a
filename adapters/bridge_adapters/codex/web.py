"""Codex's web tool, one call of which can hold any number of searches and pages."""

import re
from collections.abc import Mapping

from bridge.model.calls import UNKNOWN_ADDRESS, Fetch
from bridge_adapters.codex import schemas
from bridge_adapters.common.schema import Json, as_objects, as_text

WEB_TOOL = "webrun"

_LOOKS_LIKE_AN_ADDRESS = re.compile(r"[.:/]")


def web_action(arguments: Json, pages: Mapping[str, str]) -> Fetch:
    """`pages` has the address behind each reference, such as `turn0search3`, that earlier results gave."""
    operations = {
        name: parts for name, parts in arguments.items() if name != "response_length" and parts not in (None, [])
    }
    request = schemas.WebInput.parse(operations, "the input of Codex's web tool")
    queries: list[str] = []
    urls: list[str] = []
    for operation in operations:
        for part in getattr(request, operation):
            if not isinstance(part, schemas.WebPage):
                queries.append(part.q if isinstance(part, schemas.WebQuery) and part.q else operation)
            elif _LOOKS_LIKE_AN_ADDRESS.search(part.ref_id):
                urls.append(part.ref_id)
            else:
                urls.append(pages.get(part.ref_id, UNKNOWN_ADDRESS))
        if operation == "click":  # Only OpenAI's service knows where a numbered link leads.
            urls.append(UNKNOWN_ADDRESS)
    urls = list(dict.fromkeys(urls))
    return Fetch(next(iter(urls), None), tuple(urls[1:]), "; ".join(queries))


def pages_found(item: Json) -> dict[str, str]:
    """Returns the references in a finished search's results, each with its address."""
    results = as_objects(item.get("results")) if item.get("type") == "webSearch" else []
    return {as_text(each.get("ref_id")): as_text(each.get("url")) or UNKNOWN_ADDRESS for each in results}
