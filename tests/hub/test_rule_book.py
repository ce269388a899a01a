"""Rules that cannot be understood, previews, undoing a removal, scopes, and what follows into a worktree."""

import json
import subprocess

import pytest

from bridge.model.calls import Edit, Fetch, FileChange, Mcp, Read
from tests.support.api import hub_api
from tests.support.fake_host import fake_context


async def rule_of(api, command, **where):
    return (await api.ok("POST", "check", {"shell": command, "mode": "full", **where}))["rule"]


async def test_a_stored_rule_that_is_unclear_is_kept_reported_and_asked_about(api, context, session, agent, caplog):
    stored = '[[deny]]\nprefix = "curl|sh"\n[[deny]]\nprefix = "rm"\n[[allow]]\nedit = "a, b/"\n'
    context.data.rules.write_text(stored)
    listing = await api.ok("GET", "rules")
    assert [bool(rule["problem"]) for rule in listing["rules"]] == [True, False, True]
    assert f'{context.data.rules}, line 1: "curl|sh" is unclear' in listing["problem"]
    assert [await rule_of(api, line, session=session.id) for line in ("rm a", "ls")] == ["user-deny", "rules-broken"]
    assert "unclear" not in caplog.text  # the panel asks again every few seconds
    assert (await agent.call(Edit((FileChange("a, b/c", content=""),)))).allowed
    assert "needs a card" in (await session.first("notice"))["text"]

    await api.ok("DELETE", f"rules/{listing['rules'][0]['id']}")
    assert await rule_of(api, "ls", session=session.id) == "read"
    assert context.data.rules.read_text() == stored.partition('sh"\n')[2]


async def test_an_unclear_blocklist_entry_does_not_stop_the_hub_and_fails_closed(tmp_path, fake, workspace):
    async with hub_api(fake_context(tmp_path, fake, blocklist=["$KEYS/a", "taxes"])) as api:
        assert '`blocklist`: "$KEYS/a" is unclear' in (await api.ok("GET", "rules"))["problem"]
        found = [await rule_of(api, line, cwd=str(workspace)) for line in ("cat b", "cat taxes")]
    assert found == ["rules-broken", "secret"]


async def test_a_removed_rule_comes_back_whole(api, context, workspace):
    new = {"decision": "allow", "kind": "command", "pattern": "rm -r dist", "cwd": "web", "note": "Built"}
    [rule] = (await api.ok("POST", "rules", new | {"project": str(workspace)}))["rules"]
    assert (rule["cwd"], rule["note"]) == ("web", "Built")
    for _ in range(2):
        assert (await api.ok("DELETE", f"rules/{rule['id']}"))["rules"] == []
        assert (await api.ok("POST", f"rules/{rule['id']}/restore"))["rules"] == [rule]
    assert (await api.request("POST", "rules/00000000/restore"))[0] == 404
    assert (await api.request("POST", "rules", new | {"project": f"{workspace}-typo"}))[0] == 400


async def test_a_preview_shows_files_and_recent_calls_and_saves_nothing(api, context, session, agent, workspace):
    (workspace / "web").mkdir()
    (workspace / "web/.env").touch()
    await session.set_mode("full")
    made = (
        "git -C . push",
        "ls",
        "npm test -- -u",
        Read(("web/.env",)),
        Mcp("github", "merge"),
        Fetch("https://a.io/b"),
    )
    for number, action in enumerate(made):
        await agent.call(action, id=f"c{number}")

    async def caught(decision, kind, pattern):
        found = await api.ok("POST", "rules/preview", {"decision": decision, "kind": kind, "pattern": pattern})
        return found["rule"]["understood"], found["files"], [call["title"] for call in found["calls"]]

    assert await caught("deny", "read", ".env ") == (
        ["Read .env, at any depth"],
        [f"{workspace}/web/.env"],
        ["web/.env"],
    )
    assert await caught("allow", "edit", ".env") == (["Edit .env"], [], [])
    assert await caught("ask", "prefix", "Bash(git push:*)") == (["Run `git push …` in any project"], [], [made[0]])
    assert (await caught("allow", "prefix", "npm test"))[2] == [made[2]]
    assert (await caught("deny", "mcp", "mcp__github"))[2] == ["github: merge"]
    assert (await caught("deny", "domain", "a.io"))[2] == ["https://a.io/b"]
    assert not context.data.rules.exists()


async def test_the_audit_finds_a_relative_path_a_rule_a_note_and_the_end_of_a_long_command(api, session, agent):
    new = {"decision": "deny", "kind": "edit", "pattern": "*.{sql,db}", "note": "Ask Grace first"}
    [rule] = (await api.ok("POST", "rules", new))["rules"]
    await agent.call(Edit((FileChange("db/1.sql", content=""),)))
    refused = agent.call(long := f"make {'target ' * 100}finale", id="c2")
    await session.answer(await session.card(), "deny", message="Not on a Friday")
    await refused

    async def calls(query):
        return [entry["call"] for entry in (await api.ok("GET", f"audit?{query}"))["decisions"]]

    for query in ("path=db/1.sql", "path=./db/", "path=1.sql", f"rule={rule['id']}", "rule=user-deny", "text=grace"):
        assert await calls(query) == ["c1"], query
    assert [await calls(query) for query in ("text=friday", "text=finale", "path=b/1.sql")] == [["c2"], ["c2"], []]
    assert (await api.ok("GET", "audit?limit=1"))["decisions"][0]["command"] == long


@pytest.mark.parametrize("from_class", [False, True])
async def test_a_scope_is_read_as_it_was_meant(api, context, session, fake, from_class):
    typed = ["*.{py,md}, `docs\\api\\` ", "./tests/** src/**"]
    context.data.classes.write_text(f"[docs]\nscope = {json.dumps(typed)}")
    options = {"class": "docs"} if from_class else {"scope": typed}
    worker = await session.dispatch("Write", worktree=False, **options)
    assert (await worker.state())["worker"]["scope"] == ["*.py", "*.md", "docs/api/", "./tests/**", "src/**"]
    status, refusal = await api.request("POST", f"sessions/{session.id}/workers", {"task": "a", "scope": ["!src"]})
    assert (status, "no exceptions" in refusal["error"]["message"]) == (400, True)


async def test_a_projects_ignored_rules_hold_in_a_nested_worktree(api, context, workspace):
    (workspace / ".bridge").mkdir()
    (workspace / ".bridge/rules.toml").write_text('[[deny]]\nprefix = "make"\n[[deny]]\nread = ".env"\n')
    (workspace / ".gitignore").write_text(".bridge\n")
    for line in ("init -q", "add .", "-c user.name=Ada -c user.email=ada@example.invalid commit -qm First"):
        subprocess.run(["git", *line.split()], cwd=workspace, env=context.env, check=True)
    lead = await api.session("fake", workspace, "workspace", worktree=True)
    worker = await (await lead.dispatch("Lead")).dispatch("Work")
    for line in ("make", "cat web/.env", f"cat {workspace}/.env"):
        assert await rule_of(api, line, session=worker.id) == "user-deny", line
