"""Reading the path of a rule, a blocklist entry or a scope."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from bridge.policy.patterns.text import UnclearPattern, expand_braces, list_items, plain_signs, tidy

MAX_WILDCARDS = 6

_HOME = re.compile(r"^(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\{env:HOME\})(?=/|$)")
_WORKSPACE = re.compile(r"^(?:\$\{?(?:PWD|workspaceFolder|\w*PROJECT_(?:DIR|ROOT))\}?|\$\(pwd\))(?=/|$)")
_TRAILER = re.compile(r"(?<=\w)(?:[.:]|(?::\d+){1,2}|#L\d+(?:-L?\d+)?|/\.\.\.|/\u2026)$")
"""What follows a path in a sentence, an editor or a link."""
_REFUSED = {
    r"^!": "A rule has no exceptions, so it cannot start with `!`",
    r"^[A-Za-z]:[\\/]|^\\\\": "It is a Windows path. Give the path as it is on this machine",
    r"^(?!file:)\w+://": "It is an address, not a path. For a site, choose the kind `domain`",
    r"^\^|^\\\.|\w\$$|\||\.[*+]\\\.|\\[dws][+*]": "It looks like a regular expression. A path takes `*` and `**`",
    r"[!@+?*]\(": "A path takes `*`, `**` and `{a,b}`, but no groups such as `!(a)`",
    r"^~[\w.]": "Start a path in your home folder with `~/`",
    r"^#\s": "It is a comment",
}


def is_affordable(pattern: str) -> bool:
    """The time that a match can take grows with the power of the number of wildcards."""
    return len(re.findall(r"\*+", pattern)) <= MAX_WILDCARDS


def read_paths(text: str, allows: bool, exists: Callable[[str], bool]) -> list[str]:
    items = _items(text)
    if allows and len(items) > 1:
        raise UnclearPattern("It looks like a list. Allow each path with a rule of its own")
    # A name can hold a comma or a space, so a restriction also holds for the text as one path.
    whole = [text] if len(items) > 1 and not re.search(r"""["'`\n*{]""", text) else []
    found = [path for item in items for path in _one_path(item)]
    found += map(_spelled_plainly, whole)
    if allows and any("?" in path for path in found):
        raise UnclearPattern("An allow takes `*` and `**`, but not `?`")
    if not all(map(is_affordable, found)):
        raise UnclearPattern(f"A pattern can have {MAX_WILDCARDS} wildcards at most")
    if allows:
        for top in (re.match(r"/[^/*]+", path) for path in found):
            if top and not exists(top[0]):
                raise UnclearPattern(f"This machine has no {top[0]}. Start a path in the project with `./`")
        return found
    found += [bare for path in found if (bare := _TRAILER.sub("", path))]
    # In .gitignore a first slash is the top of the project, and in a prompt `@` starts a file's name.
    rooted = [f".{path}" for path in found if _may_start_at_the_project(path, exists)]
    rooted += [f".{path}" for path in found if re.match(r"/[^/]*\*[^/*]", path)]
    return [*found, *rooted, *(path[1:] for path in found if re.match(r"@[\w.]", path))]


def _may_start_at_the_project(path: str, exists: Callable[[str], bool]) -> bool:
    """`/lib` and `/bin/deploy` may, though the disk has a `/lib` and a `/bin` too. `/etc/hosts` does not."""
    start = re.match(r"/[^/*]+(/[^/*]+)?", path)
    return start is not None and (start[1] is None or not exists(start[0]))


def read_globs(text: str) -> list[str]:
    return [path for item in _items(text) for path in _one_path(item)]


def _items(text: str) -> list[str]:
    items = list_items(re.sub(r"\s+#\s.*", "", text))
    return [each for item in items for each in _split_at_spaces(item)]


def _split_at_spaces(text: str) -> list[str]:
    """`.env *.pem` is two paths, and `My Files/a b.txt` is one."""
    words = text.split()
    starts_paths = all(re.match(r"""["'`]|[~.]?/|\.\w|\*""", word) for word in words[1:])
    ends_paths = all(re.search(r"[/*]$|\.\w{1,4}$", word) for word in words[:-1])
    is_list = len(words) > 1 and (starts_paths or ends_paths) and not re.search(r"[\\{]", text)
    return list(map(tidy, words)) if is_list and all(re.search(r"[./*]", word) for word in words) else [text]


def _one_path(text: str) -> list[str]:
    for sign, cause in _REFUSED.items():
        if re.search(sign, text):
            raise UnclearPattern(cause)
    path = _spelled_plainly(text)
    if variable := re.search(r"\$\{\w+\}|\$[A-Z_]{2,}\b|%[A-Z_]{3,}%", path):
        raise UnclearPattern(f"`{variable[0]}` has no value in a path. Write the folder itself")
    if re.search(r"""^["'`\u201c\u2018]|["`\u201d]$""", path):
        raise UnclearPattern("It has an unclosed quote")
    if re.search(r"\{[^}]*$|^[^{]*\}", path):
        raise UnclearPattern("It has an unclosed brace")
    # Some systems put a no-break space into a file's name, and a web page puts one in place of a plain space.
    found = [each for spelling in (plain_signs(path), path) for each in expand_braces(spelling)]
    if not all(each.strip() for each in found):
        raise UnclearPattern("It is empty")
    return list(dict.fromkeys(found))


def _spelled_plainly(text: str) -> str:
    if text.startswith("file://"):
        text = unquote(text.removeprefix("file://").removeprefix("localhost"))
    text = re.sub(r"\\(?=[ ()'&\[\]])", "", text.removesuffix(":*")).replace("\\", "/")
    return _WORKSPACE.sub(".", _HOME.sub("~", text))
