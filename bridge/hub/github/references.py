"""The ways in which people name an issue or a pull request."""

import re
from dataclasses import dataclass

from bridge.model.errors import InvalidInput

_NUMBER = r"(?P<number>[1-9][0-9]{0,8})"
_NAME = r"(?P<name>[\w.-]+/[\w.-]+)"
_URL = re.compile(rf"(?i:https?://)?(?:www\.)?(?P<host>[\w.:-]+)/{_NAME}/(?:pull|issues)/{_NUMBER}(?:[/?#]\S*)?")
_SHORT = re.compile(rf"(?:{_NAME}?#)?{_NUMBER}")


@dataclass(frozen=True, slots=True)
class TopicReference:
    number: int
    name: str | None = None
    """The repository's, as `owner/name`."""
    host: str | None = None


def reference_in(text: str) -> TopicReference:
    """Takes `12`, `#12`, `owner/name#12` or an address."""
    if not (found := _SHORT.fullmatch(text.strip()) or _URL.fullmatch(text.strip())):
        raise InvalidInput(f"{text!r} names no issue or pull request. Give its number, as in #12, or its address.")
    return TopicReference(int(found["number"]), found["name"], found.groupdict().get("host"))
