"""`bridge schedule` and `bridge service`, as a user types them. The system's service manager is a stand-in."""

import asyncio
import json
import os
import plistlib
import subprocess
from pathlib import Path

import pytest

from bridge.cli.service.environment import carried, read_variables
from bridge.cli.service.launchd import Launchd
from bridge.cli.service.manager import ServiceSpec
from bridge.cli.service.systemd import Systemd
from bridge.hub.gate.started import COMMAND_MARK
from bridge.hub.settings.registry import installed_hosts
from bridge.model.errors import InvalidInput
from tests.support.cli import bridge, served


def program(path, body=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def env(tmp_path):
    """Only stand-ins are on PATH, so nothing reaches this machine's own service manager."""
    (home := tmp_path / 'o\'d "home" 100%').mkdir()
    program(tmp_path / "bin/systemctl", f'echo "$*" >> {tmp_path}/calls; [ "$2" != is-active ] || echo active')
    program(home / ".nvm/v22/bin/claude")
    path = f"{tmp_path}/bin:.:{home}/.nvm/v22/bin"
    return {"HOME": str(home), "PATH": path, "BRIDGE_HOME": f"{home}/data $x", "TZ": "Asia/Tokyo"}


async def test_a_schedule_and_the_service_are_set_up_from_the_command_line(env, workspace):
    added = await bridge(env, "schedule", "add", "--host", "claude", "--cwd", workspace, "--at", "02:00", "Hi")
    assert (added.code, "at 02:00 (Asia/Tokyo)" in added.err, "No hub is running" in added.err) == (0, True, True)
    assert (await bridge(env | {"A_API_KEY": "sk-dummy"}, "service", "install", "--no-start")).code == 0
    assert ("/.nvm/v22/bin" in (unit := Systemd(env).file.read_text()), "sk-dummy" in unit) == (True, False)


@pytest.mark.release
async def test_schedules_from_the_command_line(env, workspace):
    options = ("--host", "claude", "--cwd", workspace, "--cron", "30 2 * * mon", "--budget", "2")
    refused = await bridge(env | {COMMAND_MARK: "1"}, "schedule", "add", *options, "Hi")
    assert (refused.code, "An agent cannot" in refused.err) == (1, True)
    added = await bridge(env, "schedule", "add", *options, "-", stdin="Update\r\nthe locks")
    assert all(each in added.err for each in ("At 02:30 on Monday (Asia/Tokyo)", "$2.00", "No hub is running")), added
    edited = await bridge(env, "schedule", "edit", added.out[:3], "--at", "2199-01-01T09:00", "--no-budget", "--json")
    assert json.loads(edited.out)["budget"] == {"dollars": None, "tokens": None}
    listed, shown = await bridge(env, "schedule", "list"), await bridge(env, "schedule", "show", added.out.strip())
    assert f"{added.out.strip()}  Tue 2199-01-01 09:00 JST  once  claude  ask" in listed.out
    assert "the locks" in shown.out


@pytest.mark.release
async def test_the_installed_service_serves_finds_the_hosts_and_shows_no_secret(env, tmp_path):
    unit = Systemd(env)
    assert (await bridge(env | {COMMAND_MARK: "1"}, "service", "install")).code == 1
    done = await bridge(env | {"ANTHROPIC_API_KEY": "sk-dummy"}, "service", "install", "--no-start", "--port", "0")
    assert (done.code, "ANTHROPIC_API_KEY" in done.out, "enable-linger" in done.out) == (0, True, True), done
    assert "sk-dummy" not in unit.file.read_text() + done.out
    assert (tmp_path / "calls").read_text() == "--user daemon-reload\n--user enable bridge.service\n"

    service = unit.parse(unit.file.read_bytes())
    Path(env["HOME"], "bridge.py").write_text("raise SystemExit(9)")
    Path(env["BRIDGE_HOME"], "service.env").write_text("ANTHROPIC_API_KEY=sk-dummy")
    hub = await asyncio.create_subprocess_exec(*service.argv, env=service.env, cwd=env["HOME"], stdout=subprocess.PIPE)
    try:
        ready = (await hub.stdout.readline()).decode()
        status = await bridge(env, "service", "status")
        assert (ready.startswith("bridge is ready at"), "token" in ready) == (True, False)
        assert (status.code, f"{ready.split()[-1]}/#token=" in status.out) == (0, True)
        assert f"claude: {env['HOME']}/.nvm/v22/bin/claude" in status.out
    finally:
        hub.terminate()
        assert await hub.wait() == 0

    os.rename(f"{env['HOME']}/.nvm/v22", f"{env['HOME']}/.nvm/v24")
    moved = await bridge(env | {"PATH": env["PATH"].replace("v22", "v24")}, "service", "status", "--json")
    assert (moved.code, json.loads(moved.out)["stale"]) == (1, ["claude"])
    assert ((await bridge(env, "service", "uninstall")).code, unit.file.exists()) == (0, False)
    unit.file.write_text("[Unit]\n")
    assert ((await bridge(env, "service", "install")).code, unit.file.read_text()) == (1, "[Unit]\n")


@pytest.mark.parametrize("folder", ["plain", "é 100% {x}", 'o\'d \\ "$HOME" <&>'])
def test_odd_paths_survive_both_formats(env, tmp_path, folder):
    definition = ServiceSpec((str(program(tmp_path / folder / "python")), "-m", folder), {"PATH": f"/{folder}:/bin"})
    for manager in (Systemd(env), Launchd(env)):
        assert manager.parse(manager.render(definition)) == definition
    assert plistlib.loads(Launchd(env).render(definition))["KeepAlive"] == {"SuccessfulExit": False}


@pytest.mark.release
@pytest.mark.parametrize("folder", ["plain", "é 100% {x}", 'o\'d \\ "$HOME" <&>'])
def test_systemd_accepts_the_unit(env, tmp_path, folder):
    definition = ServiceSpec((str(program(tmp_path / folder / "python")), "-m", folder), {"PATH": f"/{folder}:/bin"})
    (unit := tmp_path / "bridge.service").write_bytes(Systemd(env).render(definition))
    own = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(["systemd-analyze", "--user", "verify", unit], env=own, capture_output=True, check=False)
    assert (done.returncode, b"bridge.service" in done.stderr) == (0, False), done.stderr


def test_the_service_gets_places_and_settings_but_nothing_that_may_be_secret(tmp_path):
    (tmp_path / "node").mkdir()
    (tmp_path / "fnm_multishells").symlink_to(tmp_path / "node")
    settings = {"CODEX_HOME": "/not/yet", "NVM_BIN": str(tmp_path), "LANG": "C.UTF-8", "CLAUDE_CODE_USE_BEDROCK": "1"}
    settings |= {"ANTHROPIC_BASE_URL": "http://localhost:1/v1", "no_proxy": "localhost"}
    secrets = {"AWS_SECRET_ACCESS_KEY": "/x", "HTTPS_PROXY": "me:pw@proxy:1", "OPENCODE_CONFIG_CONTENT": "{}"}
    others = {
        "ODD": "hunter2",
        "PWD": "/",
        "VIRTUAL_ENV": "/v",
        "PATH": f"/v/bin::{tmp_path}/fnm_multishells:/bin:/bin",
    }
    taken, left_out = carried(settings | secrets | others, installed_hosts())
    assert (taken, left_out) == (settings | {"PATH": f"{tmp_path}/node:/bin"}, list(secrets))


def test_service_env_as_people_save_it(tmp_path):
    (file := tmp_path / "env").write_bytes(
        b"\xef\xbb\xbf# Keys\r\nexport A='x y' # mine\r\n\r\nB = a#b\r\nC=\"\"\r\nD=e=f"
    )
    assert read_variables(file) == {"A": "x y", "B": "a#b", "C": "", "D": "e=f"}
    file.write_text('A=1\nB="sk-dummy')
    with pytest.raises(InvalidInput, match=r"^Line 2 of \S+ is not of the form NAME=value\.$"):
        read_variables(file)


@pytest.mark.release
async def test_the_service_takes_over_from_a_hub_that_was_started_by_hand(env, tmp_path):
    program(tmp_path / "bin/systemctl")
    async with served(env):
        installed = await bridge(env, "service", "install", "--port", "0")
        assert (installed.code, "The service takes over when that ends" in installed.out) == (0, True)
        service = Systemd(env).parse(Systemd(env).file.read_bytes())
        hub = await asyncio.create_subprocess_exec(*service.argv, env=service.env, stdout=subprocess.PIPE)
        waits = await hub.stdout.readline()
    try:
        assert (b"Another hub serves" in waits, b"is ready" in await hub.stdout.readline()) == (True, True)
    finally:
        hub.terminate()
        await hub.wait()
    failed = await bridge(env, "service", "restart")
    assert (failed.code, "has not come up" in failed.err) == (1, True)


def test_launchd_gets_the_file_anew_at_a_restart(env, tmp_path, monkeypatch):
    loaded, calls = tmp_path / "loaded", tmp_path / "calls"
    cases = f"print) [ -s {loaded} ];; bootstrap) echo 1 > {loaded};; bootout) : > {loaded};;"
    program(tmp_path / "bin/launchctl", f"[ $1 = print ] || echo $1 >> {calls}; case $1 in {cases} esac")
    monkeypatch.setenv("PATH", env["PATH"])
    agent = Launchd(env)
    for step in (agent.enable, agent.start, agent.start, agent.restart, agent.disable):
        step()
    assert calls.read_text().split() == ["enable", "bootstrap", "kickstart", "bootout", "bootstrap", "bootout"]
