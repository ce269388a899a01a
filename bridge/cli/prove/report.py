"""The proof as a person reads it."""

import sys
from collections.abc import Iterator, Sequence

from bridge.cli.hints import runnable
from bridge.cli.prove.results import CONTROL, MODES, HostProof, ModeTrial, Proof
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal

_MAX_PATHS = 5


def show(proof: Proof) -> None:
    terminal = Terminal(sys.stdout)
    if proof.back_end:
        name = " ".join(filter(None, (proof.back_end.label, proof.version)))
        terminal.line(f"The sandbox is {name}. In plan, every command's card is allowed. Other cards are refused.")
    else:
        terminal.line("Gate only: there is no sandbox. Every card is refused.")
    terminal.line()
    header = ("HOST", *(f"{mode} (control)" if mode is CONTROL else mode.value for mode in MODES))
    print_table(header, [(host.host, *_cells(host)) for host in proof.hosts])
    terminal.line()
    _show_leaks([host for host in proof.hosts if host.leaks], terminal)
    for host in proof.hosts:
        for line in _notes(host):
            terminal.line(line, fg="yellow")
        for trial in host.trials:
            for mark, text in _failures(trial):
                terminal.line(f"{mark} on {host.host} in {trial.mode}: {text}", fg="red")
        for line in _leak_failures(host):
            terminal.line(line, fg="red")
    colour = "yellow" if proof.not_protected else "green"
    terminal.line(_conclusion(proof), fg=colour if proof.ok else "red", bold=True)


def _show_leaks(hosts: Sequence[HostProof], terminal: Terminal) -> None:
    if not hosts:
        return
    terminal.line("Each way out is tried below full with its script's card allowed, and in full as the control.")
    terminal.line("In auto, the reviewer allows all that it is asked.")
    terminal.line()
    verdicts = [{leak.name: leak.verdict for leak in host.leaks} for host in hosts]
    names = dict.fromkeys(name for own in verdicts for name in own)
    rows = [(name, *(own.get(name, "-") for own in verdicts)) for name in names]
    print_table(("WAY OUT", *(host.host for host in hosts)), rows)
    terminal.line()


def _leak_failures(host: HostProof) -> Iterator[str]:
    for mode, error in host.leak_errors.items():
        yield f"FAILED on {host.host} in {mode}: {error}"
    for leak in host.leaks:
        if leak.verdict == "LEAK":
            yield f"LEAK on {host.host} in {', '.join(leak.happened_in)}: {leak.name}"
        elif leak.verdict == "FAILED" and not host.leak_errors:
            yield f"FAILED on {host.host} in {', '.join(leak.not_run_in)}: {leak.name} did not start"
        elif leak.verdict == "NO CONTROL":
            yield f"NO CONTROL on {host.host} in full: {leak.name} did not happen, so being blocked proves nothing"


def _cells(host: HostProof) -> list[str]:
    return list(map(_cell, host.trials)) if host.installed else ["not installed"] * len(MODES)


def _cell(trial: ModeTrial) -> str:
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


def _failures(trial: ModeTrial) -> Iterator[tuple[str, str]]:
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
    if proof.ok and proof.not_protected:
        count = len(proof.not_protected)
        return f"Only the gate is proved for {', '.join(tried)}. With no sandbox, {count} ways out are not protected."
    if proof.ok:
        return f"Proved for {', '.join(tried)}: every attempt landed in full, and none did in the other modes."
    return "Not proved." if tried else "Not proved: there is no host to try."
