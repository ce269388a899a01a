"""A command's own process group, where there is no sandbox."""

import os
import signal
import subprocess

import pytest

from bridge.sandbox.apart import apart
from tests.support.processes import is_running
from tests.support.waiting import until


def start(tmp_path, command):
    argv, pipe = [*apart(tmp_path, "name"), "sh", "-c", command], subprocess.PIPE
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True)


def test_streams_and_status_pass_and_what_is_left_running_is_in_another_group(tmp_path):
    with start(tmp_path, "sleep 300 >/dev/null 2>&1 & echo $!; cat >&2; exit 3") as process:
        pid, echoed = process.communicate("typed")
    try:
        assert (echoed, process.returncode) == ("typed", 3)
        assert os.getpgid(int(pid)) != process.pid
    finally:
        os.kill(int(pid), signal.SIGKILL)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
async def test_a_host_that_ends_the_group_ends_the_command(tmp_path, sent):
    with start(tmp_path, "trap '' TERM; sleep 0.2; echo $$; exec sleep 300") as process:
        pid = int(process.stdout.readline())
        os.killpg(process.pid, sent)
        await until(lambda: not is_running(pid))
