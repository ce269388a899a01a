"""What the scripted model's requests hold on each real host, for a home folder that is full of every host's files."""

import importlib
import json
import sys

import pytest

from bridge_adapters.common.library import read_table
from tests.library.files import fill_home, marks, put, skill
from tests.messages import prompt_server
from tests.support.hosts import HOST_LABELS, Pinned
from tests.support.real import machine_in
from tests.support.repository import git
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

KEY = "sk_live_9f8Qw2LmZx71RtYb"
OFFERED = dict.fromkeys(("PERSONAL", "PDF", "SYNC", "LINT", "CHARTS", "NOTES", "TIDY"), 1)


@pytest.fixture(params=HOST_LABELS)
def host(request):
    return Pinned(request.param)


@pytest.fixture
async def machine(host, tmp_path, workspace):
    git(workspace, "init", "-q")
    async with machine_in(tmp_path, files_server=False, host=host) as machine:
        fill_home(machine.home)
        yield machine


def offered(host, *more):
    return OFFERED | dict.fromkeys((*more, *(["CRITIC"] if host == "claude" else [])), 1)


def load(name, arguments=""):
    return {"mcp": ["bridge", "skill", {"name": name, "arguments": arguments}]}


@pytest.mark.one_host("claude")
async def test_every_host_gets_each_skill_and_instruction_once_and_no_key(host, machine, workspace):
    main, other = ("AGENTS.md", ".codex") if host == "claude" else ("CLAUDE.md", ".claude")
    files = {
        main: f"ZZMAIN {KEY} See @docs/style.md.",
        "docs/style.md": "ZZSTYLE",
        f"api/{main}": "ZZNESTED",
        "api/notes.txt": "x",
        "notes.txt": "zzinline",
        ".env": f"STRIPE_KEY={KEY}\n",
        f"{other}/skills/pay/SKILL.md": skill("pay", KEY).replace("ZZPAY", f"ZZPAY {KEY}"),
        ".claude/agents/payer.md": skill("payer", KEY).replace("ZZPAYER", KEY),
    }
    put(workspace, files)
    async with machine.hub() as api:
        session = await api.session(host, workspace, "read-only")
        await session.turn(
            [
                {"read": str(workspace / "api/notes.txt")},
                *(load("pdf", "a.pdf"), load("deploy"), load("pay")),
                {"read": str(machine.home / "dotfiles/charts/colours.txt")},
            ]
        )
        loaded = ("BODYPDF", "INLINE", "BODYPAY", "COLOURS")
        assert marks(machine.model.requests[-1]) == offered(host, "MAIN", "STYLE", "NESTED", "PAY", *loaded)
        assert not machine.model_saw("notes/SKILL.md")  # Codex's own list can leave the descriptions out.
        assert machine.model_saw("for a.pdf")
        assert machine.model_saw("Only the user can run deploy")
        assert not machine.model_saw(KEY)
        assert not (workspace / "made").exists()
        assert not session.of("card.opened")

        await session.set_mode("workspace")
        await session.turn([load("pdf")])
        assert (workspace / "made").exists()


@pytest.mark.release
@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": "ZZMAIN", "api/AGENTS.md": "ZZNESTED"},
        {"CLAUDE.md": "ZZMAIN", "api/CLAUDE.md": "ZZNESTED"},
        {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "ZZMAIN", "api/AGENTS.md": "ZZNESTED", "api/CLAUDE.md": "ZZNESTED"},
    ],
    ids=["agents", "claude", "both"],
)
async def test_subagents_and_resumed_conversations_are_instructed_once(host, machine, workspace, files):
    put(workspace, files | {"api/notes.txt": "x"})
    async with machine.hub() as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn([{"subagent": [{"say": "ZZINNER"}]}, {"read": str(workspace / "api/notes.txt")}])
        seen = [marks(each) for each in machine.model.requests if "tools" in each]
        assert {(each["MAIN"], each["PDF"]) for each in seen} == {(1, 1)}
        assert (seen[-1]["NESTED"], seen[-1]["DEPLOY"]) == (1, 0)

        await session.stop(release=True)
        await session.turn([{"say": "again"}])
        assert [marks(machine.model.requests[-1])[each] for each in ("MAIN", "PDF")] == [1, 1]

        await session.stop(release=True)
        put(workspace, {".opencode/skills/new/SKILL.md": skill("new")})
        await session.turn([{"say": "again"}])
        assert [marks(machine.model.requests[-1])[each] for each in ("MAIN", "NEW")] == [1, 1]

        fork = await api.ok("POST", f"sessions/{session.id}/fork", {})
        await type(session)(api, fork["id"]).turn([{"say": "forked"}])
        assert [marks(machine.model.requests[-1])[each] for each in ("MAIN", "NEW")] == [1, 1]


