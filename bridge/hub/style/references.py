"""The format's references to other parts of a document: `$extends` between groups, and `$ref` pointers."""

from typing import Any
from urllib.parse import unquote

from bridge.hub.style.values import BadValue, alias_in
from bridge.model.errors import InvalidInput
from bridge.model.style import Document

TokenPath = tuple[str, ...]

MAX_CHAIN = 30
_MAX_STEPS = 100_000
"""References can multiply a small document without end."""


def is_token(node: object) -> bool:
    return isinstance(node, dict) and ("$value" in node or "$ref" in node)


def is_group(node: object) -> bool:
    return isinstance(node, dict) and not is_token(node)


def is_member(key: str) -> bool:
    """Whether the key names a token or a group, and no property."""
    return key == "$root" or not key.startswith("$")


def has_pointer(value: Any) -> bool:
    if isinstance(value, dict):
        return "$ref" in value or any(map(has_pointer, value.values()))
    return isinstance(value, list) and any(map(has_pointer, value))


def _path_of(reference: object) -> TokenPath | None:
    if name := alias_in(reference):
        return tuple(name.split("."))
    if isinstance(reference, str) and reference.startswith("#/"):
        return tuple(each.replace("~1", "/").replace("~0", "~") for each in unquote(reference[2:]).split("/"))
    return None


def _at(node: Any, path: TokenPath) -> Any:
    for key in path:
        if isinstance(node, list):
            node = {str(index): each for index, each in enumerate(node)}
        node = node.get(key) if isinstance(node, dict) else None
    return node


class References:
    def __init__(self, document: Document) -> None:
        self._written, self._steps = document, 0
        self.document = self._extended(document, (), ())
        """Each group with all that it inherits."""

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > _MAX_STEPS:
            raise InvalidInput("The guide's references make it too large.")

    def _extended(self, group: Document, path: TokenPath, passed: tuple[TokenPath, ...]) -> Document:
        self._step(len(group))
        name = ".".join(path)
        if path in passed or len(passed) > MAX_CHAIN:
            raise InvalidInput(f"The guide's `{name}` extends itself, or is at the end of too long a chain.")
        passed = (*passed, path)
        own = {
            key: self._extended(each, (*path, key), passed) if is_member(key) and is_group(each) else each
            for key, each in group.items()
            if key != "$extends"
        }
        if "$extends" not in group:
            return own
        if not ((target := _path_of(group["$extends"])) and is_group(base := _at(self._written, target))):
            raise InvalidInput(f"The guide's `{name}` extends {group['$extends']}, which is not a group.")
        inherited = self._extended(base, target, passed)
        types = (_at(self._written, (*target[:depth], "$type")) for depth in reversed(range(len(target))))
        type = next(filter(None, types), None)
        return _overlaid({"$type": type} | inherited if type else inherited, own)

    def followed(self, value: Any, depth: int = 0) -> Any:
        """The value without pointers. One to a whole token becomes an alias."""
        self._step()
        if isinstance(value, list):
            return [self.followed(each, depth) for each in value]
        if not isinstance(value, dict):
            return value
        if "$ref" not in value:
            return {key: self.followed(each, depth) for key, each in value.items()}
        if not (path := _path_of(value["$ref"])) or (found := _at(self.document, path)) is None:
            raise BadValue(f"points to {value['$ref']}, which does not exist")
        if depth > MAX_CHAIN:
            raise BadValue("points to itself")
        token = path[:-1] if path[-1] == "$value" else path
        if "$value" not in token and is_token(_at(self.document, token)):
            return f"{{{'.'.join(token)}}}"
        return self.followed(found, depth + 1)


def _overlaid(base: Document, own: Document) -> Document:
    """Groups are merged, and a token is replaced whole."""
    both = (key for key in own if is_member(key) and is_group(own[key]) and is_group(base.get(key)))
    return base | own | {key: _overlaid(base[key], own[key]) for key in both}
