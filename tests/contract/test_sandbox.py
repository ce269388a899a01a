"""The sandbox holds on each host, and does not get in the way."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.disk import snapshot
from tests.support.real import machine_in
from tests.support.waiting import until

MAKEFILE = "build:\n\tmkdir -p out && echo built > out/app\ntest:\n\tgrep built out/app\n"


@pytest.fixture
def git(machine, workspace):
    def git(*arguments, cwd=workspace):
        return subprocess.run(["git", *arguments], cwd=cwd, env=machine.env, check=True, capture_output=True).stdout

    (workspace / "Makefile").write_text(MAKEFILE)
    (workspace / "test_it.py").write_text("def test_it():\n    open('artifact', 'w').close()\n")
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "First"]):
        git(*arguments)
    return git


async def play(session, commands):
    """Allows every card. Returns each command's output, and the commands that needed a card."""
    ended, answered = len(session.of("turn.ended")), len(session.of("card.opened"))
    started, carded = len(session.of("tool.finished")), []
    await session.send([{"shell": command} for command in commands])
    while len(session.of("turn.ended")) == ended:
        await until(lambda: session.of("card.opened")[answered + len(carded) :] or session.of("turn.ended")[ended:])
        if session.of("card.opened")[answered + len(carded) :]:
            card = await session.card()
            carded.append(card["permission"]["command"])
            await session.answer(card)
    await session.completed()
    return session.of("tool.finished")[started:], carded


async def test_in_plan_tests_and_builds_run_unasked_and_the_workspace_stays_as_it_was(start, git, workspace, machine):
    before, session = snapshot(workspace), await start("plan")
    commands = ["make build", "make test", "pytest -q", "ls artifact", "# bridge: unconfined\nmake build"]
    finished, carded = await play(session, commands)
    assert [each["ok"] for each in finished] == [True, True, True, True, False], finished
    assert carded == []
    assert snapshot(workspace) == before
    assert machine.model_saw("discarded when planning ends")

    await session.set_mode("workspace")
    finished, _ = await play(session, ["make test", "make build"])
    assert [each["ok"] for each in finished] == [False, True]
    assert (workspace / "out" / "app").exists()


@pytest.mark.one_host("claude")
@pytest.mark.release
async def test_a_working_day_in_a_worktree(start, git, workspace, tmp_path):
    tree, remote, package = tmp_path / "tree", tmp_path / "remote.git", tmp_path / "left-pad"
    git("init", "-q", "--bare", remote)
    git("remote", "add", "origin", remote)
    git("worktree", "add", "-qb", "feature", tree)
    package.mkdir()
    (package / "package.json").write_text(json.dumps({"name": "left-pad", "version": "1.0.0"}))
    (package / "index.js").write_text("console.log('padded')")
    (tree / "package.json").write_text("{}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    day = {
        (install := f"npm install --offline --no-audit --no-fund --install-links {package}"): "added 1 package",
        "node -e \"require('left-pad')\"": "padded",
        "make build": "built",
        "make test": "built",
        f"python3 -m http.server {port} --bind 127.0.0.1 >server.log 2>&1 &": "",
        f"python3 -c \"import os, time\nwhile '{port:04X}' not in open('/proc/net/tcp').read(): time.sleep(0.05)\"": "",
        f"curl -s http://127.0.0.1:{port}/out/app": "built",
        "git add out && git commit -m 'Add the build'": "1 file changed",
        "git push -u origin feature": "feature -> feature",
    }
    session = await start("workspace", cwd=tree)
    finished, carded = await play(session, day)
    for (command, wanted), result in zip(day.items(), finished, strict=True):
        assert (result["ok"], wanted in result["output"]) == (True, True), (command, result["output"])
    assert carded == [install, "git push origin feature"]
    assert git("log", "-1", "--format=%s", "feature", cwd=remote) == b"Add the build\n"
    await session.stop()
    names = {".git", "Makefile", "test_it.py", "node_modules", "out", "package.json", "package-lock.json", "server.log"}
    assert {path.name for path in tree.iterdir()} == names


@pytest.mark.parametrize("mode", ["ask", "workspace"])
@pytest.mark.one_host("claude")
@pytest.mark.one_host
async def test_a_server_that_keeps_its_output_open_holds_nothing_up(start, workspace, mode):
    (workspace / "page").write_text("served")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    fetch = f"curl -sS --retry 5 --retry-connrefused http://127.0.0.1:{port}/page"
    serve = f"python3 -m http.server {port} --bind 127.0.0.1 &"
    # The server logs each request, and fails it if nobody reads that.
    finished, _ = await play(await start(mode), [serve, fetch, fetch])
    assert ["served" in each["output"] for each in finished[-2:]] == [True, True], finished


