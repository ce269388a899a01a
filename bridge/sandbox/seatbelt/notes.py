"""What the model is told of Seatbelt's refusals. macOS reports them only to its log, so the output has to show them.

The keeper runs a copy of this, which imports nothing of the hub's.
"""

import os

from bridge.sandbox.launcher.system import within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_REFUSED = ("operation not permitted", "eperm")
_NO_NAME = ("could not resolve", "enotfound", "nodename nor servname", "no such host", "unknownhost")
_NO_TRUST = ("osstatus -26276",)
_SEPARATORS = str.maketrans(dict.fromkeys("'\"`‘’“”:,;=()[]{}<>|&$", " "))  # noqa: RUF001


def _access(path: str, paths: "dict[str, str]") -> str:
    while path not in paths and path != "/":
        path = os.path.dirname(path)
    return paths.get(path, "hidden")


def _named(line: str, cwd: str) -> list[str]:
    """Paths can have spaces, as many on a Mac do. A line's first word is the program's name."""
    pieces = line.replace("'", '"').replace(": ", '"').split('"')[1:]
    words = [*(piece for piece in pieces if piece.startswith("/")), *line.translate(_SEPARATORS).split()[1:]]
    words = [word for word in words if "\0" not in word and ("/" in word or word.startswith("."))]
    return [os.path.realpath(os.path.join(cwd, word)) for word in words]


def _of_path(path: str, order: "dict[str, Any]") -> str:
    def step(kind: str) -> str:
        return str(order["steps"][kind]).replace("{lines}", f"`# bridge: {kind} {path}`")

    access, shown = _access(path, order["paths"]), path if path.isprintable() else repr(path)
    if within(path, *order["kept"], *order["denied"]):
        return f"The user's rules keep commands from {shown}. Leave it out, or tell the user. Do not try another way."
    if within(path, *order["secrets"]):
        return f"The sandbox keeps commands from {shown}, which holds keys or logins. {step('leave')}"
    if access == "write":
        return f"The sandbox keeps {shown} as it is, since it is a control file or holds one. {step('write')}"
    if access == "read":
        return f"The sandbox refused to write {shown}. {step('write')}"
    if within(path, "/private/tmp", "/private/var/tmp", "/private/var/folders"):
        return f"The sandbox refused {shown}. Keep temporary files in $TMPDIR."
    if within(path, order["data"]):
        return f"The sandbox keeps commands from {shown}, which is the hub's own."
    return f"The sandbox hides {shown}. {step('read' if os.path.lexists(path) else 'write')}"


def notes(order: "dict[str, Any]", output: str, cwd: str) -> list[str]:
    """For a command that failed. `order` is its explanation, with the confinement's `paths`."""
    steps, said, found = order["steps"], output.lower(), []
    for line in output.splitlines():
        if not any(error in line.lower() for error in _REFUSED):
            continue
        if any(call in line.lower() for call in ("connect", "dial ", "bind", "listen")):
            port = steps["port"].format("PORT")
            found.append(f"The sandbox refused a connection. {steps['network']} For a local service: {port}")
        elif "kill" in line.lower():
            found.append("A command can signal only what it started. The user can stop a background process.")
        elif named := _named(line, cwd):
            found.append(_of_path(named[0], order))
        else:
            found.append(f"The sandbox may have refused this. {steps['leave']}")
    if any(error in said for error in _NO_NAME):
        found.append(f"The command tried to look up a name, and the sandbox has no DNS. {steps['network']}")
    if any(error in said for error in _NO_TRUST):
        why = "The sandbox shuts the service by which macOS checks certificates."
        found.append(f"{why} pip does without it given `--use-deprecated=legacy-certs`. {steps['leave']}")
    return list(dict.fromkeys(found))[:3]
