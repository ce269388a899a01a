"""The models that OpenCode lists, and which of them may be sent the person's code.

OpenCode lists free models that need no login, and falls back on them. Their terms allow training on what they are sent,
so bridge uses one only if the person has picked it.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.model.adapter import ModelInfo
from bridge_adapters.common.history import parsed
from bridge_adapters.opencode.shapes import count, fields, items, text

_OWN_PROVIDERS = ("opencode", "opencode-go")
# Words in a model's id, the best first.
_FLAGSHIP_WORDS = ("sonnet", "gpt", "pro")
_FAST_WORDS = ("haiku", "luna", "mini", "flash", "nano")


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    window: int | None
    priced: bool
    free: bool = False
    """A subscription's models have no price either, but they are paid for."""
    agentic: bool = True
    """It calls tools and answers in text alone."""
    released: str = ""


def read_models(listing: object) -> dict[str, Model]:
    """By `provider/model`. It takes named fields only, since the listing also holds the API keys."""
    return {
        f"{text(provider.get('id'))}/{key}": _model(text(provider.get("id")), key, fields(model))
        for provider in map(fields, items(fields(listing).get("providers")))
        for key, model in fields(provider.get("models")).items()
    }


def _model(provider: str, key: str, model: Mapping[str, Any]) -> Model:
    priced = any(fields(model.get("cost")).get(side) for side in ("input", "output"))
    can = fields(model.get("capabilities"))
    other_output = any(given for kind, given in fields(can.get("output")).items() if kind != "text")
    return Model(
        name=text(model.get("name")) or key,
        window=count(fields(model.get("limit")).get("context")) or None,
        priced=priced,
        free=not priced and (provider in _OWN_PROVIDERS or key.endswith(("-free", ":free"))),
        agentic=can.get("toolcall") is not False and not other_output,
        released=text(model.get("release_date")),
    )


def model_id(reference: object) -> str:
    """OpenCode's messages and agents say `modelID` where its sessions say `id`. Empty if it names no model."""
    named = fields(reference)
    model = text(named.get("modelID")) or text(named.get("id"))
    return model and f"{text(named.get('providerID'))}/{model}"


def provider_of(model: str) -> str:
    return model.partition("/")[0]


@dataclass(frozen=True, slots=True)
class Picks:
    """The models that the person has named to OpenCode."""

    configured: str = ""
    """That of the main agent, or else the config's `model`."""
    small: str = ""
    recent: Sequence[str] = ()
    """Those chosen in OpenCode's own model list, the latest first."""
    others: Collection[str] = ()
    providers: Collection[str] = ()
    """Those that the config has settings for."""

    def __contains__(self, model: str) -> bool:
        return model in (self.configured, self.small, *self.recent, *self.others)


def read_picks(config: Mapping[str, Any], main: Mapping[str, Any], agents: Iterable[object], state: Path) -> Picks:
    """`config` is what the gate plugin reports of it. Blocks."""
    try:
        chosen = parsed(state.read_text(errors="replace"))
    except OSError:
        chosen = {}
    of_agents = (model_id(fields(agent).get("model")) for agent in agents)
    return Picks(
        configured=model_id(main.get("model")) or text(config.get("model")),
        small=text(config.get("small")),
        recent=[model_id(each) for each in items(chosen.get("recent"))],
        others={text(config.get("model")), *of_agents, *map(model_id, items(chosen.get("favorite")))},
        providers=items(config.get("providers")),
    )


class Models:
    """Those of one directory."""

    def __init__(self, listing: object, picks: Picks) -> None:
        self.listed = read_models(listing)
        self._picks = picks
        self._suggested = [f"{name}/{model}" for name, model in fields(fields(listing).get("default")).items()]
        self.default = self._default()
        """OpenCode's own choice, but never a free model that was not picked. None if no model is left."""

    def needs_pick(self, model: str) -> bool:
        return model in self.listed and self.listed[model].free and model not in self._picks

    def _default(self) -> str | None:
        if configured := self._picks.configured:
            return configured if provider_of(configured) in map(provider_of, self.listed) else None
        if recent := next((model for model in self._picks.recent if model in self.listed), None):
            return recent
        # Like OpenCode, this prefers a provider that the config has settings for.
        for suggested in sorted(self._suggested, key=lambda model: provider_of(model) not in self._picks.providers):
            if paid := self._paid_beside(suggested):
                return suggested if suggested in paid else _named(paid, _FLAGSHIP_WORDS) or paid[0]
        return None

    def _fast(self) -> str | None:
        """Unless the person has named one, from the default's provider, so that code goes to no new company."""
        if self._picks.small in self.listed and self.listed[self._picks.small].agentic:
            return self._picks.small
        return self.default and _named(self._paid_beside(self.default), _FAST_WORDS)

    def _paid_beside(self, model: str) -> list[str]:
        """Its provider's models that an agent can use, the newest first. Of a router's, the same maker's if any."""

        def rank(key: str) -> tuple[str, bool]:
            # Some providers list a model once for each region, as in `us.name`.
            return self.listed[key].released, key.partition(".")[0] == model.partition(".")[0]

        usable = (key for key, each in self.listed.items() if each.agentic and not each.free)
        own = sorted((key for key in usable if provider_of(key) == provider_of(model)), key=rank, reverse=True)
        return [key for key in own if key.rpartition("/")[0] == model.rpartition("/")[0]] or own

    def why_no_default(self) -> str:
        if configured := self._picks.configured:
            return f"OpenCode is set to use {configured}, but has no login for that provider."
        if self.listed:
            return (
                "OpenCode has no login. Its free models may train on your code, so bridge uses one only if you pick it."
            )
        return "OpenCode has no provider."

    def described(self) -> list[ModelInfo]:
        fast = self._fast()
        return [
            ModelInfo(
                id=key,
                name=f"{model.name} (free; may train on your code)" if model.free else model.name,
                default=key == self.default,
                fast=key == fast,
                needs_pick=self.needs_pick(key),
            )
            for key, model in self.listed.items()
        ]


def _named(models: Sequence[str], words: Sequence[str]) -> str | None:
    return next(
        (key for word in words for key in models if word in re.split(r"\W", key.partition("/")[2].lower())), None
    )