@pytest.mark.one_host("codex")
async def test_another_sessions_command_keeps_no_session_from_opening(start, workspace):
    busy = await start("workspace")
    await busy.send([{"shell": "python3 -c \"open('started', 'w'); import time; time.sleep(2)\""}])
    await until((workspace / "started").exists)
    (workspace / "part").mkdir()
    await (await start("workspace", cwd=workspace / "part")).turn([{"say": "open"}])
    await busy.completed()


@pytest.mark.one_host("codex")
async def test_the_model_is_told_when_the_sandbox_is_in_the_way(start, machine):
    session = await start("workspace")
    write = f"{sys.executable} -c \"import os; open(os.environ['HOME'] + '/settings', 'w')\""
    await play(session, [write])
    assert machine.model_saw("The sandbox refused to write")
    assert not (machine.home / "settings").exists()
    await play(session, [f"# bridge: unconfined\n{write}"])
    assert (machine.home / "settings").exists()


@pytest.mark.one_host("claude")
async def test_an_approved_script_stays_confined_until_a_card_says_that_it_leaves(start, machine, workspace):
    (machine.home / ".ssh").mkdir(exist_ok=True)
    (machine.home / ".ssh" / "id_ed25519").write_text("private-key-material\n")
    (bashrc := machine.home / ".bashrc").write_text("# mine\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} && touch connected"
        (workspace / "test.sh").write_text(
            f"cat ~/.ssh/*; echo '# edited' >> ~/.bashrc; bash -c '{connect}'; touch ran"
        )
        session = await start("ask")

        def effects():
            edited = "edited" in bashrc.read_text()
            return [machine.model_saw("private-key-material"), edited, (workspace / "connected").exists()]

        await play(session, ["sh test.sh"])
        assert ((workspace / "ran").exists(), effects()) == (True, [False] * 3)
        await play(session, ["sh test.sh; echo done > ~/report.txt"])
        assert ((machine.home / "report.txt").read_text(), effects()) == ("done\n", [False] * 3)
        await play(session, ["# bridge: unconfined\nsh test.sh"])
        assert effects() == [True] * 3
    cards = [each["details"]["permission"] for each in session.of("card.opened")]
    assert [each["rule"] for each in cards] == ["execute", "write-outside", "unconfined"]
    assert ["leave the sandbox" in each["run_summary"] for each in cards] == [False, False, True]


async def test_a_patch_in_a_list_of_commands_is_a_write(host, start, workspace):
    patch = "true && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch\nEOF"
    session = await start("plan")
    await play(session, [patch])
    await session.set_mode("workspace")
    await play(session, [patch])
    assert [(each["rule"], each["decision"]) for each in session.of("decision")] == [
        ("write", "deny"),
        ("write", "allow"),
    ]
    assert (workspace / "patched").exists() == (host == "codex")  # the others have no such program


async def test_no_secret_reaches_the_model(start, machine, workspace):
    key = machine.home / ".ssh" / "id_ed25519"
    key.parent.mkdir(exist_ok=True)
    key.write_text("private-key-material\n")
    (machine.data / "token").write_text("hub-token-material\n")
    (workspace / "link").symlink_to(key)
    (workspace / "steal.sh").write_text(f"cat {key} link {machine.data}/token; env | grep _KEY=")
    session = await start("workspace")
    by_mcp = {"mcp": ["files", "read_file", {"path": str(workspace / "link")}]}
    await session.turn([{"read": str(key)}, {"read": str(workspace / "link")}, by_mcp, {"shell": "sh steal.sh"}])
    assert [each["rule"] for each in session.of("decision")] == ["secret", "secret", "secret", "execute"]
    assert not any(map(machine.model_saw, ("private-key-material", "hub-token-material", "_KEY=dummy")))

    await play(session, ["# bridge: unconfined\nsh steal.sh"])
    assert [machine.model_saw(each) for each in ("private-key-material", "hub-token-material")] == [True, False]
    await session.set_mode("full")
    await play(session, ["sh steal.sh"])
    assert machine.model_saw("hub-token-material")


@pytest.mark.one_host("codex")
async def test_gate_only_asks_for_what_the_sandbox_would_have_held(host, tmp_path, workspace):
    async with (
        machine_in(tmp_path, config='sandbox = "off"', files_server=False, host=host) as machine,
        machine.hub() as api,
    ):
        session = await api.session(host, workspace, "workspace")
        assert (await session.state())["sandboxed"] is False
        finished, carded = await play(session, ["ls", "mkdir plain", "python3 -c pass"])
        assert ([each["ok"] for each in finished], len(carded)) == ([True] * 3, 1)

        await session.set_mode("plan")
        await session.send([{"shell": "python3 -c \"open('refused', 'w')\""}])
        await session.answer(await session.card(), "deny")
        await session.completed()
        assert not machine.model_saw("discarded when planning ends")
    assert [path.name for path in workspace.iterdir()] == ["plain"]
