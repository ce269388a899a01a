"""`bridge serve --demo`: the real hosts and the real gate, with a scripted model and a sample project."""

import contextlib
import dataclasses
import importlib.util
import shutil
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
from bridge.hub.style.guides import StyleGuides
from bridge.hub.tools.visual.programs import CHROMIUMS
from bridge.model.memories import NewMemory
from bridge.model.requests import NewSession
from bridge.model.style import StyleSave
from bridge.scripted import checkout, sample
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
    browser = next(filter(None, (shutil.which(name, path=real.env.get("PATH", "")) for name in CHROMIUMS)), None)
    programs += [sys.executable, *filter(None, [browser])]
    with tempfile.TemporaryDirectory(prefix="bridge-demo-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        data = DataFolder(folder / "data")
        data.share_hosts_of(real.data)
        async with serve(real.hosts, sample.improvise) as model:
            env = scratch_environment(folder / "home", model, real.hosts, programs)
            data.classes.write_text(checkout.CLASSES)
            context = dataclasses.replace(real, env=env, data=data, demo=True)
            async with open_hub(context) as hub:
                print("Demo: the hosts and the gate are real. The model is scripted, and nothing is kept.")
                print("Set the demo's rules and playbooks in the panel: `bridge rules` and `playbooks` edit your own.")
                print(
                    "Open a session in the panel, or attach to one, and type `fix the bug`, `/plan a fix`, "
                    "`dispatch workers` or `design the checkout page`:"
                )
                for host in real.hosts:
                    project = sample.create_project(folder / f"shop-{host.name}", env)
                    await _add_checkout_page(hub, project)
                    request = NewSession(host=host.name, cwd=str(project), title=f"Scripted demo on {host.title}")
                    session = await hub.start_session(request)
                    print(f"  {own_name()} attach {session.id}    # {host.title}")
                if not (browser and importlib.util.find_spec("playwright")):
                    print("The design worker's browser needs Chromium on PATH, and bridge's `design` extra.")
                yield hub


async def _add_checkout_page(hub: Hub, project: Path) -> None:
    """With a style guide, and a decision in the memory, as a project has them after some weeks."""
    (project / "checkout.html").write_text(checkout.PAGE)
    StyleGuides(hub.context).save(StyleSave(project=str(project), guide=checkout.GUIDE))
    sample.commit(project, hub.context.env, "Add the checkout page")
    await hub.memories.add(NewMemory(text=checkout.DECISION, project=str(project)))
