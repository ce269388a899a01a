"""Tokens that are part of the path of one of the user's registries, as Gemfury's and Cloudsmith's are.

A package manager needs the whole address, and prints it. So it stays in the settings, and is masked as a key is.
"""

import itertools
import re
from collections.abc import Iterator, Mapping

from bridge.hub.keys.values import Secret, looks_random
from bridge.hub.machine.managers.addresses import RegistryUrl
from bridge.hub.machine.managers.user import user_settings
from bridge.model.places import Places

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def path_tokens(env: Mapping[str, str], places: Places) -> list[Secret]:
    """Blocks."""
    settings = user_settings({**env, "HOME": places.home}, places.workspace)
    return [secret for registry in settings.registries for secret in _tokens_in(registry)]


def _tokens_in(registry: RegistryUrl) -> Iterator[Secret]:
    names = str(registry).split("/")[2:]
    for before, name in itertools.pairwise(names):
        # Elsewhere a UUID names a project or a feed.
        if before == "auth" if _UUID.fullmatch(name) else _is_token(name):
            # One with a lead may be sent in a request, as this must be.
            yield Secret(f"token for {registry.host}", name, f"{before}/")


def _is_token(name: str) -> bool:
    """A repository's name is mostly words."""
    in_words = sum(map(len, re.findall("[A-Z]?[a-z]{3,}|[A-Z]{4,}", name)))
    return re.fullmatch(r"[\w-]{16,}", name) is not None and looks_random(name) and in_words < 0.7 * len(name)
