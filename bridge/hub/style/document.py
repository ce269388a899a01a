"""A guide as people and agents write it, turned into a valid document of the format."""

import json
import re
import unicodedata
from typing import Any

from bridge.hub.style.colours import is_colour, is_number
from bridge.hub.style.references import References, TokenPath, has_pointer, is_group, is_member, is_token
from bridge.hub.style.values import PARTS, QUANTITY, TYPES, BadValue, alias_in, convert
from bridge.model.errors import InvalidInput
from bridge.model.style import Document

MAX_BYTES = 1 << 20
PRINCIPLES = "principles"
_VENDOR = "bridge"
_MAX_DEPTH, _MAX_PRINCIPLES, _MAX_TEXT, _MAX_NAME = 16, 50, 1000, 100
_SHARED = ("$type", "$description", "$deprecated", "$extensions")
_OF_TOKENS, _OF_GROUPS = (*_SHARED, "$value", "$ref"), (*_SHARED, "$extends", "$schema")
_VALUE_KEYS = {"colorSpace": "color", "dashArray": "strokeStyle"}


def check_size(value: Any) -> None:
    level = [value]
    for _ in range(_MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [each for members in inner for each in members]
    if level:
        raise InvalidInput(f"A style guide can be nested {_MAX_DEPTH} levels deep at most.")
    if len(json.dumps(value, indent=2)) > MAX_BYTES:
        raise InvalidInput(f"A style guide can have {MAX_BYTES >> 20} MiB at most.")


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def with_patch(guide: Document, patch: Document) -> Document:
    check_size(patch)
    merged: Document = merge_patch(guide, _spelled_out(guide, patch))
    return merged


def _spelled_out(target: Any, patch: Any) -> Any:
    """A bare value in the place of a token changes its value, so that its type and description stay."""
    if is_token(target) and patch is not None:
        if _is_bare(patch):
            patch = {"$value": {"alpha": None} | patch if isinstance(patch, dict) else patch}
        return {"$ref": None, "$value": None} | patch if is_token(patch) else patch
    if not (is_group(target) and is_group(patch)):
        return patch
    return {key: _spelled_out(target.get(key), each) if is_member(key) else each for key, each in patch.items()}


def _is_bare(node: Any) -> bool:
    return not isinstance(node, dict) or node.keys() == {"value", "unit"} or bool(node.keys() & _VALUE_KEYS)


def normalised(written: Document) -> Document:
    """Raises InvalidInput. It leaves the aliases to be checked when they are resolved."""
    check_size(written)
    tokens, principles = _apart(written)
    if is_token(tokens):
        raise InvalidInput("The guide must be a group of tokens, not one token.")
    listed = [principles] if isinstance(principles, str) else principles
    if not isinstance(listed, list) or len(listed) > _MAX_PRINCIPLES:
        raise InvalidInput(f"The guide's `{PRINCIPLES}` must be a list of at most {_MAX_PRINCIPLES} sentences.")
    sentences = list(dict.fromkeys(filter(None, (_text(each, PRINCIPLES) for each in listed))))
    guide = ({PRINCIPLES: sentences} if sentences else {}) | _group(tokens, References(tokens).document, (), None)
    check_size(guide)
    return guide


def _apart(written: Document) -> tuple[Document, Any]:
    tokens, principles = dict(written), []
    extensions = tokens.get("$extensions")
    if isinstance(extensions, dict) and isinstance(ours := extensions.get(_VENDOR), dict):
        principles = ours.get(PRINCIPLES, [])
        tokens["$extensions"] = {key: each for key, each in extensions.items() if key != _VENDOR}
        if not tokens["$extensions"]:
            del tokens["$extensions"]
    principles = tokens.pop(PRINCIPLES, principles)
    return tokens, principles


def as_json(guide: Document) -> str:
    """The format has no place for principles but an extension."""
    tokens, principles = _apart(guide)
    if principles:
        tokens["$extensions"] = tokens.get("$extensions", {}) | {_VENDOR: {PRINCIPLES: principles}}
    return json.dumps(tokens, indent=2, ensure_ascii=False) + "\n"


def _is_hidden(character: str) -> bool:
    """What a model would read and the person who accepts it would not see. Some scripts need the joiners and marks."""
    return unicodedata.category(character) in ("Cc", "Cf", "Cs") and not "\u200c" <= character <= "\u200f"


def _text(value: object, name: str) -> str:
    if not isinstance(value, str) or len(value) > _MAX_TEXT:
        raise InvalidInput(f"The guide's `{name}` takes text of at most {_MAX_TEXT} characters.")
    return "".join(each for each in " ".join(value.split()) if not _is_hidden(each))


def _properties(node: Document, allowed: tuple[str, ...], name: str) -> Document:
    found = {key: each for key, each in node.items() if not is_member(key)}
    if unknown := [key for key in found if key not in allowed]:
        raise InvalidInput(f"The guide's `{name}` cannot have {unknown[0]}. It takes {', '.join(allowed)}.")
    if "$type" in found and found["$type"] not in TYPES:
        raise InvalidInput(f"The guide's `{name}` has the $type {found['$type']!r}. The types are {', '.join(TYPES)}.")
    if not isinstance(found.get("$extensions", {}), dict):
        raise InvalidInput(f"The guide's `{name}.$extensions` must be an object.")
    texts = ("$description", "$schema", *(() if isinstance(found.get("$deprecated"), bool) else ("$deprecated",)))
    return found | {key: _text(found[key], f"{name}.{key}") for key in texts if key in found}


def _group(group: Document, extended: Document, path: TokenPath, type: str | None) -> Document:
    result = _properties(group, _OF_GROUPS, ".".join(path) or "guide")
    type = extended["$type"] if extended.get("$type") in TYPES else type
    for key in filter(is_member, group):
        node, inner = group[key], (*path, key)
        if re.search(r"[{}.]|^\s|\s$", key) or not (key.isprintable() and 0 < len(key) <= _MAX_NAME):
            raise InvalidInput(
                f"{key[:_MAX_NAME]!r} cannot name a token or a group. A name has up to {_MAX_NAME} characters, and no "
                'dot or brace: nest groups as {"color": {"accent": ...}}, and write 0.5 as 0_5.'
            )
        if _is_bare(node) or is_token(node):
            result[key] = _token({"$value": node} if _is_bare(node) else node, inner, type)
        elif key == "$root":
            raise InvalidInput(f"The guide's `{'.'.join(inner)}` must be a token.")
        elif "value" in node and node.keys() <= {"value", "type", "description"}:
            raise InvalidInput(f"The guide's `{'.'.join(inner)}` lacks the dollar sign of $value and $type.")
        else:
            result[key] = _group(node, extended[key], inner, type)
    return result


def _token(token: Document, path: TokenPath, inherited: str | None) -> Document:
    name = ".".join(path)
    if members := list(filter(is_member, token)):
        raise InvalidInput(f"The guide's `{name}` is a token, so it cannot also hold `{members[0]}`. See $root.")
    result = _properties(token, _OF_TOKENS, name)
    if "$ref" in token and "$value" in token:
        raise InvalidInput(f"The guide's `{name}` can have $value or $ref, not both.")
    if "$ref" in token or has_pointer(value := token["$value"]) or alias_in(value):
        return result
    if not (type := token.get("$type", inherited)):
        if not (type := _guessed_type(value, name.lower())):
            raise InvalidInput(
                f"The guide's `{name}` is no CSS colour, length or number: {json.dumps(value)[:120]}. "
                f'Correct it, or give it as {{"$type", "$value"}}. The types are {", ".join(TYPES)}.'
            )
        result = {"$type": type} | result
    try:
        return result | {"$value": convert(type, value, lambda target, wanted: "")[0]}
    except BadValue as error:
        raise InvalidInput(f"The guide's `{name}` {error}.") from None


def _guessed_type(value: Any, name: str) -> str | None:
    """The format forbids a reader to guess, so the guess is written down as the token's `$type`."""
    first = value[0] if isinstance(value, list) and value else value
    if isinstance(first, dict):
        if "unit" in first:
            return "duration" if first["unit"] in ("ms", "s") else "dimension"
        marks = {key: type for type, parts in PARTS.items() for key in parts if key != "color"} | _VALUE_KEYS
        return next((marks[key] for key in first if key in marks), None)
    if isinstance(value, list):
        return "cubicBezier" if is_number(first) else "fontFamily"
    quantity = QUANTITY.fullmatch(value) if isinstance(value, str) else None
    if quantity and quantity[2]:
        return "duration" if quantity[2] in ("ms", "s") else "dimension"
    is_text = isinstance(value, str) and not quantity
    if "weight" in name and not (is_text and "colo" in name):
        return "fontWeight"
    if quantity or is_number(value):
        return "dimension" if re.search(r"spac|radi|gap|size|padding|margin", name) else "number"
    if is_text and (is_colour(value) or re.search(r"colou?r|palette", name)):
        return "color"
    return "fontFamily" if is_text and re.search(r"font|famil|typeface|^typ", name) and "(" not in value else None
