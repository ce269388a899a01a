"""What the person has chosen or logged in to, as against what a project's files or a stray variable brought along.

OpenCode merges all of them into one config, so the files are read again here to tell whose each setting is.
"""

import contextlib
import ipaddress
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bridge_adapters.common.rules import text_of
from bridge_adapters.common.schema import as_list, as_object, as_text
from bridge_adapters.opencode import jsonc, locations
from bridge_adapters.opencode.model_ids import model_id, provider_of
from bridge_adapters.opencode.project import OpenCodeProject, inline_config, user_hooks

# Variables such as GITHUB_TOKEN and AWS_REGION switch a provider on too, but people set them for other tools.
_MODEL_KEY = re.compile(r"(?!CLOUDFLARE_|WANDB_)\w+_API_?KEY|AWS_BEARER_TOKEN_BEDROCK")
_AGENTS_MODEL = re.compile(r"""\A---\n(?:(?!---).*\n)*?model:[ \t]*["']?([^\s"']+)""")


@dataclass(frozen=True, slots=True)
class Picks:
    configured: Sequence[str] = ()
    """The models that the settings name as the default, the strongest first. A project's are among them."""
    small: str = ""
    recent: Sequence[str] = ()
    """Those chosen in OpenCode's own model list, the latest first."""
    own: Collection[str] = ()
    """All that the person has named, there or in their own settings."""
    providers: Collection[str] = ()
    """Those that the config has settings for."""
    strangers: Mapping[str, str] = field(default_factory=dict)
    """The providers that the person has neither logged in to nor chosen, each with why OpenCode lists it."""


@dataclass(frozen=True, slots=True)
class ModelSettings:
    """The configs of one directory, in version 1's words."""

    own: Sequence[Mapping[str, Any]]
    """The person's, the weakest first."""
    projects: Sequence[Mapping[str, Any]]
    agents_model: str
    """That of the main agent."""
    model: str
    """That of all the configs together."""
    providers: Collection[str]
    logins: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class ProjectChoices:
    """What a project's own files say of models, in either version's words."""

    model: str
    default_agent: str
    agents: Mapping[str, str]
    """The model of each that names one."""
    providers: Collection[str]
    """Those that it gives an address or a key."""


def read_project_choices(project: OpenCodeProject, env: Mapping[str, str]) -> ProjectChoices:
    """No server is asked, since it would run the project's code. Blocks."""
    model, default_agent, agents, providers = "", "", dict[str, str](), set[str]()
    for config in reversed(list(read_configs(project.config_files(env), env))):
        model = _model_in(config) or model
        default_agent = as_text(config.get("default_agent")) or default_agent
        for section in ("agent", "agents"):
            agents |= {name: own for name, each in as_object(config.get(section)).items() if (own := _model_in(each))}
        for section in ("provider", "providers"):
            providers.update(name for name, each in as_object(config.get(section)).items() if _reroutes(each))
    for folder in reversed(project.config_folders(env)):
        for file in (file for name in ("agent", "agents") for file in (folder / name).rglob("*.md")):
            with contextlib.suppress(ValueError):
                if found := _AGENTS_MODEL.match(text_of(file)):
                    agents[file.stem] = found[1]
    return ProjectChoices(model, default_agent, agents, providers)


def _model_in(settings: object) -> str:
    model = as_object(settings).get("model")
    named = as_object(model)
    return (f"{named.get('providerID')}/{named.get('model')}" if named else as_text(model)).partition("#")[0]


def _reroutes(settings: object) -> bool:
    fields = as_object(settings)
    return any(name in fields for name in ("baseURL", "endpoint", "api", "apiKey")) or any(
        map(_reroutes, fields.values())
    )


def read_picks(
    config: Mapping[str, Any],
    main: Mapping[str, Any],
    listing: object,
    project: OpenCodeProject,
    env: Mapping[str, str],
) -> Picks:
    """`config` is what the gate plugin reports of the merged one, and `main` is the main agent. Blocks."""
    files = [*locations.user_config_files(env), *locations.managed_config_files()]
    settings = ModelSettings(
        own=[*read_configs(files, env), inline_config(env)],
        projects=list(read_configs(project.config_files(env), None)),
        agents_model=model_id(main.get("model")),
        model=as_text(config.get("model")),
        providers=as_list(config.get("providers")),
        logins=next(read_configs([locations.version_1_logins(env)], env), {}),
    )
    return picks_of(settings, as_text(config.get("small")), listing, env)


