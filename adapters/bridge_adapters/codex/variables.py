"""What `shell_environment_policy` leaves of the environment, in the order of Codex's own steps."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from bridge_adapters.common.schema import Json, as_object, as_texts

_CORE = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TEMP", "TMP", "TMPDIR", "USER")
_SECRET = ("*KEY*", "*SECRET*", "*TOKEN*")


def under_policy(env: Mapping[str, str], configs: Sequence[Json]) -> dict[str, str]:
    """A later config is laid over an earlier one."""
    policy: Json = {}
    for layer in (as_object(each.get("shell_environment_policy")) for each in configs):
        policy |= layer | {key: as_object(policy.get(key)) | as_object(layer.get(key)) for key in ("set", "filters")}
    filters, inherit = as_object(policy.get("filters")), policy.get("inherit", "all")
    excluded = [*as_texts(policy.get("exclude")), *(each for each in filters if filters[each] == "exclude")]
    excluded += _SECRET if policy.get("ignore_default_excludes") is False else ()
    only = [*as_texts(policy.get("include_only")), *(each for each in filters if filters[each] == "include")]
    inherited = (name for name in env if inherit == "all" or (inherit == "core" and name in _CORE))
    given = {name: env[name] for name in inherited if not _matches(name, excluded)}
    given |= {name: str(value) for name, value in as_object(policy.get("set")).items()}
    return {name: value for name, value in given.items() if not only or _matches(name, only)}


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name.upper(), each.upper()) for each in patterns)
