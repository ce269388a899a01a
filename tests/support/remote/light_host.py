"""The host `light`, which has no process and plays a prompt's script itself, so that many hubs fit on one machine.

It knows the steps `shell`, `write`, `say` and `stream`, and repeats a prompt that has no script.
"""

import asyncio
import contextlib
import secrets
from pathlib import Path

from bridge.model.adapter import Host, HostPaths
from bridge.model.calls import Call, Edit, FileChange, Shell, Unknown
from bridge.model.events import Message, TextDelta, ToolFinished, TurnEnded
from bridge.model.handback import Resumption
from bridge.scripted import script


class LightSession:
    version = "1.0.0"

    def __init__(self, spec, link, env):
        self._spec, self._link, self._env = spec, link, env
        self._turn = None

    async def prompt(self, prompt):
        self._link.remember(self._spec.id)
        self._turn = asyncio.create_task(self._play(script.find(prompt.text) or [{"say": prompt.text}]))

    async def _play(self, steps):
        for step in steps:
            await (self._say(step) if script.is_answer(step) else self._call(step))
        self._link.emit(TurnEnded(status="completed"))

    async def _say(self, step):
        id, text = secrets.token_hex(4), ""
        async for piece in script.pieces(step):
            self._link.emit(TextDelta(message=id, offset=len(text), text=piece))
            text += piece
        self._link.emit(Message(id=id, role="assistant", text=text))

    async def _call(self, step):
        id = secrets.token_hex(4)
        if "shell" in step:
            call = Call(id, "Shell", Shell(step["shell"]), {"command": step["shell"]})
        else:
            call = Call(id, "Write", Edit((FileChange(step["write"], step["text"]),)), step)
        if not (verdict := await self._link.gate(call)).allowed:
            return
        if "shell" in step:
            ok, output = await self._run(verdict.launch.shell_line(step["shell"]))
        else:
            Path(self._spec.cwd, step["write"]).write_text(step["text"])
            ok, output = True, ""
        self._link.emit(ToolFinished(call=id, ok=ok, output=output))

    async def _run(self, line):
        streams = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
        process = await asyncio.create_subprocess_exec(
            "bash", "-c", f"exec 2>&1; {line}", cwd=self._spec.cwd, env=self._env, **streams
        )
        output, _ = await process.communicate()
        return process.returncode == 0, output.decode(errors="replace")

    async def interrupt(self, spared=()):
        if self._turn and not self._turn.done():
            await self.close()
            self._link.emit(TurnEnded(status="stopped"))

    async def close(self):
        if self._turn and self._turn.cancel():
            with contextlib.suppress(asyncio.CancelledError):
                await self._turn

    async def steer(self, prompt):
        return False

    async def choose(self, model, effort, agent):
        return True

    async def mode_changed(self):
        pass

    def suits(self, mode):
        return True


class LightAdapter:
    def __init__(self, context):
        self._env = context.env

    async def open(self, spec, link):
        return LightSession(spec, link, self._env)

    async def logged_in(self):
        return True

    async def models(self):
        return []

    async def agents(self):
        return []

    async def why_no_images(self, model):
        return None

    async def hand_back(self, conversation):
        return Resumption(("--resume", conversation))

    async def delete(self, conversation):
        pass

    async def close(self):
        pass


HOST = Host(
    name="light",
    title="Light",
    npm_package="light-host",
    tested_version="1.0.0",
    login_command="light login",
    control_files=(),
    paths=lambda env: HostPaths(),
    read_packet=lambda packet: Call("c", "Tool", Unknown("light")),
    adapter=LightAdapter,
    scripted_module="",
)