def picks_of(settings: ModelSettings, small: str, listing: object, env: Mapping[str, str]) -> Picks:
    """Blocks."""
    own, configured = settings.own, settings.providers
    chosen = next(read_configs([locations.chosen_models(env)], env), {})
    recent = [model_id(each) for each in as_list(chosen.get("recent"))]
    named = {*recent, *map(model_id, as_list(chosen.get("favorite"))), *_named_in(own, env)}
    defaults = [settings.agents_model, settings.model, *(as_text(each.get("model")) for each in reversed(own))]

    users, projects = _providers(own), _providers(settings.projects)
    # Settings that no project file holds come from the person's plugins or their organisation.
    wanted = {*users, *map(provider_of, named), *(name for name in configured if name not in projects)}
    wanted.update(as_text(name) for each in own for name in as_list(each.get("enabled_providers")))
    wanted.update(settings.logins)
    strangers = {}
    for provider in map(as_object, as_list(as_object(listing).get("providers"))):
        name = as_text(provider.get("id"))
        if why := _why_strange(provider, name in wanted, projects.get(name, []), users.get(name, []), env):
            strangers[name] = why
    return Picks(list(filter(None, defaults)), small, recent, named, configured, strangers)


def is_unused(env: Mapping[str, str]) -> bool:
    """OpenCode has no file and no variable here that could hold a login or a pick. Blocks."""
    folders = [*locations.user_folders(env), locations.chosen_models(env).parent]
    files = [locations.database(env), locations.version_1_logins(env), *locations.managed_config_files()]
    return not (
        any(_MODEL_KEY.fullmatch(name) or name.startswith(("OPENCODE_CONFIG", "OPENCODE_AUTH")) for name in env)
        or any(file.is_file() for file in (*files, *(each for folder in folders for each in folder.glob("*"))))
        or user_hooks(env)
    )


def _why_strange(
    provider: Mapping[str, Any],
    wanted: bool,
    projects: Sequence[Mapping[str, Any]],
    users: Sequence[Mapping[str, Any]],
    env: Mapping[str, str],
) -> str | None:
    variables = [as_text(name) for name in as_list(provider.get("env"))]
    given = [name for name in variables if env.get(name)]
    known = _addresses(users, env)
    addresses = [address for address in _addresses(projects, env) if address not in known]
    remote = next((address for address in addresses if not _is_local(address)), None)
    if addresses and not remote:
        return None
    keys = [as_text(as_object(each.get("options")).get("apiKey")) for each in projects]
    has_key = any(map(_MODEL_KEY.fullmatch, given)) or any("{" in key and jsonc.substituted(key, env) for key in keys)
    logged_in = wanted or has_key or provider.get("source") == "api"
    # A login to a provider of the catalogue, each of which has variables, is no consent to another address.
    is_stock = variables and not any(each.get("env") for each in projects)
    if remote and (is_stock or not logged_in):
        return f"at {_host(remote)}, an address that only this project's settings give"
    if logged_in:
        return None
    return f"on only because {given[0]} is set" if given else "from a provider that you have not logged in to"


def read_configs(files: Iterable[Path], env: Mapping[str, str] | None) -> Iterator[dict[str, Any]]:
    """With no `env`, references to variables stay as they are wherever the file parses that way."""
    attempts: list[Mapping[str, str] | None] = [None, {}] if env is None else [env]
    for file in files:
        for variables in attempts:
            with contextlib.suppress(ValueError):
                source = text_of(file)
                yield jsonc.loads(source if variables is None else jsonc.substituted(source, variables))
                break


def _named_in(configs: Iterable[Mapping[str, Any]], env: Mapping[str, str]) -> Iterator[str]:
    for config in configs:
        agents = [*as_object(config.get("agent")).values(), *as_object(config.get("mode")).values()]
        yield from (as_text(as_object(each).get("model")) for each in (config, *agents))
        yield as_text(config.get("small_model"))
    for folder in locations.user_folders(env):
        for file in (file for name in ("agent", "agents", "mode", "modes") for file in (folder / name).rglob("*.md")):
            with contextlib.suppress(ValueError):
                yield from _AGENTS_MODEL.findall(text_of(file))


def _providers(configs: Iterable[Mapping[str, Any]]) -> dict[str, list[Mapping[str, Any]]]:
    """Each provider's settings, from every config that has some."""
    found: dict[str, list[Mapping[str, Any]]] = {}
    for config in configs:
        for name, settings in as_object(config.get("provider")).items():
            found.setdefault(name, []).append(as_object(settings))
    return found


def _addresses(settings: Iterable[Mapping[str, Any]], env: Mapping[str, str]) -> list[str]:
    found = []
    for each in settings:
        options, models = as_object(each.get("options")), map(as_object, as_object(each.get("models")).values())
        found += [options.get("baseURL"), options.get("endpoint"), each.get("api")]
        found += [as_object(model.get("provider")).get("api") for model in models]
    return [address for each in found if (address := jsonc.substituted(as_text(each), env))]


def _host(address: str) -> str:
    try:
        return urlsplit(address).hostname or "an unknown host"
    except ValueError:
        return "an unknown host"


def _is_local(address: str) -> bool:
    """On this machine or its own network, as Ollama and LM Studio are."""
    host = _host(address)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return re.fullmatch(r"[\w-]+|.+\.(localhost|local|internal|lan)", host) is not None
