"""The path patterns of rules and of the blocklist: what they match, and which files on the disk those are."""

import fnmatch
import functools
import glob
import posixpath
import re
from typing import NamedTuple

from bridge.model.places import is_within
from bridge.policy.facts import Facts

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
_ANY_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[[^]/]+\])")
_PUBLIC_CERTIFICATES = "/certifi/cacert.pem"
"""It is no secret, and Python's HTTP clients do not start without it."""


class Found(NamedTuple):
    paths: list[str]
    """Real paths that exist."""
    complete: bool


def anchored(pattern: str, workspace: str, home: str) -> str:
    """As an absolute path."""
    whole = home + pattern[1:] if is_within(pattern, "~") else posixpath.join(workspace, pattern)
    return "/" + posixpath.normpath(whole).lstrip("/")


def at_any_depth(pattern: str) -> str:
    """For a restriction. As in .gitignore, a name holds at any depth unless a slash comes before its end."""
    name = pattern.rstrip("/")
    return pattern if "/" in name or name in ("", ".", "..", "~") or name.startswith("**") else f"**/{pattern}"


@functools.lru_cache(maxsize=1024)
def matcher(pattern: str, restricts: bool = False) -> re.Pattern[str]:
    """For an anchored pattern. `folder/**` takes in the folder itself.

    A restriction also holds in any case of letters, and has the wildcards `?` and `[a-z]`.
    """

    def expression(piece: str, is_wildcard: bool) -> str:
        if piece in _WILDCARDS or not (is_wildcard and restricts):
            return _WILDCARDS.get(piece) or re.escape(piece)
        # Web frameworks have folders such as `[id]`, so brackets also stand for themselves.
        one_sign = fnmatch.translate(piece).removesuffix(r"\Z").removesuffix(r"\z")
        return rf"(?:(?!/){one_sign}|{re.escape(piece)})" if piece != "?" else "[^/]"

    pieces = _ANY_WILDCARD.split(pattern.removesuffix("/**").rstrip("/"))
    wanted = "".join(expression(piece, place % 2 == 1) for place, piece in enumerate(pieces))
    return re.compile(rf"{wanted}(?:/|\Z)", re.DOTALL | (re.IGNORECASE if restricts else 0))


def fixed_start(pattern: str) -> str:
    """The folder above the first `*`, or all of a pattern that has none."""
    return posixpath.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern


def find(pattern: str, facts: Facts, folder: str = "/", restricts: bool = True) -> Found:
    """What an anchored pattern names, at least all of that in `folder`. A folder stands for what is in it."""
    pattern = pattern.removesuffix("/**")
    fixed, fits = fixed_start(pattern), matcher(pattern, restricts).match
    if "**" not in pattern:
        globs = dict.fromkeys((glob.escape(pattern).replace("[*]", "*"), *([pattern] if restricts else [])))
        matches = [facts.disk.expand(each, dotted=True) for each in globs]
        paths, complete = [path for each in matches for path in each or ()], None not in matches
    else:
        while glob.has_magic(fixed) and not facts.disk.exists(fixed):
            fixed = posixpath.dirname(fixed)
        top = folder if is_within(folder, fixed) else fixed
        if not is_within(top, folder):
            return Found([], True)
        # The plain comparison spares most paths the slower one.
        piece = max("/".join(_ANY_WILDCARD.split(pattern[len(fixed) :])[::2]).split("/"), key=len)
        places = facts.places
        in_project = any(is_within(top, root) for root in (*places.roots, places.repository, places.origin) if root)
        candidates, complete = facts.disk.search(top, piece, thorough=in_project)
        topmost = (path for path in candidates if fits(path) and not fits(posixpath.dirname(path)))
        paths = [path for path in topmost if not path.endswith(_PUBLIC_CERTIFICATES)]
    return Found(list(dict.fromkeys(facts.disk.trail(path)[-1] for path in paths)), complete)
