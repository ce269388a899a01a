"""The YAML at the top of a Markdown file, read as loosely as the hosts read it."""

import functools
import re
from collections.abc import Mapping

from bridge.hub.library.site import UnusableFile

_OPENING = re.compile(r"\s*---(\w*)[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_PLAIN_FIELD = re.compile(r"^([\w-]+):[ \t]+([^|>\s].*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_HINT = re.compile(r"^(argument-hint):[ \t]+(\[.*)", re.MULTILINE)
_MAX_CHARACTERS = 50_000


def split(text: str) -> tuple[Mapping[str, object], str]:
    """The fields and the body. Every value is text, or a list or table of it, so that `name: 404` is a name."""
    if not (opening := _OPENING.match(text)):
        return {}, text
    if opening[1].lower() not in ("", "yaml", "yml"):
        raise UnusableFile(f"Its front matter is marked as {opening[1]}, and only YAML is read.")
    if closing := _CLOSING.search(text, opening.end()):
        return _fields(text[opening.end() : closing.start()]), text[closing.end() :]
    if re.match(r"[\w-]+:", text[opening.end() :]):
        raise UnusableFile("Its front matter has no closing `---`.")
    return {}, text


@functools.lru_cache(maxsize=4096)
def _fields(header: str) -> Mapping[str, object]:
    if len(header) > _MAX_CHARACTERS:
        raise UnusableFile(f"Its front matter is longer than {_MAX_CHARACTERS:,} characters.")
    header = _HINT.sub(_quoted, header)  # `[file]` is no list, and `[a] [b]` is no YAML.
    try:
        return _load(header)
    except UnusableFile:
        # People write `description: Use when: ...`, and every host takes it.
        return _load(_PLAIN_FIELD.sub(_quoted_if_need_be, header.expandtabs(2)))


def _load(header: str) -> Mapping[str, object]:
    import yaml  # Every first turn loads this module, also where there is nothing to read.

    try:
        fields = yaml.load(header, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 2}" if error.problem_mark else ""
        raise UnusableFile(f"Its front matter is not YAML{where}: {error.problem}.") from None
    except (yaml.YAMLError, RecursionError):
        raise UnusableFile("Its front matter is not YAML.") from None
    if not isinstance(fields, dict | None):
        raise UnusableFile("Its front matter is not a list of `name: value` lines.")
    return fields or {}


def _quoted(field: re.Match[str]) -> str:
    return "{}: '{}'".format(field[1], field[2].strip().replace("'", "''"))


def _quoted_if_need_be(field: re.Match[str]) -> str:
    try:
        _load(field[0])
    except UnusableFile:
        return _quoted(field)
    return field[0]
