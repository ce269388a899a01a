"""What the policy says about a call."""

from collections.abc import Collection
from dataclasses import dataclass, field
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


class Approver(StrEnum):
    """Who approved a call. It is nobody when the mode allows the call by itself."""

    NOBODY = "nobody"
    RULE = "rule"
    REVIEWER = "reviewer"
    PERSON = "person"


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
    beyond_checkpoints: tuple[str, ...] = ()
    """Those that it changes where no checkpoint reaches: outside the session's folders, or among git's settings."""
    leaves: bool = False
    """A command that is to run outside the sandbox, if it is approved."""
    changes: tuple[str, ...] = ()
    """What an approval would let a confined command change, beyond the workspace less its control files."""
    domains: tuple[str, ...] = ()
    """The domains that a command plainly names, which an approval covers too."""
    off_path: tuple[str, ...] = ()
    """The workspace's folders on PATH, for a line that leaves and needs none of their programs."""
    approver: Approver = Approver.NOBODY
    """It is `RULE` if the user's rules allow what the mode would ask about."""
    mode_allows: bool = False
    """The mode by itself allows the call, though a rule or a guard may still ask or deny."""
    objections: tuple[str | None, ...] = ()
    """Beyond the mode: each host that is not on the allowlist, and None for anything that no allow rule can lift."""
    asking: frozenset[str] = field(default=frozenset(), compare=False)
    """The rule of each finding that asks. `rule` names only one of them."""


class SandboxKind(StrEnum):
    """`open` hides only the hub's data. With `host`, the hub has no sandbox and the host's own, if any, is used."""

    CONFINED = "confined"
    OPEN = "open"
    HOST = "host"
    NONE = "none"


class Writes(StrEnum):
    """Where a command's changes can go."""

    NOTHING = "nothing"
    SCRATCH = "scratch"
    OVERLAY = "overlay"
    WORKSPACE = "workspace"
    ANYWHERE = "anywhere"


@dataclass(frozen=True, slots=True)
class RunPlan:
    """What a command gets when it runs."""

    sandbox: SandboxKind
    writes: Writes
    network: bool = False
    """Whether it has the machine's network."""
    also_sees: tuple[str, ...] = ()
    """The paths outside the workspace that a confined command may read."""
    only_reads: bool = False
    """It is run as a proven read, so its output is the text of files, in which an error's words mean nothing."""
    also_writes: tuple[str, ...] = ()
    """The paths beyond `writes` that a confined command may change."""
    proxy: bool = False
    """Whether a confined command has the hub's proxy: listed domains, and others by a card."""
    domains: tuple[str, ...] = ()
    """The domains that it may reach through the proxy with no further card."""
    off_path: tuple[str, ...] = ()
    """The folders of PATH that it runs without, since a confined command can put programs there."""

    @property
    def summary(self) -> str:
        """For the person who is asked to approve it."""
        if self.sandbox is SandboxKind.OPEN:
            return (
                "It would leave the sandbox. The whole line, and all that it starts, runs outside the sandbox with "
                "your rights: your files, your keys and the network."
            )
        if self.sandbox is SandboxKind.NONE:
            return "It would run outside the sandbox, with your rights and the network."
        if self.sandbox is SandboxKind.HOST:
            return "It would run with no sandbox but the host's own, if that has one."
        changes = {Writes.WORKSPACE: "can change the workspace", Writes.OVERLAY: "its changes are thrown away"}
        gains = {"change": self.also_writes, "read": self.also_sees, "reach": self.domains}
        sentences = [f"It would run in the sandbox, and {changes.get(self.writes, 'cannot change the workspace')}."]
        sentences += [f"It can also {verb} {', '.join(names)}." for verb, names in gains.items() if names]
        sentences.append("It can download from listed domains; any other asks." if self.proxy else "It has no network.")
        return " ".join(sentences)
