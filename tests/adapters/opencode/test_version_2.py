"""Beside OpenCode 2. The stand-ins copy what 2.2.5 prints and leaves: its version, and a database with no `session`."""

import contextlib
import re
import sqlite3
import subprocess

import pytest

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError, Problem
from bridge_adapters.opencode import HOST, history
from bridge_adapters.opencode.v1.adapter import OpenCodeAdapter
from bridge_adapters.opencode.versions import later_version
from tests.support.adapter_rig import AdapterRig, RecordingLink
from tests.support.hosts import program
from tests.support.real import subscribed_machine_in


async def test_version_1s_adapter_never_starts_a_program_that_has_become_version_2(tmp_path):
    (opencode := tmp_path / "opencode").write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/runs\necho opencode v2.2.5\n')
    opencode.chmod(0o755)
    adapter = OpenCodeAdapter(HostContext(str(opencode), {"HOME": str(tmp_path)}, tmp_path))
    rig = AdapterRig(adapter, None, {}, tmp_path, tmp_path)
    for attempt in (adapter.logged_in(), rig.open(RecordingLink())):
        with pytest.raises(HostError, match=r"from version 1 to 2\.2\.5") as refusal:
            await attempt
        assert refusal.value.problem is Problem.GATE_NOT_LOADED
    await adapter.close()
    assert set((tmp_path / "runs").read_text().split()) == {"--version"}


async def test_the_version_behind_a_launcher_is_asked_anew_and_told_from_its_banner(tmp_path):
    (opencode := tmp_path / "opencode").write_text(f"#!/bin/sh\necho Now using node v22.1.0\ncat {tmp_path}/behind\n")
    opencode.chmod(0o755)
    for printed, later in (("1.19.5\n", ""), ("opencode v2.2.5\r\n", "2.2.5")):
        (tmp_path / "behind").write_text(printed)
        assert await later_version(HostContext(str(opencode), {"PATH": "/usr/bin:/bin"}, tmp_path)) == later


@pytest.mark.hosts
@pytest.mark.release
async def test_version_1_runs_on_a_home_that_version_2_made_and_names_a_login_command_that_works(tmp_path, workspace):
    async with subscribed_machine_in(tmp_path, "opencode") as machine:
        theirs = machine.vendor.auth_file.with_name("opencode.db")
        with contextlib.closing(sqlite3.connect(theirs)) as database:
            database.execute("CREATE TABLE session_v2 (id TEXT)")
        before = theirs.read_bytes()
        machine.vendor.log_out()
        adapter = HOST.adapter(HostContext(program("opencode"), machine.env, tmp_path))
        rig = AdapterRig(adapter, machine.model, machine.env, machine.home, workspace)
        try:
            with pytest.raises(HostError, match="cannot read the logins of OpenCode 2") as refusal:
                await adapter.logged_in()
            machine.vendor.log_in()
            listing = re.search("`(.*) login`", str(refusal.value))[1] + " list"
            assert b"OpenCode Go" in subprocess.check_output(listing, shell=True, env=machine.env, cwd=workspace)
            session = await rig.open(link := RecordingLink())
            assert (await rig.turn(session, link, [{"say": "hello"}])).status == "completed"
        finally:
            await adapter.close()
        assert history.conversation(machine.env, link.conversation)[1][-1].text == "hello"
        assert theirs.read_bytes() == before
