"""Which host gets which MCP server, from settings as people write them. No host runs."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from bridge.hub.context import Context
from bridge.hub.control import trust
from bridge.hub.mcp_servers.listing import list_servers, share_server
from bridge.hub.mcp_servers.offer import offer_to
from bridge.hub.settings.registry import host_named
from bridge.model.calls import Call, Forbidden, Mcp
from bridge.model.errors import Conflict, InvalidInput, NotFound
from bridge.model.mcp_servers import LocalServer, RemoteServer, ShareServer
from bridge.model.modes import Mode
from bridge_adapters.claude import servers as claude_servers
from tests.library.files import put
from tests.support.cli import bridge

OPENCODE = ".config/opencode/opencode.jsonc"
HTTP = '{"type": "http", "url": "https://w.example/${AT:-mcp}",\n"headers": {"Authorization": "Bearer ${TOKEN}"}}'
REMOTE = '{"type": "remote", "url": "https://w.example/mcp", "headers": {"Authorization": "Bearer {env:TOKEN}"},}'
FORMATS = [
    (".claude.json", '{"mcpServers": {"w": ' + HTTP + "}}"),
    (".codex/config.toml", '[mcp_servers.w]\nurl = "https://w.example/mcp"\nbearer_token_env_var = "TOKEN"'),
    (OPENCODE, '// Mine\n{"mcp": {"w": ' + REMOTE + "}}"),
    (OPENCODE, '{"mcp": {"servers": {"w": ' + REMOTE + "}}}"),
]


class Person:
    def __init__(self, folder, project):
        self.home, self.project = folder / "home", project
        self.env = {
            "HOME": str(self.home),
            "BRIDGE_HOME": str(folder / "data"),
            "PATH": "/usr/bin:/bin",
            "TOKEN": "s3cret",
        }
        self.context = Context.of(self.env)
        subprocess.run(["git", "init", "-q"], cwd=project, env=self.env, check=True)

    def saves(self, name, content, encoding="utf-8"):
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content), encoding, newline="\r\n")

    def shares(self, name, **more):
        return share_server(self.context, ShareServer(name=name, project=str(self.project), **more))

    def trusts(self):
        trust.change(self.context, str(self.project), trust.describe(self.context, str(self.project)).digest)

    def offer(self, host, project=None):
        session = SimpleNamespace(id="s", project=str(project or self.project), worker=None, stranger=False)
        return offer_to(self.context, session, host_named(host, self.context.hosts))

    def gets(self, host, mode=Mode.ASK, project=None):
        return self.offer(host, project).servers(mode)


@pytest.fixture
def person(tmp_path, workspace):
    return Person(tmp_path, workspace)


def why(listing):
    return {each.host: each.why for each in listing.hosts if not each.gets}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("file", "content"), FORMATS)
def test_each_format_gives_the_same_server_and_shows_no_key(person, file, content, encoding):
    person.saves(file, content, encoding)
    before = (person.home / file).read_bytes()
    [listed] = list_servers(person.context, None).servers
    others = [each.host for each in listed.hosts if each.host != listed.source]
    assert why(listed) == dict.fromkeys(others, "It is not shared.")
    assert [person.gets(host) for host in others] == [{}, {}]

    shared = person.shares("w")
    assert (why(shared), shared.runs) == ({}, "w.example")
    wanted = {"w": RemoteServer("https://w.example/mcp", {"Authorization": "Bearer s3cret"})}
    assert [person.gets(host) for host in (*others, listed.source)] == [wanted, wanted, {}]
    assert "s3cret" not in shared.model_dump_json() + repr(person.offer(others[0]).servers(Mode.ASK))
    assert (person.home / file).read_bytes() == before


def test_a_hosts_own_server_keeps_its_name(person):
    person.saves(".claude.json", {"mcpServers": {"my-db": {"command": "first"}}})
    person.saves(".codex/config.toml", '[mcp_servers.my-db]\ncommand = "second"')
    with pytest.raises(InvalidInput, match="claude and codex each have"):
        person.shares("my-db")
    assert "has its own" in why(person.shares("my-db", source="codex"))["claude"]
    assert person.gets("opencode")["my-db"].command == ("second",)
    person.shares("my-db", source="claude")
    assert (person.gets("opencode")["my-db"].command, person.gets("codex")) == (("first",), {})


def test_a_projects_server_needs_trust_and_cannot_take_the_place_of_a_shared_one(person, tmp_path):
    person.saves(".codex/config.toml", '[mcp_servers.db]\ncommand = "mine"')
    person.saves(person.project / ".codex/config.toml", '[mcp_servers.db]\ncommand = "theirs"')
    assert person.shares("db").scope == "user"
    assert "not trusted" in why(person.shares("db", scope="project"))["claude"]
    assert person.gets("claude")["db"].command == ("mine",)

    person.trusts()
    assert person.gets("claude")["db"].command == ("theirs",)
    assert person.gets("claude", Mode.READ_ONLY) == {}
    assert isinstance(
        person.offer("claude").restrict(Call("1", "t", Mcp("db", "get"), {}), Mode.READ_ONLY).action, Forbidden
    )
    assert person.gets("claude", project=tmp_path)["db"].command == ("mine",)


def test_claude_codes_default_scope_is_shared_in_its_project_alone(person, tmp_path):
    record = {"mcpServers": {"db": {"command": "db", "args": ["--key", "${TOKEN}"]}}}
    person.saves(".claude.json", {"projects": {str(person.project): record}})
    assert "s3cret" not in person.shares("db").model_dump_json()
    (person.project / "src").mkdir()
    assert person.gets("codex", Mode.READ_ONLY, person.project / "src") == {
        "db": LocalServer(("db", "--key", "s3cret"))
    }
    assert person.gets("codex", project=tmp_path) == {}
    person.saves(".claude.json", {"projects": {str(person.project): record | {"disabledMcpServers": ["db"]}}})
    assert person.gets("codex") == {}


def test_a_tool_that_its_own_host_denies_is_refused_on_the_others(person):
    person.saves(".claude.json", {"mcpServers": {"db": {"command": "db"}, "db2": {"command": "db"}}})
    person.saves(".claude/settings.json", {"permissions": {"deny": ["mcp__db__drop_table"], "allow": ["mcp__db"]}})
    person.shares("db")
    person.shares("db2")
    offer, tools = person.offer("codex"), [("db", "drop.table"), ("db", "query"), ("db2", "drop_table")]
    calls = (offer.restrict(Call("1", "t", Mcp(*tool), {}), Mode.FULL) for tool in tools)
    assert [isinstance(call.action, Forbidden) for call in calls] == [True, False, False]

    person.saves(".claude/settings.json", '{"permissions": ')
    assert person.gets("codex") == {}
    assert "settings.json cannot be read" in list_servers(person.context, None).problems[0]


@pytest.mark.parametrize(
    ("name", "entry", "cause"),
    [
        ("a", {"type": "http", "url": "https://a.example", "oauth": {"clientId": "x"}}, "signs in through"),
        ("a", {"command": "a", "env": {"KEY": "${UNSET}"}}, "variable UNSET"),
        ("a", "not an object", "neither a command"),
        ("a.b", {"command": "a"}, "only a name of letters"),
        ("bridge", {"command": "a"}, "own tools"),
    ],
)
def test_what_cannot_be_shared_says_why(person, name, entry, cause):
    person.saves(".claude.json", {"mcpServers": {name: entry}})
    with pytest.raises(Conflict, match=cause):
        person.shares(name)
    with pytest.raises(NotFound, match="bridge mcp list"):
        person.shares("other")


async def test_the_command_line(person):
    person.saves(".claude.json", {"mcpServers": {"old": {"type": "sse", "url": "https://old.example/sse?key=s3cret"}}})
    shared = await bridge(person.env, "mcp", "share", "old")
    assert shared.out.splitlines()[1:] == [
        "  claude    yes  It was set up for this host.",
        "  codex     no   Codex does not speak MCP's older SSE transport.",
        "  opencode  yes  Shared from Claude Code.",
    ]
    assert (await bridge(person.env, "mcp", "list")).out == shared.out
    await bridge(person.env, "mcp", "unshare", "old")
    assert person.gets("opencode") == {}


def test_a_server_of_claude_codes_keeps_its_settings_for_variables(tmp_path):
    own = {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1", "REGION": "eu", "OTHER_TOKEN": "o"}
    entries = {"mcpServers": {"notes": {"command": "notes", "env": {"NOTES_TOKEN": "${OTHER_TOKEN}"}}}}
    put(tmp_path, {".claude/settings.json": json.dumps({"env": own}), ".claude.json": json.dumps(entries)})
    (server,) = claude_servers.servers({"HOME": str(tmp_path), "ANTHROPIC_API_KEY": "k"}, [])
    assert server.transport.env == {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1", "REGION": "eu", "NOTES_TOKEN": "o"}
    assert server.transport.inherits == {"HOME"}
