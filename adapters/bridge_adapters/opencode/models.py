"""The models that OpenCode lists, and which of them may be sent the person's code.

OpenCode lists free models that need no login, and falls back on them. Their terms allow training on what they are sent,
so bridge uses one only if the person has picked it. The same goes for a provider that they have not logged in to.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bridge.model.adapter import ModelInfo
from bridge.model.choices import Effort, on_the_scale
from bridge_adapters.common.schema import as_count, as_list, as_object, as_text
from bridge_adapters.common.strength import strength_of
from bridge_adapters.opencode.model_ids import provider_of
from bridge_adapters.opencode.picks import Picks

_OWN_PROVIDERS = ("opencode", "opencode-go")
# These are words in a model's id, with the best first.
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
    efforts: tuple[Effort, ...] = ()
    """Those of its variants that are named after a level."""
    sees_images: bool = True


def read_models(listing: object) -> dict[str, Model]:
    """By `provider/model`. It takes named fields only, since the listing also holds the API keys."""
    return {
        f"{as_text(provider.get('id'))}/{key}": _model(provider, key, as_object(model))
        for provider in map(as_object, as_list(as_object(listing).get("providers")))
        for key, model in as_object(provider.get("models")).items()
    }


def _model(provider: Mapping[str, Any], key: str, model: Mapping[str, Any]) -> Model:
    priced = any(as_object(model.get("cost")).get(side) for side in ("input", "output"))
    # This holds whatever price a config gives it.
    keyless = as_object(provider.get("options")).get("apiKey") == "public"
    can = as_object(model.get("capabilities"))
    other_output = any(given for kind, given in as_object(can.get("output")).items() if kind != "text")
    return Model(
        name=as_text(model.get("name")) or key,
        window=as_count(as_object(model.get("limit")).get("context")) or None,
        priced=priced,
        free=keyless or (not priced and (provider.get("id") in _OWN_PROVIDERS or key.endswith(("-free", ":free")))),
        agentic=can.get("toolcall") is not False and not other_output,
        released=as_text(model.get("release_date")),
        efforts=on_the_scale(as_object(model.get("variants"))),
        sees_images=not (taken := as_object(can.get("input"))) or taken.get("image") is True,
    )


class Models:
    """Those of one directory."""

    def __init__(self, listing: object, picks: Picks, image_listing: object = None) -> None:
        self.listed = read_models(listing)
        self._picks = picks
        self.image_models = {key: self._objection(key, each) for key, each in read_models(image_listing).items()}
        """Version 2's, each with the objection to it. They serve its image tool, and lead no session."""
        self._suggested = [f"{name}/{model}" for name, model in as_object(as_object(listing).get("default")).items()]
        self.default = self._default()
        """OpenCode's own choice, but never one that needs a pick. None if no model is left."""

    def objection(self, model: str) -> str | None:
        """Why the model is sent nothing unless it is picked for the session. It reads on from "the model is"."""
        return self._objection(model, self.listed[model]) if model in self.listed else None

    def _objection(self, model: str, about: Model) -> str | None:
        if about.free and model not in self._picks.own:
            return "a free model that may train on your code"
        return self._picks.strangers.get(provider_of(model))

    @property
    def passed_over(self) -> str | None:
        """The default that the settings name, if it needs a pick."""
        return next(filter(self.objection, self._picks.configured[:1]), None)

    @property
    def _configured(self) -> str | None:
        return next((model for model in self._picks.configured if not self.objection(model)), None)

    def _is_usable(self, model: str) -> bool:
        return model in self.listed and not self.objection(model)

    def _default(self) -> str | None:
        if configured := self._configured:
            return configured if provider_of(configured) in map(provider_of, self.listed) else None
        if recent := next(filter(self._is_usable, self._picks.recent), None):
            return recent
        # Like OpenCode, this prefers a provider that the config has settings for.
        for suggested in sorted(self._suggested, key=lambda model: provider_of(model) not in self._picks.providers):
            if paid := self._paid_beside(suggested):
                return suggested if suggested in paid else _named(paid, _FLAGSHIP_WORDS) or paid[0]
        return None

    def _fast(self) -> str | None:
        """Unless the person has named one, from the default's provider, so that code goes to no new company."""
        if self._is_usable(self._picks.small) and self.listed[self._picks.small].agentic:
            return self._picks.small
        return self.default and _named(self._paid_beside(self.default), _FAST_WORDS)

    def small_beside(self, model: str) -> str:
        """A quick model of the same provider, or else `model` itself. A free one leads to no other."""
        if self.listed[model].free:
            return model
        small = self._picks.small
        if provider_of(small) == provider_of(model) and self._is_usable(small) and not self.listed[small].free:
            return small
        return _named(self._paid_beside(model), _FAST_WORDS) or model

    def _paid_beside(self, model: str) -> list[str]:
        """Its provider's models that an agent can use, the newest first. Of a router's, the same maker's if any."""

        def rank(key: str) -> tuple[str, bool]:
            # Some providers list a model once for each region, as in `us.name`.
            return self.listed[key].released, key.partition(".")[0] == model.partition(".")[0]

        usable = (key for key, each in self.listed.items() if each.agentic and not each.free and self._is_usable(key))
        own = sorted((key for key in usable if provider_of(key) == provider_of(model)), key=rank, reverse=True)
        return [key for key in own if key.rpartition("/")[0] == model.rpartition("/")[0]] or own

    def why_no_default(self) -> str:
        if configured := self._configured:
            return f"OpenCode is set to use {configured}, but has no login for that provider."
        if model := self.passed_over or next(
            (k for k, each in self.listed.items() if each.agentic and not each.free), None
        ):
            return f"OpenCode would use {model}, which is {self.objection(model)}. bridge uses it only if you pick it."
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
                needs_pick=self.objection(key) is not None,
                efforts=model.efforts,
                sees_images=model.sees_images,
                strength=strength_of(key),
            )
            for key, model in self.listed.items()
        ]


def _named(models: Sequence[str], words: Sequence[str]) -> str | None:
    return next(
        (key for word in words for key in models if word in re.split(r"\W", key.partition("/")[2].lower())), None
    )
