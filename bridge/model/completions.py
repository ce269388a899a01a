"""One answer from a host's own small model, outside any conversation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from bridge.model.events import Usage


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    model: str
    usage: Usage
    """Its tokens and its price. It says nothing of a context, so it can be added to a session's totals."""


@dataclass(frozen=True, slots=True)
class Asker:
    """What decides which provider a session uses."""

    cwd: Path
    model: str | None = None
    agent: str | None = None
    lacking: frozenset[str] = frozenset()
    """Small models that the provider has turned out not to serve."""


@runtime_checkable
class Completing(Protocol):
    """What an `Adapter` may add. Failures are `HostError`s."""

    async def small_model(self, asker: Asker) -> str:
        """A quick, cheap model of the provider that the session uses, or else its own model.

        It is never another provider's, so that nothing goes to a new company. No code of the project runs.
        """

    async def complete(self, model: str, system: str, text: str) -> Completion:
        """Asks a model that `small_model` gave, on the user's login. Cancelling it ends the request.

        `text` is passed on literally. The model is offered no tools, and is told nothing of a project. No hook, plugin
        or MCP server of the user's runs, and nothing stays in the host's history.
        """
