"""What the daily commands do when a person leaves out what is obvious."""

import io
import sys
from pathlib import Path

import pytest

from bridge.cli import changes, sessions
from bridge.cli.attach import usual_host
from bridge.cli.tables import print_table
from bridge.model.errors import Conflict, InvalidInput
from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN
from tests.support.repository import make_repository


async def test_a_worktree_is_listed_and_found_by_its_project(api, context, workspace, monkeypatch, capsys):
    async def printed(command):
        assert await command == 0
        return capsys.readouterr().out

    make_repository(workspace)
    (workspace / "below").mkdir()
    monkeypatch.setenv("BRIDGE_HOME", str(context.data.root))
    monkeypatch.chdir(workspace / "below")
    plain = await api.ok("POST", "sessions", {"host": "fake", "cwd": str(workspace)})
    copy = await api.ok("POST", "sessions", {"host": "fake", "cwd": str(workspace), "worktree": True})
    await api.ok("POST", "sessions", {"host": "fake", "cwd": str(workspace.parent)})
    with sole_server(context.data):
        announce(context.data, Address(api.url, TOKEN))
        assert "idle (worktree)" in await printed(sessions.list_sessions(False))
        Path(copy["cwd"], "a.txt").write_text("two\n")
        listed = await printed(sessions.list_sessions(False))
        assert ("idle (to review)" in listed, "worktrees" in listed) == (True, False)
        assert await printed(changes.diff(None, {}, True, False)) == "modified a.txt (+1 -1)\n"
        with pytest.raises(Conflict, match=f"bridge commit -m MESSAGE {plain['id']}"):
            await changes.merge(plain["id"], {}, False)
        with pytest.raises(Conflict, match="--force"):
            await changes.discard(copy["id"], False)
        await printed(changes.merge(copy["id"], {}, False))
        assert "idle (merged)" in await printed(sessions.list_sessions(False))
        for route, body, is_undone in (("rewind", {"merge": True}, True), ("rewind/undo", {}, False)):
            await api.ok("POST", f"sessions/{copy['id']}/{route}", body)
            assert ("taken back" in await printed(changes.diff(copy["id"], {}, True, False))) == is_undone


async def test_a_new_session_gets_the_last_host_or_the_only_one():
    class Hub:
        def __init__(self, installed, *used):
            hosts = [{"name": name, "installed": name in installed} for name in "abc"]
            begun = [{"host": name.lower(), "worker": name.isupper(), "created_at": n} for n, name in enumerate(used)]
            self.answer = {"hosts": hosts, "sessions": begun}

        async def call(self, method, path):
            return self.answer

    assert [await usual_host(hub) for hub in (Hub("b"), Hub("ab", "a", "b", "A", "c"))] == ["b", "b"]
    with pytest.raises(InvalidInput, match="--host: a, b"):
        await usual_host(Hub("ab"))
    with pytest.raises(Conflict, match="No host is installed"):
        await usual_host(Hub(""))


@pytest.mark.parametrize(("columns", "header"), [(80, "ID USED MODE TITLE"), (36, "ID MODE TITLE"), (10, "ID TITLE")])
def test_a_narrow_terminal_loses_the_columns_that_matter_least(monkeypatch, columns, header):
    monkeypatch.setattr(sys, "stdout", screen := io.StringIO())
    screen.isatty = lambda: True
    monkeypatch.setenv("COLUMNS", str(columns))
    print_table(("ID", "USED", "MODE", "TITLE"), [("a1", "100 tokens", "ask", "Fix it")], ("USED", "MODE"))
    assert [name for name in ("ID", "USED", "MODE", "TITLE") if name in screen.getvalue()] == header.split()
