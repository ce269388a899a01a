"""Starting an allowed command as its `Launch` says, and in no other way.

The gate rewrites the command in its answer to the host's permission request. A user's hook can answer that request
first, so each rewritten line carries a ticket, and the host's shell prefix (`guard.sh`) starts nothing without one.
"""

import json
import re
import secrets
import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from bridge.model.adapter import Launch
from bridge.model.calls import Call, Shell
from bridge.sandbox.host.spawner import Spawner
from bridge_adapters.common.schema import Json

_LONGEST_TIMEOUT_MS = 600_000
_MAY_CHANGE_FOLDER = re.compile(r"\b(cd|pushd|popd|source)\b|(^|[\n;&|])\s*\.\s")


class ShellCommands:
    def __init__(
        self,
        folder: Path,
        workspace: Path,
        user_prefix: str,
        scrubbed: Mapping[str, bool],
        spawner: Spawner | None,
        in_workspace: Sequence[str],
    ) -> None:
        """`scrubbed` has the variables that no command gets, each with whether hooks and servers keep it.

        A hook or a server leaves the stand-in's folder for the workspace if its line has a text of `in_workspace`.
        """
        self._spawner = spawner
        self.enclosed = spawner is not None
        self.guard = folder / "guard"
        """As the host's shell prefix."""
        self._follow = folder / "follow"
        self._tickets = folder / "tickets"
        self._originals: dict[str, str] = {}
        self._tickets.mkdir()
        values = {
            "tickets": str(self._tickets),
            "workspace": str(workspace),
            "stand_in": str(folder / "project"),
            "in_workspace": "|".join(f"*{shlex.quote(text)}*" for text in in_workspace),
            "user_prefix": _prefix_line(user_prefix),
            "client": shlex.join(spawner.client) if spawner else "",
            "not_for_commands": " ".join(scrubbed),
            "not_for_others": " ".join(name for name, kept in scrubbed.items() if not kept),
        }
        settings = "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())
        scripts = files(__package__)
        self.guard.write_text(f"#!/bin/sh\n{settings}{scripts.joinpath('guard.sh').read_text()}")
        self.guard.chmod(0o700)
        if " -" in str(folder):
            # For commands the host splits a prefix at its last ` -`, and for MCP servers it does not. Both find this.
            self.guard = folder / "guard --"
            self.guard.symlink_to("guard")
        self._follow.write_text(scripts.joinpath("follow.sh").read_text())

    def rewrite(self, call: Call, shell: Shell, launch: Launch) -> Json:
        """The tool's input, with the line that the host must run."""
        ticket = self._spawner.permit() if self._spawner else secrets.token_hex(16)
        (self._tickets / ticket).write_text(f"{shlex.join(launch.filter)}\n")
        in_background = call.tool == "Monitor" or bool(call.input.get("run_in_background"))
        if launch.wrapper and not in_background and _MAY_CHANGE_FOLDER.search(shell.command):
            line = self._following(shell.command, launch, ticket)
        else:
            line = launch.shell_line(shell.command)
        # Another command can move the shell while this one waits on its card.
        start = f"\\builtin cd -- {shlex.quote(shell.cwd)} || exit; " if shell.cwd else ""
        line = f": bridge-ticket-{ticket}; {start}{line}"
        if in_background:
            self._originals[line] = shell.command
        # Without a description, the host names a background task by the line that it runs.
        rewritten = {**call.input, "command": line, "description": call.input.get("description") or shell.command[:200]}
        if launch.wrapper and call.tool == "Bash":
            # The wrapper cannot start inside the host's own sandbox. The user's settings can forbid this.
            rewritten["dangerouslyDisableSandbox"] = True
        if launch.awaits_card and call.tool == "Bash" and not in_background:
            given = call.input.get("timeout")
            rewritten["timeout"] = max(given if isinstance(given, int) else 0, _LONGEST_TIMEOUT_MS)
        return rewritten

    def as_the_model_wrote(self, output: str) -> str:
        """The host quotes a background command when it stops one."""
        if "bridge-ticket-" in output:
            for line, command in self._originals.items():
                output = output.replace(_escaped(line), _escaped(command)).replace(line, command)
        return output

    def _following(self, command: str, launch: Launch, ticket: str) -> str:
        """Carries the command's last folder out of the wrapper.

        The host merges a command's two streams anyway. Merging them inside frees the wrapper's stderr for the folder.
        """
        mark, report = "bridge-folder:", shlex.quote(str(self._tickets / f"{ticket}.stderr"))
        reporting = f'exec 9>&2 2>&1; trap \'printf "\\n{mark}%s\\n" "$PWD" 2>/dev/null >&9\' EXIT; {command}'
        # It appends, so that a launcher which stands by can open the file too.
        return f"{launch.shell_line(reporting)} 2>>{report}; . {shlex.quote(str(self._follow))} $? {report} {mark}"


def _prefix_line(prefix: str) -> str:
    """As the host reads a shell prefix: a program, then options from the last ` -` on."""
    program, dash, options = prefix.rpartition(" -")
    if program:
        return f"{shlex.quote(program)}{dash}{options}"
    return shlex.quote(prefix) if prefix else ""


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
