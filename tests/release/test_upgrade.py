"""A person's upgrade: 0.1.0's own code, from git's history, begins the work, and this version carries it on."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.scripted.script import prompt
from tests.support.api import SessionApi
from tests.support.cli import served
from tests.support.hosts import ROOT
from tests.support.real import machine_in
from tests.support.repository import make_repository
from tests.support.telegram_server import TelegramServer
from tests.support.waiting import until

RELEASED = "8d2372a"
CHANNEL = "chat/channels/telegram"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The program `bridge` as it was released."""
    top = tmp_path_factory.mktemp("released")
    subprocess.run(
        ["tar", "-xC", top], input=subprocess.check_output(["git", "archive", RELEASED], cwd=ROOT), check=True
    )
    folders = [str(top / each) for each in ("", "adapters", "playbooks", "web")]
    start = f"import sys; sys.path[:0] = {folders}; import bridge; assert bridge.__file__.startswith({str(top)!r})"
    command = shlex.join([sys.executable, "-c", f"{start}; from bridge.cli.main import main; main()"])
    (program := top / "program").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    return str(program)


async def _ask(phone, answer):
    phone.say(prompt([{"say": answer}]))
    await until(lambda: any(answer in each.text for each in phone.received), 120)


@pytest.mark.release
@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
async def test_an_unmerged_worktree_and_a_chat_carry_on(tmp_path, released, host):
    (project := tmp_path / "project").mkdir()
    make_repository(project)
    config = f'[chat]\nhost = "{host}"\ncwd = "{project}"\n'
    async with machine_in(tmp_path, config=config) as machine, TelegramServer(seconds_between_messages=0) as telegram:
        phone = telegram.phone(42)
        async with served(machine.env, program=released) as api:
            session = await api.session(host, project, "workspace", worktree=True)
            worktree = Path((await session.state())["cwd"])
            await session.turn([{"shell": "echo before > before.txt"}, {"say": "An answer from before."}])
            await api.ok("POST", "rules", {"decision": "deny", "kind": "read", "pattern": "keys/"})
            await api.ok("PUT", CHANNEL, {name: telegram.settings[name] for name in ("token", "api_url")})
            phone.say((await api.ok("POST", f"{CHANNEL}/pairing"))["pairing"]["code"])
            await phone.next()
            await _ask(phone, "A reply from before")
            ids = {each["id"] for each in (await api.ok("GET", "sessions"))["sessions"]}
        assert (worktree / "before.txt").exists()
        assert not (project / "before.txt").exists()

        async with served(machine.env) as api:
            session = SessionApi(api, session.id)
            await session.completed()  # The stream begins with the earlier turn.
            await session.turn([{"shell": "cat before.txt > after.txt"}])
            assert "An answer from before." in machine.last_request()
            await api.ok("POST", f"sessions/{session.id}/merge", {"message": "Carry on"})
            assert [(project / name).read_text() for name in ("before.txt", "after.txt")] == ["before\n"] * 2

            await _ask(phone, "A reply from after")
            assert "A reply from before" in machine.last_request()
            assert sum("A reply from before" in each.text for each in phone.received) == 1
            assert {each["id"] for each in (await api.ok("GET", "sessions"))["sessions"]} == ids
            assert [each["pattern"] for each in (await api.ok("GET", "rules"))["rules"]] == ["keys/"]
