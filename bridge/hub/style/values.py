"""The values of the Design Tokens Format, 2025.10. CSS is built from their parsed parts, so no text can break out."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bridge.hub.style.colours import colour, css_number, is_number, tidy

Converted = tuple[Any, str]
"""A value as the format spells it, and as CSS."""
Refer = Callable[[str, str], str]
"""Gives the CSS for an alias, from the token's name and the type that it must have."""

ALIAS = re.compile(r"\{([^{}]+)\}")
QUANTITY = re.compile(r"\s*([-+]?[0-9]*\.?[0-9]+)\s*([a-z%]*)\s*")
_FONT_NAME = re.compile(r"[\w.+&()-][\w .+&()'-]{0,99}")
_FONT_KEYWORD = re.compile(
    r"(ui-)?(serif|sans-serif|monospace|rounded)|system-ui|cursive|fantasy|math|emoji|-apple-system|BlinkMacSystemFont"
)
_STROKES = ("solid", "dashed", "dotted", "double", "groove", "ridge", "outset", "inset")
_WEIGHTS = {
    "thin": 100,
    "hairline": 100,
    "extra-light": 200,
    "ultra-light": 200,
    "light": 300,
    "normal": 400,
    "regular": 400,
    "book": 400,
    "medium": 500,
    "semi-bold": 600,
    "demi-bold": 600,
    "bold": 700,
    "extra-bold": 800,
    "ultra-bold": 800,
    "black": 900,
    "heavy": 900,
    "extra-black": 950,
    "ultra-black": 950,
}
_LENGTHS = dict.fromkeys(("offsetX", "offsetY", "blur", "spread"), "dimension")
PARTS = {
    "border": {"width": "dimension", "style": "strokeStyle", "color": "color"},
    "transition": {"duration": "duration", "timingFunction": "cubicBezier", "delay": "duration"},
    "shadow": {**_LENGTHS, "color": "color"},
    "gradient": {"color": "color", "position": "number"},
    "typography": {
        "fontFamily": "fontFamily",
        "fontSize": "dimension",
        "fontWeight": "fontWeight",
        "letterSpacing": "dimension",
        "lineHeight": "number",
    },
}
"""The parts of each composite type, with their types."""
_DEFAULTS = {"delay": 0, "blur": 0, "spread": 0, "letterSpacing": 0, "fontWeight": 400}


class BadValue(Exception):
    """The message has no subject, so that the caller can put the token's name before it."""


def alias_in(value: object) -> str | None:
    return found[1] if isinstance(value, str) and (found := ALIAS.fullmatch(value)) else None


def _as_number(value: Any) -> Any:
    found = QUANTITY.fullmatch(value) if isinstance(value, str) else None
    return float(found[1]) if found and not found[2] else value


def _number(value: Any) -> Converted:
    if not is_number(value := _as_number(value)):
        raise ValueError("a number")
    return tidy(value), css_number(value)


def _quantity(units: tuple[str, str], value: Any) -> Converted:
    if is_number(zero := _as_number(value)) and zero == 0:
        value = {"value": 0, "unit": units[0]}
    elif isinstance(value, str) and (found := QUANTITY.fullmatch(value)):
        value = {"value": float(found[1]), "unit": found[2]}
    fits = isinstance(value, dict) and value.keys() == {"value", "unit"}
    if not (fits and is_number(value["value"]) and value["unit"] in units):
        raise ValueError(f'a number with the unit {" or ".join(units)}, such as "16{units[0]}"')
    return {"value": tidy(value["value"]), "unit": value["unit"]}, css_number(value["value"]) + value["unit"]


def _weight(value: Any) -> Converted:
    if isinstance(value, str) and value in _WEIGHTS:
        return value, str(_WEIGHTS[value])
    if not (is_number(value := _as_number(value)) and 1 <= value <= 1000):
        raise ValueError("a weight from 1 to 1000, or a name such as semi-bold")
    return _number(value)


def _bezier(value: Any) -> Converted:
    fits = isinstance(value, list) and len(value) == 4 and all(map(is_number, value))
    if not (fits and 0 <= value[0] <= 1 and 0 <= value[2] <= 1):
        raise ValueError("four numbers, of which the first and third are from 0 to 1")
    return list(map(tidy, value)), f"cubic-bezier({', '.join(map(css_number, value))})"


