"""Turning a run plan into a confinement, and into the keeper's order. Both start from the view of the mounts."""

import filecmp
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.model.adapter import FOLDER_INSIDE, TIME_LIMIT
from bridge.model.decisions import Writes
from bridge.model.places import Places, is_within
from bridge.model.textfiles import write_atomically
from bridge.sandbox import git_settings
from bridge.sandbox.aliases import Aliases
from bridge.sandbox.bare import folders, home, pnpm
from bridge.sandbox.bare.confinement import Access, Confinement
from bridge.sandbox.bare.mount_points import MountPoints, moved
from bridge.sandbox.bare.plan_copy import PlanCopy
from bridge.sandbox.control.guard import freeze
from bridge.sandbox.order import Needs, plain_shell
from bridge.sandbox.shared_git import narrow_git_folder
from bridge.sandbox.steps import steps_for
from bridge.sandbox.view import View, confined_view, existing

_IS_PLAIN = re.compile(r"[\w/.@+-]+").fullmatch
_IN_A_COPY = (("core.checkStat", "minimal"), ("core.trustCtime", "false"))
"""Or git would take each copied file for a changed one until it had read it."""


def open_confinement(places: Places) -> Confinement:
    """For a command that has left the sandbox."""
    paths: dict[str, Access] = {"/": "write", os.path.realpath(places.data): "hidden"}
    for path in existing((*places.roots, places.scratch_folder, *places.readable)):
        if is_within(path, places.data) and path != places.data:
            paths[os.path.realpath(path)] = "read" if path in places.readable else "write"
    return Confinement(paths, serves=True, is_open=True)


