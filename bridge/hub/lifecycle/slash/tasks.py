"""The commands that hand the agent a task: `/review`, `/init` and those of the library."""

import asyncio
from dataclasses import replace

from bridge.hub.context import Context
from bridge.hub.lifecycle.slash.listing import check_known
from bridge.hub.machine.places import existing_folder
from bridge.hub.playbooks.playbooks import load_playbook
from bridge.hub.prompts.syntax import command_in
from bridge.hub.session.creation import new_session
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.slash import task_in
from bridge.hub.settings.registry import host_named
from bridge.model.errors import InvalidInput
from bridge.model.sessions import Session, created
from bridge.model.slash import BUILTIN_NAMES, MODE_COMMANDS, FirstMessage

_NEED_A_CONVERSATION = ("compact", "context", "fork", "new", "redo", "undo")
_USUAL_SUBJECT = (
    "Review the uncommitted changes in this folder, staged, unstaged and untracked. If there are none, review the "
    "commits that this branch has beyond the main one, or failing that the last commit."
)
_AS_A_TURN = (
    "Change nothing: this turn cannot write. Follow the playbook below, which was written for a worker: give the "
    "review as your answer, in place of calling `report`. It holds for this turn only."
)
_INIT = """\
Write the instructions that a coding agent needs in this project, or improve those that it has.

Where: if the top of the project has a file of instructions for agents, edit that one and keep what its authors wrote \
unless it is wrong. Otherwise create AGENTS.md there. Do not make a second: bridge gives it to every agent.

First read the README, the manifests and lock files, the CI config, the notes for contributors, any rules for other \
agents or editors, and a few typical source files and tests.

Put in only what an agent would get wrong, or take long to find:
- the exact commands to install, build, lint and test, and to run a single test
- the parts of the system and how they fit, where that takes several files to see
- conventions that differ from the language's usual ones
- traps: generated files, required services, things that must not be touched

Leave out general advice, lists of files, and any key or password. State nothing that you did not see in the project. \
Aim for under 60 lines. End by saying what you wrote, and what you could not check."""


async def as_task(context: Context, session: Session, message: Outgoing, text: str | None = None) -> Outgoing:
    """Readies a message that must start a turn. `text` is its part for the agent, if that is not all of it."""
    if not (message.expands and (command := command_in(message.text if text is None else text))):
        return message
    typed, arguments = command
    match name := typed.lower():
        case "review":
            playbook = await asyncio.to_thread(load_playbook, "review", context.data)
            subject = f"Review this: {arguments}" if arguments else _subject(session)
            return replace(message, prompt=f"{subject}\n\n{_AS_A_TURN}\n\n{playbook.text}", review=True)
        case "init":
            return replace(message, prompt=f"{_INIT}\n\nThe user adds: {arguments}" if arguments else _INIT)
    if name in BUILTIN_NAMES:
        raise InvalidInput(f"`text`: /{name} must be sent as a message of its own.")
    await check_known(context, session, typed, arguments)
    return message


async def check_edited(context: Context, session: Session, message: Outgoing) -> None:
    """Refuses a message that takes another's place, before the rewind, unless it would start a turn."""
    name, arguments = command_in(message.text) or ("", "")
    if (name := name.lower()) != "compact":
        await as_task(context, session, message, task_in(name, arguments) if name in MODE_COMMANDS else None)


async def check_first(context: Context, message: FirstMessage) -> None:
    """Refuses a command that a new session would refuse or have no use for, so that none is made in vain."""
    folder, host = existing_folder(message.cwd, "cwd", context.env), host_named(message.host, context.hosts).name
    typed, arguments = command_in(message.text) or ("", "")
    if typed.lower() in _NEED_A_CONVERSATION:
        raise InvalidInput(f"/{typed} works on a conversation, and this would be its first message.")
    if typed.lower() in MODE_COMMANDS:
        typed, arguments = command_in(task_in(typed.lower(), arguments) or "") or ("", "")
    if typed and typed.lower() not in BUILTIN_NAMES:
        mode = message.mode or context.config.default_mode
        unborn = created(new_session("person", host=host, cwd=folder, mode=mode))
        await check_known(context, unborn, typed, arguments)


def _subject(session: Session) -> str:
    """A worktree's commits are as unmerged as its other changes."""
    if session.worktree and session.base:
        return f"Review all changes in this folder since {session.base}: committed, uncommitted and untracked."
    return _USUAL_SUBJECT