def _family(value: Any, refer: Refer) -> Converted:
    names = [each.strip().strip("\"'") for each in value.split(",")] if isinstance(value, str) else value
    if not (isinstance(names, list) and names and all(isinstance(each, str) for each in names)):
        raise ValueError("a font's name, or a list of them")
    if not all(alias_in(each) or _FONT_NAME.fullmatch(each) for each in names):
        raise ValueError("names of fonts, in letters, digits, spaces and . + & ( ) ' -")

    def css(name: str) -> str:
        if target := alias_in(name):
            return refer(target, "fontFamily")
        return name if _FONT_KEYWORD.fullmatch(name) else f'"{name}"'

    return names[0] if len(names) == 1 else names, ", ".join(map(css, names))


def _stroke(value: Any, refer: Refer) -> Converted:
    if value in _STROKES:
        return value, value
    fits = isinstance(value, dict) and value.keys() == {"dashArray", "lineCap"} and isinstance(value["dashArray"], list)
    if not (fits and value["lineCap"] in ("round", "butt", "square")):
        raise ValueError(f"one of {', '.join(_STROKES)}, or {{dashArray, lineCap}}")
    # CSS has no dash patterns for borders, and this is the fallback that the format suggests.
    return value | {"dashArray": [convert("dimension", each, refer)[0] for each in value["dashArray"]]}, "dashed"


def parts_of(type: str, value: Any, refer: Refer) -> tuple[dict[str, Any], dict[str, str]]:
    """Each part of a composite value as the format spells it, and each as CSS."""
    wanted: Mapping[str, str] = PARTS[type]
    given = {key: _DEFAULTS[key] for key in wanted if key in _DEFAULTS} | value if isinstance(value, dict) else {}
    if given.keys() != wanted.keys():
        raise ValueError(f"an object with {', '.join(wanted)}")
    converted = {}
    for key, each in wanted.items():
        try:
            converted[key] = convert(each, given[key], refer)
        except BadValue as error:
            raise BadValue(f"has a {key} that {error}") from None
    return {key: each[0] for key, each in converted.items()}, {key: each[1] for key, each in converted.items()}


def _in_order(type: str, value: Any, refer: Refer) -> Converted:
    spelled, css = parts_of(type, value, refer)
    return spelled, " ".join(css.values())


def _typography(value: Any, refer: Refer) -> Converted:
    spelled, css = parts_of("typography", value, refer)
    return spelled, "{fontWeight} {fontSize}/{lineHeight} {fontFamily}".format_map(css)


def _shadow(value: Any, refer: Refer) -> Converted:
    if isinstance(value, list) and value and not any(isinstance(each, list) for each in value):
        layers = [convert("shadow", each, refer) for each in value]
        return [each[0] for each in layers], ", ".join(each[1] for each in layers)
    if isinstance(value, dict) and isinstance(inset := value.get("inset"), bool):
        spelled, css = _in_order("shadow", {key: each for key, each in value.items() if key != "inset"}, refer)
        return spelled | {"inset": inset}, f"inset {css}" if inset else css
    return _in_order("shadow", value, refer)


def _gradient(value: Any, refer: Refer) -> Converted:
    """The format gives a gradient no shape or direction, so its CSS is the list of stops."""

    def stop(given: Any) -> Converted:
        if alias_in(given):
            return convert("gradient", given, refer)
        spelled, css = parts_of("gradient", given, refer)
        if alias_in(position := spelled["position"]):
            return spelled, f"{css['color']} calc(clamp(0, {css['position']}, 1) * 100%)"
        return spelled, f"{css['color']} {css_number(min(1, max(0, position)) * 100)}%"

    if not (isinstance(value, list) and value):
        raise ValueError("a list of stops, each with color and position")
    stops = list(map(stop, value))
    return [each[0] for each in stops], ", ".join(each[1] for each in stops)


_PLAIN: dict[str, Callable[[Any], Converted]] = {
    "color": colour,
    "dimension": partial(_quantity, ("px", "rem")),
    "duration": partial(_quantity, ("ms", "s")),
    "number": _number,
    "fontWeight": _weight,
    "cubicBezier": _bezier,
}
_COMPOSED: dict[str, Callable[[Any, Refer], Converted]] = {
    "fontFamily": _family,
    "strokeStyle": _stroke,
    "border": partial(_in_order, "border"),
    "transition": partial(_in_order, "transition"),
    "shadow": _shadow,
    "gradient": _gradient,
    "typography": _typography,
}
TYPES = (*_PLAIN, *_COMPOSED)


def convert(type: str, value: Any, refer: Refer) -> Converted:
    if target := alias_in(value):
        return value, refer(target, type)
    try:
        return _PLAIN[type](value) if type in _PLAIN else _COMPOSED[type](value, refer)
    except ValueError as error:
        raise BadValue(f"must be {error}, not {json.dumps(value, ensure_ascii=False)[:120]}") from None
