"""What a back end does not enforce, and how that is met."""

from collections.abc import Collection

from bridge.model.capabilities import Capability
from bridge.sandbox.back_end import BackEnd

_WITHOUT = {
    Capability.FREEZE: "Control files cannot be frozen, so a command that can change the workspace needs a card.",
    Capability.OVERLAY: "There is no overlay, so commands in plan cannot write the workspace.",
    Capability.LOOPBACK: "Sessions share this machine's ports and have no /tmp of their own.",
}


def gaps_of(back_end: BackEnd, proved: Collection[Capability]) -> tuple[str, ...]:
    return tuple(gap for each, gap in _WITHOUT.items() if each not in proved)
