"""Running the person's git hooks in the sandbox, since they run the project's code and the agent controls that."""

import asyncio
import contextlib
import re
import secrets
import shutil
from dataclasses import replace
from pathlib import Path

import anyio

from bridge.hub.checkouts.supplies.waiting import ready
from bridge.hub.context import Context
from bridge.hub.git.hooks import HookCall, Hooks
from bridge.hub.git.running import Git
from bridge.hub.machine.worktree_variables import moved_variables
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.changes import HookChoice, HookRun
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.modes import Mode
from bridge.model.sessions import Session
from bridge.model.tasks import TaskScope
from bridge.policy.rules.denied import denied_paths
from bridge.policy.run_plan import plan_run
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox
from bridge.sandbox.processes import Child
from bridge.sandbox.trees import remove_tree

TIMEOUT = 300.0
MAX_OUTPUT_BYTES = 20_000

_ADVICE = "If you trust the hook and the code that it runs, choose to run the hooks unconfined."
_ESCAPE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")


def hooks_for(context: Context, run: Run, session: Session, choice: HookChoice) -> Hooks:
    """Its methods block, so they are for a thread."""

    def run_hook(call: HookCall) -> HookRun:
        return asyncio.run(_run(context, run, session, call, Approver.NOBODY if choice == "run" else Approver.PERSON))

    can_run = context.sandbox.available or choice == "unconfined"
    origin = Path(session.worktree.origin) if session.worktree else None
    return Hooks(run_hook if can_run else None, skip=choice == "skip", origin=origin)


def report_of(hooks: Hooks) -> str:
    """Lines to add to the notice of a commit."""
    lines = (
        f"\nThe {each.name} hook {'passed' if each.ok else 'failed'}.\n{each.output}".rstrip() for each in hooks.ran
    )
    return "\nHooks were skipped." if hooks.skip else "".join(lines)


async def _run(context: Context, run: Run, session: Session, call: HookCall, approver: Approver) -> HookRun:
    marks = {RUN_MARK: run.id}
    env = {name: value for name, value in Git.of_user(call.root, context.env).env.items() if name != "LC_ALL"}
    await ready(session.worktree, context.env)  # A hook runs the project's linters.
    env |= moved_variables(session, env)
    async with contextlib.AsyncExitStack() as stack:
        shell = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
        argv = [shell, "-c"]
        if context.sandbox.available:
            # The session's own sandbox will not do, since plan mode's overlay would hide the real files.
            folder = run.folder / "sandboxes" / f"hook-{secrets.token_hex(6)}"
            passed, limits = () if session.stranger else context.config.pass_env, context.config.limits
            sandbox = open_sandbox(context.sandbox, folder, context.env, marks, passed, lambda _: None, limits)
            stack.callback(remove_tree, folder)
            stack.push_async_callback(sandbox.end_commands, discard_overlay=True)
            places = context.places_of(session.model_copy(update={"cwd": str(call.root), "worker": None}))
            places = replace(places, scratch_folder=str(call.scratch))
            denied = denied_paths(context.facts_of(session, context.places_of(session)))
            # Whatever the session's mode, a hook gets what a command gets in `workspace`.
            decision = Decision(Effect.EXECUTE, Ruling.ALLOW, "hook", "", outside=tuple(call.needed), leaves=True)
            plan = plan_run(decision, Mode.WORKSPACE, approver, has_sandbox=True)
            argv = [await sandbox.wrapper_for(plan, places, Denied(denied.hidden, denied.frozen), advice=_ADVICE)]
        child = await Child.start(
            ["/bin/sh", "-c", 'exec "$@" </dev/null 2>&1', "sh", *argv, call.line, shell], env | marks, call.root
        )
        stack.push_async_callback(child.end)
        tasks = TaskScope()
        stack.push_async_callback(tasks.close)
        return await _outcome(call.name, child, tasks)


async def _outcome(name: str, child: Child, tasks: TaskScope) -> HookRun:
    output, length, note = b"", 0, ""

    async def read() -> None:
        nonlocal output, length
        while chunk := await child.stdout.read(1 << 16):
            output, length = (output + chunk)[-MAX_OUTPUT_BYTES:], length + len(chunk)

    # What a hook leaves running keeps the pipe open, and `wait` waits for the pipe.
    reading, deadline = tasks.spawn(read()), asyncio.get_running_loop().time() + TIMEOUT
    while child.process.returncode is None and not note:
        await asyncio.sleep(0.02)
        if asyncio.get_running_loop().time() > deadline:
            note = f"\n[bridge] The hook did not finish within {TIMEOUT:g} seconds, and was ended."
    ok = child.process.returncode == 0
    await child.end()
    with anyio.move_on_after(1):
        await reading.wait()
    cut = f"[bridge] The first {length - len(output):,} bytes are left out.\n" if length > len(output) else ""
    return HookRun(name=name, ok=ok, output=(cut + _ESCAPE.sub("", output.decode(errors="replace")) + note).strip())
