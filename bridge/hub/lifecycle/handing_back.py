"""Freeing a session's conversation for its host's own terminal. The session stays, and can go on afterwards."""

import os
import shlex
from collections.abc import Iterator

from bridge.hub.hosts.pool import with_remedy
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.crew import Crew
from bridge.model.adapter import Host
from bridge.model.causes import Cause
from bridge.model.errors import Conflict, HostError
from bridge.model.events import Notice
from bridge.model.handback import HandBack, HandedBack
from bridge.model.sessions import Session


async def hand_back(registry: SessionRegistry, crew: Crew, session: str, request: HandBack) -> HandedBack:
    live, hosts = registry.drive(session), registry.hosts
    host = hosts.named(live.state.host)
    await restore_worktree(registry, session)
    with live.paused():
        _check(registry, live.state, host)
        if not request.stop and (work := await _work_of(live)):
            raise Conflict(f"{work} Wait for that, or hand it back with `--stop`, which ends it.")
        holder = object()
        try:
            program = await hosts.program(host)
            cause = Cause(f"The session was handed back to {host.title}'s terminal.")
            await crew.stop(live, drop_queue=request.stop, cause=cause)
            await live.release()
            _check(registry, state := live.state, host)
            resumption = await hosts.adapter(host, program, holder).hand_back(state.conversation or "")
        except HostError as error:
            raise HostError(error.problem, with_remedy(host, error.problem, str(error))) from error
        finally:
            hosts.let_go(holder)
        warning = (
            f"bridge's gate does not go with it. In its own terminal, {host.title} follows only its own settings: "
            "bridge's mode, rules, sandbox, key masking and checkpoints do not apply."
        )
        live.journal.record(Notice(text=f"Handed back to {host.title}'s terminal. {warning}"))
        await live.gate.keys.refresh()
        notes = tuple(_notes(state, has_keys=bool(live.gate.keys.known.names_by_file())))
    argv, env = (program.path, *resumption.arguments), dict(resumption.env)
    settings = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items())
    command = f"cd {shlex.quote(state.cwd)} && {settings}{shlex.join(argv)}"
    return HandedBack(command=command, cwd=state.cwd, argv=argv, env=env, warning=warning, notes=notes)


def _check(registry: SessionRegistry, state: Session, host: Host) -> None:
    registry.check_can_go_on(state)
    if state.pending_fork or not state.conversation:
        raise Conflict(f"{host.title} gets this conversation with its next turn. Send the session a message first.")
    if not os.path.isdir(state.cwd):
        raise Conflict(f"The workspace {state.cwd} is gone. Put it back, since {host.title} resumes only there.")


async def _work_of(live: LiveSession) -> str | None:
    running, state = await live.commands.any_running(), live.state
    if state.is_at_work or state.in_turn:
        return "The session is at work."
    if state.awaited:
        return "Its workers are still at work."
    if any(not each.from_worker for each in state.queue):
        return "It has messages waiting."
    return "It has a command running." if running else None


def _notes(state: Session, has_keys: bool) -> Iterator[str]:
    if not state.mode.can_write:
        yield f"The agent was last told that it is in {state.mode.value} mode. Tell it if it may change files now."
    if has_keys:
        yield "The agent has seen your key files with markers for their values. Do not let it write those back."
    if state.handover:
        yield "The agent has not yet heard how this session was forked, rewound or moved."
    yield f"Close the terminal before you go on with session {state.id}, which then shows the turns that you added."
