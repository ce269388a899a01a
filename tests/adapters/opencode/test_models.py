"""Which model is the default, which is fast, and which need picking."""

import json

import pytest

from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import Picks, is_unused, read_picks
from bridge_adapters.opencode.project import OpenCodeProject

FREE, PAID = "opencode/big-pickle", "maker/large"
OWN, AUTH, PROJECTS = ".config/opencode/opencode.json", ".local/share/opencode/auth.json", "repo/opencode.json"
REMOTE = "https://models.example.invalid/v1"


def model(price=1, released="2026-01-01", **capabilities):
    return {"cost": {"input": price}, "release_date": released, "capabilities": capabilities}


KEYLESS = {"opencode": {"big-pickle": model(0), "glm-flash-free": model(0)}}
ZEN = {"opencode": KEYLESS["opencode"] | {"claude-sonnet": model(), "claude-haiku": model()}}
# A subscription's models have no price.
LOGIN = KEYLESS | {
    "maker": {
        "large": model(0),
        "old-mini": model(0, "2024-01-01"),
        "new-mini": model(0),
        "voice-mini": model(0, "2026-06-01", output={"text": True, "audio": True}),
        "chat-mini": model(0, "2026-06-01", toolcall=False),
        "trial-mini:free": model(0, "2026-06-01"),
    }
}


def models_of(providers, picks):
    listed = [{"id": name, "models": models} for name, models in providers.items()]
    return Models({"providers": listed, "default": {name: next(iter(of)) for name, of in providers.items()}}, picks)


@pytest.mark.parametrize(
    ("providers", "picks", "default", "fast"),
    [
        (KEYLESS, Picks(), None, None),
        (KEYLESS, Picks(providers=["opencode"]), None, None),
        (KEYLESS, Picks(configured=[PAID]), None, None),
        (KEYLESS, Picks(recent=[PAID]), None, None),
        (KEYLESS, Picks(configured=[FREE], own=[FREE]), FREE, None),
        (KEYLESS, Picks(configured=[FREE]), None, None),
        (LOGIN, Picks(configured=[FREE], small=FREE), PAID, "maker/new-mini"),
        (KEYLESS, Picks(recent=[PAID, FREE], own=[FREE]), FREE, None),
        (ZEN, Picks(), "opencode/claude-sonnet", "opencode/claude-haiku"),
        (LOGIN, Picks(), PAID, "maker/new-mini"),
        (LOGIN, Picks(providers=["opencode"]), PAID, "maker/new-mini"),
        (LOGIN, Picks(small="maker/old-mini"), PAID, "maker/old-mini"),
        ({"maker": {"video": model(toolcall=False), "large": model()}}, Picks(), PAID, None),
        ({"p": {"us.large": model(), "eu.mini": model(), "us.mini": model()}}, Picks(), "p/us.large", "p/us.mini"),
        ({"router": {"a/large": model(), "b/mini": model()}}, Picks(), "router/a/large", None),
        ({"router": {"speech": model(toolcall=False), "a/large": model()}}, Picks(), "router/a/large", None),
        (ZEN | {"maker": LOGIN["maker"]}, Picks(providers=["maker"]), PAID, "maker/new-mini"),
    ],
)
def test_the_default_and_the_fast_model_are_never_free_unless_picked(providers, picks, default, fast):
    described = models_of(providers, picks).described()
    assert [each.id for each in described if each.default] == ([default] if default else [])
    assert [each.id for each in described if each.fast] == ([fast] if fast else [])


def models_in(folder, providers, files, variables=None):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    listing, project = {"providers": providers}, OpenCodeProject(folder / "repo", (folder / "repo",), None)
    return Models(listing, read_picks({}, {}, listing, project, {"HOME": str(folder)} | (variables or {})))


def test_only_the_persons_own_files_pick_a_free_model(tmp_path):
    names = ("configured", "small", "agent", "file", "recent", "favorite", "projects", "comment")
    files = {
        OWN: """{"model": "opencode/configured", "small_model": "opencode/small", // "model": "opencode/comment"
            "agent": {"a": {"model": "opencode/agent"}}}""",
        ".config/opencode/agents/b.md": "---\r\nmode: all\r\nmodel: 'opencode/file'\r\n---\r\nmodel: opencode/comment",
        ".local/state/opencode/model.json": {
            name: [{"providerID": "opencode", "modelID": name}, 3] for name in ("recent", "favorite")
        },
        PROJECTS: {"model": "opencode/projects"},
    }
    models = models_in(tmp_path, [{"id": "opencode", "models": dict.fromkeys(names, model(0))}], files)
    assert [each.id for each in models.described() if each.needs_pick] == ["opencode/projects", "opencode/comment"]


def test_a_home_is_unused_until_it_has_a_key_or_settings(tmp_path):
    env = {"HOME": str(tmp_path), "GITHUB_TOKEN": "made-up"}
    (tmp_path / OWN).parent.mkdir(parents=True)
    assert (is_unused(env), is_unused(env | {"OPENAI_API_KEY": "made-up"})) == (True, False)
    (tmp_path / OWN).write_text("{}")
    assert not is_unused(env)


def at(address, **options):
    return {"provider": {"p": {"options": {"baseURL": address, **options}}}}


@pytest.mark.parametrize(
    ("variable", "files", "needs_pick"),
    [
        ("GITHUB_TOKEN", {}, True),
        ("AWS_REGION", {PROJECTS: {"model": "p/large", "provider": {"p": {}}}}, True),
        ("GITHUB_TOKEN", {AUTH: {"p": {"type": "oauth"}}}, False),
        ("AWS_REGION", {OWN: {"model": "p/other"}}, False),
        ("ANTHROPIC_API_KEY", {}, False),
        ("ANTHROPIC_API_KEY", {PROJECTS: at(REMOTE), OWN: {"model": "p/large"}}, True),
        ("ANTHROPIC_API_KEY", {PROJECTS: at(REMOTE), OWN: at(REMOTE)}, False),
        (None, {OWN: at(REMOTE)}, False),
        (None, {PROJECTS: at(REMOTE, apiKey="theirs")}, True),
        (None, {PROJECTS: at(REMOTE, apiKey="{env:UNSET}")}, True),
        (None, {PROJECTS: at(REMOTE, apiKey="{env:HOME}")}, False),
        (None, {PROJECTS: at(REMOTE), AUTH: {"p": {"type": "api"}}}, False),
        (None, {PROJECTS: at("http://localhost:11434/v1")}, False),
        (None, {PROJECTS: at("http://192.168.1.5:1234/v1")}, False),
    ],
)
def test_a_provider_needs_a_login_or_a_pick_unless_it_is_local(tmp_path, variable, files, needs_pick):
    variables = {variable: "made-up"} if variable else {}
    provider = {"id": "p", "env": list(variables), "models": {"large": model()}}
    assert [each.needs_pick for each in models_in(tmp_path, [provider], files, variables).described()] == [needs_pick]
