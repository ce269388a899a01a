"""OpenCode 2's models and settings, put into version 1's words so that one rule says which need a pick.

Only named fields are taken, since the answers also hold the keys.
"""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge_adapters.common.schema import Json, as_count, as_object, as_objects, as_text, as_texts
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Models
from bridge_adapters.opencode.picks import ModelSettings, Picks, picks_of, read_configs
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v2.project import with_all_parents
from bridge_adapters.opencode.v2.storage import Requests


async def read_models(server: Requests, project: OpenCodeProject, env: Mapping[str, str]) -> Models:
    agents = as_objects(await server.request("GET", "/agent"))  # It waits for the plugins, which add the providers.
    paths = ("/provider", "/model", "/integration", "/config", "/model/default")
    *answers, suggested = await asyncio.gather(*(server.request("GET", path) for path in paths))
    providers, models, integrations, sources = map(as_objects, answers)
    images = as_objects(await server.request("GET", "/model", query={"types": "image"}))
    by_id = {as_text(each.get("id")): each for each in integrations}
    listed, for_images = (
        [_provider(each, found, by_id.get(as_text(each.get("integrationID")), {}), kind) for each in providers]
        for kind, found in (("chat", models), ("image", images))
    )
    # OpenCode suggests a single model. For the other providers, an empty name leaves the choice to `Models`.
    first = as_object(suggested)
    default = {as_text(first.get("providerID")): as_text(first.get("id"))} if first else {}
    default |= {each["id"]: "" for each in listed if each["id"] not in default}
    listing = {"providers": listed, "default": default}
    documents = [each for each in sources if each.get("type") == "document"]
    picks = await asyncio.to_thread(_picks, documents, agents, listing, project, env)
    return Models(listing, picks, {"providers": for_images})


def _provider(provider: Json, models: list[Json], integration: Json, kind: str) -> Json:
    name = as_text(provider.get("id"))
    has_login = any(each.get("type") == "credential" for each in as_objects(integration.get("connections")))
    own = (each for each in models if each.get("providerID") == name and each.get("enabled") is not False)
    return {
        "id": name,
        "source": "api" if has_login else "env",
        "env": [each for method in as_objects(integration.get("methods")) for each in as_texts(method.get("names"))],
        "options": {"apiKey": "public"} if as_object(provider.get("settings")).get("apiKey") == "public" else {},
        "models": {as_text(each.get("id")): _model(each) for each in own if each.get("type", "chat") == kind},
    }


def _model(model: Json) -> Json:
    can = as_object(model.get("capabilities"))
    return {
        "name": model.get("name"),
        "limit": model.get("limit"),
        "cost": next(iter(as_objects(model.get("cost"))), {}),
        "capabilities": {
            "toolcall": can.get("tools"),
            **{side: dict.fromkeys(as_texts(can.get(side)), True) for side in ("input", "output")},
        },
        "release_date": f"{as_count(as_object(model.get('time')).get('released')):016}",
        "variants": {as_text(each.get("id")): {} for each in as_objects(model.get("variants"))},
    }


def _picks(
    documents: list[Json], agents: list[Json], listing: Json, project: OpenCodeProject, env: Mapping[str, str]
) -> Picks:
    """`documents` are the configs as OpenCode has read them, the weakest first."""
    projects_files = with_all_parents(project).config_files(env)
    files = {str(file): file for each in projects_files for file in (each, each.resolve())}
    own, projects, merged = list[Json](), list[Json](), dict[str, Any]()
    providers: set[str] = set()
    for document in documents:
        config = _config(as_object(document.get("info")))
        if file := files.get(as_text(document.get("path"))):
            _add_keys(config, file)
        (projects if file else own).append(config)
        merged |= {name: config[name] for name in ("model", "small_model", "default_agent") if config[name]}
        providers.update(config["provider"])
    main = next((each for each in agents if each.get("id") == merged.get("default_agent", "build")), {})
    settings = ModelSettings(own, projects, model_id(main.get("model")), merged.get("model", ""), sorted(providers))
    return picks_of(settings, merged.get("small_model", ""), listing, env)


def _config(info: Json) -> Json:
    agents = {name: {"model": _named(as_object(each).get("model"))} for name, each in _items(info, "agents")}
    allowed = (each for each in as_objects(info.get("policies")) if each.get("effect") == "allow")
    return {
        "model": _named(info.get("model")),
        "small_model": agents.get("title", {}).get("model"),
        "default_agent": as_text(info.get("default_agent")),
        "agent": agents,
        "provider": {name: _settings(as_object(each)) for name, each in _items(info, "providers")},
        "enabled_providers": [each.get("resource") for each in allowed if each.get("action") == "provider.use"],
    }


def _items(record: Json, name: str) -> list[tuple[str, Any]]:
    return list(as_object(record.get(name)).items())


def _named(model: object) -> str:
    named = as_object(model)
    return (f"{named.get('providerID')}/{named.get('model')}" if named else as_text(model)).partition("#")[0]


def _settings(provider: Json) -> Json:
    """A model, and each of its variants, can have an address of its own."""
    models = [as_object(each) for _, each in _items(provider, "models")]
    variants = [each for model in models for each in as_objects(model.get("variants"))]
    settings = [as_object(each.get("settings")) for each in (provider, *models, *variants)]
    addresses = [each.get(name) for each in settings for name in ("baseURL", "endpoint")]
    return {"env": provider.get("env"), "models": {i: {"provider": {"api": each}} for i, each in enumerate(addresses)}}


def _add_keys(config: Json, file: Path) -> None:
    """Only the file shows whether a key is the project's own text, or stands for one of the person's variables."""
    for written in read_configs([file], None):
        for section, options in (("provider", "options"), ("providers", "settings")):
            for name, provider in _items(written, section):
                if name in config["provider"]:
                    key = as_object(as_object(provider).get(options)).get("apiKey")
                    config["provider"][name]["options"] = {"apiKey": key}
