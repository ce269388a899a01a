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


def locate(text: str, error: tomllib.TOMLDecodeError) -> tuple[int, str]:
    """Gives the line of a syntax error and its cause. That names the key, but never the value, which may be a token."""
    cause, _, place = str(error).rpartition(" (at ")
    if found := re.match(r"line (\d+), (column \d+)", place):
        line, cause = int(found[1]), f"{cause} at {found[2]}"
    else:
        line = text.rstrip().count("\n") + 1
    key = re.match(r"\s*([\w.-]+)\s*=", text.split("\n")[line - 1])
    return line, f"{cause}. See `{key[1]}`." if key else f"{cause}."
