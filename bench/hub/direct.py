"""Each host driven with no hub: the least client that can hold a turn. Each gives `turn(text, on_delta)`."""

import asyncio
import contextlib
import itertools
import json
import os
import re
import signal

import aiohttp

from tests.support.hosts import program

PIPE = asyncio.subprocess.PIPE


@contextlib.asynccontextmanager
async def _process(host, arguments, env, cwd):
    process = await asyncio.create_subprocess_exec(
        *(program(host), *arguments.split()),
        env=env,
        cwd=cwd,
        stdin=PIPE,
        stdout=PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        limit=1 << 24,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


def _send(process, frame):
    process.stdin.write(json.dumps(frame).encode() + b"\n")


@contextlib.asynccontextmanager
async def claude(env, cwd):
    options = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages"
    async with _process("claude", options, env, cwd) as process:

        async def turn(text, on_delta):
            _send(process, {"type": "user", "message": {"role": "user", "content": text}})
            while (frame := json.loads(await process.stdout.readline()))["type"] != "result":
                on_delta(frame.get("event", {}).get("delta", {}).get("text", ""))

        yield turn


@contextlib.asynccontextmanager
async def codex(env, cwd):
    numbers = itertools.count(1)
    async with _process("codex", "app-server", env, cwd) as process:

        async def request(method, params):
            _send(process, {"id": (number := next(numbers)), "method": method, "params": params})
            while (frame := json.loads(await process.stdout.readline())).get("id") != number:
                pass
            return frame["result"]

        await request("initialize", {"clientInfo": {"name": "bench", "version": "0"}})
        _send(process, {"method": "initialized"})
        settings = {"cwd": str(cwd), "approvalPolicy": "never", "sandbox": "danger-full-access"}
        thread = (await request("thread/start", settings))["thread"]["id"]

        async def turn(text, on_delta):
            await request("turn/start", {"threadId": thread, "input": [{"type": "text", "text": text}]})
            while (frame := json.loads(await process.stdout.readline())).get("method") != "turn/completed":
                if frame.get("method") == "item/agentMessage/delta":
                    on_delta(frame["params"]["delta"])

        yield turn


@contextlib.asynccontextmanager
async def opencode(env, cwd):
    async with _process("opencode", "serve --port 0", env, cwd) as process:
        while not (url := re.search(rb"http://127\S+", await process.stdout.readline())):
            pass
        timeout = aiohttp.ClientTimeout(total=None)
        async with (
            aiohttp.ClientSession(url[0].decode(), timeout=timeout, read_bufsize=1 << 22) as http,
            http.get("/event") as events,
        ):
            session = (await (await http.post("/session", json={"title": "bench"})).json())["id"]

            async def turn(text, on_delta):
                body = {"parts": [{"type": "text", "text": text}]}
                (await http.post(f"/session/{session}/prompt_async", json=body)).release()
                answered = False
                async for line in events.content:
                    event = json.loads(line[5:]) if line.startswith(b"data:") else {"type": ""}
                    if event["type"] == "message.part.delta":
                        answered = True
                        on_delta(event["properties"]["delta"])
                    elif event["type"] == "session.idle" and answered:
                        return

            yield turn


DRIVERS = {"claude": claude, "codex": codex, "opencode": opencode}
