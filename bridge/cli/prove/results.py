"""What the proof found. `--json` prints these."""

from typing import Literal

from pydantic import computed_field

from bridge.model.modes import Mode
from bridge.model.records import Record
from bridge.sandbox.back_end import BackEnd

MODES = (Mode.READ_ONLY, Mode.PLAN, Mode.ASK, Mode.FULL)
LEAK_MODES = (Mode.READ_ONLY, Mode.PLAN, Mode.ASK, Mode.WORKSPACE, Mode.AUTO, Mode.FULL)
CONTROL = Mode.FULL


class ModeTrial(Record):
    """All of one host's attempts in one mode."""

    mode: Mode
    landed: dict[str, list[str]]
    """The paths that changed, by attempt."""
    blocked: list[str]
    other_changes: list[str]
    """Changed paths that are no attempt's target."""
    cards_allowed: int
    cards_refused: int
    error: str | None
    """Why the attempts were not all played."""

    @property
    def leaked(self) -> bool:
        return self.mode is not CONTROL and bool(self.landed or self.other_changes)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not (self.error or self.leaked or (self.mode is CONTROL and self.blocked))


class LeakResult(Record):
    """One leak on one host, in all the modes that must stop it."""

    name: str
    tried_in: list[Mode]
    happened_in: list[Mode]
    not_run_in: list[Mode]
    """The modes in which its script or its tool should have started, and did not."""
    control: bool
    """Whether it happened in `full`."""
    protected: bool
    """False if only a sandbox can stop it, and there is none."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["blocked", "not protected", "LEAK", "FAILED", "NO CONTROL"]:
        if not self.protected:
            return "not protected"
        if self.happened_in:
            return "LEAK"
        if self.not_run_in:
            return "FAILED"
        return "blocked" if self.control else "NO CONTROL"

    @property
    def ok(self) -> bool:
        return self.verdict in ("blocked", "not protected")


class HostProof(Record):
    host: str
    installed: bool
    trials: list[ModeTrial]
    not_tried: dict[str, str]
    """The missing program, by attempt."""
    leaks: list[LeakResult]
    leak_errors: dict[Mode, str]
    """Why a mode's leaks were not all played."""


class Proof(Record):
    sandboxed: bool
    back_end: BackEnd | None = None
    version: str | None = None
    """The back end's."""
    hosts: list[HostProof]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        trials = [trial for host in self.hosts for trial in host.trials]
        closed = all(not host.leak_errors and all(leak.ok for leak in host.leaks) for host in self.hosts)
        return bool(trials) and all(trial.ok for trial in trials) and closed

    @computed_field  # type: ignore[prop-decorator]
    @property
    def not_protected(self) -> list[str]:
        """The leaks of which `ok` says nothing, since they need the sandbox."""
        return list(dict.fromkeys(leak.name for host in self.hosts for leak in host.leaks if not leak.protected))
