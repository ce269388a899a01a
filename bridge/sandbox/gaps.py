"""What a back end does not enforce, and how that is met. docs/sandbox.md has the same words."""

from collections.abc import Collection

from bridge.model.capabilities import Capability
from bridge.sandbox.back_end import BackEnd

WITHOUT = {
    Capability.FREEZE: "Control files cannot be frozen, so a command that can change the workspace needs a card.",
    Capability.OVERLAY: "There is no overlay, so commands in plan cannot write the workspace.",
    Capability.LOOPBACK: (
        "Commands share the machine's loopback, where other programs' ports need a grant. A path in /tmp needs a card."
    ),
    Capability.ENCLOSE: (
        "A host's own process is not confined. Its tools pass the gate, and in read-only and plan the project's hooks "
        "and plugins are off, and local MCP servers cannot write the workspace."
    ),
}
_NAMES_SHOW = "A command that knows a hidden file's name can see its size and dates."
LIMITS = {
    BackEnd.BUBBLEWRAP: (),
    BackEnd.LANDLOCK: (_NAMES_SHOW,),
    BackEnd.SEATBELT: (
        _NAMES_SHOW,
        "Control files that arrive in a moved folder are set aside after the fact.",
        "A command that reaches a newer local service, on an unusual port, is ended only after the fact.",
        "A command's server that listens on all addresses can be reached from your network.",
    ),
}


def gaps_of(back_end: BackEnd, proved: Collection[Capability]) -> tuple[str, ...]:
    return (*(gap for each, gap in WITHOUT.items() if each not in proved), *LIMITS[back_end])
