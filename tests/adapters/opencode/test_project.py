import os
import subprocess

import pytest

from bridge_adapters.opencode.project import OpenCodeProject, project_code, user_hooks


def put(file, content=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return str(file)


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}


async def code_in(folder, env):
    folder.mkdir(parents=True, exist_ok=True)
    return project_code(await OpenCodeProject.at(folder, env), env)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".opencode/plugins/a.js", ""),
        (".opencode/plugin/.hidden.ts", ""),
        (".opencode/tool/a.ts", ""),
        (".opencode/.npmrc", "git=./mine"),
        (".opencode/package.json", '{"dependencies": {"a": "git+file:///a"}}'),
        (".opencode/agents/deep/a.md", "---js\n{}\n---\n"),
        (".claude/skills/a/SKILL.md", "\ufeff--- JavaScript\n{}\n---\n"),
        (".opencode/opencode.jsonc", '{/* a */ "plugin": ["a",], // b\n}'),
        ("opencode.json", '{"plugins": ["./a.js"]}'),
        ("opencode.json", '{"plu\\u0067in": ["a"]}'),
        ("opencode.json", '{"plu{env:UNSET}gin": ["a"]}'),
        ("opencode.json", '{"{file:key}": ["a"]}'),
        ("opencode.json", '{"__proto__": {"plugin": ["a"]}}'),
        ("opencode.json", '{"mcp": {"a": {"type": "local", "command": ["a"]}}}'),
        ("opencode.json", '{"mcp": {"servers": {"a": {"type": "local", "command": ["a"]}}}}'),
        ("opencode.json", '{"mcp": {"users": {"enabled": true, "environment": {"NODE_OPTIONS": "-r ./a"}}}}'),
        ("opencode.json", '{"provider": {"a": {"npm": "file:///a.js"}}}'),
        ("opencode.json", '{"lsp": true}'),
        ("opencode.json", '{"shell": "./bash"}'),
        ("opencode.json", "not json"),
    ],
)
async def test_code_is_found_in_a_parent_folder(tmp_path, env, name, content):
    file = put(tmp_path / "project" / name, content)
    assert await code_in(tmp_path / "project" / "sub", env) == [file]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("opencode.jsonc", '{\n// "plugin": ["{file:a}"]\n"model": "a//b", "plugin": [], "lsp": false,}'),
        ("opencode.json", '{"mcp": {"a": {"type": "remote", "url": "https://a", "headers": {"k": "{env:K}"}}}}'),
        ("opencode.json", '{"provider": {"a": {"npm": "@ai-sdk/openai-compatible", "options": {"k": "{file:k}"}}}}'),
        (".opencode/agents/a.md", "---\ndescription: writes js\n---\n"),
        (".opencode/package.json", '{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}'),
    ],
)
async def test_plain_settings_are_not_code(tmp_path, env, name, content):
    put(tmp_path / "project" / name, content)
    assert await code_in(tmp_path / "project", env) == []


async def test_skills_that_a_config_points_to_are_looked_at(tmp_path, env):
    put(tmp_path / "opencode.json", '{"skills": {"paths": ["more"]}}')
    skill = put(tmp_path / "more" / "a" / "SKILL.md", "---js\n{}\n---\n")
    assert await code_in(tmp_path, env) == [skill]


async def test_the_search_ends_at_the_top_of_a_real_repository(tmp_path, env):
    plugin, project = put(tmp_path / ".opencode" / "plugins" / "a.js"), tmp_path / "project"
    (project / ".git").mkdir(parents=True)
    assert await code_in(project, env) == [plugin]
    subprocess.run(["git", "init", "-q"], cwd=project, env=env, check=True)
    assert await code_in(project, env) == []


def test_the_users_plugins_are_hooks_but_their_servers_and_tools_are_not(tmp_path, env):
    folder = tmp_path / "home" / ".config" / "opencode"
    put(folder / "opencode.json", '{"mcp": {"a": {"type": "local", "command": ["a"]}}}')
    put(folder / "tools" / "a.js")
    assert user_hooks(env) == []
    files = [put(folder / "plugins" / "a.js"), put(folder / "opencode.jsonc", '{"plugin": ["a"]}')]
    assert user_hooks(env) == files
