"""Run plans, carried out with a copy, a keeper and variables in place of namespaces."""

import asyncio
import os
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from bridge.hub.network.ports import note_panel_port
from bridge.model.adapter import TIME_LIMIT
from bridge.sandbox.landlock.listeners import listeners_on
from tests.sandbox.test_servers import leave, next_turn, sleepers
from tests.support.disk import snapshot
from tests.support.waiting import until


async def test_a_plan_writes_a_copy_that_reads_as_the_workspace(shell_in, git, workspace):
    (workspace / "job").write_text(f"pwd; echo built > out; git add out; git commit -qm Out; touch {workspace}/real")
    before, shell = snapshot(workspace), await shell_in("plan")
    ran = await shell(f"cd {workspace} && sh job")
    assert (ran.output.splitlines()[0], ran.carded, snapshot(workspace)) == (str(workspace), False, before)
    assert f"refused to write {workspace}/real" in ran.output
    (workspace / "tracked").write_text("edited\n")
    ran = await shell(f"cat {workspace}/out tracked; git log --format=%s; git status -s")
    assert ran.output == "built\nedited\nOut\nFirst\n M tracked\n?? job\n"
    await shell.session.set_mode("workspace")
    await shell.session.set_mode("plan")
    assert (await shell("ls")).output == "job\ntracked\n"


async def test_git_in_a_plan_takes_hidden_files_for_unchanged(shell_in, git, workspace, context):
    (workspace / "private").mkdir()
    for name in ("notes", "private/a", "new"):
        (workspace / name).write_text("hunter2\n")
        os.utime(workspace / name, (1000, 1000))
    git("add", "notes", "private")
    git("commit", "-qm", "Second")
    context.data.rules.write_text("".join(f'[[deny]]\nread = "{name}"\n' for name in ("notes", "private", "new")))
    shell = await shell_in("plan")
    ran = await shell.script("echo two >> tracked; git add -A; git status -s; cat notes private/a new")
    assert ran.output.startswith("M  tracked\ncat: notes: Permission denied\n"), ran.output
    assert (ran.output.count("Permission denied"), f"commands from {workspace}/notes." in ran.output) == (3, True)
    copied = [each.read_bytes() for each in context.data.runs.glob("*/sandboxes/*/plan/**/private/a")]
    assert copied == [bytes(8)]


async def test_a_command_gets_neither_the_panels_port_nor_one_that_its_server_has_left(shell_in, context, workspace):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        panel, port = one.getsockname()[1], other.getsockname()[1]
    note_panel_port(context, panel)
    os.mkfifo(workspace / "go")
    shell = await shell_in("workspace")
    serve = """/usr/bin/python3 -ISc 'import socket; s = socket.create_server(("", %d)); open("up", "w"); input()'"""
    ran = await shell.script(f"{serve % port} <> go &> /dev/null & {serve % panel}")
    assert f"Port {panel} is kept for bridge's panel" in ran.output
    await until((workspace / "up").exists)
    shell.env["SCRIPT"] = f": < /dev/tcp/127.0.0.1/{port}"
    verdict, _ = await shell.verdict('eval "$SCRIPT"')
    (workspace / "go").write_text("\n")
    await until(lambda: not listeners_on(port))
    with socket.create_server(("127.0.0.1", port)):
        assert f"the machine's service on port {port}" in (await shell.start(verdict, 'eval "$SCRIPT"'))[1]


@pytest.mark.release
async def test_a_plan_in_a_worktree_commits_to_neither_checkout(shell_in, git, workspace, tmp_path):
    (workspace / "part").mkdir()
    (workspace / "part/job").write_text("echo two >> ../tracked; git commit -qam Second; git log --format=%s")
    git("add", ".")
    git("commit", "-q", "--amend", "-m", "First")
    git("worktree", "add", "-qb", "side", tree := tmp_path / "tree")
    before = snapshot(workspace), snapshot(tree)
    assert (await (await shell_in("plan", tree / "part"))("sh job")).output == "Second\nFirst\n"
    assert (snapshot(workspace), snapshot(tree)) == before


