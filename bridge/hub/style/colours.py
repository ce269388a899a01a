"""A colour token's value, which can be given as any CSS colour."""

import functools
import math
from typing import Any

from coloraide import Color

_BY_FUNCTION = {
    "hsl": (1, 100, 100),
    "hwb": (1, 100, 100),
    **dict.fromkeys(("lab", "lch", "oklab", "oklch"), (1, 1, 1)),
}
_BY_SPACE = ("srgb", "srgb-linear", "display-p3", "a98-rgb", "prophoto-rgb", "rec2020", "xyz-d65", "xyz-d50")
_SCALES = {**_BY_FUNCTION, **dict.fromkeys(_BY_SPACE, (1, 1, 1))}
"""From coloraide's channels to the format's components."""
_LARGEST = 1_000_000
_WANTED = "a CSS colour such as #1a73e8 or oklch(0.6 0.15 250), or {colorSpace, components}"


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= _LARGEST


def tidy(number: float) -> float:
    rounded = round(number, 6)
    return int(rounded) if rounded == int(rounded) else rounded


def css_number(number: float) -> str:
    return f"{tidy(number):f}".rstrip("0").rstrip(".")


def is_colour(text: str) -> bool:
    return len(text) <= 200 and Color.match(text.strip(), fullmatch=True) is not None


def _from_css(text: str) -> dict[str, Any]:
    if not is_colour(text):
        raise ValueError(_WANTED)
    parsed = Color(text.strip())
    if (space := parsed.space()) not in _SCALES:
        raise ValueError(_WANTED)
    scaled = (each * scale for each, scale in zip(parsed.coords(), _SCALES[space], strict=True))
    components = ["none" if math.isnan(each) else each for each in scaled]
    return {"colorSpace": space, "components": components, "alpha": parsed.alpha(nans=False)}


def colour(value: Any) -> tuple[dict[str, Any], str]:
    """The value as the format spells it, and as CSS. Raises ValueError with what is wanted instead."""
    given = _from_css(value) if isinstance(value, str) else value
    if not isinstance(given, dict) or given.keys() - {"colorSpace", "components", "alpha", "hex"}:
        raise ValueError(_WANTED)
    space, components, alpha = given.get("colorSpace"), given.get("components"), given.get("alpha", 1)
    if not isinstance(space, str) or space not in _SCALES:
        raise ValueError(f"a colorSpace of {', '.join(_SCALES)}")
    if not (isinstance(components, list) and len(components) == 3 and all(map(_is_component, components))):
        raise ValueError('three components, each a number or "none"')
    if not (is_number(alpha) and 0 <= alpha <= 1):
        raise ValueError("an alpha from 0 to 1")
    components, alpha = [each if each == "none" else tidy(each) for each in components], tidy(alpha)
    if space == "srgb" and not all(each == "none" or 0 <= each <= 1 for each in components):
        raise ValueError("sRGB components from 0 to 1, or from 0 to 255 in rgb()")
    numbers = [0 if each == "none" else each / scale for each, scale in zip(components, _SCALES[space], strict=True)]
    fallback = _hex(space, *numbers)
    spelled = {"colorSpace": space, "components": components, **({"alpha": alpha} if alpha < 1 else {})}
    return spelled | {"hex": fallback}, _css(space, components, alpha, fallback)


@functools.lru_cache(maxsize=4096)
def _hex(space: str, *numbers: float) -> str:
    """Each open proposal is applied to the whole guide at each look, and this is most of that work."""
    return Color(space, numbers).convert("srgb").clip().to_string(hex=True)


def _is_component(value: object) -> bool:
    return value == "none" or is_number(value)


def _css(space: str, components: list[Any], alpha: float, fallback: str) -> str:
    end = f" / {css_number(round(alpha, 3))})" if alpha < 1 else ")"
    if space == "srgb" and all(each != "none" and abs(each * 255 - round(each * 255)) < 0.02 for each in components):
        return fallback if alpha == 1 else f"rgb({' '.join(str(round(each * 255)) for each in components)}{end}"
    units = ("%" if scale == 100 else "" for scale in _SCALES[space])
    words = (each if each == "none" else css_number(each) + unit for each, unit in zip(components, units, strict=True))
    return (f"{space}(" if space in _BY_FUNCTION else f"color({space} ") + " ".join(words) + end
