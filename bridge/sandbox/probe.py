"""Choosing the sandbox: the first back end that holds in its trial on this machine."""

import sys
from collections.abc import Callable, Mapping

from pydantic import Field

from bridge.model.capabilities import Capability
from bridge.model.records import Record
from bridge.sandbox.back_end import BackEnd, Trial
from bridge.sandbox.gaps import gaps_of

_LET_IT_CHOOSE = 'Set `sandbox = "auto"` in config.toml.'
_ESSENTIAL = (Capability.HIDE, Capability.PROXY)
_WITHOUT = {
    Capability.OVERLAY: "it has no overlays, so in plan mode they cannot write at all",
    Capability.FREEZE: "it cannot guard control files, so a command that changes the workspace needs a card",
}


class SandboxStatus(Record):
    available: bool = Field(description="If not, only the gate stands before commands.")
    summary: str
    remedy: str | None = None
    back_end: BackEnd | None = Field(default=None, description="What confines commands, if anything does.")
    version: str | None = Field(default=None, description="The back end's, such as `0.8.0` or `ABI 4`.")
    program: str | None = Field(default=None, description="The path of bubblewrap, if that is the back end.")
    overlays: bool = Field(default=False, description="Whether commands can write to a layer that is thrown away.")
    capabilities: tuple[Capability, ...] = Field(default=(), description="What it proved as the hub started.")
    gaps: tuple[str, ...] = Field(default=(), description="Sentences: what it cannot enforce, and how that is met.")


def _bubblewrap(env: Mapping[str, str]) -> Trial:
    from bridge.sandbox.bubblewrap_trial import prove

    return prove(env)


def _landlock(env: Mapping[str, str]) -> Trial:
    from bridge.sandbox.landlock.trial import prove

    return prove(env)


def _seatbelt(env: Mapping[str, str]) -> Trial:
    from bridge.sandbox.seatbelt.trial import prove

    return prove(env)


_TRIALS: dict[BackEnd, tuple[str, Callable[[Mapping[str, str]], Trial]]] = {
    BackEnd.BUBBLEWRAP: ("linux", _bubblewrap),
    BackEnd.LANDLOCK: ("linux", _landlock),
    BackEnd.SEATBELT: ("darwin", _seatbelt),
}
"""Each back end's platform and trial. A back end is imported only when its turn comes."""


def _gate_only(why: str, remedy: str | None) -> SandboxStatus:
    return SandboxStatus(available=False, summary=f"gate only: {why}", remedy=remedy)


def probe_sandbox(setting: str, env: Mapping[str, str]) -> SandboxStatus:
    if setting == "off":
        return _gate_only("the sandbox is turned off", _LET_IT_CHOOSE)
    complaints, remedies = [], []
    for back_end, (platform, prove) in _TRIALS.items():
        if platform != sys.platform or setting not in ("auto", back_end):
            continue
        trial = prove(env)
        remedies += [trial.remedy] if trial.remedy else []
        if failed := [each for each in _ESSENTIAL if each not in trial.proved]:
            complaints.append(trial.complaint or f"{back_end.label} did not hold in its trial of `{failed[0]}`")
            continue
        lacks = [effect for each, effect in _WITHOUT.items() if each not in trial.proved]
        return SandboxStatus(
            available=True,
            summary="; ".join([", since ".join([f"commands run in {back_end.label}", *complaints]), *lacks]),
            remedy=" ".join(remedies) or None,
            back_end=back_end,
            version=trial.version,
            program=trial.program,
            overlays=Capability.OVERLAY in trial.proved,
            capabilities=tuple(each for each in Capability if each in trial.proved),
            gaps=gaps_of(back_end, trial.proved),
        )
    if setting != "auto" and not complaints:
        return _gate_only(f"this system has no {BackEnd(setting).label}", _LET_IT_CHOOSE)
    if not complaints:
        return _gate_only("this system has no sandbox", "Commands that are not proven safe get a card instead.")
    if setting != "auto":
        remedies.append('With `sandbox = "auto"` in config.toml, the other back ends are tried too.')
    return _gate_only(", and ".join(complaints), " ".join(remedies) or None)
