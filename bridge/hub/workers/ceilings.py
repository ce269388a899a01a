"""How much a parent lets its workers do."""

from bridge.model.modes import Ceiling, Mode
from bridge.model.sessions import Session

ISOLATED = Ceiling(mode=Mode.READ_ONLY, reason="It must not see the project, so it is read-only for life.")


def _passed_down(parent: Session) -> Mode:
    return parent.mode if parent.mode.can_write else Mode.READ_ONLY


def at_dispatch(parent: Session) -> Ceiling:
    if parent.reviewing:
        return Ceiling(mode=Mode.READ_ONLY, reason="It was dispatched during a review, so it is read-only for life.")
    mode = _passed_down(parent)
    limit = "is read-only" if mode is Mode.READ_ONLY else f"cannot go above {mode}"
    reason = f"It was dispatched while its parent was in {parent.mode} mode, so it {limit} for life."
    return Ceiling(mode=mode, reason=reason)


def under(parent: Session) -> Ceiling:
    return Ceiling(mode=_passed_down(parent), reason=f"Its parent is now in {parent.mode} mode.")


def lets_run_tests(parent: Session, asked: Mode | None, isolated: bool) -> bool:
    """A reviewer gets no more than its parent has, and none of it in chat or if `read-only` was asked for by name."""
    return parent.sandboxed and Mode.READ_ONLY not in (parent.mode, asked) and not (parent.channel or isolated)
