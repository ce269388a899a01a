"""The `bridge` program, run as a person or a script runs it."""

import asyncio
import contextlib
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pexpect

from tests.support.api import api_at

BRIDGE = str(Path(sys.executable).with_name("bridge"))
PIPE = asyncio.subprocess.PIPE


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


async def bridge(env, *arguments, stdin="", program=BRIDGE, cwd="/", **how):
    process = await asyncio.create_subprocess_exec(
        program, *map(str, arguments), env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=PIPE, **how
    )
    out, err = await process.communicate(stdin.encode() if isinstance(stdin, str) else stdin)
    return Result(process.returncode, out.decode(), err.decode())


@contextlib.asynccontextmanager
async def served(env, *options, program=BRIDGE, open_browser=False, **how):
    """A `bridge serve` process, and a client of it."""
    options = options if open_browser else ("--no-open", *options)
    process = await asyncio.create_subprocess_exec(
        program, "serve", "--port", "0", *options, env=env, cwd="/", stdout=PIPE, **how
    )
    try:
        printed = ""
        while not (link := re.search(r"(http://127\.0\.0\.1:\d+)/#token=(\S+)", printed)):
            line = await process.stdout.readline()
            assert line, printed
            printed += line.decode()
        async with api_at(*link.groups()) as api:
            api.process, api.printed, api.token = process, printed, link[2]
            yield api
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()


class Screen:
    """`bridge` on a terminal."""

    def __init__(self, env, *arguments):
        env = env | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(BRIDGE, list(map(str, arguments)), env=env, encoding="utf-8", dimensions=(50, 500))

    async def shows(self, text):
        await asyncio.to_thread(self.child.expect_exact, text, 90)

    def type(self, text):
        self.child.send(text + "\r")

    async def exit_code(self):
        await asyncio.to_thread(self.child.expect, pexpect.EOF, 90)
        return self.child.wait()

    def close(self):
        self.child.close(force=True)
