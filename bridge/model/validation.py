"""Turning a validation failure into a sentence that names the field and the fix."""

import difflib
from collections.abc import Collection, Mapping

from pydantic import ValidationError


def explain(error: ValidationError, known: Collection[str], noun: str = "field") -> str:
    if isinstance(known, Mapping):  # a model's fields, which are typed by their aliases
        known = [getattr(field, "alias", None) or name for name, field in known.items()]
    sentences: dict[str, str] = {}
    for problem in error.errors():
        # Parts with brackets, and `str`, name the arms of a union rather than a field.
        name = ".".join(str(part) for part in problem["loc"] if "[" not in str(part) and part != "str")
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"Known: {', '.join(known)}."
            sentence = f"`{name}` is not a known {noun}. {hint}"
        elif problem["type"] == "missing":
            sentence = f"`{name}` is required."
        elif problem.get("ctx", {}).get("pattern") == r"\S":
            sentence = f"`{name}` is empty."
        else:
            sentence = f"`{name}`: {problem['msg']}." if name else f"{problem['msg']}."
        sentences.setdefault(name, sentence)
    return " ".join(list(sentences.values())[:5])
