"""Turning a run plan into a launcher's order: the command's view of the disk, its variables and its rights."""

import contextlib
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridge.model.adapter import FOLDER_INSIDE, TIME_LIMIT
from bridge.model.decisions import RunPlan, Writes
from bridge.model.places import Places, is_within
from bridge.sandbox import git_settings
from bridge.sandbox.aliases import Aliases
from bridge.sandbox.cell import SHARED_MEMORY, Cell, has_all_ids
from bridge.sandbox.control.guard import freeze
from bridge.sandbox.denied import Denied, Kept
from bridge.sandbox.grants import open_for_writing
from bridge.sandbox.provision import Provision
from bridge.sandbox.shared_git import narrow_git_folder
from bridge.sandbox.steps import steps_for
from bridge.sandbox.view import View, confined_view

SHARED, OVERRUNS = "shared", "overruns"
"""In the session's folder: what stands for /tmp and its kin, and a line for each time that the cell had to be ended."""
_FILE_RIGHTS = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")


def plain_shell(env: Mapping[str, str]) -> str:
    """For where neither the host nor the user has a shell whose syntax the policy reads."""
    return shutil.which("bash", path=os.defpath) or shutil.which("bash", path=env.get("PATH")) or "/bin/sh"


@dataclass(frozen=True, slots=True)
class Needs:
    """All that is particular to one command."""

    plan: RunPlan
    denied: Denied
    kept: Kept
    provision: Provision
    advice: str | None


class Orders:
    def __init__(
        self, bwrap: str, folder: Path, places: Places, env: Mapping[str, str], pass_env: Sequence[str]
    ) -> None:
        """Works out what a session's commands have in common. Blocks."""
        self.places, self._folder, self._env = places, folder, env
        self._git = git_settings.GitSettings(folder / "git", places, env)
        self._aliases = Aliases(places, env.get("HOME", ""))
        self._aliases.learn(path for value in env.values() for path in value.split(os.pathsep) if path[:1] == "/")
        (folder / "throwaway").mkdir(exist_ok=True)
        rights = [word for name in _FILE_RIGHTS if has_all_ids() for word in ("--cap-add", name)]
        user = ["--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
        self._common = {
            "bwrap": bwrap,
            "folder_variable": FOLDER_INSIDE,
            "time_variable": TIME_LIMIT,
            "options": [
                "--cap-drop",
                "ALL",
                *rights,
                *user,
                "--unshare-uts",
                "--die-with-parent",
            ],
            "all_ids": has_all_ids(),
            "shell": plain_shell(env),
            "pass_env": list(pass_env),
            "home": places.home,
            "data": places.data,
            "roots": list(places.roots),
            "secrets": [path for path in places.secrets if "*" not in path],
            "throwaway": str(folder / "throwaway"),
            "shared_memory": str(folder / SHARED_MEMORY),
            "overruns": str(folder / OVERRUNS),
            "missed_links": str(folder / "missed-links"),
        }

    def find_links(self, command: str, cwd: str) -> None:
        """Blocks."""
        self._aliases.learn_from(command, cwd)
        with contextlib.suppress(FileNotFoundError):
            self._aliases.learn(os.fsdecode((self._folder / "missed-links").read_bytes()).split("\0")[:-1])

    def order(self, needs: Needs, cell: Cell) -> dict[str, Any]:
        places, plan, provision = self.places, needs.plan, needs.provision
        view, after = self._view(needs, cell)
        env = {"HOME": places.home, "GIT_CONFIG_GLOBAL": f"{git_settings.MOUNT_POINT}/config"}
        env["TMPDIR"] = "/tmp" if plan.writes is Writes.NOTHING else places.scratch_folder
        if places.repository:  # An overlay is a file system of its own, at whose edge git would stop looking.
            env["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
        if any(map(places.holds, places.hub_code)):  # Or each run of its tests would end on a card full of bytecode.
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        read_only = [path for path, mount in view.mounts.items() if mount.kind == "read"]
        projects = [path for path in read_only if path == places.repository or path in places.roots]
        # A layer would not show what is mounted below it.
        projects = [path for path in projects if not is_within(places.data, path) and not is_within(places.home, path)]
        approved = [path for path in plan.also_writes if not os.path.isdir(path)]
        return {
            **self._common,
            **cell.entry(),
            "mounts": view.options(str(self._folder / "throwaway"), str(self._folder / SHARED_MEMORY)),
            "lifted": _lifted(plan, cell),
            "stand_ins": view.stand_ins,
            "private": {path: mount.source for path, mount in view.mounts.items() if mount.kind == "private"},
            "mounted": {"/", "/dev", "/proc", *view.mounts},
            "shown": view.shown,
            "layered": projects if plan.writes in (Writes.NOTHING, Writes.SCRATCH) else [],
            "own_sockets": [*provision.files, *provision.files.values(), *approved],
            "env": env | provision.variables,
            "path": list(provision.path),
            "after": after,
            "notes": list(provision.notes),
            "kept": [*needs.kept.hidden, *needs.denied.frozen],
            "denied": list(needs.denied.hidden),
            "only_reads": plan.only_reads,
            "steps": steps_for(plan.writes, plan.proxy, needs.advice),
        }

    def _view(self, needs: Needs, cell: Cell) -> tuple[View, list[str]]:
        """Also returns the program to run after the command, if any."""
        plan, writes = needs.plan, needs.plan.writes
        places = replace(self.places, secrets=(*self.places.secrets, *needs.denied.hidden))
        layers = sorted({*cell.overlaid} - {*_lifted(plan, cell)})
        writable = [] if writes is Writes.NOTHING else [places.scratch_folder, *layers]
        writable += places.roots if writes is Writes.WORKSPACE else ()
        writable += needs.provision.writable
        shared = None if writes is Writes.NOTHING else self._folder / SHARED
        view = confined_view(places, writable, (*plan.also_sees, *plan.also_writes), self._git.paths, shared)
        view.put(git_settings.MOUNT_POINT, "read", str(self._git.folder))
        for path, source in needs.provision.files.items():
            view.put(path, "read", source)
        for path, source in needs.provision.copies.items():
            view.substitute(path, source)
        for folder in needs.kept.tracked_folders:
            view.close(folder)
        after: list[str] = []
        if writes is Writes.WORKSPACE:
            self._git.ignore(needs.kept.hidden)
            after = open_for_writing(view, plan.also_writes, self._folder)
            freeze(view, places, needs.denied.frozen)
        if places.stranger:
            narrow_git_folder(view, places, self._folder / "shared-git", self._env)
        for name, folder in self._aliases.names.items():
            view.alias(name, folder)
        view.clear_planted_links()
        return view, after


def _lifted(plan: RunPlan, cell: Cell) -> list[str]:
    """The layers that would catch what a card showed. A cell in which something still runs cannot be made anew."""
    approved = plan.also_writes if plan.writes is Writes.WORKSPACE else ()
    return [each for each in cell.overlaid if any(is_within(path, each) or is_within(each, path) for path in approved)]
