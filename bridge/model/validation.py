"""Turning a validation failure into a sentence that names the field and the fix."""

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

_Tables = dict[tuple[str, ...], list[str]]
_IN_PLAIN_WORDS = {
    "tuple_type": 'Input should be a list, such as ["a", "b"]',
    "model_type": "Input should be a table of keys and values",
}


def explain(error: ValidationError, known: Collection[str], noun: str = "field") -> str:
    """`known` is a model's fields, or only their names."""
    tables: _Tables = dict(_tables(known)) if isinstance(known, Mapping) else {(): list(known)}
    sentences: dict[str, str] = {}
    # A mistyped key first, since it is often why another is missing.
    for problem in sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden"):
        # Parts with brackets, and `str`, name the arms of a union rather than a field.
        parts = [part for part in problem["loc"] if "[" not in str(part) and part != "str"]
        name = ".".join(map(str, parts))
        if problem["type"] == "extra_forbidden":
            table = tuple(part for part in problem["loc"][:-1] if isinstance(part, str) and "[" not in part)
            sentence = f"`{name}` is not a known {noun}. {_hint(str(problem['loc'][-1]), table, tables)}".strip()
        elif problem["type"] == "missing":
            sentence = f"`{name}` is required."
        elif problem.get("ctx", {}).get("pattern") == r"\S":
            sentence = f"`{name}` is empty."
        else:
            cause = _IN_PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
            sentence = f"`{name}`: {cause}." if name else f"{cause}."
        sentences.setdefault(name, sentence)
    return " ".join(list(sentences.values())[:5])


def _hint(key: str, table: tuple[str, ...], tables: _Tables) -> str:
    keys, plain = tables.get(table, []), key.lower().replace("-", "_")
    if plain not in keys:
        # In TOML, a key that is added at the end of the file lands in the last table.
        homes = [place for place, others in tables.items() if plain in others]
        if homes:
            return f"It belongs {' or '.join(map(_place, homes))}."
    if close := difflib.get_close_matches(plain, keys, n=1):
        return f"Did you mean `{'.'.join((*table, close[0]))}`?"
    return f"Known: {', '.join(keys)}." if keys else ""


def _place(table: Sequence[str]) -> str:
    return f"in `{'.'.join(table)}`" if table else "at the top, outside any table"


def _tables(fields: Mapping[str, FieldInfo], at: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The keys of a model and of each one within it, as they are typed: by their aliases."""
    typed = {field.alias or name: field for name, field in fields.items()}
    yield at, list(typed)
    for key, field in typed.items():
        for model in _models_in(field.annotation) if key not in at else ():
            yield from _tables(model.model_fields, (*at, key))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
