"""Finding Playwright and Chromium, and what they must see of the disk."""

import importlib.util
import os
import sys
from pathlib import Path

from bridge.hub.tools.base import Caller
from bridge.hub.tools.errands import find_program
from bridge.model.errors import NotFound

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_APPS = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def playwright_folder() -> str:
    spec = importlib.util.find_spec("playwright")
    if spec is None or spec.origin is None:
        raise NotFound(
            "The browser needs the `design` extra. Ask the user to run `pipx install --force '.[design]'` in bridge's "
            "checkout, or `.venv/bin/pip install -e '.[design]'` if they start it with scripts/start."
        )
    return str(Path(spec.origin).parents[1])


def find_chromium(caller: Caller) -> str:
    if program := find_program(caller, CHROMIUMS) or next(filter(os.path.isfile, _MAC_APPS), None):
        return program
    raise NotFound(
        "The browser needs Chromium or Chrome on the hub's PATH. Ask the user to install it, for example with "
        "`sudo apt-get install chromium`."
    )


def needed_by(packages: str, chromium: str) -> list[str]:
    python = [sys.prefix, sys.base_prefix, sys.executable, packages]
    return [*python, chromium, os.path.dirname(os.path.realpath(chromium)), "/var/cache/fontconfig"]
