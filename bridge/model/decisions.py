"""What the policy says about a call."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum


class Effect(StrEnum):
    """What a call does, whatever the mode. Where several apply, the first listed names the call."""

    NETWORK = "network"
    EXECUTE = "execute"
    WRITE = "write"
    OTHER = "other"
    READ = "read"


def leading_effect(effects: Collection[Effect]) -> Effect:
    return next((effect for effect in Effect if effect in effects), Effect.READ)


class Ruling(StrEnum):
    """Listed from the most lenient to the strictest."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"

    @property
    def strictness(self) -> int:
        return list(Ruling).index(self)


@dataclass(frozen=True, slots=True)
class Decision:
    effect: Effect
    ruling: Ruling
    rule: str
    reason: str
    """Written for the model: what stands in the way, and what to do instead."""
    paths: tuple[str, ...] = ()
    """The real paths that the call names."""
    outside: tuple[str, ...] = ()
    """Those of them that lie outside the workspace."""
    network: bool = False
    """A command that is to have the machine's network, if it runs."""
    approved: bool = False
    """Allowed by the user's rules where the mode would ask. It runs as if a person had approved its card."""
    only_to_confirm: bool = False
    """The mode would allow it, and a rule asks. The card's answer gives it no more power than the mode does."""
    objections: tuple[str | None, ...] = ()
    """Beyond the mode: each host that is not on the allowlist, and None for anything that no allow rule can lift."""
