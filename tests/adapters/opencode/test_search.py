"""`grep` and `glob` with the real ripgrep, through the hub, beside Claude Code's tools of the same names."""

import json
import shutil

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bridge.model.events import Notice, ToolFinished
from bridge.scripted import script
from bridge_adapters.opencode import HOST
from bridge_adapters.opencode.search import only_the_file
from tests.support.adapter_rig import RecordingLink, adapter_rig
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

ODD_NAME = "[i]d {a,b}*.txt"


@pytest.fixture(scope="module")
async def hub(tmp_path_factory):
    assert shutil.which("rg"), "ripgrep is missing: scripts/test installs it"
    folder = tmp_path_factory.mktemp("search")
    async with machine_in(folder, config='blocklist = ["./.env", "vault"]') as machine, machine.hub() as api:
        (machine.home / ".ssh").mkdir()
        (machine.home / ".ssh" / "key").write_text("needle hidden-key\n")
        yield machine, api


@pytest.fixture
def project(hub, workspace):
    hub[0].model.requests.clear()
    files = {
        "top.txt": "open-top",
        "src/a.py": "open-a",
        "src/.env": "open-settings",
        "src/site.pem": "open-pem",
        "lib/top.txt": "open-namesake",
        ODD_NAME: "open-odd",
        "id a.txt": "open-lookalike",
        ".env": "hidden-env",
        "vault/v.txt": "hidden-vault",
        "conf/site.pem": "hidden-pem",
    }
    for name, words in files.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        # A certificate is public. Any other `.pem` would be masked as a key.
        start = "-----BEGIN CERTIFICATE-----\n" if name.endswith(".pem") else ""
        (workspace / name).write_text(f"{start}needle {words}\n")
    keys = hub[0].home / ".ssh"
    for name, target in {"key": keys / "key", "keys": keys, "env": "../.env", "top": "../top.txt"}.items():
        (workspace / "src" / name).symlink_to(target)
    return workspace


def searches(home):
    """Each with the rule that decides it, and the lines that it finds.

    The first ones are the controls: a `.env`, a link and a certificate that nothing forbids do reach the model.
    """
    grep = [
        ("src", "read", {"open-a", "open-settings", "open-pem"}),
        ("top.txt", "read", {"open-top"}),
        ("src/top", "read", {"open-top"}),
        (ODD_NAME, "read", {"open-odd"}),
        *((path, "secret", set()) for path in (".", ".env", "vault", "src/key", "src/keys", "src/env", str(home))),
        *((path, "user-deny", set()) for path in ("conf", "conf/site.pem")),
    ]
    glob = [("**/*.py", ".", "read"), ("a.py", "src", "read"), ("vault/*", ".", "secret"), ("*", "src/keys", "secret")]
    return [
        *(("grep", {"pattern": "needle", "path": path}, rule, lines) for path, rule, lines in grep),
        *(("glob", {"pattern": pattern, "path": path}, rule, set()) for pattern, path, rule in glob),
    ]


async def play(api, host, project, mode, steps, calls):
    session = await api.session(host, project, mode)
    await api.ok("POST", "rules", {"decision": "deny", "kind": "read", "pattern": "conf/*.pem", "session": session.id})
    await session.turn(steps, unattended=True)
    await until(lambda: len(session.of("tool.finished")) >= calls)
    await session.stop(drop_queue=True, release=True)
    assert not session.of("card.opened")
    return [each["rule"] for each in session.of("decision")], [each["output"] for each in session.of("tool.finished")]


@pytest.mark.parametrize(
    ("mode", "sandboxed"), [("read-only", False), pytest.param("plan", True, marks=pytest.mark.release)]
)
async def test_searches_need_no_card_and_bring_no_secret(hub, project, mode, sandboxed):
    machine, api = hub
    if sandboxed:
        (project / ".opencode" / "plugins").mkdir(parents=True)
        (project / ".opencode" / "plugins" / "p.js").write_text("export const P = async () => ({})")
    cases = searches(machine.home)
    steps = [{"tool": tool, "input": args} for tool, args, *_ in cases]
    rules, outputs = await play(api, "opencode", project, mode, steps, len(steps))

    assert rules == [rule for _, _, rule, _ in cases]
    found = [{word for word in output.split() if word.startswith("open-")} for output in outputs]
    assert found == [lines for *_, lines in cases]
    assert outputs[-4:-2] == [str(project / "src" / "a.py")] * 2
    assert not any(machine.model_saw(f"hidden-{name}") for name in ("key", "env", "vault", "pem"))
    calls = [call for message in machine.model.requests[-1]["messages"] for call in message.get("tool_calls", [])]
    assert [json.loads(call["function"]["arguments"]) for call in calls] == [args for _, args, *_ in cases]


async def test_claude_code_gets_the_same_decisions(hub, project):
    machine, api = hub
    cases = searches(machine.home)
    steps = [{"tool": tool.title(), "input": args} for tool, args, *_ in cases]
    # Claude Code offers these two tools only to an agent that names them.
    (agents := machine.home / ".claude" / "agents").mkdir(exist_ok=True)
    (agents / "finder.md").write_text("---\nname: finder\ndescription: Searches\ntools: Grep, Glob\n---\nSearch.\n")
    task = {"subagent_type": "finder", "description": "search", "prompt": script.prompt(steps)}
    rules, outputs = await play(api, "claude", project, "read-only", [{"tool": "Agent", "input": task}], len(steps) + 1)
    assert rules[1:] == [rule for _, _, rule, _ in cases], outputs


@pytest.mark.parametrize("name", [".env ", ".env\t", ".env\N{NO-BREAK SPACE}"])
def test_a_name_that_ripgrep_would_trim_stays_a_search_of_its_folder(tmp_path, name):
    (tmp_path / name).touch()
    assert only_the_file({"path": name}, str(tmp_path)) is None


@pytest.mark.release
async def test_a_user_without_ripgrep_is_told_what_to_do(tmp_path):
    async def refuse(request):
        return web.Response(status=403)

    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("sh", "bash", "git", "node"):
        (programs / name).symlink_to(shutil.which(name))
    # OpenCode's download ends at this proxy.
    async with RawTestServer(refuse) as proxy:
        address = f"http://127.0.0.1:{proxy.port}"
        env = {"PATH": str(programs), "HTTPS_PROXY": address, "HTTP_PROXY": address}
        async with adapter_rig(HOST, tmp_path, env=env) as rig:
            steps = [{"tool": tool, "input": {"pattern": "a"}} for tool in ("grep", "glob")]
            await rig.turn(await rig.open(link := RecordingLink()), link, steps)
    assert [each.ok for each in link.of(ToolFinished)] == [False, False]
    (notice,) = link.of(Notice)
    assert "apt-get install ripgrep" in notice.text
