"""JSON that survives what JavaScript hosts send: half a surrogate pair, where a string was cut mid-character."""

import json
from typing import Any

import orjson


def loads(data: bytes | str) -> Any:
    """Raises ValueError on anything that is not JSON. What cannot be UTF-8 becomes a replacement character."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data.decode(errors="replace") if isinstance(data, bytes) else data
        try:
            whole = json.dumps(json.loads(text), ensure_ascii=False)
        except RecursionError:
            raise ValueError("the JSON is nested too deeply") from None
        except json.JSONDecodeError:
            raise
        except ValueError:
            raise ValueError("a number has too many digits") from None
        return orjson.loads(well_formed(whole))


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. Such a half becomes a replacement character."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
