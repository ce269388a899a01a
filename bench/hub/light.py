"""A hub with a light host, for load that no real host can make on one machine. It prints its port."""

import asyncio
import json
import sys
import time
from pathlib import Path

from bridge.cli.signals import asked_to_end
from bridge.hub.hub import open_hub
from bridge.model.calls import Call, Edit, FileChange, Read, Shell
from bridge.model.events import TextDelta, ToolFinished
from bridge.server.app import bind, serving
from tests.support.api import TOKEN
from tests.support.fake_host import FakeAdapter, FakeSession, fake_context

ACTIONS = {
    "read": lambda path: Read((path,)),
    "edit": lambda path: Edit((FileChange(path, content="new\n"),)),
    "shell": Shell,
}


class LightSession(FakeSession):
    async def prompt(self, prompt):
        order = json.loads(prompt.text)
        self.work = asyncio.create_task(self._relay(**order) if "socket" in order else self._stream(**order))

    async def _stream(self, begin, count, gap):
        """Each delta carries the time at which it was due, so that a hub which falls behind cannot hide it."""
        for number in range(count):
            due = begin + number * gap
            await asyncio.sleep(due - time.time())
            self.link.emit(TextDelta(message="m", text=f"@{due:.6f} "))
        self.end()

    async def _relay(self, socket):
        """Takes calls as lines on a socket, as a real host's hook sends them."""
        reader, writer = await asyncio.open_unix_connection(socket)
        async for line in reader:
            call, kind, subject = json.loads(line)
            verdict = await self.link.gate(Call(call, kind, ACTIONS[kind](subject)))
            writer.write(json.dumps([verdict.allowed, verdict.reason]).encode() + b"\n")
            await writer.drain()
            if verdict.launch and verdict.launch.wrapper:  # as its launcher would
                Path(verdict.launch.wrapper).with_suffix(".order").unlink()
            self.link.emit(ToolFinished(call=call, ok=True, output=""))
        writer.close()
        self.end()


class LightAdapter(FakeAdapter):
    async def open(self, spec, link):
        return LightSession(self, spec, link)


async def main(folder, sandbox):
    ending = asked_to_end()
    with bind("127.0.0.1", 0) as listener:
        context = fake_context(folder, LightAdapter(), sandbox=sandbox)
        async with open_hub(context) as hub, serving(hub, listener, TOKEN):
            print(listener.getsockname()[1], flush=True)
            await ending.wait()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
