"""What is taken out of a text before it is stored: keys, and characters that a person would not see."""

import re
import unicodedata

from bridge.hub.keys.known import Masks
from bridge.hub.keys.markers import MARKER
from bridge.hub.keys.values import is_named_secret
from bridge.model.errors import InvalidInput

REMOVED = "[key removed]"

_JOINERS = "\u200c\u200d"
"""Persian and emoji need these."""
_SELECTORS = re.compile("[\ufe00-\ufe0e\U000e0000-\U000e0fff]|(?<=[\x00-\x7f])[\u200c\u200d]+")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)", re.DOTALL)
_ISSUED = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:sk|rk|xox[a-z]|xapp|glpat|pypi)-(?=[\w-]*[A-Z0-9])[\w-]{16,}"
    r"|(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|npm|hf|shpat|dop_v1)_(?=\w*[A-Z0-9])\w{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\d{8,10}:AA[\w-]{30,})",
    re.ASCII,
)
_IN_A_LOGIN = re.compile(r"(://[^\s/:@]*:)(?![$<{\[]|\d+/)[^\s/]+(?=@[\w\[])")
_IN_A_HEADER = re.compile(r"\b((?:Bearer|Basic) )(?=\S*[0-9=])[\w.~+/=-]{12,}")
_NAMED = re.compile(
    r"""(?<![\w-])(?=([\w-]{1,60})(?: (?:for|of|to|on) (?:[\w.-]+ ){0,3}?[\w.-]+)?["'`]?(?: ?[=:] ?| is )"""
    r"""["'`]?([^\s"'`]{0,500}[^\s"'`.,;)]))"""
)
_NO_VALUE = re.compile(
    r"[$<{\[~/.].*|\w+://.*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|.*[({].*|[\w/-]+\.[a-z]{2,5}|\d{1,7}[a-z]*"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9+_-]{24,}=*")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")


def visible(text: str) -> str:
    """The person must be able to read all that a model will."""
    lines = _SELECTORS.sub("", "\n".join(text.splitlines()))
    kept = (each for each in lines if each in f"\n\t{_JOINERS}" or unicodedata.category(each) not in ("Cc", "Cf", "Cs"))
    return "".join(kept).strip()


def _is_random(word: str) -> bool:
    """A commit's hash has one case, and a name in camel case is mostly words."""
    has_all = all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return has_all and len("".join(re.findall("[A-Z]?[a-z]{3,}", word))) < 0.6 * len(word)


def _is_secret(name: str, value: str) -> bool:
    if not is_named_secret(name) or _NO_VALUE.fullmatch(value):
        return False
    if re.search("password|passwd|passphrase|pwd", name, re.IGNORECASE):
        return len(value) >= 6 and re.search(r"[0-9!@#%^&*]", value) is not None
    # A design token or a cache key has a name for its value, such as `space-4`.
    return len(value) >= 12 and len(_CHANGE_OF_KIND.findall(value)) >= 4


def without_keys(text: str, masks: Masks | None, strict: bool = True) -> str:
    """`masks` know the values of the project's key files, and others are told by their shape.

    With `strict`, it is an error if nothing is left.
    """
    text = visible(text)
    text = MARKER.sub(REMOVED, masks.for_log.text(text) if masks else text)
    text = _ISSUED.sub(REMOVED, _PRIVATE_KEY.sub(REMOVED, text))
    text = _IN_A_HEADER.sub(rf"\1{REMOVED}", _IN_A_LOGIN.sub(rf"\1{REMOVED}", text))
    for value in [value for name, value in _NAMED.findall(text) if _is_secret(name, value)]:
        text = text.replace(value, REMOVED)
    text = _LONG_WORD.sub(lambda found: REMOVED if _is_random(found[0]) else found[0], text)
    if masks and masks.for_requests.finds(text.lower()):  # It is encoded, or in another case.
        text = re.sub(r"\S+", lambda word: REMOVED if masks.for_requests.finds(word[0].lower()) else word[0], text)
        if masks.for_requests.finds(text.lower()):
            text = REMOVED
    if strict and not text.replace(REMOVED, "").strip():
        raise InvalidInput("`text` has nothing to remember. A key's value is never stored.")
    return text
