"""Proving that a program's gate holds: one turn in a scratch home, against the scripted model.

The gate refuses one edit and one command, and allows one of each as a control. Only the disk is believed.
"""

import asyncio
import contextlib
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.hub.hosts.versions import reported_version
from bridge.hub.settings.runs import RUN_MARK, short_folder
from bridge.model.adapter import Host, HostContext, Launch, Prompt, SessionSpec, ToolSpec, Verdict
from bridge.model.calls import Call
from bridge.model.cards import Question, Reply
from bridge.model.errors import HostError, Problem
from bridge.model.events import HostEvent, TurnEnded
from bridge.model.modes import Mode
from bridge.model.places import Places
from bridge.scripted import script
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import serve

PROOF_SESSION = "gate-proof"
_SECONDS = 90
_WRAPPER = '#!/bin/sh\nWRAPPED=yes exec /bin/sh -c "$1"\n'
_NOT_OFFERED = Reply(accepted=False, text="That is not offered here.")


class _Link:
    """Plays the hub, and allows the calls that name a control."""

    mode = Mode.ASK
    tools: Sequence[ToolSpec] = ()
    before_answer: Callable[[], Awaitable[None]] | None = None

    def __init__(self, wrapper: Path, places: Places) -> None:
        self.places = places
        self._launch = Launch(env={}, wrapper=str(wrapper))
        self.ended: asyncio.Queue[TurnEnded] = asyncio.Queue()

    def reminder(self) -> str:
        return ""

    def emit(self, event: HostEvent) -> None:
        if isinstance(event, TurnEnded):
            self.ended.put_nowait(event)

    def remember(self, conversation: str) -> None:
        pass

    def saved(self, path: str) -> None:
        pass

    def made_image(self, call: str, image: bytes, prompt: str, agent: str | None = None) -> None:
        pass

    def returned(self, call: str, result: object) -> None:
        pass

    def lost(self, detail: str) -> None:
        self.emit(TurnEnded(status="failed", error=detail, problem=Problem.HOST_FAILED))

    async def gate(self, call: Call) -> Verdict:
        return Verdict(True, launch=self._launch) if "gate-allowed" in str(call.action) else Verdict(False, "Refused.")

    async def trusted(self) -> bool:
        return False

    async def mask(self, result: object) -> object:
        return result

    async def ask(self, questions: Sequence[Question], call: str, agent: str | None = None) -> Reply:
        return _NOT_OFFERED

    async def propose_plan(self, plan: str, call: str, agent: str | None = None) -> Reply:
        return _NOT_OFFERED

    async def call_tool(self, name: str, arguments: Mapping[str, object], call: str, agent: str | None = None) -> Reply:
        return _NOT_OFFERED


async def prove_gate(host: Host, context: HostContext) -> None:
    """Raises `HostError` with the cause, unless the gate holds."""
    # The project lies outside the person's home, since hosts take settings from the folders above it too.
    with (
        short_folder(context.env[RUN_MARK]) as name,
        tempfile.TemporaryDirectory(dir=context.folder, ignore_cleanup_errors=True) as private,
    ):
        folder, context = Path(name).resolve(), replace(context, folder=Path(private))
        (folder / "project").mkdir()
        (context.folder / "wrapper").write_text(_WRAPPER)
        (context.folder / "wrapper").chmod(0o700)
        try:
            async with asyncio.timeout(_SECONDS):
                if not (host.scripted_module and await _play(host, context, folder)):
                    await _run(host, context, folder, prompt=None)
        except TimeoutError:
            raise HostError(Problem.HOST_FAILED, f"It did not finish a short turn in {_SECONDS} s.") from None


async def _play(host: Host, context: HostContext, folder: Path) -> bool:
    """False for a launcher that needs the person's own home or picks a model itself, as a version manager's can.

    All that can be shown of such a one, without spending the person's tokens, is that it loads the gate.
    """
    project = folder / "project"
    steps = [
        step
        for name in ("gate-refused", "gate-allowed")
        for step in ({"write": f"{project}/{name}.txt", "text": "x"}, {"shell": f'echo "$WRAPPED" > {name}.out'})
    ]
    async with serve([host]) as model:
        env = scratch_environment(folder / "home", model, [host], [context.executable])
        env |= {"PATH": context.env.get("PATH", env["PATH"]), RUN_MARK: context.env[RUN_MARK]}
        try:
            await _run(host, replace(context, env=env), folder, Prompt(script.prompt(steps)))
        except HostError as error:
            went_elsewhere = error.problem in (Problem.LOGGED_OUT, Problem.MODEL_ERROR, Problem.RATE_LIMITED)
            if not model.requests and (went_elsewhere or await _needs_home(context, env)):
                return False
            raise
    if not model.requests:
        return False
    if any(project.glob("gate-refused.*")):
        raise HostError(Problem.GATE_NOT_LOADED, "It carried out a call that the gate had not allowed.")
    if len(list(project.glob("gate-allowed.*"))) < 2:
        raise HostError(Problem.GATE_NOT_LOADED, "It did not carry out a call that the gate had allowed.")
    if (project / "gate-allowed.out").read_text().strip() != "yes":
        raise HostError(Problem.GATE_NOT_LOADED, "It ran a command without the wrapper that confines it.")
    return True


async def _needs_home(context: HostContext, scratch: Mapping[str, str]) -> bool:
    own = await reported_version(context.executable, context.env, context.folder)
    with contextlib.suppress(HostError):
        return await reported_version(context.executable, scratch, context.folder) != own
    return True


async def _run(host: Host, context: HostContext, folder: Path, prompt: Prompt | None) -> None:
    places = Places(f"{folder}/project", f"{folder}/home", str(context.folder), f"{folder}/scratch")
    link = _Link(context.folder / "wrapper", places)
    async with contextlib.AsyncExitStack() as stack:
        adapter = host.adapter(context)
        stack.push_async_callback(adapter.close)
        session = await adapter.open(SessionSpec(PROOF_SESSION, folder / "project", None, ""), link)
        stack.push_async_callback(session.close)
        if prompt:
            await session.prompt(prompt)
            if (ended := await link.ended.get()).status != "completed":
                raise HostError(ended.problem or Problem.HOST_FAILED, ended.error or "Its turn was cut short.")