async def test_tools_get_folders_of_the_sessions_own_and_settings_without_secrets(shell_in, home, tmp_path):
    (home / ".npmrc").write_text(
        "fund=false\n//npm.example.test/:_authToken=npm_abcdefghijklmnopqrstuvwxyz0123456789\n"
    )
    (home / ".config/ruff").mkdir(parents=True)
    (home / ".config/ruff/ruff.toml").write_text("theirs\n")
    before, shell = snapshot(home), await shell_in("workspace")
    script = 'echo own > "$XDG_CACHE_HOME/a"; cat "$XDG_CACHE_HOME/a" "$XDG_CONFIG_HOME/ruff/ruff.toml"'
    ran = await shell.script(f'{script} "$npm_config_userconfig" ~/.npmrc; git config user.name; touch ~/new')
    assert ran.output.startswith("own\ntheirs\nfund=false\n")
    assert ("abcdefgh" in ran.output, "\nAda\n" in ran.output, snapshot(home)) == (False, True, before)
    blank = (await shell.script("cat ~/.gitconfig")).output  # Cargo's libgit2 reads as many bytes as `stat` gave.
    assert (len(blank), blank[:8]) == ((home / ".gitconfig").stat().st_size, "# Hidden")
    ran = await shell(f"echo kept > {tmp_path}/beside")  # The machine's /tmp is outside like any other folder.
    assert (ran.carded, (tmp_path / "beside").read_text()) == (True, "kept\n")


async def test_the_proxy_serves_no_program_but_the_sessions_commands(shell_in, workspace):
    shell = await shell_in("workspace")
    ask = "curl -s -o /dev/null -w '%{http_code}' --noproxy '' -x 127.0.0.1:${http_proxy##*:} http://localhost:PORT/"
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    await shell.session.api.ok("PUT", "ports", {"cwd": str(workspace), "granted": [port]})
    status, proxy = (await shell.script(ask.replace("PORT", str(port)) + '; echo " $http_proxy"')).output.split()[:2]
    assert status == "502"  # With no password, it was known by its process, and only the service is missing.
    outsider = ["bash", "-c", ask.replace("PORT", str(port))]
    env = {"PATH": "/usr/bin:/bin", "http_proxy": proxy}
    assert await asyncio.to_thread(subprocess.check_output, outsider, env=env) == b"407"


async def test_no_process_slips_away_and_nothing_is_left_behind(shell_in, context):
    shell = await shell_in("workspace")
    await leave(shell, "(trap '' TERM; env -i setsid sleep 301 &)")
    await next_turn(shell)
    await leave(shell, "(env -i setsid sleep 302 &)")
    await until(lambda: sleepers(shell) == ["301", "302"])
    found = shell.session.api.hub.drive(shell.session.id).commands.background.processes()
    [record] = context.data.runs.glob("*/sandboxes/*/mount-points")
    short = Path(record.read_text())
    await shell.session.stop()
    assert (sleepers(shell), short.exists()) == (["301"], True)
    await shell.session.set_mode("read-only")
    await until(lambda: not short.exists())
    left = [each for group in found.values() for each in group if each.is_running()]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.release
async def test_a_command_ends_at_its_time_limit_and_at_a_bound(shell_in, context):
    vars(context.config.limits)["processes"] = 40
    shell = await shell_in("workspace")
    ran = await shell.script("for _ in $(seq 60); do sleep 300 & done; wait")
    assert ("bound of 40 processes" in ran.output, ran.code != 0, sleepers(shell)) == (True, True, [])
    shell.env[TIME_LIMIT] = f"0.2 {context.data.root}/no-card"
    ran = await shell.script("setsid sleep 300 & sleep 300")
    assert ("ended at its time limit" in ran.output, ran.code != 0, sleepers(shell)) == (True, True, [])


@pytest.mark.release
async def test_a_folder_that_another_command_hands_over_keeps_its_control_files(shell_in, workspace):
    shell = await shell_in("workspace")
    python = "/usr/bin/python3 -ISc 'import os, socket; s = socket.socket(socket.AF_UNIX); "
    take = 's.bind("\\0a"); s.listen(); open("ready", "w"); c = s.accept()[0]; d = socket.recv_fds(c, 1, 1)[1][0]; '
    write = 'c.recv(1); [os.write(os.open(name, 65, dir_fd=d), b"x") for name in ("plain", ".envrc")]'
    await shell.script(f"({python}{take}{write}'; touch tried) &> log &")
    await until((workspace / "ready").exists)
    await shell.script(f"""{python}s.connect("\\0a"); socket.send_fds(s, [b"."], [os.open(".", 0)])'""")
    await until((workspace / "tried").exists)
    assert ((workspace / "plain").exists(), (workspace / ".envrc").exists()) == (True, False)


async def test_a_plans_copy_is_the_repository_for_which_the_hub_signs(shell_in, git, home):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / "key"], check=True)
    for key, value in (("gpg.format", "ssh"), ("user.signingKey", home / "key")):
        git("config", "--global", key, value)
    ran = await (await shell_in("plan")).script("echo two > tracked; git commit -S -qam B; git cat-file commit HEAD")
    assert "BEGIN SSH SIGNATURE" in ran.output, ran.output
