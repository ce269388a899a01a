import json

import pytest

from bridge.hub.rules.book import RuleBook
from tests.support.cli import bridge


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def run(bare_env, home, workspace, tmp_path):
    async def run(files, *options):
        """The report, and the saved rules. HERE marks a project's."""
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        before = {path: path.read_bytes() for path in files}
        env = bare_env | {"HOME": str(home)}
        result = await bridge(env, "rules", "import", *options, cwd=workspace)
        assert (result.code, result.err, {path: path.read_bytes() for path in files}) == (0, "", before)
        rules = RuleBook(tmp_path / "data" / "rules.toml", str(home)).listing().rules
        return result.out, {f"{r.decision} {r.kind} {r.pattern}{' HERE' * bool(r.project)}" for r in rules}

    return run


async def test_claude_codes_rules(run, home):
    allow = ["Bash(npm run test:*)", "Bash(make)", "Bash(git *)", "Bash(docker * ls)", "Bash", "Edit(src/**)"]
    allow += ["Write(a/**)", "WebFetch(domain:a.example)", "mcp__github", "mcp__*", "WebSearch", "Read(~/notes/*)"]
    deny = ["Bash(git push --force*)", "Bash(helm * --purge)", "Read(.env)", "Read(./secrets/**)", "Edit(//etc/**)"]
    deny += ["WebFetch(domain:*.b.example)", "mcp__github__delete_repo", "Bash(a && b *)", "Read(~/.aws/**)"]
    deny += ["Bash(git x*y)", "Bash(kubectl *-prod*)"]
    files = {home / ".claude/settings.json": {"permissions": {"allow": allow, "deny": deny, "ask": ["Bash(rm *)"]}}}
    report, rules = await run(files, "--dry-run")
    assert (rules, report.splitlines()[-1]) == (set(), "14 new, 0 present already, 10 skipped. Nothing was saved.")
    report, rules = await run(files)
    assert rules == {
        *("allow prefix npm run test", "allow command make", "allow edit src/**", "allow mcp github.*"),
        *("deny prefix git push --force*", "deny prefix helm --purge", "deny read **/.env", "deny read secrets/**"),
        *("deny edit /etc/**", "deny domain *.b.example", "deny mcp github.delete_repo", "deny read ~/.aws/**"),
        *("ask prefix rm", "deny prefix kubectl * *-prod*", "deny prefix kubectl -prod*"),
    }
    assert "it would be wider without `deny Bash(git x*y) in settings.json`" in report
    again, same = await run(files)
    assert (same, again.splitlines()[-1]) == (rules, "0 new, 14 present already, 10 skipped.")


async def test_codexs_rules(run, home):
    text = """
# A comment
prefix_rule(pattern=["gh", "pr", ["view", "list"]], justification="Reads", match=["gh pr view 1"])
prefix_rule(["git", "commit", "-m", "a b"], "prompt")
prefix_rule(pattern=["rm"], decision="forbidden")
network_rule(host="b.example", protocol="https", decision="deny")
"""
    files = {
        home / ".codex/rules/default.rules": text,
        home / ".codex/config.toml": '[mcp_servers.db]\ndisabled_tools = ["drop"]\n',
    }
    restrictions = {"ask prefix git commit -m 'a b'", "deny prefix rm", "deny domain b.example", "deny mcp db.drop"}
    looped = {home / ".codex/rules/more.rules": 'for x in ["gh"]:\n    prefix_rule([x], "forbidden")\n'}
    report, rules = await run(files | looped)
    assert (rules, "line 1" in report) == (restrictions, True)
    _, rules = await run(dict.fromkeys(looped, ""))
    assert rules == restrictions | {"allow prefix gh pr view", "allow prefix gh pr list"}


async def test_opencodes_rules_of_which_the_last_holds(run, home):
    bash = {"*": "ask", "git *": "deny", "git status *": "allow", "npm *": "allow", "npm * prod": "deny", "ls": "allow"}
    permission = {
        "bash": bash,
        "edit": {"*": "ask", "docs/*.md": "allow", "/etc/*": "allow", "*.lock": "deny"},
        "external_directory": {"$HOME/notes/*": "allow"},
        "db_drop*": "deny",
        "webfetch": "deny",
    }
    config = {"permission": permission, "mcp": {"db": {}}, "agent": {"plan": {"permission": {"bash": "deny"}}}}
    report, rules = await run({home / ".config/opencode/opencode.jsonc": "// Mine\n" + json.dumps(config)})
    assert rules == {
        *("deny prefix git", "allow prefix git status", "allow command ls", "allow edit docs/**.md"),
        *("deny edit **.lock", "allow read ~/notes", "deny mcp db.drop*", "allow prefix npm", "deny prefix npm * prod"),
    }
    assert "stricter: in bridge it also beats `bash: git status *`" in report


async def test_a_projects_allow_rules_need_trust_and_stay_in_the_project(run, home, workspace):
    files = {
        workspace / ".claude/settings.json": {"permissions": {"allow": ["Bash(a *)"], "deny": ["Edit(/db)"]}},
        workspace / ".codex/rules/team.rules": 'prefix_rule(["b"])',
        workspace / "opencode.json": {"permission": {"bash": {"c *": "allow"}}},
    }
    assert (await run(files))[1] == {"deny edit ./db HERE"}
    trust = {
        home / ".claude.json": {"projects": {str(workspace): {"hasTrustDialogAccepted": True}}},
        home / ".codex/config.toml": f'[projects."{workspace}"]\ntrust_level = "trusted"\n',
    }
    assert (await run(trust))[1] == {"deny edit ./db HERE", "allow prefix a HERE", "allow prefix b HERE"}
    assert "allow prefix c HERE" in (await run({}, "--trust-project"))[1]


@pytest.mark.parametrize(
    "other", ["{ not json", '{"sandbox": {"enabled": true}}', '{"permissions": {"ask": ["Bash"]}}']
)
async def test_an_allow_is_left_out_if_what_limits_it_is(run, home, workspace, other):
    files = {
        home / ".claude/settings.json": {"permissions": {"allow": ["Bash(a *)"]}},
        workspace / ".claude/settings.local.json": other,
    }
    report, rules = await run(files)
    assert (rules, "skipped  allow  Bash(a *)" in report) == (set(), True)
