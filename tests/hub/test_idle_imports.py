"""What a hub loads before its first session. `docs/architecture.md` says how to keep a module out."""

import re
import subprocess
import sys

from tests.support.hosts import ROOT

IDLE_HUB = """
import asyncio, os, sys
import aiohttp
import bridge.cli.serve
from bridge.cli.main import main
from bridge.hub.context import Context
from bridge.hub.hub import open_hub
from bridge.model.upkeep import Prune
from bridge.server.app import bind, serving

async def idle():
    with bind("127.0.0.1", 0) as listener:
        async with open_hub(Context.of(os.environ)) as hub, serving(hub, listener, "token", chat=True):
            await hub.upkeep.prune(Prune())
            hub.follow_rules()
            url, headers = f"http://127.0.0.1:{listener.getsockname()[1]}", {"Authorization": "Bearer token"}
            async with aiohttp.ClientSession(url, headers=headers, raise_for_status=True) as http:
                await http.get("/api/sessions")
                await http.get("/api/health")

main.commands["serve"]
asyncio.run(idle())
print(*sys.modules)
"""
OF_THE_HUB = "gate keys library memory peers publishing reviewer routing style tools session.session session.link"
UNUSED = (
    *(f"bridge.hub.{each}" for each in OF_THE_HUB.split()),
    *("bridge.policy.decide", "bridge.policy.shell", "bridge.proxy", "bridge.chat", "bridge.push"),
    *("bridge.server.routes.changes", "bridge.cli.commands.sessions"),
    *("bridge.hub.checkpoints.scan", "bridge.hub.checkpoints.applying", "bridge.hub.git.repository"),
    *("bridge.hub.mcp_servers.prompts", "bridge_adapters.claude.calls"),
    *("a2a", "httpx", "rich", "yaml", "playwright"),
)


def test_an_idle_hub_loads_no_part_that_only_sessions_use(tmp_path):
    env = {"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}
    run = subprocess.run([sys.executable, "-c", IDLE_HUB], env=env, capture_output=True, text=True, check=True)
    loaded = run.stdout.split()
    assert "bridge.server.routes.sessions" in loaded
    assert [name for name in loaded if f"{name}.".startswith(tuple(f"{each}." for each in UNUSED))] == []


def test_a_command_that_talks_to_a_running_hub_loads_none_of_the_hubs_libraries():
    code = "import sys, bridge.cli.main, bridge.cli.commands.sessions, bridge.cli.run, bridge.cli.sessions"
    code += ", bridge.cli.stream; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"h11", "pydantic", "aiohttp", "psutil", "bridge.policy"} & {*loaded} == {"h11"}


def test_a_module_in_the_working_folder_is_not_loaded_in_a_librarys_place(tmp_path):
    (tmp_path / "click.py").write_text("raise SystemExit('planted')")
    command = [sys.executable, "-m", "bridge", "--version"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")


def test_each_lazy_module_is_the_one_that_mypy_was_shown():
    texts = [path.read_text() for path in (ROOT / "bridge").rglob("*.py")]
    found = [(text, *each) for text in texts for each in re.findall(r'(\w+) = lazy_module\("(.+)\.(\w+)"\)', text)]
    assert found
    for text, name, package, module in found:
        assert name == module
        assert re.search(rf"^    from {package} import .*\b{module}\b", text, re.MULTILINE), (package, module)
