"""Records this version for later ones to be tested against: `python -m tests.release.record`. Never change a record."""

import asyncio
import base64
import contextlib
import json
import shutil
import sqlite3
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from bridge import __version__
from bridge.hub.settings.config import load_config
from bridge.model import calls, events
from tests.release import surface
from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.images import PNG
from tests.support.repository import make_repository
from tests.support.telegram_server import TelegramServer

RELEASES = Path(__file__).parents[1] / "data" / "releases"
EVERYWHERE = "/usr/bin"
"""A folder that each machine has, so that a recorded session can go on there."""
CONFIG = """\
port = 8787
allowed_hosts = ["hub.example"]
sandbox = "off"
readable = ["~/toolchain"]
pass_env = ["TEST_TOKEN"]
idle_minutes = 30
external_directory = "ask"
blocklist = [".env"]
domains = ["docs.example"]
mcp.warehouse."describe_*" = "read"
workers = { depth = 2, concurrency = 4, minutes = 30, dollars = 10, tokens = 2000000, in_a_row = 40 }

[guards]
scope = true
read_before_write = true
stale_write = true
missing_path = true
outside_workspace = true
egress = true

[chat]
host = "fake"
cwd = "/"
level = "read-only"
projects = ["/usr"]
domains = ["*.docs.example"]
"""


async def answers(api):
    """What a client can see of a data folder."""
    sessions = (await api.ok("GET", "sessions"))["sessions"]
    telegram = await api.ok("GET", "chat/channels/telegram")
    events = {each["id"]: (await api.ok("GET", f"sessions/{each['id']}/events"))["events"] for each in sessions}
    images = [(e["session"], i["id"]) for all in events.values() for e in all for i in e.get("images", ())]
    return {
        "sessions": sessions,
        "events": events,
        "images": [(await api.http.get(f"{api.url}/api/sessions/{s}/images/{i}")).status for s, i in images],
        "audit": (await api.ok("GET", "audit"))["decisions"],
        "rules": (await api.ok("GET", "rules"))["rules"],
        "memories": (await api.ok("GET", "memories"))["memories"],
        "schedules": (await api.ok("GET", "schedules"))["schedules"],
        "class": (await api.ok("GET", "classes"))["classes"]["docs"],
        "playbook": (await api.ok("GET", "playbooks/code"))["text"],
        "telegram": {name: telegram[name] for name in ("level", "paused", "owners", "dropped")},
    }


async def _work(api, fake, project):
    session = await api.session("fake", project, "plan", worktree=True)
    await session.send("Fix the cart", images=[{"data": base64.b64encode(PNG).decode()}])
    agent = await fake.prompted()
    await agent.call(calls.Read(("a.txt",)), id="read")
    agent.link.emit(events.ToolFinished(call="read", ok=True, output="one"))
    agent.link.emit(events.Reasoning(id="r", text="It is in a.txt."))
    await agent.call("touch b.txt", id="refused")
    for tool, answer in (
        (lambda: agent.tool("ask_user", question="Which?", choices=["This", "That"]), {"answers": ["This"]}),
        (lambda: agent.tool("plan_exit", plan="1. Fix it"), {"mode": "ask"}),
        (lambda: agent.call("npm test"), {"always": True}),
        (lambda: agent.tool("dispatch", task="Look", scope=["docs"], **{"class": "docs"}), {}),
    ):
        waiting = tool()
        await session.answer(await session.card(), **answer)
        await waiting
    worker = await fake.prompted(2)
    await worker.tool("report", status="done", summary="Looked.", follow_ups=["Nothing"])
    worker.end()
    await (await session.worker()).result()
    agent.link.emit(events.Message(id="m", role="assistant", text="Fixed, in `a.txt` ✓"))
    agent.link.emit(events.Usage(input_tokens=100, output_tokens=10, cost=0.01))
    await session.stop()
    other = await api.session("fake", EVERYWHERE, "read-only", title="Goes on")
    await other.send("Hello")
    agent = await fake.prompted(3)
    agent.link.remember("the-hosts-own-id")
    agent.end()
    await other.completed()
    await api.ok("POST", "rules", {"decision": "deny", "kind": "read", "pattern": "keys/", "session": other.id})
    await api.ok("POST", "memories", {"text": "Prices are kept in cents ✓", "project": None})
    later = {"at": "2099-01-01T00:00:00Z", "host": "fake", "cwd": EVERYWHERE, "mode": "read-only", "text": "Look"}
    await api.ok("POST", "schedules", later)


async def _pair(api, telegram):
    channel = "chat/channels/telegram"
    await api.ok("PUT", channel, {name: telegram.settings[name] for name in ("token", "api_url")})
    telegram.phone(7).say("Who is there?")
    owner = telegram.phone(42)
    owner.say((await api.ok("POST", f"{channel}/pairing"))["pairing"]["code"])
    await owner.next()
    await api.ok("PATCH", channel, {"level": "ask"})


async def record(folder, release):
    (project := folder / "project").mkdir()
    make_repository(project)
    context = fake_context(folder, fake := FakeAdapter())
    context.data.playbooks.mkdir(parents=True)
    (context.data.playbooks / "code.md").write_text("Use tabs.\n")
    context.data.classes.write_text('[docs]\nmode = "ask"\nmodel = { fake = "small" }\nplaybook = "code"\n')
    context.data.config.write_text(CONFIG)
    context = replace(context, config=load_config(context.data.config))
    async with TelegramServer(seconds_between_messages=0) as telegram:
        async with hub_api(context) as api:
            await _work(api, fake, project)
            await _pair(api, telegram)
        shutil.rmtree(project)  # No later version will find it, and a rule says so.
        async with hub_api(context) as api:
            seen = await answers(api)
    shutil.copytree(context.data.root, release / "data", ignore=shutil.ignore_patterns("run", "worktrees", "scratch"))
    for empty in [each for each in release.glob("data/checkpoints/**/") if not any(each.iterdir())]:
        (empty / ".keep").touch()  # Git stores no empty folder, and its own repositories need some.
    # No test may reach out to the port that the server happened to have.
    setup = release / "data/chat/telegram/setup.json"
    setup.write_text(setup.read_text().replace(telegram.settings["api_url"], "http://127.0.0.1:0"))
    for database in release.rglob("*.db"):
        with contextlib.closing(sqlite3.connect(database)) as db:
            db.execute("VACUUM")
    (release / "answers.json").write_text(json.dumps(seen) + "\n")
    (release / "openapi.json").write_text(json.dumps(surface.openapi()) + "\n")
    (release / "commands.txt").write_text("".join(f"{line}\n" for line in surface.command_lines()))


if __name__ == "__main__":
    if (RELEASES / __version__).exists():
        sys.exit(f"{__version__} is recorded already. Raise the version first.")
    with tempfile.TemporaryDirectory(prefix="release-") as temporary:
        asyncio.run(record(Path(temporary).resolve(), RELEASES / __version__))
