"""Which small model a session gets: never one of a provider that it does not use."""

import contextlib
import json
from types import SimpleNamespace

import pytest

from bridge.hub.hosts.small import SmallModels
from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import Usage
from bridge_adapters.claude.completion import small_model
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import Picks, read_project_choices
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.small import choose

PAID = {"cost": {"input": 1}}
LISTING = {
    "providers": [
        {"id": "anthropic", "models": {"sonnet": PAID, "haiku": PAID}},
        {"id": "openai", "models": {"gpt": PAID, "gpt-mini": PAID}},
        {"id": "ollama", "models": {"qwen": {}}},
        {"id": "opencode", "models": {"pickle": {}, "gpt-nano": {}}},
    ]
}
GATEWAY = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def outcome(choice):
    try:
        return choice()
    except HostError as error:
        return "refused" if "of its own" in str(error) else "missing"


@pytest.mark.parametrize(
    ("asker", "files", "expected"),
    [
        ({}, {}, "anthropic/haiku"),
        ({"model": "openai/gpt"}, {}, "openai/gpt-mini"),
        ({"model": "ollama/qwen"}, {}, "ollama/qwen"),
        ({"model": "opencode/pickle"}, {}, "opencode/pickle"),
        ({"model": "plugin/model"}, {}, "missing"),
        ({"agent": "private"}, {}, "ollama/qwen"),
        ({"lacking": {"anthropic/haiku"}}, {}, "anthropic/sonnet"),
        ({}, {"opencode.json": {"model": "ollama/qwen"}}, "ollama/qwen"),
        ({}, {"opencode.json": {"model": "opencode/pickle"}}, "anthropic/haiku"),
        ({}, {"opencode.json": {"agent": {"build": {"model": "ollama/qwen"}}}}, "ollama/qwen"),
        ({"agent": "a"}, {".opencode/agents/a.md": "---\r\nmodel: ollama/qwen\r\n---\r\n"}, "ollama/qwen"),
        ({}, {"opencode.json": {"provider": {"anthropic": {"options": {"baseURL": "http://gateway"}}}}}, "refused"),
        ({}, {"opencode.json": {"provider": {"anthropic": {"options": {"timeout": 5}}}}}, "anthropic/haiku"),
    ],
)
def test_opencode(tmp_path, asker, files, expected):
    write(tmp_path, files)
    picks = Picks(configured=["anthropic/sonnet"], small="opencode/gpt-nano", own={"opencode/gpt-nano"})
    server = SimpleNamespace(models=Models(LISTING, picks), agents={"build": "", "private": "ollama/qwen"})
    project = read_project_choices(OpenCodeProject(tmp_path, (tmp_path,), None), {"HOME": str(tmp_path / "home")})
    assert outcome(lambda: choose(server, Asker(tmp_path, **asker), project)) == expected


@pytest.mark.parametrize(
    ("model", "env", "settings", "expected"),
    [
        ("opus", GATEWAY, {"env": {"DEBUG": "1", **GATEWAY}}, "haiku"),
        ("qwen", GATEWAY, {}, "qwen"),
        (None, GATEWAY | {"ANTHROPIC_MODEL": "glm", "ANTHROPIC_DEFAULT_HAIKU_MODEL": "glm-air"}, {}, "glm-air"),
        (None, {}, {"env": GATEWAY}, "refused"),
        (None, {}, {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, "refused"),
        (None, {}, {"apiKeyHelper": "./key"}, "refused"),
    ],
)
def test_claude(tmp_path, model, env, settings, expected):
    write(tmp_path, {".claude/settings.json": settings})
    assert outcome(lambda: small_model(Asker(tmp_path, model), env | {"HOME": str(tmp_path / "home")})) == expected


class Provider:
    """Plays the pool of hosts and its one adapter."""

    def __init__(self, errors):
        self.errors, self.asked = errors, []

    def named(self, name):
        return SimpleNamespace(title=name)

    async def program(self, host):
        pass

    def adapter(self, *_):
        return self

    def let_go(self, holder):
        pass

    async def small_model(self, asker):
        return "large" if "small" in asker.lacking else "small"

    async def complete(self, model, system, text):
        self.asked.append(model)
        if model in self.errors:
            raise HostError(Problem.MODEL_ERROR, self.errors[model])
        return Completion("", model, Usage())


@pytest.mark.parametrize(
    ("errors", "asked"),
    [
        ({"small": "The model `small` does not exist"}, ["small", "large", "large"]),
        ({"small": "Overloaded"}, ["small", "small"]),
        ({"small": "404", "large": "404"}, ["small", "large", "large"]),
    ],
)
async def test_only_a_small_model_that_is_not_served_gives_way_to_the_sessions_own(errors, asked):
    small = SmallModels(provider := Provider(errors))
    for _ in range(2):
        with contextlib.suppress(HostError):
            await small.ask("host", None, "/project", "system", "text")
    assert provider.asked == asked
