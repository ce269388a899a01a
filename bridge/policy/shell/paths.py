"""Turns words into the paths of a report."""

import re

from bridge.policy.shell import values
from bridge.policy.shell.report import PathUse
from bridge.policy.shell.values import ANY, BRACKET, FOUND, HOME, LOOSE, QUERY, START, find_glob, find_mark

_find_unknown = re.compile("[\x00\x05\x06\x0e-\x10\x17\x18]").search
_ESCAPED = str.maketrans({"*": "[*]", "?": "[?]", "[": "[[]", values.STAR: "*", QUERY: "?", BRACKET: "["})
_awkward_bracket = re.compile("\x04[^/\\]\x02-\x04*?\\[]{0,80}+[\x02-\x04*?\\[][^/]{0,80}\\]").sub
_pieces = re.compile(r"[\w./~@+*?\x02\x03\x05\x06-]+").findall
_home_variable = re.compile(r"\$HOME\b|\$\{HOME\}").sub
_LONGEST_PATH = 4096
_MAX_BRACKETS = 32


def path_use(word: str, *, recursive: bool = False) -> PathUse:
    """`word` already has the shell's folder joined in."""
    if word[:1] == "~":
        word = "./" + word
    if not find_mark(word):
        return PathUse(word, False, recursive)
    word = word.replace(LOOSE, "")
    while word.endswith("/" + FOUND):
        word, recursive = word[:-3].removesuffix("/.") or "/", True
    if word[:1] in (HOME, START) and word[1:2] in ("", "/"):
        word = values.shown(word[0]) + word[1:]
    if _find_unknown(word) and (mark := find_mark(word)):
        known = word[: mark.start()]
        folder = known[: known.rfind("/") + 1]
        return PathUse(folder.rstrip("/") or folder[:1], recursive=recursive, dynamic=True)
    if not find_glob(word):
        return PathUse(word, recursive=recursive)
    if word.count(BRACKET) > _MAX_BRACKETS:
        return path_use(word.replace(BRACKET, ANY), recursive=recursive)
    # Python's patterns have no `[^a]` or `[[:alpha:]]`.
    word = _awkward_bracket(values.STAR, word).replace(BRACKET + "^", BRACKET + "!")
    return PathUse(word.translate(_ESCAPED), glob=True, recursive=recursive)


def named_by(word: str) -> list[str]:
    """The files that an argument of an unknown program could name."""
    if not word or len(word) > _LONGEST_PATH or "\n" in word or ANY in word:
        return named_in(word)
    if word[0] != "-":
        return [word, *named_in(word)]
    attached = word.partition("=")[2] if word.startswith("--") else word[2:]
    return [attached, *named_in(attached)] if re.search("[/.]", attached) else []


def named_in(text: str) -> list[str]:
    """The path-like strings in code or prose."""
    found = []
    for piece in dict.fromkeys(_pieces(_home_variable("~", text))):
        path = piece.lstrip("@")
        if ("/" in path or "." in path) and path.strip("./") and len(path) <= _LONGEST_PATH:
            path = re.sub(r"^~[\w-]*(?=/)", HOME, path)
            found.append(path.translate(values.AS_GLOB) if path[0] == HOME else path)
    return found
