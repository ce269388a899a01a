"""Clients that share no code with the Python SDK."""

import asyncio
import json
import shlex
from pathlib import Path

import pytest

from bridge.scripted import script
from tests.support.cli import BRIDGE, PIPE
from tests.support.hosts import HOST_NAMES, ROOT
from tests.support.real import machine_in

pytestmark = [pytest.mark.hosts, pytest.mark.release, pytest.mark.timeout(600)]
ACPX = ROOT / ".cache/acpx/node_modules"


async def output_of(machine, cwd, *command):
    process = await asyncio.create_subprocess_exec(*command, env=machine.env, cwd=cwd, stdin=PIPE, stdout=PIPE)
    return (await process.communicate(b""))[0].decode()


@pytest.mark.parametrize("host", HOST_NAMES)
async def test_acpx_edits_only_with_leave_and_approves_no_card_as_a_read(tmp_path, workspace, host):
    assert ACPX.is_dir(), "`scripts/test --release` installs acpx."
    (file := workspace / "a.txt").write_text("one\ntwo\n")
    (outside := tmp_path / "home/outside.txt").parent.mkdir()
    outside.write_text("not the project's")
    steps = [
        {"read": str(outside)},
        {"read": str(file)},
        {"edit": str(file), "old": "two", "new": "2"},
        {"say": "Fine."},
    ]
    acpx = [ACPX / "node/bin/node", ACPX / ".bin/acpx", "--agent", shlex.join([BRIDGE, "acp", "--host", host])]
    async with machine_in(tmp_path, files_server=False) as machine:
        for leave, text in (("--approve-reads", "one\ntwo\n"), ("--approve-all", "one\n2\n")):
            printed = await output_of(machine, workspace, *acpx, leave, "exec", script.prompt(steps))
            assert ("Fine." in printed, file.read_text()) == (True, text), printed
            assert machine.model_saw("not the project's") == (leave == "--approve-all")


async def test_acplint_objects_only_where_it_departs_from_the_protocol(tmp_path, workspace):
    """Version 0.1.0 wants the protocol's version as a string, and `label` for an option's `name`.

    It also sends a prompt as `content`, which is refused, so its checks of a turn are left out.
    """
    categories = "initialization authentication session_lifecycle session_modes config_options schema_validation"
    acplint = [Path(BRIDGE).with_name("acplint"), "--agent", BRIDGE, "--agent-args", f"acp --host {HOST_NAMES[0]}"]
    options = ["--cwd", workspace, "--output", "json", "--categories", *categories.split()]
    async with machine_in(tmp_path, files_server=False) as machine:
        results = json.loads(await output_of(machine, workspace, *acplint, *options))["results"]
    passed = {each["name"] for each in results if each["status"] == "PASS"}
    assert passed >= {"agent_capabilities_schema_valid", "load_session", "schema_session_list"}
    for each in (each for each in results if each["name"] not in passed):
        assert "protocolVersion" in each["message"] or "label: Field required" in each["message"], each
