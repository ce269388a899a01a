"""The real sandbox behind the real gate. The test starts each allowed command itself, as a host would."""

import asyncio
import fcntl
import itertools
import os
import subprocess
import tempfile
from dataclasses import dataclass

import pytest

from tests.support.fake_host import fake_context
from tests.support.waiting import until


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.invalid\n")
    return tmp_path / "home"


@pytest.fixture
def context(tmp_path, fake, home):
    context = fake_context(tmp_path, fake, sandbox="auto", pass_env=["WANTED_TOKEN"])
    assert context.sandbox.available, context.sandbox
    return context


@pytest.fixture
def git(context, workspace):
    def git(*arguments, cwd=workspace):
        done = subprocess.run(["git", *arguments], cwd=cwd, env=context.env, check=True, capture_output=True, text=True)
        return done.stdout

    (workspace / "tracked").write_text("one\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        git(*arguments)
    return git


@dataclass
class Ran:
    code: int
    output: str
    carded: bool


class Shell:
    def __init__(self, session, agent, env):
        self.session, self.agent, self.env = session, agent, dict(env)
        self._ids = itertools.count()

    async def verdict(self, command):
        """Any card is allowed."""

        def asking():  # A card for what an earlier command set aside can open at any time.
            cards = self.session.api.hub.cards()
            return [card for card in cards if getattr(card.permission, "tool", "") != "set-aside"]

        cards = len(asking())
        waiting = self.agent.call(command, id=f"c{next(self._ids)}")
        await until(lambda: waiting.done() or len(asking()) > cards)
        if carded := not waiting.done():
            await self.session.api.ok("POST", f"cards/{asking()[-1].id}", {"answer": "allow"})
        assert (await waiting).allowed, waiting.result().reason
        return waiting.result(), carded

    async def start(self, verdict, command):
        with tempfile.TemporaryFile() as output:
            fcntl.fcntl(output, fcntl.F_SETFL, os.O_APPEND)  # A launcher that stands by takes no other file.
            argv = ("bash", "-c", verdict.launch.shell_line(command))
            options = {"cwd": self.agent.spec.cwd, "env": self.env, "stdin": subprocess.DEVNULL}
            process = await asyncio.create_subprocess_exec(*argv, stdout=output, stderr=output, **options)
            code = await process.wait()
            output.seek(0)
            return code, output.read().decode()

    async def __call__(self, command):
        verdict, carded = await self.verdict(command)
        return Ran(*await self.start(verdict, command), carded)

    async def script(self, text):
        """Runs shell code that the classifier cannot see into, so that only the kernel stands in its way."""
        self.env["SCRIPT"] = text
        return await self('eval "$SCRIPT"')


@pytest.fixture
def shell_in(api, fake, context, workspace):
    async def shell_in(mode, cwd=workspace):
        prompts = sum(len(each.prompts) for each in fake.sessions)
        session = await api.session("fake", cwd, mode)
        await session.send("begin")
        return Shell(session, await fake.prompted(prompts + 1), context.env)

    return shell_in
