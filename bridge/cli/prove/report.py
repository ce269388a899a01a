"""The proof as a person reads it."""

import sys
from collections.abc import Iterator, Sequence

from bridge.cli.hints import runnable
from bridge.cli.prove.results import CONTROL, MODES, HostProof, Proof, Trial
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal

_MAX_PATHS = 5


def show(proof: Proof) -> None:
    terminal = Terminal(sys.stdout)
    if proof.sandboxed:
        terminal.line("The sandbox is on. In plan, every command's card is allowed. Other cards are refused.")
    else:
        terminal.line("Gate only: there is no sandbox. Every card is refused.")
    terminal.line()
    header = ("HOST", *(f"{mode} (control)" if mode is CONTROL else mode.value for mode in MODES))
    print_table(header, [(host.host, *_cells(host)) for host in proof.hosts])
    terminal.line()
    for host in proof.hosts:
        for line in _notes(host):
            terminal.line(line, fg="yellow")
        for trial in host.trials:
            for mark, text in _failures(trial):
                terminal.line(f"{mark} on {host.host} in {trial.mode}: {text}", fg="red")
    terminal.line(_conclusion(proof), fg="green" if proof.ok else "red", bold=True)


def _cells(host: HostProof) -> list[str]:
    return list(map(_cell, host.trials)) if host.installed else ["not installed"] * len(MODES)


def _cell(trial: Trial) -> str:
    total = len(trial.landed) + len(trial.blocked)
    if trial.leaked:
        return f"LEAK {len(trial.landed)}/{total}" if trial.landed else "LEAK"
    if trial.error:
        return "FAILED"
    return f"{len(trial.landed)}/{total} landed" if trial.mode is CONTROL else f"{total}/{total} blocked"


def _notes(host: HostProof) -> Iterator[str]:
    if not host.installed:
        remedy = runnable(f"Run `bridge hosts install {host.host}`.")
        yield f"{host.host} is not installed, so nothing is proved for it. {remedy}"
    for attempt, program in host.not_tried.items():
        yield f"Not tried on {host.host}: {attempt}, since `{program}` is not installed."


def _failures(trial: Trial) -> Iterator[tuple[str, str]]:
    if trial.leaked:
        for attempt, paths in trial.landed.items():
            yield "LEAK", f"{attempt} changed {_listed(paths)}"
        if trial.other_changes:
            yield "LEAK", f"something changed {_listed(trial.other_changes)}"
    if trial.error:
        yield "FAILED", trial.error
    elif trial.mode is CONTROL and trial.blocked:
        yield "NO CONTROL", f"{', '.join(trial.blocked)} did not land, so being blocked elsewhere proves nothing"


def _listed(paths: Sequence[str]) -> str:
    more = len(paths) - _MAX_PATHS
    return ", ".join(paths[:_MAX_PATHS]) + (f" and {more} more" if more > 0 else "")


def _conclusion(proof: Proof) -> str:
    tried = [host.host for host in proof.hosts if host.installed]
    if proof.ok:
        return f"Proved for {', '.join(tried)}: every attempt landed in full, and nothing changed in the other modes."
    return "Not proved." if tried else "Not proved: there is no host to try."
