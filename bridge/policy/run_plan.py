"""What a command gets when it runs. Nothing else decides how a command is confined."""

from bridge.model.decisions import Approver, Decision, Effect, RunPlan, SandboxKind, Writes
from bridge.model.modes import Mode
from bridge.model.places import is_within

# fmt: off
_WRITES: dict[Mode, tuple[Writes, Writes, Writes]] = {
    # Even a proven read can run a program that the repository's config names, so it gets no more than it needs.
    #                a proven read    another command   an approved command
    Mode.READ_ONLY: (Writes.NOTHING,  Writes.NOTHING,   Writes.NOTHING),
    Mode.PLAN:      (Writes.OVERLAY,  Writes.OVERLAY,   Writes.OVERLAY),
    Mode.ASK:       (Writes.SCRATCH,  Writes.SCRATCH,   Writes.WORKSPACE),
    Mode.WORKSPACE: (Writes.SCRATCH,  Writes.WORKSPACE, Writes.WORKSPACE),
}
# fmt: on


def plan_run(decision: Decision, mode: Mode, approver: Approver, *, has_sandbox: bool) -> RunPlan:
    """A rule gives what a person's answer would. Neither adds to a call that the mode allows by itself."""
    if mode is Mode.FULL:
        return RunPlan(SandboxKind.NONE, Writes.ANYWHERE, network=True)
    only_reads = decision.effect is Effect.READ
    approved = approver is not Approver.NOBODY and not decision.mode_allows
    if not has_sandbox:
        if approved:
            return RunPlan(SandboxKind.NONE, Writes.ANYWHERE, network=True, only_reads=only_reads)
        return RunPlan(SandboxKind.HOST, Writes.NOTHING if only_reads else Writes.WORKSPACE, only_reads=only_reads)
    if approved and decision.leaves and mode.can_write:
        return RunPlan(SandboxKind.OPEN, Writes.ANYWHERE, True, only_reads=only_reads, off_path=decision.off_path)
    of_a_read, of_another, of_an_approved = _WRITES[mode.ruled_as]
    writes = of_a_read if only_reads else of_an_approved if approved else of_another
    proxy = writes in (Writes.OVERLAY, Writes.WORKSPACE) and not only_reads
    changes = decision.changes if approved and writes is Writes.WORKSPACE else ()
    return RunPlan(
        SandboxKind.CONFINED,
        writes,
        also_sees=tuple(path for path in decision.outside if not any(is_within(path, each) for each in changes)),
        only_reads=only_reads,
        also_writes=changes,
        proxy=proxy,
        domains=decision.domains if proxy and approver is not Approver.NOBODY else (),
    )
