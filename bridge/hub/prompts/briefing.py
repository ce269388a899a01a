"""What the hub tells the model."""

from collections.abc import Sequence
from pathlib import Path

from bridge.model.cards import Question
from bridge.model.events import CardClosed
from bridge.model.modes import Mode
from bridge.model.sessions import Session
from bridge.policy.reach import ASK_TO_READ, ASK_TO_WRITE

STOPPED = "The turn was stopped. Do nothing more."
REVIEWING = "This turn is a review, so it is read-only."

_EXPLANATIONS = {
    Mode.READ_ONLY: (
        "You are in read-only mode. You can read and search the workspace with your file tools and with plain "
        "commands such as ls, cat, grep, find and git log. Anything that could change a file, run the project's code "
        "or use the network from the shell is refused, by any route. Answer from what you can read. If a change is "
        "wanted, describe it, or hand in a plan with the plan_exit tool of the bridge MCP server."
    ),
    Mode.PLAN: (
        "You are in plan mode. Study the task and the code, and change nothing: edits, and commands that write, are "
        "refused by any route. Ask the user about choices that are theirs to make. Then call the plan_exit tool of the "
        "bridge MCP server with the whole plan in Markdown: the goal, numbered steps that name their files, and how "
        "you will check the result. Use no other tool to hand it in. Start the work only when it says "
        "that the plan is approved."
    ),
    Mode.ASK: "You are in ask mode. You can change files and run commands; the user approves each one as you call it.",
    Mode.WORKSPACE: (
        "You are in workspace mode. You can change files and run commands in the workspace. The user approves "
        "anything that reaches outside it."
    ),
    Mode.AUTO: (
        "You are in auto mode. You can change files and run commands in the workspace. Anything that reaches outside "
        "it goes to an automatic reviewer, which judges the call by what the user asked for, or else to the user."
    ),
    Mode.FULL: "You are in full mode. You can change files and run commands without approval.",
}
_NETWORK = (
    "Package installs and git fetch work as usual; for another domain, the user is asked while the command waits."
)
_CONFINED = (
    "Commands run in a sandbox, approved ones too. Only the workspace is writable, the rest of home is hidden, and the "
    "machine's /tmp and local services are out of reach, so put temporary files in $TMPDIR. A server that you "
    f"start in the background stays up for later commands. {_NETWORK} git pull, git push and most of gh work too. "
    "A command is given the outside paths that it names, once the user approves. For one that it does not name, put "
    f"`{ASK_TO_READ}` or `{ASK_TO_WRITE}` on a line above it. A program that cannot work there, such as docker, ssh or "
    "gh auth, asks to leave the sandbox, and its whole line leaves with it, so send it as a command of its own."
)
_IN_THE_SANDBOX = {
    Mode.PLAN: (
        "You can run tests and builds. They run in a sandbox on a throwaway layer: later commands see what they write, "
        f"your file tools do not, and all of it is discarded when planning ends. {_NETWORK} Programs that cannot work "
        "in a sandbox, such as docker and ssh, must wait until the plan is approved."
    ),
    Mode.ASK: _CONFINED,
    Mode.WORKSPACE: _CONFINED,
    Mode.AUTO: _CONFINED,
}
_RUNS_TESTS = (
    "You are in read-only mode, as a reviewer. You cannot edit files, but you can run tests, builds and scripts, and "
    "reading gh commands such as gh pr diff and gh pr view. They run in a sandbox on a throwaway layer: later commands "
    "see what they write, your file tools and the author do not, and all of it is discarded when you finish. Put a "
    "script of your own in $TMPDIR, with a command."
)
_REMINDERS = {
    Mode.READ_ONLY: "Read-only mode is still on: read and answer, and change nothing.",
    Mode.PLAN: "Plan mode is still on: change nothing, and hand in your plan with plan_exit.",
}


def instructions(scratch: Path) -> str:
    return (
        "You are running inside bridge, a hub that checks each of your tool calls against the session's mode. Only the "
        "user can raise the mode. When a call is refused, read the reason and follow it; do not look for another route "
        "to the same effect. The bridge MCP server has tools to ask the user a question (ask_user) and to plan before "
        "acting (plan_enter, plan_exit), and to hand a task to a worker on any host (dispatch). "
        "The values in the project's .env and other key files are shown to you as `hidden key` markers. The files are "
        "intact and programs load the real values. If you must see them, ask the user with release_key_file. "
        f"Keep temporary files in {scratch}."
    )


def explanation(session: Session) -> str:
    if (mode := session.call_mode) is not session.command_mode:
        return _RUNS_TESTS
    return f"{_EXPLANATIONS[mode]} {_IN_THE_SANDBOX.get(mode, '') if session.sandboxed else ''}".rstrip()


def mode_note(session: Session, last_explained: Mode | None) -> str | None:
    """A mode is explained once. The two that change nothing get a line each turn after that."""
    mode = session.call_mode
    return _REMINDERS.get(mode) if mode is last_explained else explanation(session)


def routing_note(session: Session) -> str | None:
    if not session.routed or session.routing.open:
        return None
    if session.routing.handed_over:  # The turn was cut off, perhaps before the route's answer came.
        return "This turn's work was routed to a worker, whose result comes to you. Do not route it a second time."
    return (
        "This session is routed. Answer plain conversation as it is. Before any work in this turn, reading files "
        "included, call the route tool of the bridge MCP server by itself, with a task class, a summary and your "
        "confidence. Set `direct` for what is quick or depends on this conversation. Give larger work to a worker, "
        "with a `task` that stands alone; catalogue lists the classes and the ready hosts."
    )


def not_allowed(closed: CardClosed, what: str) -> str:
    match closed.by:
        case "user":
            said = f" They said: {closed.message}" if closed.message else " Do not try it another way."
            return f"The user declined {what}.{said}"
        case "reviewer":
            return (
                f"The automatic reviewer refused {what}: {closed.message} Do not try it another way. Go on with what "
                "does not need it, and tell the user, who can overrule the reviewer."
            )
        case "unattended":
            return (
                f"Nobody is there to answer {what}, so it is refused. Go on without it, and say what you left undone."
            )
        case "timeout":
            return f"The user did not answer {what} in time. Use your own judgement, and say what you assumed."
        case "mode" | "rule":
            return closed.message or f"The mode changed before the user answered {what}."
        case _:
            return f"{closed.message} {STOPPED}" if closed.message else STOPPED


def answered(questions: Sequence[Question], closed: CardClosed) -> str:
    answers = closed.answers or {}
    opening = "The user answered:" if closed.by == "user" else "The user gave no answer, so the default stands:"
    lines = [f"- {question.text} {', '.join(answers[question.id])}" for question in questions]
    return "\n".join([opening, *lines, *([f"They added: {closed.message}"] if closed.message else [])])
