import itertools
import os
import subprocess

import pytest

from bridge.model.decisions import Writes
from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.landlock.confiner import LandlockConfiner
from bridge.sandbox.steps import steps_for
from tests.landlock.world import PYTHON, SYSTEM


class Confine:
    """One session's commands."""

    def __init__(self, top):
        self.home, self.work, self.data = top / "home", top / "home/work", top / "home/.local/data"
        for folder in (self.work, self.data):
            folder.mkdir(parents=True)
        self.env = {"PATH": os.defpath, "HOME": str(self.home), "PYTHON": PYTHON, "LC_ALL": "C"}
        self.paths = {**SYSTEM, str(self.work): "write", f"{self.work}/.env": "hidden"}
        self._confiner, self._numbers = LandlockConfiner(self.data), itertools.count()

    def prefix(self, **fields):
        explanation = {"steps": steps_for(Writes.WORKSPACE, True, None), "home": str(self.home), "data": str(self.data)}
        explanation |= {"roots": [str(self.work)], "secrets": [f"{self.home}/.ssh"], "only_reads": False}
        explanation |= {"kept": [f"{self.work}/.env"], "denied": []}
        confinement = Confinement(**{"paths": self.paths, "serves": True, "explanation": explanation, **fields})
        return self._confiner.prefix(confinement, self.data / f"order-{next(self._numbers)}")

    def start(self, command, **fields):
        argv = [*self.prefix(**fields), "bash", "-c", command]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(argv, cwd=self.work, env=self.env, text=True, **streams)

    def __call__(self, command, **fields):
        with self.start(command, **fields) as process:
            output = process.communicate()[0]
        return process.returncode, output


@pytest.fixture
def confine(tmp_path):
    return Confine(tmp_path)


@pytest.fixture
def another_session(tmp_path):
    return Confine(tmp_path / "another")
