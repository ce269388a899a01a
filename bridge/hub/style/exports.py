"""The files that are made from a guide. Each begins with a checksum, by which any clone can tell an edit by hand."""

import hashlib
import re
from collections.abc import Iterator

from bridge.hub.style.tokens import Guide, words_of
from bridge.model.style import StyleToken

_HEADER = "Made by bridge from tokens.json. Change it with `bridge style` or in the panel. Checksum: "
_SEALED = re.compile(rf"(?:/\*|<!--) {re.escape(_HEADER)}(\w+) (?:\*/|-->)(.*)", re.S)
_TITLES = {
    "color": "Colours",
    **dict.fromkeys(("typography", "fontFamily", "fontWeight"), "Type"),
    "dimension": "Spacing and sizes",
    **dict.fromkeys(("border", "strokeStyle", "shadow", "gradient"), "Borders, shadows and gradients"),
    **dict.fromkeys(("duration", "cubicBezier", "transition"), "Motion"),
    "number": "Numbers",
}
_NAMESPACES = (
    ("color", "", "color"),
    ("fontFamily", "", "font"),
    ("fontWeight", "", "font-weight"),
    ("typography", "", "text"),
    ("shadow", "", "shadow"),
    ("cubicBezier", "", "ease"),
    ("dimension", "radius|radii|rounded|corners?", "radius"),
    ("dimension", "letter|tracking", "tracking"),
    ("dimension|number", "leading|line-heights?", "leading"),
    ("dimension", "breakpoints?|screens?", "breakpoint"),
    ("dimension", "containers?", "container"),
    ("dimension", "blur", "blur"),
    ("dimension", "fonts?|text|type|typography", "text"),
    ("dimension", "", "spacing"),
)
"""A type, a word in the token's name, and the namespace of Tailwind's theme that such a token goes in."""
_CONTAINER_SIZE = re.compile(r"--spacing-([23]?xs|sm|md|lg|[2-7]?xl)")
_CATEGORY = re.compile(
    r"(?:(?:colou?rs?|palette|fonts?|family|families|weights?|typography|type|shadows?|motion|ease|easing|border(?=-rad)"
    r"|radius|radii|rounded|letter|tracking|leading|line-heights?|breakpoints?|screens?|containers?|blur|sizes?"
    r"|space|spacing)-)*"
)


def _checksum(body: str) -> str:
    """It overlooks what git and formatters change: line ends, spaces, quotes and the rules of tables."""
    return hashlib.sha256(re.sub(r"[\s\"']+|-{3,}", "", body).encode()).hexdigest()[:16]


def is_untouched(text: str) -> bool:
    return (found := _SEALED.fullmatch(text)) is not None and found[1] == _checksum(found[2])


def is_same(text: str, other: str) -> bool:
    return _checksum(text) == _checksum(other)


def exports(guide: Guide) -> dict[str, str]:
    """By the file's name."""
    sheets = {"tokens.css": _rule(":root", _variables(guide)), "tailwind.css": _rule("@theme", _theme(guide))}
    page = _markdown(guide)
    return {
        "DESIGN.md": f"<!-- {_HEADER}{_checksum(page)} -->\n\n{page}",
        **{name: f"/* {_HEADER}{_checksum(body)} */\n{body}" for name, body in sheets.items()},
    }


def _rule(selector: str, declarations: Iterator[tuple[str, str]]) -> str:
    return "".join([f"{selector} {{\n", *(f"  {name}: {value};\n" for name, value in declarations), "}\n"])


def _variables(guide: Guide) -> Iterator[tuple[str, str]]:
    for token in guide.tokens.values():
        yield token.variable, token.declared
        yield from ((f"{token.variable}-{part}", value) for part, value in token.parts.items())


def _theme(guide: Guide) -> Iterator[tuple[str, str]]:
    """For Tailwind 4. The values are resolved, so that it needs no other file."""
    taken = {token.variable for token in guide.tokens.values()}
    for token in guide.tokens.values():
        # A name that tokens.css gives to another token would have two values on a page that loads both.
        free = (each for each in _theme_names(token) if each == token.variable or each not in taken)
        taken.add(name := next(free, token.variable))
        yield name, token.parts.get("font-size", token.value)
        for part in ("line-height", "letter-spacing", "font-weight") if token.parts else ():
            yield f"{name}--{part}", token.parts[part]
        if size := _CONTAINER_SIZE.fullmatch(name):  # Otherwise `max-w-md` would shrink to this gap.
            yield f"--max-width-{size[1]}", f"var(--container-{size[1]})"


def _theme_names(token: StyleToken) -> Iterator[str]:
    name = "-".join(words_of(token.name))
    for types, word, namespace in _NAMESPACES:
        if token.type in types.split("|") and re.search(rf"\b(?:{word})\b", name):
            for each in (_CATEGORY.sub("", name, count=1), name):
                yield f"--{namespace}-{each.removeprefix(f'{namespace}-')}"
            return


def _escaped(text: str) -> str:
    """The text is one line already, so only its start can open a block."""
    inline = re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", text)
    return re.sub(r"^(\d*)([#+.)-])(?=[\s#-]|$)", r"\1\\\2", inline)


def _markdown(guide: Guide) -> str:
    lines = [
        "# Style guide",
        "",
        "Use these tokens in place of raw values. `tokens.css` has them as custom properties,",
    ]
    lines += ["`tailwind.css` as a Tailwind theme, and `tokens.json` as W3C design tokens."]
    if about := guide.document.get("$description"):
        lines += ["", _escaped(about)]
    if guide.principles:
        lines += ["", "## Principles", "", *(f"- {_escaped(each)}" for each in guide.principles)]
    for title in dict.fromkeys(_TITLES.values()):
        if tokens := [each for each in guide.tokens.values() if _TITLES[each.type] == title]:
            lines += ["", f"## {title}", "", "| Token | CSS | Value | Use |", "| --- | --- | --- | --- |"]
        for each in tokens:
            use = f"{'Deprecated. ' * each.deprecated}{_escaped(each.description)}".strip()
            lines.append(f"| {_escaped(each.name)} | `{each.variable}` | `{each.value}` | {use} |")
    return "\n".join([*lines, ""])
