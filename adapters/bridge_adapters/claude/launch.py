"""The command line and environment that a session's process starts with."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.model.adapter import HostContext, SessionSpec
from bridge.model.library import Provided
from bridge.model.modes import Mode
from bridge.sandbox.host.spawner import Spawner
from bridge_adapters.claude.choices import EFFORT_VARIABLE, level_for
from bridge_adapters.claude.commands import ShellCommands
from bridge_adapters.claude.project import (
    ClaudeProject,
    isolated_agents,
    own_scripts,
    read_project,
    user_prefix,
    write_stand_in,
)
from bridge_adapters.claude.scrub import SCRUB, given_to_servers, scrubbed_variables
from bridge_adapters.claude.servers import shared_options
from bridge_adapters.common.schema import Json, as_text

STREAM_JSON = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")

_SESSION = (
    *("--include-partial-messages", "--forward-subagent-text"),
    *("--permission-prompt-tool", "stdio", "--permission-mode", "default"),
)
_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_MAX_EXCLUDED, _MAX_HIDDEN = 200, 1500
"""The settings are one argument, whose length the system limits. The nearest files come first."""


@dataclass(frozen=True, slots=True)
class Setup:
    argv: tuple[str, ...]
    env: Mapping[str, str]
    pinned: Mapping[str, str]
    """The variables that no settings of the user's or the project's may change."""
    commands: ShellCommands
    project: ClaudeProject
    stand_in: bool
    """The host reads the project's settings from a stand-in."""
    keeps_servers: bool
    """The stand-in has the project's MCP servers."""
    isolated_agents: frozenset[str]
    excluded: frozenset[str] = frozenset()
    """The files that the host was told not to load as instructions."""


def prepare(
    context: HostContext, spec: SessionSpec, naming: Sequence[str], mode: Mode, folder: Path, spawner: Spawner | None
) -> Setup:
    """Writes the session's private files into `folder`. `naming` chooses the conversation. Blocks."""
    project = read_project(spec.cwd, context.env, spec.trusted)
    project = replace(project, trusted=False) if spec.stranger else project
    scrubbed = {name: given_to_servers(project, name) for name in scrubbed_variables(project, context.env)}
    prefix, in_workspace = (
        user_prefix(project, context.env),
        [""] if project.trusted else own_scripts(project, context.env),
    )
    commands = ShellCommands(folder, project.workspace, prefix, scrubbed, spawner, in_workspace)
    pinned = {
        SCRUB: "0",
        "CLAUDE_CODE_SIMPLE": "0",  # A 1 would switch off the gate's hook, while the handshake still reports it.
        "CLAUDE_CODE_SHELL_PREFIX": str(commands.guard),
        "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",  # Nothing else tells that no subagent's result is still to come.
        "CLAUDE_CODE_ENABLE_APPEND_SUBAGENT_PROMPT": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "CLAUDE_CODE_ENABLE_TASKS": "0",  # TodoWrite states the whole list, so a resumed session needs no memory of it.
    }
    argv = [context.executable, *STREAM_JSON, *_SESSION, *naming, *shared_options(spec, context.env, folder)]
    if spec.model:
        argv.append(f"--model={spec.model}")
    if spec.effort:
        pinned[EFFORT_VARIABLE] = level_for(spec.effort)  # The user's own value would outrank `--effort`.
    stand_in, isolated = not project.may_run_in(mode), project.isolated_agents
    keeps_servers = spawner is not None and project.keeps_servers_in(mode)
    if stand_in:
        write_stand_in(project, folder / "project", keeps_servers)
        argv += ["--project-config-root", str(folder / "project")]
        if project.has_scheduled_tasks:
            pinned["CLAUDE_CODE_DISABLE_CRON"] = "1"
    else:
        isolated = isolated.union(*map(isolated_agents, project.folders))
    settings = _settings(pinned, mode) | _helpers(project, stand_in, spawner)
    excluded = (*spec.library.refused_files, *spec.key_files, *spec.library.given_files)[:_MAX_EXCLUDED]
    settings |= not_imported(excluded)
    settings |= _left_to_hub(spec.library, settings["permissions"])
    argv += ["--system-prompt-snapshot", "off"]  # It would keep the skills and the agent of its start.
    argv += ["--settings", json.dumps(settings)]
    env = {**context.env, **pinned}
    if env.get("SHLVL", "0") == "0":
        # A first-level bash with a socket for its input takes itself for a remote shell, and runs .bashrc each time.
        env["SHLVL"] = "1"
    return Setup(tuple(argv), env, pinned, commands, project, stand_in, keeps_servers, isolated, frozenset(excluded))


def _settings(pinned: Mapping[str, str], mode: Mode) -> Json:
    return {
        "env": pinned,
        # Should the hook ever be off, every call still comes to the gate, as a permission request.
        "permissions": {"ask": ["*"]},
        "disableSkillShellExecution": True,  # A skill's inline commands pass no gate.
        "useAutoModeDuringPlan": False,  # It would send calls to the vendor's check in place of ours.
        "crossSessionInbound": "refuse",
        **({} if mode.can_write else {"disableAllHooks": True}),
    }


def not_imported(files: tuple[str, ...]) -> Json:
    """No hook sees what a CLAUDE.md imports with `@.env`. The patterns cover files that are made later."""
    paths = (re.sub(r"[^\w/. -]", "?", path) for path in files)
    return {"claudeMdExcludes": ["**/.env", "**/.env.local", "**/.env.*.local", *paths]}


def _left_to_hub(library: Provided, permissions: Json) -> Json:
    own = (each for each in library.skills if each.host == "claude")
    names = sorted({name for each in own for name in each.names})[:_MAX_HIDDEN]
    # With its own cron an agent would schedule work without a card. The hub's `schedule_task` takes its place.
    denied = ["CronCreate", *(f"Agent({name})" for name in library.refused_agents)]
    return {
        "skillOverrides": dict.fromkeys(names, "off"),
        "permissions": {**permissions, "deny": denied},
    }


def _helpers(project: ClaudeProject, stand_in: bool, spawner: Spawner | None) -> Json:
    """The hub starts the user's login helpers as it does a hook, since a password manager may need its setgid bit."""
    overridden = () if stand_in else {key for layer in project.settings for key in layer}
    return {
        key: shlex.join([*spawner.client, "program", "/bin/sh", "-c", line])
        for key in _HELPERS
        if spawner and key not in overridden and (line := as_text(project.user_settings.get(key)))
    }


def switched_off(setup: Setup, mode: Mode) -> str | None:
    """What to tell the person, if anything of theirs is not running."""
    project = setup.project
    of_project = project.left_out if setup.stand_in else []
    if setup.keeps_servers:
        of_project.remove("MCP servers")
    if project.has_hooks and not (mode.can_write and project.trusted):
        of_project = ["hooks", *of_project]
    if mode.can_write:
        if project.trusted or not of_project:
            return None
        return (
            f"Switched off because Claude Code does not trust this project: its {_listed(of_project)}. "
            "To trust it, run `bridge trust` there, or `claude` once."
        )
    parts = [f"the project's {_listed(of_project)}"] if of_project else []
    if not project.hooks_disabled:
        if project.user_settings.get("hooks"):
            parts.append("your Claude Code hooks")
        if project.user_settings.get("enabledPlugins"):
            parts.append("any hooks of your plugins")
    return f"Switched off in {mode} mode: {'; '.join(parts)}." if parts else None


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
