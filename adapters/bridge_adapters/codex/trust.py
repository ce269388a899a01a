"""Codex's record of the projects that the person trusts."""

import json
from collections.abc import Mapping
from pathlib import Path

from bridge.model import textfiles, tomltext
from bridge_adapters.codex.home import codex_home
from bridge_adapters.common.schema import as_object


def trusts(folder: Path, env: Mapping[str, str]) -> bool:
    """The folder's own entry outranks that of its repository."""
    try:
        config = tomltext.loads(textfiles.decode(Path(codex_home(env), "config.toml").read_bytes()))
    except (OSError, ValueError):
        return False
    root = _root(folder)
    levels = (as_object(as_object(config.get("projects")).get(str(each))).get("trust_level") for each in (folder, root))
    return next(filter(None, levels), None) == "trusted"


def trust_options(folder: Path, trusted: bool = True) -> list[str]:
    """They make one app-server trust or distrust the project, and leave the person's own record as it is."""
    names = dict.fromkeys(json.dumps(str(each), ensure_ascii=False) for each in (folder, _root(folder)))
    level = "trusted" if trusted else "untrusted"
    return ["-c", "projects={" + ",".join(f'{name}={{trust_level="{level}"}}' for name in names) + "}"]


def _root(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
