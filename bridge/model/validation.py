"""Turning a validation failure into a sentence that names the field and the fix.

A message about input starts with the field's name in backticks, as the subject of its sentence or before a colon.
Programs go by that name, and so do people who edit a file. For those who fill in a form, `in_plain_words` replaces it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, get_args

from bridge.model.errors import TooLarge, abridged

if TYPE_CHECKING:  # A command that only talks to a hub uses this module, and loads no pydantic.
    from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
    from pydantic.fields import FieldInfo
    from pydantic_core import ErrorDetails

MAX_VALUES = 50_000
MAX_MESSAGE_CHARACTERS = 1_000_000
_MAX_PROBLEMS = 5
_UNION_ARMS = ("str", "int", "constrained-str")

_Tables = dict[tuple[str, ...], list[str]]
_BLANK = "cannot be blank. Type something"
_PREDICATES = {
    "missing": "is required",
    "string_type": "must be text",
    "string_too_short": _BLANK,
    "string_too_long": "can have at most {max_length:,} characters",
    "string_pattern_mismatch": "holds characters that it cannot have",
    "too_long": "can have at most {max_length:,} entries",
    "too_short": "needs at least {min_length}",
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "can be at most {le:g}",
    "int_parsing_size": "has too many digits",
    "must_be": "must be {form}",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("enum", "literal_error"), "must be {expected}"),
    **dict.fromkeys(("tuple_type", "list_type"), 'must be a list, such as ["a", "b"]'),
    **dict.fromkeys(("model_type", "dict_type"), "must be a table of keys and values"),
}
# Where a field's name is not what a form calls it, or is a plural.
_NOUNS = {
    "cwd": "folder",
    "folders": "folder",
    "text": "message",
    "answers": "answer",
    "ports": "port",
    "paths": "file",
    "images": "list of images",
    "owners": "list of owners",
    "hours": "number of hours",
    "about": "worker to start from",
    "api_url": "API address",
    "worktree": "worktree option",
}
_LEADING_FIELD = re.compile(r"(?:^|(?<=\. ))`([\w.]+)`(: )?")


def must_be(form: str) -> WrapValidator:
    """Goes after a field's pattern, and says in words what the pattern takes."""
    from pydantic import ValidationError, WrapValidator
    from pydantic_core import PydanticCustomError

    def check(value: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(value)
        except ValidationError:
            raise PydanticCustomError("must_be", "must be {form}", {"form": form}) from None

    return WrapValidator(check)


def explain(error: ValidationError, known: Collection[str], noun: str = "field") -> str:
    """`known` is a model's fields, or only their names."""
    tables: _Tables = dict(_tables(known)) if isinstance(known, Mapping) else {(): list(known)}
    sentences: dict[str, str] = {}
    problems = error.errors(include_url=False, include_input=False)
    # A mistyped key first, since it is often why another is missing.
    for problem in sorted(problems, key=lambda problem: problem["type"] != "extra_forbidden"):
        unknown = problem["type"] == "extra_forbidden"
        place = problem["loc"][:-1] if unknown else problem["loc"]
        # Parts with brackets name the arms of a union too, rather than a field.
        parts = [part for part in place if "[" not in str(part) and part not in _UNION_ARMS]
        if unknown:
            table = tuple(part for part in parts if isinstance(part, str))
            key = abridged(str(problem["loc"][-1]), 80)
            name = ".".join(map(str, [*parts, key]))
            sentences.setdefault(name, f"`{name}` is not a known {noun}. {_hint(key, table, tables)}".strip())
        else:
            name = abridged(".".join(map(str, parts)), 80)
            sentences.setdefault(name, _sentence(name, problem))
        if len(sentences) == _MAX_PROBLEMS:
            break
    return abridged(" ".join(sentences.values()))


def _sentence(name: str, problem: ErrorDetails) -> str:
    context = problem.get("ctx", {})
    predicate = _BLANK if context.get("pattern") == r"\S" else _PREDICATES.get(problem["type"])
    if predicate:
        return f"{f'`{name}`' if name else 'It'} {predicate.format(**context)}."
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"`{name}`: {cause}." if name else f"{cause}."


def in_plain_words(message: str) -> str:
    """For a person who never typed the field's name, but filled in a form or gave an option."""

    def replacement(found: re.Match[str]) -> str:
        rest = message[found.end() :]
        if rest.startswith(" is not a known"):
            return found[0]
        if found[2] and rest[:1].isupper():
            return ""
        name = next((part for part in reversed(found[1].split(".")) if not part.isdigit()), "")
        return f"The {_NOUNS.get(name, name.replace('_', ' '))}{found[2] or ''}"

    return _LEADING_FIELD.sub(replacement, message) if _LEADING_FIELD.match(message) else message


def flood_in(body: Mapping[str, object], known: Mapping[str, FieldInfo]) -> str | None:
    """Why a body is too big to validate, if it is. Each of its values could be an error, which takes time to make."""
    names, count = {field.alias or name for name, field in known.items()}, 0
    for name, value in body.items():
        waiting = [value]
        while waiting and count <= MAX_VALUES:
            count, inner = count + 1, waiting.pop()
            if isinstance(inner, dict | list):
                waiting += inner.values() if isinstance(inner, dict) else inner
        if count > MAX_VALUES:
            unknown = next((key for key in body if key not in names), None)
            where = f". `{unknown}` is not a known field" if unknown else f", most of them in `{name}`"
            return f"The body has more than {MAX_VALUES:,} values{where}."
    return None


def _hint(key: str, table: tuple[str, ...], tables: _Tables) -> str:
    import difflib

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
    from pydantic import BaseModel

    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def check_length(field: str, text: str) -> None:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise TooLarge(f"`{field}` can have at most {MAX_MESSAGE_CHARACTERS:,} characters. Put the rest in a file.")
