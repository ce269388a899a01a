"""A sandbox for one run of a project's own command, with the proxy.

The session's own will not do. Its mode may give more or less, and its commands have left things in its /tmp, its
scratch folder and its caches.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.hub.checkouts.placing import new_id
from bridge.hub.gate.own_calls import OwnCalls, Ran, run_launched
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.kept_output import KeptOutput
from bridge.hub.journal.live_output import UNPRINTABLE
from bridge.hub.machine.worktree_variables import for_a_plans_copy, moved_variables
from bridge.hub.network.ports import port_variables
from bridge.hub.network.provider import Network
from bridge.hub.network.registries import Registries
from bridge.hub.network.surroundings import Surroundings
from bridge.hub.settings.runs import RUN_MARK, Run
from bridge.model.adapter import Launch, Verdict
from bridge.model.calls import Call, Shell
from bridge.model.decisions import Approver, Decision, Effect, Ruling
from bridge.model.modes import Mode
from bridge.policy.control import refused_settings
from bridge.policy.decide import decide
from bridge.policy.rules.denied import denied_paths
from bridge.policy.run_plan import plan_run
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox
from bridge.sandbox.provision import AllowedCommand, Provision
from bridge.sandbox.trees import remove_tree

_ALLOWED = Decision(Effect.EXECUTE, Ruling.ALLOW, "project", "", mode_allows=True)
_ADVICE = "The project's setup and check always run in the sandbox."
_NOBODY_IS_ASKED = "A check opens no cards. The user can allow the domain with a rule."


@dataclass(frozen=True, slots=True)
class CheckSandbox:
    scratch: Path
    run: Callable[[str, str, str, float], Awaitable[Ran]]
    """Takes the call's id, the command, its folder and its seconds. Cancel it only once."""
    objection: Callable[[str, str], str | None]
    """Why an agent could not run a command in a folder with no card. Blocks."""


@contextlib.asynccontextmanager
async def confinement(journal: Journal, calls: OwnCalls, run: Run, throwaway: bool) -> AsyncIterator[CheckSandbox]:
    """Its commands get what those of `workspace` would, or with `throwaway` those of `plan`."""
    # With a name like a session's, what a crash leaves of it is pruned as that of a lost session.
    context, gate, name = calls.context, calls.gate, new_id()
    mode, marks = Mode.PLAN if throwaway else Mode.WORKSPACE, {RUN_MARK: run.id}
    plan = plan_run(_ALLOWED, mode, Approver.NOBODY, has_sandbox=True)
    folder, provided, scratch = (
        run.folder / "sandboxes" / name,
        run.folder / "provided" / name,
        context.data.scratch(name),
    )
    passed, limits = () if journal.state.stranger else context.config.pass_env, context.config.limits
    async with contextlib.AsyncExitStack() as stack:
        for each in (folder, provided, scratch):
            stack.push_async_callback(asyncio.to_thread, remove_tree, each)
        scratch.mkdir(mode=0o700, parents=True)
        places = replace(await asyncio.to_thread(context.places_of, journal.state), scratch_folder=str(scratch))
        sandbox = open_sandbox(context.sandbox, folder, context.env, marks, passed, lambda _: None, limits)
        sandbox.control.review_settings = refused_settings
        if not throwaway and calls.commands.set_aside:
            sandbox.control.on_set_aside = calls.commands.set_aside.take

        async def pass_request(call: Call) -> Verdict:
            decision = decide(call.action, mode, around.facts())
            if decision.ruling is Ruling.ASK and not throwaway:
                return await gate.pass_request(call)
            reason = _NOBODY_IS_ASKED if decision.ruling is Ruling.ASK else decision.reason
            return Verdict(decision.ruling is Ruling.ALLOW, reason)

        around = Surroundings(
            journal,
            context,
            provided,
            lambda: context.facts_of(journal.state, places),
            pass_request,
            lambda: sandbox.ports,
            gate.keys.holds_key,
        )
        network = Network(around)
        providers = (network, Registries(network))
        stack.push_async_callback(network.end)
        stack.push_async_callback(sandbox.end_commands, discard_overlay=True)
        await gate.keys.refresh()
        own_ports = await asyncio.to_thread(port_variables, context, journal.state)
        env = {**context.env, **moved_variables(journal.state, context.env), **marks, "PYTHONUNBUFFERED": "1"}
        env |= {name: str(port) for name, port in own_ports.items()}
        env |= for_a_plans_copy(places, env) if throwaway and not context.sandbox.program else {}
        # `CI` keeps test runners from watching for changes, and from writing the snapshots that are missing.
        env |= {"CI": "1"} if throwaway else {}

        async def run_command(id: str, command: str, cwd: str, seconds: float) -> Ran:
            call = Call(id, "Shell", Shell(command), {"command": command})
            allowed = AllowedCommand(call, plan, mode, places, cell_root=sandbox.cell_root)
            provision = Provision.joined([await each.provide(allowed) for each in providers])
            found = await asyncio.to_thread(denied_paths, around.facts())
            denied, ports = Denied(found.hidden, found.frozen), calls.commands.granted_ports()
            wrapper = await sandbox.wrapper_for(plan, places, denied, ports, provision, advice=_ADVICE)
            output = calls.transcript.outputs.open(id, None)
            launch = gate.keys.filtered(Launch({}, wrapper), call, _ALLOWED, output, KeptOutput())
            ran = await run_launched(command, launch, env, cwd, seconds)
            # The journal masks this again, since taking an escape sequence out can join the halves of a value.
            return replace(ran, output=UNPRINTABLE.sub("", ran.output))

        def objection(command: str, cwd: str) -> str | None:
            # `plan` refuses a plain write only so that no agent takes it to last. Its scripts can make the same one.
            found = [decide(Shell(command, cwd=cwd), each, around.facts()) for each in (mode, Mode.WORKSPACE)]
            return None if any(each.ruling is Ruling.ALLOW for each in found) else found[-1].reason

        yield CheckSandbox(scratch, run_command, objection)