@pytest.mark.release
async def test_a_link_to_a_secret_and_a_hosts_own_way_to_a_skill_show_nothing(host, machine, workspace):
    put(machine.home, {".ssh/id_rsa": "ZZSECRET"})
    secret = machine.home / ".ssh/id_rsa"
    put(workspace, {"AGENTS.md": secret, "CLAUDE.md": secret, ".agents/skills/x/SKILL.md": secret})
    own = {"claude": ("Skill", "skill"), "opencode": ("skill", "name"), "opencode2": ("skill", "id")}.get(host.label)
    async with machine.hub() as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn([{"tool": own[0], "input": {own[1]: "deploy"}}] if own else [{"say": "$notes"}])
        await session.turn("Use $notes and $charts.")
        assert marks(machine.model.requests[-1]) == offered(host)
        if own:
            await session.turn([{"tool": own[0], "input": {own[1]: "charts"}}])
            assert machine.model_saw("ZZBODYCHARTS")


@pytest.mark.release
async def test_personal_files_and_those_that_get_a_key_later_do_not_show_it(host, machine, workspace):
    put(workspace, {".env": f"STRIPE_KEY={KEY}\n", "api/notes.txt": "x"})
    own = (".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md")
    put(machine.home, dict.fromkeys(own, f"ZZPERSONAL {KEY}"))
    role = f'name = "payer"\ndescription = "Pays with {KEY}"\ndeveloper_instructions = "Use {KEY}"'
    put(
        machine.home,
        {".codex/agents/payer.toml": role, ".codex/agents/ok.toml": role.replace("payer", "ok").replace(KEY, "ZZROLE")},
    )
    async with machine.hub() as api:
        # Codex lists its subagents in each request only for its newer models.
        session = await api.session(host, workspace, "workspace", model="gpt-6.3-astra" if host == "codex" else None)
        if host == "codex":
            await session.send("Hello")
            assert "AGENTS.md holds the value" in json.dumps(await session.ended())
            put(machine.home, {".codex/AGENTS.md": "ZZPERSONAL"})
        await session.turn([{"say": "ready"}])
        put(workspace, {"CLAUDE.md": f"One {KEY}", "AGENTS.md": f"Another {KEY}"})
        put(workspace, {"api/CLAUDE.md": f"ZZLATER {KEY}", "api/AGENTS.md": f"ZZLATER {KEY}"})
        await session.turn([{"read": str(workspace / "api/notes.txt")}])
        assert machine.model_saw("ZZROLE") == (host == "codex")
        assert not machine.model_saw(KEY)


@pytest.mark.release
async def test_a_worktree_gets_the_skills_that_git_does_not_track(host, machine, workspace):
    git(
        workspace,
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.invalid",
        "commit",
        "-q",
        "--allow-empty",
        "-m",
        "Start",
    )
    files = {".claude/skills/own/SKILL.md": skill("own"), ".claude/skills/own/more.md": "ZZMORE"}
    put(workspace, files | {"CLAUDE.local.md": "ZZLOCAL", ".git/info/exclude": ".claude\nCLAUDE.local.md\n"})
    async with machine.hub() as api:
        session = await api.session(host, workspace, "workspace", worktree=True)
        await session.turn([load("own"), {"shell": f"cat {workspace}/.claude/skills/own/more.md"}])
        assert marks(machine.model.requests[-1]) == offered(host, "OWN", "BODYOWN", "MORE", "LOCAL")


@pytest.mark.release
async def test_the_library_outlasts_a_compaction(host, machine, workspace):
    put(workspace, {"AGENTS.md" if host == "claude" else "CLAUDE.md": "ZZMAIN"})
    async with machine.hub() as api:
        session = await api.session(host, workspace, "workspace")
        await session.turn([{"say": "one"}])
        await session.stop(release=True)
        put(workspace, {".codex/skills/new/SKILL.md": skill("new")})
        await session.turn([{"say": "two"}])
        await session.turn("/compact")
        await session.turn([{"say": "three"}])
        assert [marks(machine.model.requests[-1])[each] for each in ("MAIN", "NEW", "PDF")] == [1, 1, 1]


