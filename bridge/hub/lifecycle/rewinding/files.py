"""Which of a session's steps a rewind reverses, and how that reads. What takes the store blocks."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bridge.hub.checkpoints.records import CheckpointSpan, RefChange, RepositoryReversal, Reversal
from bridge.hub.checkpoints.store import CheckpointStore
from bridge.hub.git.differences import listed, printable
from bridge.hub.timeline.history import spans_of
from bridge.hub.timeline.spans import for_store
from bridge.model import events
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.places import is_within
from bridge.model.rewinds import RewoundFile
from bridge.model.sessions import Session
from bridge.store.log import EventLog

_MAX_NAMED = 50
_FREED = "The checkpoints of that time have been freed, so the files cannot go back. The conversation alone can."


@dataclass(frozen=True)
class FilesPlan:
    reversal: Reversal
    files: tuple[RewoundFile, ...] = ()
    git: tuple[str, ...] = ()
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """The reason for each path."""
    kept: tuple[str, ...] = ()
    failure: str | None = None

    @property
    def blocker(self) -> str | None:
        lines = [f"{path}: {reason}" for path, reason in self.conflicts.items()]
        more = [f"… and {len(lines) - _MAX_NAMED} more"] if len(lines) > _MAX_NAMED else []
        heading = "Later changes are in the way, so nothing is rewound."
        return "\n".join([heading, *lines[:_MAX_NAMED], *more]) if lines else self.failure


def steps_since(log: EventLog, state: Session, since: int) -> list[events.FilesChanged]:
    """Leaves out each rewind along with what it took back.

    Reversing both would come to the same, except that it would conflict with what the person has written there since.
    """
    own = (*state.earlier, state.id)
    steps = [step for step in spans_of(log, state.id, since) if step.session in own or _is_here(log, state, step)]
    rewinds = [each for session in own for each in log.replay(session, ("rewound",), since)]
    upto = log.last_seq() + 1
    for rewind in sorted(rewinds, key=lambda each: each.seq or 0, reverse=True):
        assert isinstance(rewind, events.Rewound)
        first = rewind.files_since
        if first is not None and since <= first and rewind.began < upto and not rewind.kept:
            steps = [step for step in steps if step.began < first or (step.seq or 0) > (rewind.seq or 0)]
            upto = first
    return steps


def _is_here(log: EventLog, state: Session, step: events.FilesChanged) -> bool:
    """Whether a worker's step was in the session's own folders. A merge is of the whole repository around them."""
    if step.outside:
        return True
    worker, folder = log.session(step.session), step.span.folder
    own_copy = worker.worktree.path if worker and worker.worktree else None
    if own_copy and is_within(folder, own_copy) and not is_within(state.cwd, own_copy):
        return False
    return any(is_within(folder, each) or is_within(each, folder) for each in (state.cwd, *state.folders))


def plan_files(
    store: CheckpointStore, steps: Sequence[events.FilesChanged], cwd: str, keep: Sequence[str]
) -> FilesPlan:
    try:
        reversal = _reversal(store, steps, ())
        if leave := _named(reversal, cwd, keep):
            reversal = _reversal(store, steps, leave)
        counts = store.line_counts(reversal.files) if reversal.files else []
    except NotFound:
        return FilesPlan(Reversal(), failure=_FREED)
    except Conflict as error:
        return FilesPlan(Reversal(), failure=str(error))
    files = tuple(
        RewoundFile(
            path=_shown(each.root, each.path, cwd),
            action="recreate" if each.old is None else "delete" if each.new is None else "restore",
            added=count[0] if count else 0,
            removed=count[1] if count else 0,
        )
        for each, count in zip(reversal.files, counts, strict=True)
    )
    reasons = {_shown(each.root, each.path, cwd): each.reason for each in reversal.conflicts}
    return FilesPlan(
        reversal,
        files,
        git=tuple(sentence for each in reversal.repositories for sentence in _repository_sentences(each, cwd)),
        conflicts=reasons,
        kept=tuple(keep),
    )


def without_own_conflicts(
    store: CheckpointStore, plan: FilesPlan, newer: Sequence[events.FilesChanged], cwd: str
) -> FilesPlan:
    """A command that wrote on while the plan was made looked like somebody else. Such a plan is only to be shown."""
    own = {_shown(each.root, each.path, cwd) for span in _spans(newer) for each in store.changes(span)}
    moving = [RewoundFile(path=path, action="restore") for path in plan.conflicts if path in own]
    conflicts = {path: reason for path, reason in plan.conflicts.items() if path not in own}
    return replace(plan, files=(*plan.files, *moving), conflicts=conflicts)


def _reversal(store: CheckpointStore, steps: Sequence[events.FilesChanged], leave: Collection[str]) -> Reversal:
    """What the person reverted stays so, unless the steps before it cannot be reversed without it."""
    theirs = [step for step in steps if step.by != "revert"]
    reversal = store.plan(_spans(theirs), leave=leave) if theirs else Reversal()
    if not reversal.conflicts or len(theirs) == len(steps):
        return reversal
    stuck = {(each.root, each.path) for each in reversal.conflicts}
    spans = []
    for step, span in zip(steps, _spans(steps), strict=True):
        if step.by != "revert":
            spans.append(span)
        elif paths := tuple(each.path for each in store.changes(span) if (each.root, each.path) in stuck):
            spans.append(CheckpointSpan(span.before, span.after, paths, git=False))
    return store.plan(spans, leave=leave)


def _spans(steps: Sequence[events.FilesChanged]) -> list[CheckpointSpan]:
    return [for_store(step.span) for step in steps]


def _named(reversal: Reversal, cwd: str, keep: Sequence[str]) -> list[str]:
    """A mistyped name would let the rewind change the very file that the person wants to keep."""
    entries = [(each.root, each.path) for each in reversal.files] + [(e.root, e.path) for e in reversal.conflicts]
    touched = {_shown(root, path, cwd): os.path.normpath(os.path.join(root, path)) for root, path in entries}
    leave = []
    for name in keep:
        path = touched.get(name) or os.path.normpath(os.path.join(cwd, name))
        if not name or (name not in touched and not any(is_within(each, path) for each in touched.values())):
            raise InvalidInput(f"`keep`: The rewind does not change {name!r}. Name files as its preview does.")
        leave.append(path)
    return leave


def _shown(root: str, path: str, cwd: str) -> str:
    whole, cwd = os.path.normpath(os.path.join(root, path)), os.path.realpath(cwd)
    return printable(os.path.relpath(whole, cwd) if is_within(whole, cwd) else whole)


def _repository_sentences(change: RepositoryReversal, cwd: str) -> Iterator[str]:
    place = _shown(change.root, change.path, cwd)
    where = "" if place == "." else f"In {place}: "
    if change.action != "update":
        yield f"{where}The repository {'comes back' if change.action == 'restore' else 'is removed'}."
    yield from (where + printable(_ref_sentence(ref)) for ref in change.refs)
    if change.index:
        yield f"{where}What was staged goes back for {listed(change.index)}."
    yield from (f"{where}This stash comes back: {printable(each)}" for each in change.stashes_restored)
    yield from (f"{where}This stash is removed: {printable(each)}" for each in change.stashes_removed)


def _ref_sentence(ref: RefChange) -> str:
    name = ref.name.replace("refs/heads/", "The branch ", 1).replace("refs/tags/", "The tag ", 1)
    if ref.new is None:
        what = "is deleted"
    else:
        target = ref.new.removeprefix("refs/heads/") if ref.new.startswith("refs/") else ref.new[:8]
        what = f"{'comes back at' if ref.old is None else 'goes back to'} {target}"
    restored = f" It regains: {'; '.join(ref.restored)}." if ref.restored else ""
    removed = f" It loses: {'; '.join(ref.removed)}." if ref.removed else ""
    return f"{name} {what}.{restored}{removed}"
