"""Starting and ending processes at awkward moments."""

import asyncio
import os
import subprocess
import time
import uuid

import psutil
import pytest

from bridge.sandbox.processes import Child, cut_loose, marked

FORKING = "touch up; for _ in $(seq 100); do sleep 300 & sleep .002; done; wait"


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("script", ["sleep 300 & touch up; wait", FORKING])
async def test_a_start_that_is_cancelled_leaves_nothing(tmp_path, steps, script):
    mark = uuid.uuid4().hex

    def running():
        return marked("MARK", mark.__eq__)

    argv = ["sh", "-c", script]
    starting = asyncio.create_task(Child.start(argv, {"MARK": mark, "PATH": os.defpath}, tmp_path))
    for _ in range(steps):
        await asyncio.sleep(0)
    while running() and not (tmp_path / "up").exists():
        time.sleep(0.005)  # The loop stands still, as on a busy machine.
    try:
        if not starting.cancel():
            await starting.result().end()
        await asyncio.wait([starting], timeout=20)
        assert starting.done()
        assert not running()
    finally:
        for each in running():
            each.kill()


def test_a_script_is_gone_once_it_is_cut_loose_though_its_id_was_used_before():
    name = uuid.uuid4().hex
    with subprocess.Popen(["sh", "-s", name], stdin=subprocess.PIPE) as script:
        try:
            [cached] = [each for each in psutil.process_iter() if each.pid == script.pid]
            cached._pid_reused = True
            while name not in psutil.Process(script.pid).cmdline():
                time.sleep(0.005)
            cut_loose([name])
            assert script.poll() is not None
        finally:
            script.kill()
