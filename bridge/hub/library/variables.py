"""The variables that a host's own settings give its commands, which hold for the hub's commands too."""

import re

from bridge.hub.context import Context
from bridge.hub.library.catalogue import host_libraries
from bridge.hub.library.site import Site
from bridge.model.sessions import Session

_ACTS_EARLY = re.compile(r"(BASH|BRIDGE|LD|DYLD)_.*|ENV|SHELLOPTS|BASHOPTS|PS4|GCONV_PATH")
"""These would run code before the sandbox has started, or steer bridge's own programs."""


def variables_of(context: Context, session: Session) -> dict[str, str]:
    """A project's settings count only where its hooks would run: if it is trusted, and the mode can write. Blocks."""
    site = Site.of_session(context, session)
    module = next((module for each, module in host_libraries(context) if each.name == session.host), None)
    folders = site.own_folders if session.mode.can_write and site.trusted else []
    given = module.variables(context.env, folders) if module else context.env
    usable = {name: value for name, value in given.items() if name and "=" not in name and "\0" not in name + value}
    kept = {name: value for name, value in context.env.items() if name in given}
    return kept | {name: value for name, value in usable.items() if not _ACTS_EARLY.fullmatch(name)}
