"""A word after expansion: a string in which control characters mark what is not literal text.

A marked word never equals a literal, so a forgotten check fails closed. Lines that hold a mark are not parsed.
"""

import re

ANY = "\x00"
"""Any text at all."""
LOOSE = "\x01"
"""Takes no room. The word may fall apart into several, which may be anything."""
STAR, QUERY, BRACKET = "\x02", "\x03", "\x04"
"""An unquoted `*`, `?` or `[`."""
HOME = "\x05"
START = "\x06"
"""The absolute path of the folder that the line starts in."""
NUMBER = "\x0e"
TOKEN = "\x0f"
"""Text without blanks or a leading dash, such as a commit's hash. It may be empty."""
TOP = TOKEN + START
"""The top of the repository: an absolute path, or empty if there is none."""
PIPE = "\x10"
"""The name of a process substitution's pipe."""
FOUND = ANY + "\x16"
"""Any path below the folder in front of it, as `find` passes them to a command."""
INHERITED = "\x17"
"""A variable from the user's own environment, taken to be no option. It may be empty."""
SPLIT = TOKEN + INHERITED
"""The same without quotes: no word, one or several."""
UNDASHED = "\x18"
"""Any text without a leading dash, such as the output of `realpath`. It may be empty."""
REF = TOKEN + ANY + "\x19"
"""The name of a branch or a tag. It has no blanks or wildcards, but may be empty or start with a dash."""
NO_DASH = NUMBER + TOKEN + INHERITED + UNDASHED
"""The marks that do not start an option. All may be empty, which leaves that to what follows them."""
OPEN, COMMA, CLOSE, TILDE = "\x11", "\x12", "\x13", "\x14"
"""An unquoted `{`, `,`, `}` or `~`. These four do not outlive expansion."""

find_mark = re.compile("[\x00-\x06\x0e-\x19]").search
find_glob = re.compile("[\x02-\x04]").search
is_numeric = re.compile("-?[0-9\x0e]+").fullmatch
is_name = re.compile("[A-Za-z_][A-Za-z0-9_]*").fullmatch

_LITERAL = {STAR: "*", QUERY: "?", BRACKET: "[", OPEN: "{", COMMA: ",", CLOSE: "}", TILDE: "~"}
AS_LITERAL = str.maketrans(_LITERAL)
AS_GLOB = str.maketrans("*?[", STAR + QUERY + BRACKET)
_SHOWN = str.maketrans(
    {
        **_LITERAL,
        ANY: "$?",
        NUMBER: "$?",
        TOKEN: "$?",
        INHERITED: "$?",
        UNDASHED: "$?",
        LOOSE: "",
        REF[2]: "",
        FOUND[1]: "",
        HOME: "~",
        START: ".",
        PIPE: "/dev/fd/63",
    }
)
_split_at_wildcards = re.compile("\x04.*|[\x00\x02\x03\x0e\x0f\x16-\x19]+", re.DOTALL).split
_ROOTED = str.maketrans({HOME: "/" + ANY, START: "/" + ANY, PIPE: "/" + ANY})


def shown(word: str) -> str:
    return word.replace(SPLIT, ANY).replace(REF, ANY).translate(_SHOWN) if find_mark(word) else word


def quoted(word: str) -> str:
    """A word as it appears in a reason."""
    text = " ".join(shown(word[:200]).split())
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}...`"


def may_be_several(word: str) -> bool:
    return LOOSE in word or TOKEN in word or find_glob(word) is not None


def may_vanish(word: str) -> bool:
    """Whether the word can expand to no word at all, so that the next takes its place."""
    return bool(word) and not word.replace(SPLIT, "").replace(REF, "").strip(TOKEN + NUMBER)


def may_start_with(word: str, prefix: str) -> bool:
    """Whether the line or the disk can make the word start so. The user's environment is trusted not to."""
    word = word.replace(SPLIT, "").replace(INHERITED, "").replace(TOP, START).replace(NUMBER, "").replace(LOOSE, "")
    mark = find_mark(word)
    if mark is None or mark[0] in (HOME, START, PIPE):
        return word.startswith(prefix)
    return prefix.startswith(word[: mark.start()]) or word.startswith(prefix)


def may_be_url(word: str) -> bool:
    # No wildcard matches a slash, so a glob alone cannot make `://`.
    has_slashes = "//" in word or ANY in word or UNDASHED in word or TOKEN in word
    return has_slashes and any(may_start_with(word.lower(), scheme) for scheme in ("http:", "https:", "ftp:"))


def may_name_host(word: str) -> bool:
    """Whether the line or the disk can put a colon in front of the first slash."""
    first = word.replace(SPLIT, "").replace(INHERITED, "").partition("/")[0]
    return find_mark(first.lstrip(HOME + START + PIPE)) is not None


def may_be_option(word: str) -> bool:
    """Whether the word, or one that it expands to, can start with a dash."""
    if LOOSE in word:
        return True
    word = word.replace(TOP, TOKEN).lstrip(NO_DASH)
    if word[:1] == BRACKET:
        return re.match(r"\x04(?:\w-\w|\w)+\]", word, re.ASCII) is None
    return word[:1] in ("-", ANY, STAR, QUERY)


def may_equal(word: str, literal: str) -> bool:
    """Whether the word, or one that it expands to, can be `literal`. Errs towards yes."""
    if not find_mark(word):
        return word == literal
    if LOOSE in word:
        return True
    if literal[:1] == "-" and not may_be_option(word):
        return False
    first, *rest = _split_at_wildcards(word.replace(TOP, ANY).translate(_ROOTED))
    if not literal.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        position = literal.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return bool(rest) and literal[position:].endswith(rest[-1])
