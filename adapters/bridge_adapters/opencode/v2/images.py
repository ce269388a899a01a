"""OpenCode 2's image tool, which starts a job and saves its file minutes after the call has ended.

No checkpoint or change of mode could cover so late a write, so bridge chooses the file, in OpenCode's own folder.
"""

import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge.model.adapter import Link
from bridge.model.calls import Forbidden
from bridge.model.events import Notice
from bridge_adapters.common.schema import Json, as_object, as_text
from bridge_adapters.opencode.v2.inputs import ImageInput
from bridge_adapters.opencode.v2.schemas import call_key

IMAGE_TOOL = "experimental_image_generate"
_ENDINGS = (".png", ".jpg", ".webp", ".gif")
_MAX_BYTES = 64 << 20
_MAX_NAMED = 10


def refusal_of(asked: ImageInput, models: Mapping[str, str | None]) -> Forbidden | None:
    """`models` are the image models, each with the objection to it."""
    if asked.path:
        return Forbidden("`path` would be written after the call has ended; leave it out, and copy the saved image")
    if any(re.match(r"https?://", each, re.IGNORECASE) for each in asked.images or ()):
        return Forbidden("OpenCode would follow an address's redirects around the gate; download the image first")
    usable = _usable(models)
    if not usable or (asked.model and asked.model.partition("#")[0] not in usable):
        named = ", ".join(usable[:_MAX_NAMED]) or "none"
        return Forbidden(f"the image model is not of a provider that the user chose. Those that are: {named}")
    return None


def input_instead(args: Mapping[str, Any], models: Mapping[str, str | None], folder: Path) -> Json:
    instead: Json = {"path": str(folder / f"{uuid.uuid4().hex}.png")}
    if not args.get("model") and any(models.values()):  # Left to itself, OpenCode could take any that it lists.
        instead["model"] = _usable(models)[0]
    return instead


def why_not_offered(models: Mapping[str, str | None], settings: list[Json]) -> str | None:
    """`settings` are the configs, the weakest first."""
    switches = (as_object(each.get("experimental")).get("image_generate") for each in reversed(settings))
    if next((each for each in switches if each is not None), True) is False:
        return "OpenCode's settings turn `experimental.image_generate` off."
    return None if _usable(models) else "None of the providers that you use in OpenCode has an image model."


def _usable(models: Mapping[str, str | None]) -> list[str]:
    return [model for model, objection in models.items() if not objection]


def files_of(details: Json) -> list[str]:
    """Takes a call's `metadata`. The ending goes by the format in which the image will come."""
    is_job = as_text(details.get("jobID")).startswith("image_") and as_text(details.get("path"))
    return [details["path"] + ending for ending in _ENDINGS] if is_job else []


class ImageJobs:
    """Hands each job's image to the hub, even if its turn was stopped, since it has been paid for."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._prompts: dict[str, str] = {}
        self._jobs: dict[str, tuple[str, str, str | None, list[str]]] = {}
        self._endings: dict[str, str] = {}
        """What OpenCode said as each job ended. A quick one can end before its call has."""

    def read(self, kind: str, event: Json, agent: str | None) -> None:
        if not kind.startswith(("session.tool.", "session.inbox.")):
            return
        call = call_key(as_text(event.get("assistantMessageID")), as_text(event.get("id")))
        if kind == "session.tool.called":
            self._prompts[call] = as_text(as_object(event.get("input")).get("prompt"))
        elif kind in ("session.tool.success", "session.tool.failed"):
            prompt, details = self._prompts.pop(call, ""), as_object(event.get("metadata"))
            if files := files_of(details):
                self._jobs[details["jobID"]] = call, prompt, agent, files
        elif kind == "session.inbox.enqueued":
            payload = as_object(as_object(event.get("item")).get("payload"))
            about = as_object(payload.get("metadata"))
            if about.get("source") == IMAGE_TOOL:
                self._endings[as_text(about.get("jobID"))] = as_text(payload.get("text"))
        for job in self._jobs.keys() & self._endings.keys():
            self._ended(*self._jobs.pop(job), said=self._endings.pop(job))

    def _ended(self, call: str, prompt: str, agent: str | None, files: list[str], said: str) -> None:
        for file in map(Path, files):
            try:
                with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
                    image = opened.read(_MAX_BYTES)
            except OSError:
                continue
            self._link.made_image(call, image, prompt, agent)
            return
        reason = re.sub(r"</?\w[^>]*>", "", said).strip()
        self._link.emit(Notice(level="warning", text=f"OpenCode made no image. {reason}"))
