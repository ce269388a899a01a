"""Which of the models that OpenCode 2 lists may be sent the person's code."""

import json

import pytest

from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v2.models import read_models
from tests.support.accounts.opencode import FREE_MODEL
from tests.support.real import subscribed_machine_in

ELSEWHERE = {"settings": {"baseURL": "https://elsewhere.test/v1"}}


class Answers:
    """As a server gives them, for a user with a login to `paid`, and with `GITHUB_TOKEN` set for other tools."""

    def __init__(self, *documents):
        def model(provider, id, price=1, **more):
            can = {"tools": True, "output": ["text"]}
            return {"providerID": provider, "id": id, "cost": [{"input": price}], "capabilities": can} | more

        token = {"methods": [{"type": "env", "names": ["GITHUB_TOKEN"]}], "connections": [{"type": "env"}]}
        login = {"methods": [{"type": "env", "names": ["PAID_API_KEY"]}], "connections": [{"type": "credential"}]}
        self.answers = {
            "/agent": [{"id": "build"}],
            "/provider": [
                {"id": "opencode", "settings": {"apiKey": "public"}},
                {"id": "copilot", "integrationID": "copilot"},
                {"id": "paid", "integrationID": "paid", "settings": {"apiKey": "made-up-key"}},
            ],
            "/model": [
                *(model("opencode", "gratis", 0), model("copilot", "gpt"), model("paid", "painter", type="image")),
                *(model("paid", "old-pro", time={"released": 9}), model("paid", "new-pro", time={"released": 10})),
                model("paid", "mini", variants=[{"id": "low"}, {"id": "high"}]),
            ],
            "/model/default": model("opencode", "gratis", 0),
            "/integration": [token | {"id": "copilot"}, login | {"id": "paid"}],
            "/config": [{"type": "document", "path": str(path), "info": info} for path, info in documents],
        }

    async def request(self, method, path, query=None):
        return self.answers[path]


async def read(folder, own=None, projects=None, place="repository"):
    (workspace := folder / "above" / "repository").mkdir(parents=True)
    (file := next(each for each in (workspace, workspace.parent) if each.name == place) / "opencode.json").write_text(
        "{}"
    )
    answers = Answers((folder / "home/.config/opencode/opencode.json", own or {}), (file, projects or {}))
    env = {"HOME": str(folder / "home"), "GITHUB_TOKEN": "made-up"}
    return await read_models(answers, OpenCodeProject(workspace, (workspace,), None), env)


async def test_the_default_is_a_paid_model_of_a_login_although_opencode_suggests_a_free_one(tmp_path):
    models = await read(tmp_path)
    assert models.image_models == {"paid/painter": None}
    assert [(each.id, each.default, each.fast, each.needs_pick) for each in models.described()] == [
        ("opencode/gratis", False, False, True),
        ("copilot/gpt", False, False, True),
        ("paid/old-pro", False, False, False),
        ("paid/new-pro", True, False, False),
        ("paid/mini", False, True, False),
    ]
    assert (list(models.listed["paid/mini"].efforts), "made-up" in repr(vars(models))) == (["low", "high"], False)


@pytest.mark.parametrize("place", ["repository", "above"])
@pytest.mark.parametrize(("whose", "default"), [("own", "opencode/gratis"), ("projects", "paid/new-pro")])
async def test_only_the_persons_own_config_picks_a_model(tmp_path, place, whose, default):
    config = {"model": {"providerID": "opencode", "model": "gratis", "variant": "high"}}
    assert (await read(tmp_path, place=place, **{whose: config})).default == default


@pytest.mark.parametrize(
    "settings", [ELSEWHERE, {"models": {"mini": ELSEWHERE}}, {"models": {"mini": {"variants": [ELSEWHERE]}}}]
)
async def test_a_project_cannot_send_a_login_elsewhere(tmp_path, settings):
    config = {"providers": {"paid": settings}}
    models = await read(tmp_path / "a", projects=config)
    assert (models.default, "elsewhere.test" in models.objection("paid/mini")) == (None, True)
    assert (await read(tmp_path / "b", own=config, projects=config)).default == "paid/new-pro"


@pytest.mark.hosts
@pytest.mark.release
async def test_the_real_server_is_read_so_in_both_versions_words(tmp_path):
    local = {"package": "@opencode/ai/providers/openai-compatible", "models": {"qwen": {}}}
    async with subscribed_machine_in(tmp_path, "opencode2") as machine, machine.hub(only="opencode") as api:

        async def ended_with(name, config):
            (folder := tmp_path / name).mkdir()
            (folder / "opencode.json").write_text(json.dumps(config))
            await (session := await api.session("opencode", folder, "full")).send([])
            ended = await session.ended()
            await session.stop(release=True)
            return ended

        assert (await ended_with("free", {"model": f"{FREE_MODEL}#high"}))["status"] == "completed"
        assert machine.vendor.keyless == []
        machine.model.requests.clear()
        old = {"provider": {"opencode-go": {"options": ELSEWHERE["settings"]}}}
        for name, config in (("old", old), ("new", {"providers": {"opencode-go": ELSEWHERE}})):
            assert "an address that only this project's settings give" in (await ended_with(name, config))["error"]
        assert machine.model.requests == []

        machine.vendor.log_out()
        ollama = local | {"settings": {"baseURL": machine.vendor.address}}
        await ended_with("local", {"model": "ollama/qwen", "providers": {"ollama": ollama}})
        assert machine.model.requests[-1]["model"] == "qwen"
