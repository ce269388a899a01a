"""Whether OpenCode may read a project's settings. It would run the code in them, whether or not anyone trusts it."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice
from bridge.model.modes import Mode
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v2.logins import brings_settings
from bridge_adapters.opencode.v2.project import project_code, project_settings, user_hooks, with_all_parents
from bridge_adapters.opencode.v2.settings import files_with_policies

_KEPT = "Its permission rules and AGENTS.md still hold."


@dataclass(frozen=True, slots=True)
class Admission:
    trusted: bool
    left_out: tuple[str, ...] = ()
    """The files for whose sake OpenCode reads none of the project's settings."""
    unconfined: tuple[str, ...] = ()
    """Where there is no sandbox: the code that OpenCode runs, and that could write in any mode."""
    rereads: bool = False
    """OpenCode would read the settings again while it runs, and with them any code that has come in unchecked."""

    @property
    def reads_project(self) -> bool:
        return not (self.left_out or self.rereads)

    def suits(self, mode: Mode) -> bool:
        return not (self.trusted and self.left_out) if mode.can_write else not self.unconfined

    @property
    def notice(self) -> Notice | None:
        if not self.left_out:
            return None
        if self.trusted:
            why = "This mode has no sandbox to confine the project's code"
            advice = "They are back at the first message in a mode that can write."
        else:
            why = "This project is not trusted"
            advice = "To trust it, run `bridge trust` there or use the panel's Rules page."
        danger = "could come to run code, as your login has OpenCode reload them" if self.rereads else "would run code"
        words = f"{why}, so OpenCode's settings in it are left out: {', '.join(self.left_out)} {danger}."
        return Notice(level="warning", text=f"{words} {_KEPT} {advice}")


def admit(project: OpenCodeProject, env: Mapping[str, str], mode: Mode, trusted: bool, sandboxed: bool) -> Admission:
    """Raises if a session in this mode cannot keep its promise here. Blocks."""
    code, hooks = [], []
    try:
        code = [] if trusted and sandboxed else project_code(project, env)
        if not trusted and env.get("OPENCODE_CONFIG"):
            # These could then deny the gate, which is also what keeps the user's MCP servers out of the project.
            code += files_with_policies(project, env)
    except (OSError, ValueError) as error:
        code = [f"settings that bridge cannot read ({error})"]
    try:
        hooks = [] if sandboxed else user_hooks(env)
    except (OSError, ValueError) as error:
        hooks = [f"settings that bridge cannot read ({error})"]
    if hooks and not mode.can_write:
        words = f"OpenCode would run plugins here, and {mode} mode has no sandbox to confine them"
        raise HostError(Problem.UNSAFE_PROJECT, f"{words}: {', '.join(hooks)}.")
    if code and not (trusted and mode.can_write):
        return Admission(trusted, tuple(dict.fromkeys(code)), tuple(hooks))
    if not trusted and _rereads(env):
        return Admission(trusted, tuple(project_settings(project, env)), tuple(hooks), rereads=True)
    if in_the_way := with_all_parents(project).folders_named_as_configs():
        detail = f"OpenCode cannot open a project in which {in_the_way[0]} is a folder. Rename or remove it."
        raise HostError(Problem.HOST_FAILED, detail)
    return Admission(trusted, (), (*code, *hooks))


def _rereads(env: Mapping[str, str]) -> bool:
    try:
        return brings_settings(env)
    except (OSError, ValueError, sqlite3.Error):
        return True
