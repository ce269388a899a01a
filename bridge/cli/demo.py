"""`bridge serve --demo`: the real hosts and the real gate, with a scripted model and a sample project."""

import contextlib
import dataclasses
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from bridge.cli.hints import own_name
from bridge.cli.hosts import install
from bridge.hub.context import Context
from bridge.hub.hosts.pool import find_program
from bridge.hub.hosts.releases import usual_release
from bridge.hub.hub import Hub, open_hub
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.requests import NewSession
from bridge.scripted import sample
from bridge.scripted.home import scratch_environment
from bridge.scripted.server import serve


@contextlib.asynccontextmanager
async def demo_hub(real: Context) -> AsyncIterator[Hub]:
    """All of it lives in a temporary folder, so the person's own sessions and logins are out of its reach."""
    missing = [host for host in real.hosts if not find_program(host, real.env, real.data)]
    await install([(host, usual_release(host, real.env, real.data)) for host in missing], real.data)
    found = filter(None, (find_program(host, real.env, real.data) for host in real.hosts))
    # The tested copies stay off PATH, where one host's folder could bring in another's earlier version.
    programs = [program for program in found if not Path(program).is_relative_to(real.data.hosts)]
    with tempfile.TemporaryDirectory(prefix="bridge-demo-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        data = DataFolder(folder / "data")
        data.share_hosts_of(real.data)
        async with serve(real.hosts, sample.improvise) as model:
            env = scratch_environment(folder / "home", model, real.hosts, [*programs, sys.executable])
            context = dataclasses.replace(real, env=env, data=data, demo=True)
            async with open_hub(context) as hub:
                print("Demo: the hosts and the gate are real. The model is scripted, and nothing is kept.")
                print("Set the demo's rules and playbooks in the panel: `bridge rules` and `playbooks` edit your own.")
                print(
                    "Open a session in the panel, or attach to one, and type `fix the bug`, `/plan a fix` or "
                    "`dispatch workers`:"
                )
                for host in real.hosts:
                    project = sample.create_project(folder / f"shop-{host.name}", env)
                    request = NewSession(host=host.name, cwd=str(project), title=f"Scripted demo on {host.title}")
                    session = await hub.start_session(request)
                    print(f"  {own_name()} attach {session.id}    # {host.title}")
                yield hub
