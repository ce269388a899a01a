"""TOML from files that anybody can have written, such as those of a repository."""

import re
import tomllib
from typing import Any

_TOO_DEEP = "Its lists or tables are nested too deeply"
# The parser's time and memory grow with the square of a key's length.
_long_key = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""").search


class BeyondLimits(ValueError):
    pass


def loads(text: str) -> dict[str, Any]:
    """Raises TOMLDecodeError or BeyondLimits, which are both ValueErrors."""
    if _long_key(text):
        raise BeyondLimits(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise
    except RecursionError:
        raise BeyondLimits(_TOO_DEEP) from None
    except ValueError:
        raise BeyondLimits("It holds a number with too many digits") from None
