"""What documents, chats and settings files put around and into a pattern of any kind."""

import re
import string
import unicodedata

from bridge.model.errors import InvalidInput

_MAX_CHOICES = 100
_MAX_LAYERS = 5
_QUOTES = ("``", '""', "''", "\u201c\u201d", "\u2018\u2019", "\u201e\u201c", "\u00ab\u00bb")
_NARROW = {ord(sign) + 0xFEE0: sign for sign in string.ascii_letters + string.digits + "./*-_"}
_fenced = re.compile(r"```(?:\w*\r?\n)?(.*?)```", re.DOTALL).fullmatch
_braces = re.compile(r"(?<!\$)\{([^{}]*,[^{}]*)\}").search


class UnclearPattern(InvalidInput, ValueError):
    """Its message gives the cause. As a ValueError, it can be raised while a model is validated."""


def tidy(typed: str) -> str:
    """Without invisible characters, outer spaces, a list's bullet or closing comma, and the quotes around all of it."""
    text = "".join(sign for sign in typed if unicodedata.category(sign) != "Cf")
    for _ in range(_MAX_LAYERS):
        text = re.sub(r"^[-\u2022]\s+", "", text.strip())
        if fenced := _fenced(text):
            text = fenced[1]
        inner = text.removesuffix(",")
        if len(inner) > 1 and inner[0] + inner[-1] in _QUOTES and not {inner[0], inner[-1]} & set(inner[1:-1]):
            text = inner[1:-1]
        elif inner.endswith(")"):
            text = inner
    if not (text := text.strip()):
        raise UnclearPattern("It is empty")
    return text


def plain_signs(text: str) -> str:
    """With plain spaces, and without the full-width letters of an East Asian keyboard."""
    return re.sub(r"[^\S\n\t]", " ", text.replace("\r\n", "\n")).translate(_NARROW)


def list_items(text: str, separators: str = ",;\n") -> list[str]:
    """The parts of `a, b` or `["a", "b"]`. A comma within braces separates nothing."""
    if re.fullmatch(r"""\[\s*["'].*\]""", text, re.DOTALL):
        text = text[1:-1]
    items = re.findall(rf"(?:\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|[^{separators}])+", text)
    if not (found := [tidy(item) for item in items if item.strip()]):
        raise UnclearPattern("It is empty")
    return found


def expand_braces(text: str) -> list[str]:
    """`*.{py,md}` is `*.py` and `*.md`."""
    done, waiting = [], [text]
    while waiting:
        current = waiting.pop()
        if group := _braces(current):
            start, end = current[: group.start()], current[group.end() :]
            waiting += (start + choice.strip() + end for choice in reversed(group[1].split(",")))
        else:
            done.append(current)
        if len(done) + len(waiting) > _MAX_CHOICES:
            raise UnclearPattern(f"Its braces stand for more than {_MAX_CHOICES} patterns")
    return list(dict.fromkeys(done))
