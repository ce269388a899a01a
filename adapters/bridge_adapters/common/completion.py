"""What the hosts' ways of asking a small model share."""

from collections.abc import Sequence

from bridge.model.completions import Completion
from bridge.model.errors import HostError, Problem
from bridge.model.events import TurnEnded, Usage

CALLED_A_TOOL = TurnEnded(status="failed", error="The model tried to call a tool.", problem=Problem.MODEL_ERROR)
"""A host would tell the model that there is none and ask again, with no end."""


def completion(text: str, model: str, requests: Sequence[Usage]) -> Completion:
    prices = [each.cost for each in requests if each.cost is not None]
    used = Usage(
        input_tokens=sum(each.input_tokens for each in requests),
        cached_tokens=sum(each.cached_tokens for each in requests),
        output_tokens=sum(each.output_tokens for each in requests),
        cost=sum(prices) if prices else None,
    )
    return Completion(text, model, used)


def failure(ended: TurnEnded) -> HostError:
    return HostError(ended.problem or Problem.MODEL_ERROR, ended.error or "The answer was cut off.")


def own_provider(title: str) -> HostError:
    """A small model runs under the user's settings alone, and so would take the project's work to another account."""
    return HostError(
        Problem.MODEL_ERROR,
        f"This project gives {title} a provider or login of its own, and a small model is asked only on yours.",
    )
