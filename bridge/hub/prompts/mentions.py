"""`@path` in a text: which words name a file or a folder, and how a path is written so that it is found."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

_UNSPACED = r"\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef"
"""Chinese, Japanese and Korean put no space between a path and the words around it."""
_CLOSING = r".,;:!?)\]}>'*`\u2019”…"
# An `@` inside a word is an address, and one after a backslash or a backtick is quoted.
_MENTION = re.compile(
    r"""(?<![^\s(\[{<:"'*“\u2018\ufeff])@"""
    r"""(?:["“]((?:[^"“”\\\n]|\\.){1,4096})["”]([:#]\S{1,40})?|((?:\\ |[^\s"]){1,4096}))"""
)
_RANGE = re.compile(r"(?::|#L?)([1-9]\d{0,8})(?:(-)L?([1-9]\d{0,8})?|:\d+)?")
_WORD_END = re.compile(rf"[{_CLOSING}#]|(?<![{_UNSPACED}])[{_UNSPACED}]")
_AFTER_PATH = re.compile(rf"[{_CLOSING}]*|['\u2019]s\W*|[,;)\]{_UNSPACED}].*|#[\w-]+\W*")
_CODE = re.compile(r"(?ms)^ {0,3}(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^ {0,3}\1|\Z)|(?<!`)(``?)[^`\n]{1,1000}\2(?!`)")
_MAX_ENDINGS = 12
_MAX_LOOKED_UP = 2000


@dataclass(frozen=True, slots=True)
class Mention:
    path: str
    """It is absolute, with its links unresolved."""
    written: str
    first: int = 1
    last: int | None = None

    @property
    def label(self) -> str:
        if self.first == 1 and self.last is None:
            return self.written
        return f"{self.written}:{self.first}" + ("" if self.last == self.first else f"-{self.last or ''}")


def mentions_in(text: str, folders: tuple[str, ...], home: str) -> list[Mention]:
    """Those that name something, each once. A relative path starts at the first folder that has it. Blocks."""
    apart = re.sub(rf"(?<=[,;{_UNSPACED}])@", " @", _CODE.sub(" ", text))
    words = dict.fromkeys((each[1], each[2], each[3]) for each in _MENTION.finditer(apart))
    found = (next(_readings(*each, folders, home), None) for each in list(words)[:_MAX_LOOKED_UP])
    return list({(each.path, each.first, each.last): each for each in found if each}.values())


def mention_of(path: str) -> str:
    if re.search(r"""[\s"“”`\\]|[^/]@""", path):
        return '@"' + re.sub(r'(["“”\\])', r"\\\1", path) + '"'
    return f"@{path}"


def _readings(
    quoted: str | None, after: str | None, bare: str | None, folders: tuple[str, ...], home: str
) -> Iterator[Mention]:
    """The longest name comes first, since a file's name can itself end in a full stop or in `:10`."""
    name = re.sub(r"\\(.)", r"\1", quoted) if quoted else (bare or "").replace("\\ ", " ")
    cuts = [each.start() for each in _WORD_END.finditer(name)][-_MAX_ENDINGS:]
    for cut in (len(name), *reversed(cuts)):
        written, rest = name[:cut], name[cut:] + (after or "")
        lines = _RANGE.match(rest)
        # In prose, `@.`, `@/` and `@~` are punctuation.
        if written.strip(".") in ("", "/", "~") and written not in ("./", "../"):
            continue
        if not _AFTER_PATH.fullmatch(rest, lines.end() if lines else 0):
            continue
        places = [home + written[1:]] if written.startswith("~/") else [os.path.join(f, written) for f in folders]
        if path := next(filter(os.path.exists, places), None):
            yield Mention(_tidy(path), written, *(_lines_of(lines) if lines else (1, None)))


def _tidy(path: str) -> str:
    """After a link, `..` does not undo the name before it."""
    tidy = os.path.normpath(path)
    return tidy if os.path.realpath(tidy) == os.path.realpath(path) else os.path.realpath(path)


def _lines_of(lines: re.Match[str]) -> tuple[int, int | None]:
    first = int(lines[1])
    if lines[3]:
        return min(first, int(lines[3])), max(first, int(lines[3]))
    return first, None if lines[2] else first
