"""What the library holds, for files as people keep them."""

import json
import os
from pathlib import Path

import pytest

from bridge.hub.context import Context
from bridge.hub.control import trust
from bridge.hub.library.catalogue import gather, library_in
from bridge.hub.library.instructions import plan_instructions
from bridge.hub.library.listing import listing
from bridge.hub.library.provision import in_full, kept_by, readable_for
from bridge.hub.library.site import Site
from bridge.model.slash import BUILTIN_NAMES
from bridge_adapters.codex import library as codex_library
from tests.library.files import fill_home, put, skill


@pytest.fixture
def home(tmp_path):
    put(tmp_path / "home", {".claude/settings.json": "{}"})
    return tmp_path / "home"


@pytest.fixture
def context(home, workspace, tmp_path):
    put(workspace, {".git/HEAD": "ref: refs/heads/main\n"})
    return Context.of({"HOME": str(home), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": os.environ["PATH"]})


@pytest.fixture
def found(context, workspace):
    return lambda host=None, folder=workspace: library_in(context, str(folder), host, BUILTIN_NAMES)


def test_each_hosts_places_are_found(home, workspace, found):
    fill_home(home)
    config = '{// mine\n"command": {"test": {"template": "Test $1"}, "long": {"template": "{file:p/long.txt}"},},}'
    files = {
        "opencode.jsonc": config,
        "p/long.txt": "From a file",
        ".opencode/command/db/reset.md": "Reset",
        ".codex/agents/x.toml": 'name = "tester"\ndescription = "Tests"\ndeveloper_instructions = "Test it"',
        ".agents/skills/quiet/SKILL.md": skill("quiet"),
        ".agents/skills/quiet/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
        ".agents/skills/quiet/examples/SKILL.md": skill("example"),
        "app/.claude/skills/inner/SKILL.md": skill("inner", user_invocable="false"),
    }
    put(workspace, files)
    library = found(folder=workspace / "app")
    assert {each.name for each in library.entries if each.for_model} == {
        *("inner", "pdf", "charts", "git:sync", "notes", "tidy", "kit:lint")
    }
    assert {each.name for each in library.entries if not each.for_model} == {
        *("quiet", "test", "long", "db:reset", "deploy", "draft", "ship")
    }
    assert [each.name for each in library.entries if not each.for_user] == ["inner"]
    assert {(each.host, each.name) for each in library.subagents} == {("claude", "critic"), ("codex", "tester")}
    spellings = {"DB/Reset": "db:reset", "prompts:draft": "draft", "lint": "kit:lint", "claude:pdf": "pdf"}
    assert {typed: library.find(typed).name for typed in spellings} == spellings
    assert library.find("long").body == "From a file"
    assert library.find("nothing") is None
    assert [bool(found(host).find("simplify")) for host in ("claude", "codex")] == [True, False]


def test_a_clash_leaves_everything_within_reach(home, workspace, found):
    put(
        home,
        {".claude/commands/test.md": "user", ".codex/prompts/fix.md": "codex", ".claude/commands/fix.md": "claude"},
    )
    put(workspace, {".opencode/commands/test.md": "project", ".claude/commands/Compact.md": "shadow"})
    library = found("codex")
    bodies = {
        "test": "project",
        "user:test": "user",
        "fix": "codex",
        "claude:fix": "claude",
        "project:compact": "shadow",
    }
    assert {name: library.find(name).body for name in bodies} == bodies
    assert found("claude").find("fix").body == "claude"
    assert not BUILTIN_NAMES & {each.name.lower() for each in library.entries}


def test_what_is_off_in_its_own_host_stays_off(home, workspace, found):
    fill_home(home)
    settings = {"skillOverrides": {"pdf": "off"}, "permissions": {"deny": ["Skill(git:sync *)"]}}
    files = {
        ".claude/settings.json": json.dumps(settings),
        ".codex/config.toml": f'[[skills.config]]\npath = "{home}/.codex/skills/notes/SKILL.md"\nenabled = false',
        ".config/opencode/opencode.json": '{"permission": {"skill": {"*": "allow", "ti*": "deny"}}}',
    }
    put(home, files)
    assert [each.name for each in found().entries if each.for_model] == ["charts"]
    assert found().find("tidy").for_user


CLEAN = (
    "---\ndescription: Use when: a test fails\nargument-hint: [file] [line]\narguments: [file]\n---\nFix it.\nNow.\n"
)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ("\n" + CLEAN.replace("---", "--- ").strip()).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(workspace, found, saved):
    put(workspace, {".claude/commands/fix é it.md": saved})
    entry = found().find("fix-é-it")
    assert (entry.description, entry.argument_hint) == ("Use when: a test fails", "[file] [line]")
    assert (entry.body, entry.argument_names) == ("Fix it.\nNow.", ("file",))


def test_a_broken_file_is_named_and_hides_no_other(context, home, workspace, found):
    put(home, {".ssh/id_rsa": "secret", "diary.md": "private"})
    causes = {
        "open": ("---\ndescription: x\nFix", "no closing"),
        "yaml": ("---\n- a\nb: c\n---\nFix", "not YAML at line 3"),
        "code": ("---js\n{}\n---\nFix", "only YAML"),
        "empty": ("", "empty"),
        "binary": (b"\x7fELF\0\0", "not text"),
        "huge": ("x" * (2 << 20), "larger than 1 MiB"),
        "gone": (Path("nowhere.md"), "leads nowhere"),
        "loop": (Path("loop.md"), "leads nowhere"),
        "key": (home / ".ssh/id_rsa", "secret"),
        "env": (workspace / ".env", "not a document"),
        "out": (home / "diary.md", "not trusted"),
    }
    folder = workspace / ".claude/commands"
    put(folder, {f"{name}.md": content for name, (content, _) in causes.items()} | {"ok.md": "Fine", "again": folder})
    put(workspace, {".env": "A=b", "opencode.json": "{"})
    os.mkfifo(folder / "pipe.md")
    problems = dict(each.split(": ", 1) for each in listing(context, str(workspace)).problems)
    for name, (_, cause) in (causes | {"pipe": ("", "not a regular file")}).items():
        assert cause in problems[f"{folder}/{name}.md"]
    assert "cannot be read" in problems[f"{workspace}/opencode.json"]
    assert [each.name for each in found().entries] == ["ok"]

    trust.change(context, str(workspace), trust.describe(context, str(workspace)).digest)
    assert [each.name for each in found().entries] == ["ok", "out"]


def test_a_worktree_has_what_git_does_not_track(context, workspace, tmp_path):
    copy = tmp_path / "copy"
    put(copy, {".git": "gitdir: elsewhere", ".claude/commands/a.md": "changed", "CLAUDE.md": "changed"})
    files = {
        ".claude/commands/a.md": "old",
        ".claude/commands/b.md": "own",
        "CLAUDE.md": "old",
        "CLAUDE.local.md": "own",
    }
    put(workspace, files)
    site = Site.of_folder(context, str(copy))
    site.origin_folders = [workspace]
    assert [(each.name, each.body) for each in gather(site, "claude").entries] == [("a", "changed"), ("b", "own")]
    plan = plan_instructions(site, "claude")
    assert ([each.text for each in plan.own], [each.text for each in plan.given]) == (["changed"], ["own"])


def test_a_skill_opens_no_more_than_its_folder(context, home, workspace):
    put(home, {"SKILL.md": skill("wide"), ".claude/skills/wide": home, "skills/ok/SKILL.md": skill("ok")})
    put(home, {".claude/skills/ok": home / "skills/ok"})
    site = Site.of_folder(context, str(workspace))
    assert {each.name: readable_for(each, site) for each in gather(site, None).entries} == {
        "wide": [],
        "ok": [f"{home}/.claude/skills/ok", f"{home}/skills/ok"],
    }


@pytest.mark.parametrize(
    ("files", "to_claude", "to_codex"),
    [
        ({"CLAUDE.md": "a"}, [], ["CLAUDE.md"]),
        ({"AGENTS.md": "a"}, ["AGENTS.md"], []),
        ({"AGENTS.md": "a", "CLAUDE.md": "b"}, [], []),
        ({"AGENTS.md": "a", "CLAUDE.md": Path("AGENTS.md")}, [], []),
        ({"AGENTS.md": "a", "CLAUDE.md": ""}, ["AGENTS.md"], []),
        ({"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": "b"}, [], ["CLAUDE.md"]),
        ({"AGENTS.md": "a", "CLAUDE.local.md": "@AGENTS.md b"}, [], ["CLAUDE.local.md"]),
        ({"CLAUDE.md": "@x.md, `@y.md` a@y.md", "x.md": "@CLAUDE.md", "y.md": "y"}, [], ["CLAUDE.md", "x.md"]),
        ({"CLAUDE.md": "@~/.claude/settings.json @/etc/shadow"}, [], ["CLAUDE.md"]),
        (
            {"AGENTS.md": "a", "api/AGENTS.md": "b", "node_modules/x/AGENTS.md": "c"},
            ["AGENTS.md", "api/AGENTS.md"],
            ["api/AGENTS.md"],
        ),
        ({".claude/rules/a.md": "---\npaths: [src/**]\n---\na"}, [], [".claude/rules/a.md"]),
        ({"opencode.json": '{"instructions": ["docs/*.md"]}', "docs/a.md": "a"}, ["docs/a.md"], ["docs/a.md"]),
    ],
)
def test_a_host_is_given_only_the_instructions_that_it_lacks(context, workspace, files, to_claude, to_codex):
    put(workspace, files)
    plans = (plan_instructions(Site.of_folder(context, str(workspace)), host) for host in ("claude", "codex"))
    assert [[os.path.relpath(each.path, workspace) for each in plan.given] for plan in plans] == [to_claude, to_codex]


def test_many_subfolders_instructions_are_only_named(context, workspace):
    put(workspace, {"CLAUDE.md": "top"} | {f"p{n}/CLAUDE.md": f"{n} " * 1000 for n in range(10)})
    given = plan_instructions(Site.of_folder(context, str(workspace)), "codex").given
    assert (len(given), [each.text for each in in_full(given)]) == (11, ["top"])


def test_the_listing_says_what_each_host_gets(context, home, workspace):
    fill_home(home)
    put(workspace, {"CLAUDE.md": "a", ".claude/commands/review.md": "Look"})
    items = {each.name: each for each in listing(context, str(workspace)).items}

    def reach(name):
        return [(each.gets, each.why) for each in items[name].hosts]

    assert reach("CLAUDE.md") == [(True, "It loads this by itself."), *[(True, "bridge gives it the text.")] * 2]
    assert reach("deploy") == [(True, "You type /deploy.")] * 3
    assert (
        reach("review")[1][1] == "You type /project:review, or the model loads it through bridge. /review is built in."
    )
    assert [gets for gets, _ in reach("critic")] == [True, False, False]
    assert "review" not in [each.name for each in listing(context, None).items]


def test_claude_code_keeps_only_the_skills_that_it_would_load_as_the_hub_does(context, home, workspace):
    bodies = {
        "plain": "Mail me@example.com and @ada",
        "runs": "See !`ls`",
        "attaches": "See @a.py",
        "twice": "",
        "a/deep": "",
    }
    put(
        workspace,
        {f".claude/skills/{name}/SKILL.md": skill(name[name.find("/") + 1 :], body) for name, body in bodies.items()},
    )
    put(workspace, {"a.py": ""})
    put(home, {".claude/skills/twice/SKILL.md": skill("twice", "other")})
    site = Site.of_folder(context, str(workspace))
    assert [each.name for each in kept_by(site, gather(site, "claude"), "claude")] == ["plain"]


@pytest.mark.parametrize(
    ("policy", "names"),
    [
        ("", "API_KEY HOME NOTE PATH"),
        ('inherit = "core"', "HOME PATH"),
        ('inherit = "none"\nset = { A = "1" }', "A"),
        ('ignore_default_excludes = false\nexclude = ["n?te"]', "HOME PATH"),
        ('include_only = ["path"]\nset = { A = "1" }', "PATH"),
        ('filters = { "*e*" = "include", "NOTE" = "exclude" }', "API_KEY HOME"),
    ],
)
def test_codexs_policy_for_variables_is_followed(home, policy, names):
    put(home, {".codex/config.toml": f"[shell_environment_policy]\n{policy}"})
    env = dict.fromkeys(("API_KEY", "NOTE", "PATH"), "x") | {"HOME": str(home)}
    assert sorted(codex_library.variables(env, [])) == names.split()