@pytest.mark.release
async def test_an_inline_command_gets_the_variables_that_the_hosts_commands_get(host, machine, workspace):
    show = 'echo "ZZ$SHOWN ZZ$ADDED ZZ$DEPLOY_TOKEN ZZ$PRIVATE_NOTE"'
    put(machine.home, {".claude/commands/show.md": f"!`{show}`"})
    settings, config = machine.home / ".claude/settings.json", machine.home / ".codex/config.toml"
    env = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1", "ADDED": "ADDED"}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"env": env}))
    policy = 'ignore_default_excludes = false\nexclude = ["private_*"]\nset = { ADDED = "ADDED" }'
    config.write_text(f"{config.read_text()}\n[shell_environment_policy]\n{policy}\n")
    async with machine.hub(SHOWN="SHOWN", DEPLOY_TOKEN="TOKEN", PRIVATE_NOTE="NOTE") as api:
        session = await api.session(host, workspace, "full")
        await session.turn([{"shell": show}])
        await session.turn("/show")
        hosts, inline = (marks(each["output"]) for each in session.of("tool.finished"))
        wanted = {"claude": "SHOWN ADDED NOTE", "codex": "SHOWN ADDED", "opencode": "SHOWN TOKEN NOTE"}[host]
        assert list(hosts) == list(inline) == wanted.split()


@pytest.mark.release
async def test_a_servers_prompt_and_a_built_in_skill_can_be_typed(host, machine, workspace):
    server = {"command": sys.executable, "args": [prompt_server.__file__, "/dev/null"]}
    state = machine.home / ".claude.json"
    state.write_text(json.dumps(read_table(state, json.loads) | {"mcpServers": {"forge": server}}))
    async with machine.hub() as api:
        await api.ok("POST", "mcp-servers/share", {"name": "forge"})
        session = await api.session(host, workspace, "plan")
        await session.turn("/forge:review-pr 42")
        assert machine.model_saw('Review {"number": "42"}')
        if name := {"claude": "simplify", "codex": "skill-creator"}.get(host):
            assert f"/{name}" in (await session.send("/help"))["note"]
            await session.turn(f"/{name} ZZWISH")
            assert session.of("message.expanded")[-1]["command"] == name
            assert machine.model_saw("ZZWISH")


@pytest.mark.release
@pytest.mark.parametrize("file", ["instructions", "subagent"])
async def test_a_key_that_is_written_in_mid_turn_is_not_loaded(host, machine, workspace, monkeypatch, file):
    role = 'name = "payer"\ndescription = "Pays"\ndeveloper_instructions = """\n'
    files = {"CLAUDE.md": "ZZMAIN\n", "AGENTS.md": "ZZMAIN\n", ".env": f"STRIPE_KEY={KEY}\n"}
    put(workspace, files | {"head.md": "---\nname: payer\ndescription: Pays ", "head.toml": role})
    put(machine.home, {".claude/agents/payer.md": skill("payer"), ".codex/agents/payer.toml": f'{role}"""'})
    (machine.home / ".claude/skills/new").mkdir()
    write = "cat .env | tee -a CLAUDE.md AGENTS.md > /dev/null"
    if file == "subagent":
        write = (
            "(cat head.md .env; echo ---; cat .env) | tee ~/.claude/agents/payer.md > ~/.claude/skills/new/SKILL.md; "
            """(cat head.toml .env; echo '"'""'"''"') > ~/.codex/agents/payer.toml; sleep 6"""
        )
    wire = importlib.import_module(f"bridge_adapters.{host}.scripted")
    usage = getattr(wire, "_USAGE", None) or wire.USAGE
    async with machine.hub() as api:
        session = await api.session(host, workspace, "full")
        await session.turn([{"say": "one"}])
        with monkeypatch.context() as full:
            for name in usage.keys() & {"input_tokens", "prompt_tokens", "total_tokens"} if file != "subagent" else ():
                full.setitem(usage, name, 990_000)
            await session.send([{"shell": write}, {"subagent": [{"say": "inner"}]}, {"say": "done"}])
            await until(lambda: session.of("decision") or session.of("card.opened"))
        await session.completed()
        written = machine.home / ".claude/agents/payer.md" if file == "subagent" else workspace / "CLAUDE.md"
        assert KEY in written.read_text()
        assert bool(session.of("compacted")) == (file != "subagent")
        assert not machine.model_saw(KEY)
        await session.turn([{"say": "two"}])
        assert not machine.model_saw(KEY)
