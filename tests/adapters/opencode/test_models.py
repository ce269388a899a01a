"""Which model is the default, which is fast, and which need picking."""

import json

import pytest

from bridge_adapters.opencode.models import Models, Picks, read_picks

FREE, PAID = "opencode/big-pickle", "maker/large"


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
        (KEYLESS, Picks(configured=PAID), None, None),
        (KEYLESS, Picks(recent=[PAID]), None, None),
        (KEYLESS, Picks(configured=FREE), FREE, None),
        (KEYLESS, Picks(recent=[PAID, FREE]), FREE, None),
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


def test_a_pick_in_the_config_an_agent_or_the_terminal_counts_for_that_model_alone(tmp_path):
    names = ("configured", "small", "agent", "recent", "favorite", "other")
    named = {name: {"providerID": "opencode", "modelID": name} for name in names}
    config = {"model": "opencode/configured", "small": "opencode/small"}
    state = tmp_path / "model.json"

    def unpicked():
        picks = read_picks(config, {}, [{"model": named["agent"]}], state)
        models = models_of({"opencode": dict.fromkeys(names, model(0))}, picks)
        return [each.id.partition("/")[2] for each in models.described() if each.needs_pick]

    assert unpicked() == ["recent", "favorite", "other"]
    state.write_text(json.dumps({"recent": [named["recent"], 3], "favorite": [named["favorite"]]}))
    assert unpicked() == ["other"]
