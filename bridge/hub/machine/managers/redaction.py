"""Taking the secrets out of settings."""

import re
from typing import Any

STAND_IN = "kept-outside-by-bridge"
"""For a program that will not ask its registry without a token. The proxy drops it, and adds the real one."""
NEVER_SECRET = ("HOME", "PATH", "USER", "LOGNAME")

# The second form is a password with a slash in it, which its owner forgot to encode.
_LOGIN = re.compile(r"(?i)\b((?:https?|socks\w*)://)(?:[^\s/]*@|[^\s/:@]*:(?!\d+/)(?:(?!://)[^\s,|])*@)")
_is_secret_name = re.compile(
    r"(?:token|secret|passw(?:or)?d|passphrase|apikey|credentials?$)|(?:^|_)(?:keys?|pass|pwd|pat|auth|ident|otp|dsn)$"
    r"|(?:^|_)(?:authorization|cookie|headers?|webhook|jwt|key_id)(?:_|$)"
).search
_is_secret_value = re.compile(
    r"PRIVATE KEY|\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|sk-|xox[a-z]-|AKIA|eyJ)[\w-]{16,}|://[^\s/:]*:[^\s/]+@"
).search
_names_a_secret = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|api_?key|_auth|authident)[\w\"']{0,200}+(?:\s*[=:>]| +\S)"
).search


def without_login(text: str) -> str:
    return _LOGIN.sub(r"\1", text)


def is_secret(name: str, value: object) -> bool:
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).lower().strip("_")
    if isinstance(value, bool) or value in ("true", "false"):
        return False
    return bool(_is_secret_name(words) or (isinstance(value, str) and _is_secret_value(without_login(value))))


def is_plain(value: str) -> bool:
    """Whether it can be shown though nothing is known of its name: a switch, a small number or an address."""
    return re.fullmatch(r"true|false|null|\d{0,5}|https?://[^\s?]+", value.strip()) is not None


def redacted(value: Any, dropped: tuple[str, ...] = ()) -> Any:
    """A copy of parsed settings with no secret, and no setting that is named in `dropped`, at any depth."""
    if isinstance(value, dict):
        kept = ((name, each) for name, each in value.items() if name not in dropped)
        return {name: redacted(each, dropped) for name, each in kept if not is_secret(str(name), each)}
    if isinstance(value, list):
        return [redacted(each, dropped) for each in value if not is_secret("", each)]
    return without_login(value) if isinstance(value, str) else value


def may_hold_secret(text: str) -> bool:
    """It looks at comments too, where people keep their last token."""
    named = re.findall(r"(?<![\w.-])([\w.-]++)[\"']?\s*=\s*(\S+)", text)
    return bool(_LOGIN.search(text) or _is_secret_value(text) or _names_a_secret(text)) or any(
        is_secret(name, value) for name, value in named
    )
