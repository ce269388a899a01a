"""A mistake in a host's own config. The hosts quote the file, and errors reach the log, chats and parent agents."""

import json

import pytest

pytestmark = pytest.mark.hosts

KEY = "sk-dummy-key"
NO_COMMA = f'{{"model": "a/b" "apiKey": "{KEY}"}}'
WRONG_TYPE = f'{{"provider": {{"a": {{"options": "{KEY}"}}}}}}'
USERS = "~/.config/opencode/opencode.jsonc"


@pytest.mark.parametrize(
    ("host", "name", "text", "where"),
    [
        ("opencode", "opencode.json", NO_COMMA, "opencode.json has a mistake (CommaExpected at line 1, column 17)"),
        pytest.param(
            "opencode",
            "opencode.json",
            WRONG_TYPE,
            "opencode.json has a mistake (see `provider.a.options`)",
            marks=pytest.mark.release,
        ),
        pytest.param(
            "opencode",
            USERS,
            NO_COMMA,
            "opencode.jsonc has a mistake (CommaExpected at line 1, column 17)",
            marks=pytest.mark.release,
        ),
        ("opencode", USERS, "// a comment\n" * 500 + NO_COMMA, "has a mistake (CommaExpected at line 501"),
        ("opencode", USERS, WRONG_TYPE, "opencode.jsonc has a mistake (see `provider.a.options`)"),
        ("codex", "~/.codex/config.toml", f'[mcp_servers.a]\ncommand = "a"\nenv = "KEY={KEY}"', "mcp_servers.a.env"),
    ],
    ids=["project syntax", "project type", "user syntax", "long file", "user type", "codex type"],
)
@pytest.mark.release
async def test_the_error_says_where_and_quotes_no_key(machine, workspace, caplog, host, name, text, where):
    file = machine.home / name[2:] if name.startswith("~/") else workspace / name
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as config:
        config.write(text)
    async with machine.hub(only=host) as api:
        await api.trust(workspace)
        session = await api.session(host, workspace)
        await session.send("hello")
        assert where in (await session.ended())["error"]
        assert KEY not in json.dumps([await session.stored(), await api.ok("GET", "hosts")]) + caplog.text
