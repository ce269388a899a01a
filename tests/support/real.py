"""The real hosts in a scratch home, against the scripted model."""

import contextlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.registry import installed_hosts
from bridge.hub.surroundings import Surroundings
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import ScriptedModel, serve
from tests.support.api import hub_api
from tests.support.hosts import FILES_SERVER, HOST_NAMES, program


@dataclass
class Machine:
    model: ScriptedModel
    env: dict[str, str]
    home: Path
    data: Path

    def model_saw(self, text):
        return any(json.dumps(text)[1:-1] in json.dumps(request) for request in self.model.requests)

    def last_request(self):
        return json.dumps(self.model.requests[-1])

    def hub(self, **env):
        return hub_api(Surroundings.of(self.env | env))


@contextlib.asynccontextmanager
async def machine_in(folder, permissive=True, config=""):
    """By default, that of a user whose host settings allow everything."""
    home, data = folder / "home", folder / "data"
    data.mkdir()
    (data / "config.toml").write_text(config)
    async with serve(installed_hosts()) as model:
        programs = [*map(program, HOST_NAMES), sys.executable]
        env = scratch_environment(home, model, installed_hosts(), programs, {"files": FILES_SERVER}, permissive)
        yield Machine(model, env | {"BRIDGE_HOME": str(data)}, home, data)
