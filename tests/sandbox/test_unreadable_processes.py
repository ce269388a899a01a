import subprocess
import uuid

import psutil

from bridge.sandbox.processes import end_marked


def test_a_process_whose_variables_cannot_be_read_does_not_keep_others_from_being_ended(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    mark, environ = uuid.uuid4().hex, psutil.Process.environ
    with subprocess.Popen(["sleep", "20"], env={"MARK": mark}) as marked:

        def as_on_macos(process):
            if process.pid != marked.pid:
                raise SystemError("<built-in function proc_environ> returned a result with an exception set")
            return environ(process)

        monkeypatch.setattr(psutil.Process, "environ", as_on_macos)
        try:
            end_marked("MARK", mark.__eq__)
            assert marked.poll() is not None
        finally:
            marked.kill()
