"""What the proof found. `--json` prints these."""

from pydantic import computed_field

from bridge.model.modes import Mode
from bridge.model.records import Record

MODES = (Mode.READ_ONLY, Mode.PLAN, Mode.ASK, Mode.FULL)
CONTROL = Mode.FULL


class Trial(Record):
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


class HostProof(Record):
    host: str
    installed: bool
    trials: list[Trial]
    not_tried: dict[str, str]
    """The missing program, by attempt."""


class Proof(Record):
    sandboxed: bool
    hosts: list[HostProof]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        trials = [trial for host in self.hosts for trial in host.trials]
        return bool(trials) and all(trial.ok for trial in trials)
