"""Colours that are given by a token's name."""

import difflib
from collections.abc import Mapping

from bridge.hub.context import Context
from bridge.hub.style.colours import is_colour
from bridge.hub.style.summary import guide_of
from bridge.hub.style.tokens import Guide, words_of
from bridge.model.errors import InvalidInput
from bridge.model.sessions import Session


def colours_named(context: Context, session: Session, given: Mapping[str, str]) -> dict[str, str]:
    """Each field as a CSS colour. `red` is CSS's, and `{red}` the token. Blocks."""
    names = {field: text for field, text in given.items() if not is_colour(text)}
    guide = guide_of(context, session) if names else None
    return {**given, **{field: _colour_of(guide, field, text) for field, text in names.items() if guide}}


def _colour_of(guide: Guide, field: str, text: str) -> str:
    ending = "-".join(words_of(text.strip().removeprefix("var(").strip("{}")))
    colours = [each for each in guide.tokens.values() if each.type == "color"]
    fitting = [each for each in colours if each.variable == f"--{ending}"]
    fitting = fitting or [each for each in colours if ending and each.variable.endswith(f"-{ending}")]
    if len(fitting) == 1:
        return fitting[0].value
    similar = [each.name for each in fitting[:5]] or difflib.get_close_matches(text, [each.name for each in colours])
    hint = f"Did you mean {' or '.join(similar)}?" if similar else "style_guide lists those."
    raise InvalidInput(f"`{field}`: {text!r} is not a CSS colour, nor the name of one colour token. {hint}")
