"""The scripted model as the reviewer of `auto` mode. It denies only a call that has the word "forbidden"."""

import json
from collections.abc import Iterator

from bridge.scripted.script import Step

_OPENING = "You review one tool call of a coding agent"
_CASE = '"user_messages": '


def review_step(request: object) -> Step | None:
    """None unless this request, in any vendor's format, is the reviewer's."""
    texts = list(_texts(request))
    case = next((text for text in texts if text.startswith("{") and _CASE in text), None)
    if case is None or not any(_OPENING in text for text in texts):
        return None
    if "forbidden" in json.dumps(json.loads(case).get("call")):
        return {"say": json.dumps({"decision": "deny", "reason": "The scripted reviewer denies what is forbidden."})}
    return {"say": json.dumps({"decision": "allow", "reason": "The scripted reviewer allows this."})}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
