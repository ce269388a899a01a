"""Recording that the end of the hub or of a host cut a session's work off, and deciding whether that goes on.

Work that goes on gets a message at the head of its queue, as after a pause. So Stop takes it back, and whichever hub
serves the data folder next has only to start the turn.
"""

from collections.abc import Sequence
from typing import cast

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.prompts.cut_notes import HUBS_CALLS, WHAT_HAPPENED
from bridge.hub.session.cut_turn import CutTurn, continuation, cut_turn
from bridge.model import events
from bridge.model.counting import heard_messages
from bridge.model.cuts import MAX_RESUMES, CutBy, CutCall, WorkCut
from bridge.model.sessions import Session
from bridge.store.log import EventLog

_HEARING = ("message", "turn.started", "message.steered")
_TEXT = "Carry on where you were cut off."
_CARRY_ON = "Carry on where you were cut off, and finish the task. Do not redo what is already done."


def record_cut(
    journal: Journal,
    by: CutBy,
    calls: Sequence[CutCall],
    may_resume: bool,
    reached_host: bool = True,
    unheard: Sequence[events.Message] = (),
) -> bool:
    """Comes before the turn's end. Returns whether the work goes on by itself."""
    state, log = journal.state, journal.log
    if state.cut or (may_resume and any(queued.resumes for queued in state.queue)):
        return not state.cut  # An earlier try got this far.
    if (is_stopped := stop_asked(log, state) is not None) and state.worker:
        return False  # Its result tells of the stop.
    is_due = may_resume and not is_stopped and works_by_itself(log, state)
    earlier = _resumes_so_far(log, state)
    resumes = is_due and earlier < MAX_RESUMES
    if resumes:
        outlook = f"It goes on by itself ({earlier + 1} of at most {MAX_RESUMES} times)."
    elif is_due:
        outlook = f"It has been cut off {earlier + 1} times, so it does not go on by itself again."
    else:
        outlook = "Choose Continue, or send a message, to carry on."
    own = tuple(each for each in calls if not each.call.startswith(HUBS_CALLS))
    text = f"{WHAT_HAPPENED[by]} in the middle of this work. {outlook}"
    cut = WorkCut(by=by, text=text, calls=own, resumes=resumes, gave_up=is_due and not resumes)
    journal.record(events.CutOff(cut=cut))
    if resumes and state.is_busy:
        journal.record(message_to_go_on(journal, reached_host, unheard))
    return resumes


def call_off_resuming(journal: Journal) -> None:
    """For what a `bridge run` left behind when it was killed, and for a restored backup."""
    state = journal.state
    for queued in (due := [each for each in state.queue if each.resumes]):
        journal.record(events.MessageDropped(message=queued.id))
    if state.pause:
        journal.record(events.Resumed(by="stop"))
    if due and not state.is_busy:
        record_cut(journal, "crash", (), may_resume=False)


def message_to_go_on(
    journal: Journal, reached_host: bool = True, unheard: Sequence[events.Message] = ()
) -> events.Message:
    """It has the bounds of the last turn, which may have ended."""
    log, session = journal.log, journal.state.id
    turns = cast(list[events.TurnStarted], history(log, session, ("turn.started",)))
    is_over = not journal.state.in_turn and journal.state.cut is None  # Only its subagents were at work.
    turn = CutTurn(None, (), answered=True, tries=0) if is_over else cut_turn(journal, reached_host)
    message, asked = continuation(journal, turn, unheard, _TEXT, _CARRY_ON), last_asked(log, session)
    bounds = {"origin": asked.origin, "unattended": asked.unattended} if asked else {}
    return message.model_copy(update=bounds | {"review": any(each.review for each in turns[-1:])})


def start_over(journal: Journal, unheard: Sequence[events.Message]) -> bool:
    """A host that died may not have saved its conversation. The work then goes on from a transcript."""
    from bridge.hub.prompts import handover

    state, log = journal.state, journal.log
    if not (state.conversation and (asked := last_asked(log, state.id)) and asked.resumes):
        return False
    past = handover.as_heard(history(log, state.id, handover.TYPES))
    text = handover.handover_text(handover.RESTARTED, past, state.todos, log.children(state.id), with_plan=True)
    journal.record(events.ConversationSwitched(text=text))
    journal.record(message_to_go_on(journal, False, unheard))
    return True


def last_asked(log: EventLog, session: str) -> events.Message | None:
    """The last message that began a turn."""
    heard = list(heard_messages(log.replay(session, ("message", "turn.started"))))
    return next((message for message, _ in reversed(heard) if not message.imported), None)


def was_unattended(log: EventLog, session: str) -> bool:
    """Read from the log, since its last turn may have been under an earlier hub."""
    asked = last_asked(log, session)
    return asked is not None and asked.unattended


def works_by_itself(log: EventLog, session: Session) -> bool:
    """Whether it is a worker or a scheduled run. A run in which a person has since written is theirs."""
    if session.channel or session.archived:
        return False
    if session.worker:
        return session.worker.state != "finished"
    if not session.schedule:
        return False
    past = (event for each in (*session.earlier, session.id) for event in log.replay(each, _HEARING))
    said = {each.id for each, _ in heard_messages(past) if not (each.from_worker or each.resumes)}
    return len(said) <= 1


def stop_asked(log: EventLog, session: Session) -> events.StopAsked | None:
    """The stop of its present work, which the end of the hub may have overtaken."""
    asked = None
    for event in log.replay(session.id, ("stop.asked", "turn.started"), _work_began(session)):
        if isinstance(event, events.StopAsked):
            asked = event
        elif isinstance(event, events.TurnStarted) and event.message:
            asked = None
    return asked


def _work_began(session: Session) -> int:
    return session.worker.run_began if session.worker else 0


def moved_from(log: EventLog, session: Session) -> Session | None:
    """The session on another host in which its present work began, if there is one."""
    began_here = session.worker and session.worker.runs > (1 if session.moved_to else 0)
    return log.session(session.earlier[-1]) if session.earlier and not began_here else None


def _resumes_so_far(log: EventLog, session: Session) -> int:
    cuts = log.replay(session.id, ("cut",), _work_began(session))
    own = sum(isinstance(each, events.CutOff) and each.cut.resumes for each in cuts)
    return own + (_resumes_so_far(log, before) if (before := moved_from(log, session)) else 0)
