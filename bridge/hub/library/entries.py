"""Reading what an adapter found into an entry."""

import re
from collections.abc import Mapping

from bridge.hub.git.differences import printable
from bridge.hub.library import front_matter
from bridge.hub.library.site import Site, UnusableFile
from bridge.model.library import Definition, Entry

_MAX_DESCRIPTION, _MAX_FIRST_LINE, _MAX_HINT, _MAX_NAME = 1536, 120, 200, 128
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


def read_entry(found: Definition, host: str, site: Site) -> Entry:
    if found.broken:
        raise UnusableFile(found.broken)
    if printable(str(found.path)) != str(found.path):
        raise UnusableFile("Its path is not UTF-8.")
    if found.fields is None:
        fields, body = front_matter.split(site.read(found.path, found.scope == "project"))
    else:
        if found.scope == "project":  # The user's config is a secret as a whole, which its commands are not.
            site.check(found.path, of_project=True)
        fields, body = found.fields, _text(found.fields, "body")
    description = " ".join(filter(None, (_line(fields, "description"), _line(fields, "when_to_use"))))
    if not (body.strip() or description):
        raise UnusableFile("It is empty.")
    name = found.name
    if found.named_inside and (given := _line(fields, "name")):
        name = "".join((*name.rpartition(":")[:2], given)) if found.scope == "plugin" else given
    # A config's text can come from any file, which a listing must not show.
    lines = body.splitlines() if found.fields is None else []
    first_line = next((line for each in lines if (line := each.strip("# \t"))), "")
    return Entry(
        kind=found.kind,
        host=host,
        scope=found.scope,
        path=found.path,
        name=one_line(name) if found.kind == "subagent" else _typeable(name),
        description=description[:_MAX_DESCRIPTION] or one_line(first_line)[:_MAX_FIRST_LINE],
        body=body.strip("\n"),
        dialect=found.dialect,
        argument_hint=_line(fields, "argument-hint")[:_MAX_HINT],
        argument_names=_names(fields, "arguments"),
        variables=found.variables,
        aliases=tuple(map(_typeable, found.aliases)),
        for_user=found.for_user and _line(fields, "user-invocable").lower() not in _NO,
        for_model=found.for_model and _line(fields, "disable-model-invocation").lower() not in _YES,
        model=_line(fields, "model"),
        effort=_line(fields, "effort") or _line(fields, "variant"),
        agent=_line(fields, "agent"),
        in_subagent=_line(fields, "context") == "fork" or _line(fields, "subtask").lower() in _YES,
        can_lead=_line(fields, "mode") != "subagent"
        and not any(_line(fields, key).lower() in _YES for key in ("hidden", "disable", "disabled")),
        skills=_names(fields, "skills"),
    )


def _typeable(name: str) -> str:
    """A space would end the name."""
    if not (typed := re.sub(r"\s+", "-", one_line(name)).lstrip("/")) or len(typed) > _MAX_NAME:
        raise UnusableFile(f"Its name must have from 1 to {_MAX_NAME} characters.")
    return typed


def _names(fields: Mapping[str, object], key: str) -> tuple[str, ...]:
    if isinstance(listed := fields.get(key), list):
        return tuple(each for each in listed if isinstance(each, str))
    return tuple(_text(fields, key).replace(",", " ").split())


def _text(fields: Mapping[str, object], key: str) -> str:
    value = fields.get(key)
    return str(value).encode(errors="replace").decode() if isinstance(value, str | bool) else ""


def _line(fields: Mapping[str, object], key: str) -> str:
    return one_line(_text(fields, key))


def one_line(text: str) -> str:
    """It is shown in terminals, so it has no control characters."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