class BareOrders:
    def __init__(
        self,
        folder: Path,
        places: Places,
        env: Mapping[str, str],
        pass_env: Sequence[str],
        mount_points: MountPoints,
        copy: PlanCopy,
    ) -> None:
        """Works out what a session's commands have in common. Blocks."""
        self.places, self._folder, self._env, self._pass_env = places, folder, env, pass_env
        self._mount_points, self._copy = mount_points, copy
        self._git = git_settings.GitSettings(folder / f"git-{os.urandom(4).hex()}", places, env)
        self._aliases: Aliases | None = None
        self.left_out: list[str] = []
        """What the plan's copy had no room for, as the last order was made."""

    def order(self, needs: Needs, command: str, cwd: str, spare: Path) -> tuple[Confinement, dict[str, Any]]:
        """`spare` is a free name, for the folder of a command that may leave nothing behind. Blocks."""
        places, plan, provision = self.places, needs.plan, needs.provision
        self._mount_points.prepare()
        view = self._view(needs)
        substitutes = self._narrow_git_folder(view) if places.stranger else {}
        paths = rules_of(view)
        own = os.path.realpath(spare if plan.writes is Writes.NOTHING else self._folder / "home")
        env = self._home(needs, view, paths, own)
        env["TMPDIR"] = own if plan.writes is Writes.NOTHING else places.scratch_folder
        env["TMPPREFIX"] = f"{env['TMPDIR']}/zsh"  # For its here-documents zsh ignores TMPDIR.
        copy = self._in_the_copy(needs, paths, command, cwd)
        settings = [*provision.git_config, *(_IN_A_COPY if copy else ())]
        if plan.writes in (Writes.NOTHING, Writes.SCRATCH):  # Even to compare a file, git-lfs stores it.
            settings.append(("lfs.storage", f"{own}/lfs"))
        mounts = {git_settings.MOUNT_POINT: str(self._git.folder), **provision.files}
        paths |= dict.fromkeys(map(os.path.realpath, (self._mount_points.folder, *mounts.values())), "read")
        stand_ins = self._mount_points.place({point: source for point, source in mounts.items() if point != source})
        given = replace(provision, git_config=tuple(settings)).variables
        given["GIT_CONFIG_GLOBAL"] = f"{git_settings.MOUNT_POINT}/config"
        env |= {name: value and moved(value, stand_ins) for name, value in given.items()}
        env["MAVEN_OPTS"] = _for_maven(env.get("MAVEN_OPTS") or self._env.get("MAVEN_OPTS", ""), own, places.home)
        if any(map(places.holds, places.hub_code)):  # Or each run of its tests would end on a card full of bytecode.
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        places_of = ("", self._copy.prefix) if copy else ("",)
        explanation = {
            "steps": steps_for(plan.writes, plan.proxy, needs.advice),
            "home": places.home,
            "data": places.data,
            "roots": list(places.roots),
            "secrets": [path for path in places.secrets if "*" not in path],
            "kept": [*(each + path for path in needs.kept.hidden for each in places_of), *needs.denied.frozen],
            "denied": list(needs.denied.hidden),
            "only_reads": plan.only_reads,
        }
        approved = [path for path in plan.also_writes if not os.path.isdir(path)]
        sockets = (*map(os.path.realpath, provision.files.values()), *approved)
        temporary = os.path.realpath(env["TMPDIR"] or own)
        substitutes |= {os.path.realpath(path): copy for path, copy in provision.copies.items()}
        substitutes = {**self._blank_git_config(), **substitutes}
        substitutes = {each + path: source for path, source in substitutes.items() for each in places_of}
        confinement = Confinement(paths, sockets=sockets, temporary=temporary, explanation=explanation)
        # Also for a file with no secret. An authority that it names would have a tool refuse the proxy's.
        in_place = {*map(os.path.realpath, provision.copies)}
        substitutes = {
            path: source
            for path, source in substitutes.items()
            if confinement.access(path) in (("hidden", "read") if path in in_place else ("hidden",))
        }
        return replace(confinement, substitutes=substitutes), {
            **explanation,
            "folder_variable": FOLDER_INSIDE,
            "time_variable": TIME_LIMIT,
            "shell": plain_shell(self._env),
            "pass_env": list(self._pass_env),
            "shown": view.shown,
            "env": env,
            "path": [*(moved(each, stand_ins) for each in provision.path), *self._for_pnpm(needs, own)],
            "notes": list(provision.notes),
            "copy": copy,
        }

    def _for_pnpm(self, needs: Needs, own: str) -> list[str]:
        if needs.plan.writes is Writes.NOTHING or not shutil.which("pnpm", path=self._env.get("PATH")):
            return []
        store = pnpm.store_in(next(iter(needs.provision.writable), own))
        return pnpm.put_in_front(self._mount_points.folder, needs.provision.copies, store)

    def _blank_git_config(self) -> dict[str, str]:
        """libgit2, as in Cargo, stops at a config that it finds and cannot read to the length that `stat` gave."""
        if not os.path.isfile(real := os.path.realpath(f"{self.places.home}/.gitconfig")):
            return {}
        size, blank = os.path.getsize(real), self._git.folder.with_suffix(".blank") / "config"
        if not blank.exists() or blank.stat().st_size != size:
            blank.parent.mkdir(exist_ok=True)
            write_atomically(blank, b"# Hidden by bridge. See `git config --list`.".ljust(size, b"\n")[:size])
        return {real: str(blank)}

    def _view(self, needs: Needs) -> View:
        plan, writes = needs.plan, needs.plan.writes
        places = replace(self.places, secrets=(*self.places.secrets, *needs.denied.hidden))
        writable = [] if writes is Writes.NOTHING else [places.scratch_folder]
        writable += places.roots if writes is Writes.WORKSPACE else ()
        writable += needs.provision.writable
        # With a folder for those of the session, the view leaves the user's caches out.
        granted, shared = (*plan.also_sees, *plan.also_writes), self._folder / "unused"
        view = confined_view(places, [*map(os.path.realpath, writable)], granted, self._git.paths, shared)
        if writes is Writes.WORKSPACE:
            self._git.ignore(needs.kept.hidden)
            for path in plan.also_writes:
                if view.shows(path) or not os.path.lexists(path):  # Else it is a secret, or the hub's own.
                    view.put(os.path.realpath(path), "write")
            freeze(view, places, needs.denied.frozen)
        return view

    def _narrow_git_folder(self, view: View) -> dict[str, str]:
        """Hides each config that has a login, and returns the copies that may stand in for them."""
        common = min(self.places.git_folders, key=len, default="")
        if not (common and view.shows(common) and (kind := view.kind_at(common))):
            return {}
        narrow_git_folder(view, self.places, self._folder / "shared-git", self._env)
        inside = {path: mount.source for path, mount in view.mounts.items() if is_within(path, common)}
        copies = {path: source for path, source in inside.items() if source != path}
        for path in copies:
            view.put(path, "masked" if git_settings.may_hold_login(path, self.places, self._env) else "read")
        for entry in os.scandir(common):
            if not any(is_within(path, entry.path) for path in view.mounts):
                view.put(entry.path, "masked")
        view.put(common, kind)
        return copies

    def _home(self, needs: Needs, view: View, paths: dict[str, Access], own: str) -> dict[str, str | None]:
        places, copies = self.places, needs.provision.copies
        secret = {os.path.realpath(path) for path in existing((*places.secrets, *needs.denied.hidden))}

        def is_secret(path: str) -> bool:
            return any(is_within(os.path.realpath(path), each) for each in secret)

        hidden = {path: self._mount_points.link_to(copy) for path, copy in copies.items() if is_secret(path)}
        # Many tools stop at a settings file that they can find and not read.
        plain = [os.path.realpath(path) for path in copies if path not in hidden and os.path.isfile(path)]
        paths |= dict.fromkeys((path for path in plain if not view.shows(path)), "read")
        paths |= dict.fromkeys(map(os.path.realpath, copies.values()), "read")
        paths[own] = "write"
        shown = [path for path, mount in view.mounts.items() if mount.kind in ("read", "link")]
        lasting = next(iter(needs.provision.writable), "")
        env = home.lay_out(own, places.home, self._env, shown, copies, lasting)
        # Seatbelt cannot give a copy in a file's place.
        own_files = (path for path in copies if is_within(path, places.home) and os.path.isfile(path))
        hidden |= {path: self._mount_points.link_to(copies[path]) for path in own_files if _differ(path, copies[path])}
        return {**env, **home.for_hidden_settings(hidden, self._env), "HOME": places.home}

    def _in_the_copy(self, needs: Needs, paths: dict[str, Access], command: str, cwd: str) -> dict[str, Any]:
        """Until a command can have written something, one that only reads does without."""
        places, copy = self.places, self._copy
        if needs.plan.writes is not Writes.OVERLAY or (needs.plan.only_reads and not copy.tops):
            return {}
        roots = sorted({os.path.realpath(each) for each in (places.repository, *places.roots) if each} - {"/"})
        roots = [root for root in roots if os.path.isdir(root) and Confinement(paths).access(root) != "hidden"]
        hidden = {path for path, access in paths.items() if access == "hidden"} | {places.data}
        tops = [root for root in roots if not any(_is_plainly_below(root, other, hidden) for other in roots)]
        # Git would report a link in place of one of these as a change. A rule hides them in the copy too.
        blank = {path for path in needs.kept.hidden if os.path.isfile(path)} | {*needs.kept.tracked_folders}
        blank = {path for path in blank & hidden if not any(is_within(top, path) for top in tops)}
        self.left_out = copy.follow(tops, hidden - {*tops}, blank)
        self._git.ignore(needs.kept.hidden)
        for path in needs.plan.also_sees:  # A command may name one as `../docs`.
            if not any(is_within(path, top) or is_within(top, path) for top in tops):
                with folders.made(copy.prefix, os.path.dirname(path)) as above:
                    folders.link(path, os.path.basename(path), above)
        paths[copy.prefix] = "read"
        paths |= {copy.prefix + top: "write" for top in tops}
        paths |= {copy.prefix + path: "hidden" for path in blank}
        # The prefix goes into the command's text, inside whatever quotes that has.
        prefix = copy.prefix if _IS_PLAIN(copy.prefix) else self._mount_points.link_to(copy.prefix)
        self._aliases = self._aliases or Aliases(places, self._env.get("HOME", ""))
        self._aliases.learn_from(command, cwd)
        reals = {**self._aliases.names, **{top: top for top in tops}}
        names = {name: prefix + real for name, real in reals.items() if name == real or _IS_PLAIN(real)}
        for name, place in list(names.items()):
            if is_within(name, places.home) and _IS_PLAIN(places.home):
                names |= {each + name[len(places.home) :]: place for each in ("~", "$HOME", "${HOME}")}
        unmoved = {path: path for path in (places.data, copy.prefix) if path not in names}
        return {"prefixes": list(dict.fromkeys((copy.prefix, prefix))), "names": names | unmoved}


def _differ(path: str, copy: str) -> bool:
    return os.access(path, os.R_OK) and not filecmp.cmp(path, copy, shallow=False)


def _is_plainly_below(path: str, folder: str, hidden: set[str]) -> bool:
    """Whether the copy of the folder has the path in it. That of home has no worktree, as the data folder is hidden."""
    between = (each for each in hidden if is_within(each, folder) and is_within(path, each))
    return path != folder and is_within(path, folder) and not any(between)


def rules_of(view: View) -> dict[str, Access]:
    """What a mount would replace is hidden. A rule that says no more than the one above it is left out."""
    rules: dict[str, Access] = {}
    for path, mount in sorted(view.mounts.items()):
        access: Access = mount.kind if mount.kind in ("read", "write") else "hidden"
        if mount.kind != "link" and Confinement(rules).access(path) != access:
            rules[path] = access
    return rules


def _for_maven(options: str, own: str, users_home: str) -> str:
    """Maven has no variable for its repository. It reads the user's behind the session's own."""
    added = f"-Dmaven.repo.local={own}/.m2 -Dmaven.repo.local.tail={users_home}/.m2/repository"
    return f"{options} {added}".strip() if _IS_PLAIN(own + users_home) else options
