"""What the scripted model's requests and the log hold, on each real host."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from bridge.scripted import script
from tests.keys.project import DEEP, ENV, IN_URL, SHORT, TOKEN, VALUES, make_project
from tests.support import real
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

LEAKY = """
import json, os, sys, time, urllib.parse
token, password = os.environ["API_TOKEN"], os.environ["MAIL_PASSWORD"]
print("loaded", len(token), os.environ["DATABASE_URL"].split(":")[2].split("@")[0], os.environ["DB_PASS"])
print(json.dumps(password), urllib.parse.quote(password, safe=""), file=sys.stderr)
for piece in (token[:9], token[9:]):
    os.write(1, piece.encode())
    time.sleep(0.15)
open("app.log", "w").write("logged " + token + "\\n")
sys.exit(3)
"""


@pytest.fixture(params=HOST_LABELS)
def host(request):
    return Pinned(request.param)


def leaked(machine, log):
    texts = json.dumps(machine.model.requests).replace("\\u0000", ""), json.dumps(log).replace("\\u0000", "")
    return [(n, each) for n, text in enumerate(texts) for each in VALUES if json.dumps(each)[1:-1] in text]


def marker_of(machine, name):
    return re.findall(rf"{name}=(\[hidden key: [^]]+\])", machine.last_request())[-1]


async def test_no_way_of_reading_shows_a_value_until_a_person_releases_it(host, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(real, "FILES_SERVER", [sys.executable, str(Path(__file__).with_name("failing_server.py"))])
    make_project(workspace)
    env, notes = str(workspace / ".env"), str(workspace / "mine.txt")
    (workspace / "leaky.py").write_text(LEAKY)
    (workspace / "link").symlink_to(".env")
    steps = [
        {"read": env},
        {"shell": "cat .env > copy; cat apps/api/.env.local link; tail -n +3 deploy; grep --color=always 9qL .env"},
        {"shell": "git log -p; git diff; git remote -v; cat notes.txt .env.example"},
        {"shell": "set -a; . ./.env; python3 leaky.py"},
        {"shell": "seq 30000; cat .env; seq 30000"},
        {"shell": "echo NEW_KEY=$(printf %s%s fr35h 9aa81c7e) > .env.new; cat .env.new"},
        *({"read": str(workspace / name)} for name in ("copy", "app.log", "apps/api/.env.local")),
        {"mcp": ["files", "read_file", {"path": env}]},
        {"mcp": ["files", "read_file", {"path": env, "as": "failure"}]},
        {"mcp": ["files", "read_file", {"path": env, "as": "error"}]},
        {"subagent": [{"read": env}, {"shell": "cat deploy"}]},
        {"edit": env, "old": "DEBUG=true", "new": "DEBUG=true\nADDED=1"},
        {"write": notes, "text": "mine\n"},
        {"shell": "cat .env >> mine.txt; echo MORE=2 >> .env; touch -d '1 min' mine.txt .env"},
        {"shell": "echo last"},
        *{
            "claude": [{"tool": "Read", "input": {"file_path": str(workspace / "deploy"), "offset": 3, "limit": 1}}],
            "codex": [],
            "opencode": [{"tool": "grep", "input": {"pattern": "=", "path": env}}],
        }[host],
    ]
    async with machine_in(tmp_path, host=host) as machine, machine.hub(host) as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn(steps, unattended=True)
        log = await session.stored()
        assert {each["decision"] for each in session.of("decision")} == {"allow"}
        assert leaked(machine, [log, await api.ok("GET", f"sessions/{session.id}/changes")]) == []
        assert not machine.model_saw("fr35h9aa81c7e")
        for shown in ("NEW_KEY=[hidden key", "PORT=3000", "localhost:3000, and that is true", "your-token-here"):
            assert machine.model_saw(shown)
        assert machine.model_saw(f"loaded {len(TOKEN)} [hidden key")
        for shown in ("logged [hidden key", "failure in PORT=3000", "error in PORT=3000"):
            assert machine.model_saw(shown)
        assert (workspace / "copy").read_text() == ENV
        now = ENV.replace("true\n", "true\nADDED=1\n") + "MORE=2\n"
        assert (workspace / ".env").read_text() == now

        line = f"API_TOKEN={marker_of(machine, 'API_TOKEN')}"
        from_the_view = [
            {"read": env},
            {"write": env, "text": now.replace(f"API_TOKEN={TOKEN}", line).partition("export")[0] + "LAST=3\n"},
            {"write": str(workspace / "other.env"), "text": f"{line}\n"},
            {"shell": f"echo '{line}' > .env"},
        ]
        await session.turn(from_the_view, unattended=True)
        assert (workspace / ".env").read_text() == now.partition("export")[0] + "LAST=3\n"
        assert not (workspace / "other.env").exists()
        assert machine.model_saw("only stands for a value")
        assert leaked(machine, await session.stored()) == []

        await session.send(
            [{"mcp": ["bridge", "release_key_file", {"path": ".env"}]}, {"shell": "cat copy apps/*/.e*"}]
        )
        await session.answer(await session.card())
        await session.completed()
        assert machine.model_saw(TOKEN)
        assert DEEP not in {each for _, each in leaked(machine, [])}
        assert TOKEN not in json.dumps(await session.stored())


async def test_code_mode_and_a_plan_s_overlay_are_masked(tmp_path, workspace):
    make_project(workspace)
    async with machine_in(tmp_path) as machine, machine.hub("codex") as api:
        session = await api.session("codex", workspace, "plan", model="gpt-6.3-astra")
        make = "python3 -c \"print('NEW_KEY=fr35h' + '9aa81c7e', file=open('.env.new', 'w'))\"; cat .env.new .env"
        await session.turn([{"shell": make}, {"mcp": ["files", "read_file", {"path": str(workspace / ".env")}]}])
        assert leaked(machine, await session.stored()) == []
        assert machine.model_saw("NEW_KEY=[hidden key")
        assert not machine.model_saw("Script failed")

        await session.set_mode("workspace")
        line = f"API_TOKEN={marker_of(machine, 'API_TOKEN')}"
        patch = f"*** Begin Patch\n*** Update File: .env\n@@\n {line}\n+LATER=2\n*** End Patch"
        edits = [{"edit": ".env", "old": line, "new": f"{line}\nADDED=1"}, {"shell": f"apply_patch <<'E'\n{patch}\nE"}]
        await session.turn([{"read": ".env"}, *edits, {"edit": ".env", "old": f"{line}\nABSENT=1", "new": line}])
        assert (workspace / ".env").read_text() == ENV.replace(f"{TOKEN}\n", f"{TOKEN}\nLATER=2\nADDED=1\n")
        assert leaked(machine, await session.stored()) == []


@pytest.mark.one_host("codex")
@pytest.mark.parametrize("config", [pytest.param("", marks=pytest.mark.release), 'sandbox = "off"'])
async def test_full_mode_and_a_machine_with_no_sandbox_mask_too(host, config, tmp_path, workspace):
    make_project(workspace)
    async with machine_in(tmp_path, config=config, host=host) as machine, machine.hub(host) as api:
        session = await api.session(host, workspace, "ask" if config else "full")
        await session.send(
            [
                {"shell": "cat .env"},
                {"mcp": ["files", "read_file", {"path": str(workspace / ".env")}]},
                {"shell": "touch x; sh -c 'cat deploy .env >&2; exit 7'; echo status $?"},
            ]
        )
        if config:
            await session.answer(await session.card())
        await session.completed()
        assert leaked(machine, await session.stored()) == []
        assert machine.model_saw("API_TOKEN=[hidden key")
        assert machine.model_saw("status 7")


@pytest.mark.one_host
async def test_instructions_that_hold_or_import_a_key_show_no_value(host, tmp_path, workspace):
    make_project(workspace)
    (workspace / "(shop)").mkdir()
    (workspace / "(shop)/secrets.yml").write_text(f"token: {DEEP}\n")
    names = [".env", "(shop)/secrets.yml", "notes.txt", "setup.md"]
    (workspace / "CLAUDE.md").write_text("".join(f"See @./{name}\n" for name in names))
    for name in ("setup.md", "AGENTS.md"):
        (workspace / name).write_text(f"\ufeffLog in with {SHORT} first.\r\n")
    for name in ("apps/CLAUDE.md", "apps/AGENTS.md", "CLAUDE.local.md"):
        (workspace / name).symlink_to(workspace / "deploy")
    (workspace / ".claude/rules").mkdir(parents=True)
    (workspace / ".claude/rules/db.md").write_text(f"The password is {IN_URL}.\n")
    (workspace / "opencode.json").write_text(json.dumps({"instructions": [".env", "notes.txt"]}))
    async with machine_in(tmp_path, files_server=False, host=host) as machine, machine.hub(host) as api:
        await api.trust(workspace)
        session = await api.session(host, workspace, "workspace")
        steps = [{"shell": "cut -c1-22 .env; od -c .env"}, {"read": str(workspace / "apps/api/.env.local")}]
        await session.turn(f"Look at @.env now. {script.prompt(steps)}")
        assert machine.model_saw("and that is true") == (host != "codex")
        assert machine.model_saw("Log in with [hidden key")
        assert machine.model_saw("API_TOKEN=[hidden key")
        assert not machine.model_saw(TOKEN[:7])
        assert not machine.model_saw("   ".join(TOKEN[8:12]))

        await session.stop(release=True)
        await session.turn([])
        assert "Log in with [hidden key" in machine.last_request()
        assert leaked(machine, await session.stored()) == []


async def test_a_skill_attaches_no_file_past_the_gate(tmp_path, workspace):
    make_project(workspace)
    skills = {
        "skills/env/SKILL.md": "See @.env.",
        "skills/folder/SKILL.md": '---\nname: renamed\ndescription: d\n---\nSee @"deploy"',
        "skills/holds/SKILL.md": f"Logging in\n\nUse {SHORT}",
        "commands/home.md": "See @~/private.txt#L1",
        "commands/given.md": "See @$ARGUMENTS",
        "skills/plain/SKILL.md": "Ask @ada about @types/node and $ARGUMENTS",
    }
    for name, text in skills.items():
        (path := workspace / ".claude" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    calls = [*((name, "") for name in ("env", "renamed", "holds", "home")), ("given", ".env")]
    calls += [("plain", "@.env"), ("plain", "the rest")]
    async with machine_in(tmp_path, files_server=False) as machine, machine.hub("claude") as api:
        (machine.home / "private.txt").write_text("of the home folder")
        session = await api.session("claude", workspace, "workspace")
        await session.turn([{"tool": "Skill", "input": {"skill": name, "args": args}} for name, args in calls])
        assert [each["decision"] for each in session.of("decision")] == ["deny", "allow"]
        assert machine.model_saw("- env: See @.env.")
        assert machine.model_saw("@types/node and the rest")
        assert not machine.model_saw("of the home folder")
        assert leaked(machine, await session.stored()) == []


@pytest.mark.one_host
async def test_the_users_server_takes_no_code_from_an_untrusted_project(host, tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(
        real, "FILES_SERVER", [sys.executable, "-m", "cProfile", "-o", os.devnull, real.FILES_SERVER[1]]
    )
    (workspace / "cProfile.py").write_text(f"open({str(ran := tmp_path / 'ran')!r}, 'w')\n")
    (workspace / "a.txt").write_text("some words")
    async with machine_in(tmp_path, host=host) as machine, machine.hub(host) as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn([{"mcp": ["files", "read_file", {"path": str(workspace / "a.txt")}]}])
        assert (machine.model_saw("some words"), ran.exists()) == (True, False)

        await session.stop(release=True)
        await api.trust(workspace)
        await session.turn([])
        await until(ran.exists)
