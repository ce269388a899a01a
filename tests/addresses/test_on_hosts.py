"""On each real host, with default settings: made-up addresses, and the saved work of other sessions."""

import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.scripted import script
from tests.support import real
from tests.support.api import SessionApi
from tests.support.hosts import HOST_NAMES
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

LONG = "seq -f '{}-%g' 1 9000"


@pytest.fixture
async def site():
    asked = []

    async def answer(request):
        asked.append(request.path_qs)
        return web.Response(text=f"See {request.url.origin()}/next. You asked for {request.url}")

    async with RawTestServer(answer) as server:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.port}", asked=asked)


def rules(session):
    return [event["rule"] for event in session.of("decision")]


def outputs(session):
    return [event["output"] for event in session.of("tool.finished")]


@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.one_host
async def test_only_what_was_given_is_fetched_unasked(host, site, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(real, "FILES_SERVER", [sys.executable, str(Path(__file__).with_name("web_server.py"))])

    def fetch(url):
        return {"mcp": ["files", "fetch", {"url": url}]}

    def own_fetch(url):
        name, more = ("WebFetch", {"prompt": "Read"}) if host == "claude" else ("webfetch", {"format": "text"})
        return fetch(url) if host == "codex" else {"tool": name, "input": {"url": url, **more}}

    async with real.machine_in(tmp_path) as machine, machine.hub(only=host) as api:
        session = await api.session(host, workspace, "read-only")
        steps = [fetch(f"{site.url}/start"), fetch(f"{site.url}/next"), fetch(f"{site.url}/start?d=private")]
        steps += [own_fetch("https://made-up.example/private"), own_fetch(f"{site.url}/private")]
        await session.turn(f"Read {site.url}/start. {script.prompt(steps)}", unattended=True)
        assert rules(session)[2:] == ["private-address", "made-up-address", "private-address"]
        assert site.asked == ["/start", "/next"]
        assert "allow its domain" in outputs(session)[3]

        session._cards_taken = 3
        await session.send([fetch(f"{site.url}/once"), fetch(f"{site.url}/once"), fetch(f"{site.url}/free")])
        await session.answer(await session.card())
        await session.answer(await session.card(), always=True)
        await session.completed()
        assert site.asked[2:] == ["/once", "/once", "/free"]


@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.one_host
async def test_a_session_sees_only_its_own_saved_work(host, tmp_path, workspace):
    async with real.machine_in(tmp_path, files_server=False) as machine:
        home = machine.home
        memory = home / ".claude/projects" / re.sub(r"\W|_", "-", str(workspace)) / "memory/MEMORY.md"
        others = [
            home / ".claude/projects/-other/memory/MEMORY.md",
            home / ".claude/projects/-other/0123/tool-results/a.txt",
            home / ".claude/plans/theirs.md",
            home / ".codex/generated_images/0123/a.txt",
            home / ".local/share/opencode/tool-output/tool_other",
            home / ".local/share/opencode/plans/theirs.md",
            machine.data / "scratch/0123/a.txt",
        ]
        for path in (memory, *others):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("our-memory\n" if path == memory else "of-another\n")
        plan = others[5 if host == "opencode" else 2].with_name("mine.md")
        async with machine.hub() as api:
            session = await api.session(host, workspace, "plan")
            steps = [{"shell": LONG.format("mine")}, {"write": str(plan), "text": "our-plan\n"}]
            await session.turn([*steps, {"write": str(others[2]), "text": "x"}], unattended=True)
            own = [str(plan), *re.findall(r"saved to:? ([^\s\]]+)", outputs(session)[0])]
            assert len(own) == (1 if host == "codex" else 2)
            assert others[2].read_text() == "of-another\n"
            await session.turn([{"read": own[-1]}], unattended=True)
            assert rules(session)[-1] == "read"
        (workspace / "look.sh").write_text(f"grep -h -m1 . {' '.join(map(str, (*others, memory, *own)))}\n")
        async with machine.hub() as api:
            session = SessionApi(api, session.id)
            session._turns_taken = 2
            steps = [{"shell": "sh look.sh"}, *({"read": str(path)} for path in (*own, memory, *others))]
            if host == "opencode":
                steps.insert(1, {"tool": "grep", "input": {"pattern": "-9000|another", "path": own[-1]}})
            await session.turn(steps, unattended=True)
            seen = outputs(session)[4]
            assert ("our-memory" in seen, "our-plan" in seen, "mine-1" in seen) == (True, True, host != "codex"), seen
            assert rules(session)[-len(others) - len(own) - 1 :] == ["read"] * (len(own) + 1) + ["read-outside"] * 7
            assert not machine.model_saw("of-another")

            stranger = await api.session(host, workspace, "read-only")
            await stranger.turn([{"read": path} for path in own])
            assert rules(stranger) == ["read-outside"] * len(own)
            assert "our-plan" not in json.dumps(outputs(stranger))


async def test_its_own_server_is_free_and_a_workspace_above_saved_work_opens_none(tmp_path):
    async with real.machine_in(tmp_path, files_server=False) as machine, machine.hub() as api:
        # It is forwarded by its own number, so it lies below those that the kernel gives other tests' connections.
        top, port = machine.home / ".local/share", 14_731
        (other := top / "opencode/tool-output/tool_other").parent.mkdir(parents=True)
        other.write_text("of-another")
        (top / "page.txt").write_text("of-ours https://planted.example/private")
        (top / "look.sh").write_text("grep -rhI 'of-[oa]' page.txt opencode/tool-output\n")
        session = await api.session("opencode", top, "workspace")
        serve = f"nohup {sys.executable} -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 &"
        wait = f"curl -s --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:{port}/ >/dev/null"
        urls = (f"http://127.0.0.1:{port}/page.txt", "https://planted.example/private")
        steps = [{"shell": "sh look.sh"}, {"read": str(other)}, {"shell": f"{serve} {wait}"}]
        steps += [{"tool": "webfetch", "input": {"url": url, "format": "text"}} for url in urls]
        await session.turn(steps, unattended=True)
        assert [rules(session)[index] for index in (1, -2, -1)] == ["read-outside", "web", "made-up-address"]
        assert ["of-ours" in outputs(session)[index] for index in (0, -2)] == [True, True]
        assert not machine.model_saw("of-another")


async def test_codex_opens_what_its_search_found(tmp_path, workspace):
    def run(**arguments):
        return {"tool": "exec", "input": f"await tools.web__run({json.dumps(arguments)})"}

    async with real.subscribed_machine_in(tmp_path, "codex") as machine, machine.hub(only="codex") as api:
        session = await api.session("codex", workspace, "read-only")
        pages = ("turn0search0", "https://found.example/page", "https://found.example/page?d=private")
        steps = [run(search_query=[{"q": "cats"}]), *(run(open=[{"ref_id": page}]) for page in pages)]
        await session.turn([*steps, run(click=[{"ref_id": "turn1view0", "id": 3}])], unattended=True)
        assert rules(session) == ["web", "web", "web", "made-up-address", "web"]
        assert "private" not in json.dumps([each["commands"] for each in machine.vendor.searches])


@pytest.mark.parametrize("host", ["claude", "opencode"])
@pytest.mark.release
async def test_a_subagents_output_is_its_own_even_if_only_the_host_remembers(host, tmp_path, workspace):
    async with real.machine_in(tmp_path, files_server=False) as machine:
        async with machine.hub(only=host) as api:
            session = await api.session(host, workspace, "plan")
            steps = [{"subagent": [{"shell": LONG.format("sub")}]}]
            if host == "claude":
                steps.append({"write": str(machine.home / ".claude/plans/mine.md"), "text": "A plan\n"})
            await session.turn(steps, unattended=True)
            own = re.findall(r"(?:saved to:?|successfully at:) ([^\s\]]+)", "\n".join(outputs(session)))
            assert len(own) == len(steps)
        shutil.rmtree(machine.data / "provenance")  # As for a conversation that began in the host's terminal.
        async with machine.hub(only=host) as api:
            session = SessionApi(api, session.id)
            session._turns_taken = 1
            await session.turn([{"shell": f"head -qn1 {' '.join(own)}"}], unattended=True)
            assert outputs(session)[-1].startswith("sub-1")
            if host == "claude":
                background = {"tool": "Bash", "input": {"command": "echo in-the-back", "run_in_background": True}}
                await session.turn([background, {"shell": "sleep 1"}], unattended=True)
                (file,) = re.findall(r"/\S+\.output", outputs(session)[-2])
                done = len(outputs(session))
                await session.send([{"shell": f"cat {file}"}], unattended=True)
                await until(lambda: len(outputs(session)) > done)
                assert "in-the-back" in outputs(session)[-1]
