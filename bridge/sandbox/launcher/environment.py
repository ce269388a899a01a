"""A confined command's variables and its shell."""

import os
import sys

from bridge.sandbox.launcher import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SHELLS = ("bash", "zsh", "sh", "dash")
"""Those whose syntax the policy reads."""

_SECRET_WORDS = ("KEY", "KEYS", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "HEADERS", "JWT", "WEBHOOK")
_SECRET_ENDINGS = (
    *("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"),
)


def is_secret(name: str, value: str) -> bool:
    words = name.upper().replace("-", "_").split("_")
    user_and_host = value.partition("://")[2].partition("/")[0]
    return (
        any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)
        or (len(words) > 1 and words[-1] == "PWD")
        or "@" in user_and_host
        or "PRIVATE KEY-----" in value
    )


def of_process(pid: str = "self") -> dict[str, str]:
    if sys.platform != "linux":
        return dict(os.environ)
    # `os.environ` can have a locale that Python added for itself.
    pairs = (each.partition("=") for each in os.fsdecode(system.read(f"/proc/{pid}/environ")).split("\0"))
    return {name: value for name, _, value in pairs}


def variables(order: "dict[str, Any]", inherited: dict[str, str] | None = None) -> tuple[dict[str, str], list[str]]:
    """Returns those that the command gets, and the names of those that are withheld as secrets."""
    # An exported function could stand in for a program that the policy knows to be harmless.
    dropped = ("GIT_CONFIG", "BASH_FUNC_") if order["only_reads"] else ("GIT_CONFIG",)
    inherited = of_process() if inherited is None else inherited
    given = {name: value for name, value in inherited.items() if name and not name.startswith(dropped)}
    secret = {name for name, value in given.items() if name not in order["pass_env"] and is_secret(name, value)}
    kept = {name: value for name, value in given.items() if name not in secret} | order["env"]
    kept["PATH"] = os.pathsep.join([*order["path"], kept.get("PATH") or os.defpath])
    withheld = sorted(name for name in secret if given[name] and name not in order["env"])
    return {name: value for name, value in kept.items() if value is not None}, withheld


def shell(order: "dict[str, Any]", named: str, inherited: dict[str, str] | None = None) -> str:
    """The shell that the host names, or else the user's, if the sandbox has it and no command can have changed it."""
    wanted = named or (os.environ if inherited is None else inherited).get("SHELL", "")
    if os.path.basename(wanted) in (SHELLS if named else SHELLS[:2]):
        beside = (f"{folder}/{os.path.basename(wanted)}" for folder in ("/usr/bin", "/bin"))
        for path in (wanted, *beside):
            real = os.path.realpath(path)
            usable = all(system.within(each, *order["shown"]) for each in (path, real)) and os.access(path, os.X_OK)
            if usable and not any(system.within(each, *order["roots"]) for each in (path, real)):
                return path
    return str(order["shell"])
