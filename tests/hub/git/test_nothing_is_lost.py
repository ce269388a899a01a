"""Random git states, with a hub that is really killed at a random step, and a save at another.

Every piece of text is written once and is unique, so one search tells whether it is lost. TEST_SEEDS=0:500 plays more.
"""

import asyncio
import contextlib
import itertools
import os
import random
import re
import signal
import sys
import traceback
from pathlib import Path

import pytest

from bridge.hub import reviewing
from bridge.hub.git import running
from bridge.hub.hub import open_hub
from bridge.hub.runs import is_locked
from bridge.hub.starting import start_session
from bridge.model.changes import NewCommit
from bridge.model.errors import BridgeError
from bridge.model.requests import NewSession
from bridge.model.worktrees import Discard, Merge
from tests.hub.git.conftest import Folder
from tests.support.waiting import until

SEEDS = range(*map(int, os.environ.get("TEST_SEEDS", "0:10").split(":")))
ACTIONS = ("merge", "merge", "commit", "merge", "discard", "merge", "create", "merge")


def with_hub(around, act):
    async def main():
        async with open_hub(around) as hub:
            return await asyncio.create_task(act(hub))

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(main())


def texts_in(data):
    return set(re.findall(r"<\w+ \d+>", data))


def on_disk(folder):
    files = (each for each in Path(folder).rglob("*") if each.is_file() and not {".git"} & set(each.parts))
    return texts_in("".join(each.read_text(errors="replace") for each in files))


class Play:
    def __init__(self, seed, project):
        self.random, self.project, self.numbers = random.Random(seed), project, itertools.count()
        self.persons, self.agents = set(), set()

    def text(self, whose):
        (self.persons if whose == "person" else self.agents).add(text := f"<{whose} {next(self.numbers)}>")
        return f"{text}\n"

    def edit(self, folder, whose):
        """The person writes at the top of a file and the agent at the bottom, so most merges succeed."""
        name = self.random.choice(["poem", "src/poem", f"{whose}/{next(self.numbers)}"])
        old, text = (folder / name).read_text() if (folder / name).exists() else "", self.text(whose)
        folder.write({name: text + old if whose == "person" else old + text})
        return name

    def commit(self, folder, whose):
        folder.write({(name := f"{whose}-{next(self.numbers)}"): self.text(whose)})
        folder.git("add", name)
        folder.git("commit", "-qm", name, name, check=False)

    def agent_works(self, copy):
        kinds = ["edit", "commit"] * 4 + [
            "all",
            "detached",
            "reset",
            "staged",
            "hidden",
            "ignored",
            "stash",
            "gc",
            "kind",
        ]
        # Staging comes last, since the agent's own `git add -A` or reset would overwrite what is only staged.
        for kind in sorted(self.random.choices(kinds, k=self.random.randint(1, 5)), key="staged".__eq__):
            print(kind)
            self.agent_step(copy, kind)
        self.edit(copy, "agent")

    def agent_step(self, copy, kind):
        if kind == "edit":
            self.edit(copy, "agent")
        elif kind == "commit":
            self.commit(copy, "agent")
        elif kind == "all":
            copy.commit({f"all-{next(self.numbers)}": self.text("agent")})
        elif kind == "detached":
            copy.git("switch", "-q", "--detach")
            self.commit(copy, "agent")
            if self.random.random() < 0.7:
                copy.git("checkout", "-q", "-", check=False)
        elif kind == "reset":
            self.commit(copy, "agent")
            copy.git("reset", "-q", "--keep", "HEAD~1", check=False)
        elif kind == "staged":
            copy.write({(name := f"staged-{next(self.numbers)}"): self.text("agent")})
            copy.git("add", name)
            copy.write({name: self.text("agent")})
        elif kind == "hidden" and (copy / "a").read_text() == "a\n":
            copy.git("update-index", self.random.choice(["--assume-unchanged", "--skip-worktree"]), "a")
            copy.write({"a": self.text("agent")})
        elif kind == "ignored":
            copy.write({f"out/{next(self.numbers)}.log": self.text("agent")})
        elif kind == "stash" and (copy / "a").read_text() == "a\n":
            self.edit(copy, "agent")
            copy.git("stash", "-qu", check=False)
        elif kind == "gc":
            self.project.git("gc", "-q", "--prune=now")
        elif kind == "kind" and (copy / "src/b").is_file():
            (copy / "src/b").unlink()
            copy.write({"src/b/inner": self.text("agent")})


def save(file, text, how):
    """As an editor does it: the file's text and one more line."""
    old = file.read_text() if file.is_file() else ""
    if how == "rename":
        Path(f"{file}~").write_text(text + old)
        os.replace(f"{file}~", file)
    else:
        file.write_text(text + old)


def in_a_child(around, act, top, steps):
    """Runs `act` in a hub of its own. `steps` says what happens before the Nth change to the disk under `top`."""

    async def watched(hub):
        count, inside, finish = itertools.count(), [], running._finish

        def step():
            if not inside and (happen := steps.get(next(count))):
                inside.append(True)
                happen()
                inside.pop()

        def audit(event, arguments):
            if event in ("os.rename", "os.link", "os.remove") and (str(top) in str(arguments[0]) or counts(arguments)):
                step()

        def counts(arguments):
            return not os.path.isabs(arguments[0]) and sys._getframe(2).f_globals["__name__"].startswith("bridge")

        def while_git_runs(process, feed):
            if {"update-ref", "checkout-index", "worktree", "-u", "pack-objects"} & set(process.args):
                step()
            return finish(process, feed)

        running._finish = while_git_runs
        sys.addaudithook(audit)
        with contextlib.suppress(BridgeError):
            await act(hub)
        steps.clear()

    if not (pid := os.fork()):
        try:
            with_hub(around, watched)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_lost(seed, project, around, tmp_path, poem, record_property):
    play, action, data = Play(seed, project), ACTIONS[seed % len(ACTIONS)], around.data
    chance = play.random
    project.git("config", "user.name", "Ada")
    project.git("config", "user.email", "ada@example.invalid")
    project.commit({"src/poem": poem()})
    for _ in range(chance.randrange(3)):
        name = play.edit(project, "person")
        project.git("add", *([name] if chance.random() < 0.3 else ["-n", name]))
    request, session, copy = NewSession(host="fake", cwd=project.cwd, worktree=True), None, None
    if action != "create":
        session = with_hub(around, lambda hub: start_session(hub, request))
        copy = Folder(session.cwd, project.env)
        play.agent_works(copy)
        if chance.random() < 0.4:
            play.commit(project, "public")
    merge = Merge(message=chance.choice([None, "Work"]), squash=chance.random() < 0.2)
    acts = {
        "create": lambda hub: start_session(hub, request),
        "merge": lambda hub: reviewing.merge(hub, session.id, merge),
        "discard": lambda hub: reviewing.discard(hub, session.id, Discard(force=True)),
        "commit": lambda hub: reviewing.commit(hub, session.id, NewCommit(message="Work", paths=("last",))),
    }
    if action == "commit":
        copy.write({"last": play.text("agent")})
    last = {"merge": 45, "commit": 13, "discard": 20, "create": 6}[action]
    steps, saved = {chance.randrange(last): lambda: os.kill(os.getpid(), signal.SIGKILL)}, tmp_path / "saved"
    file, how = project / chance.choice(["poem", "src/poem"]), chance.choice(["rename", "in place"])
    if chance.random() < 0.5:
        steps.setdefault(chance.randrange(last // 2), lambda: (save(file, "<saved 0>\n", how), saved.touch()))
    before, work = project.state(), on_disk(copy.path) - play.persons if copy else set()
    work -= on_disk(copy / "out") if copy else set()

    was_killed = in_a_child(around, acts[action], tmp_path, steps)
    if was_killed and chance.random() < 0.3:
        save(file, "<saved 1>\n", how)
        play.agents.add("<saved 1>")
    was_noted = any(data.pending.glob("*/notes.json"))

    async def restart(hub):
        await until(lambda: not any(map(is_locked, data.pending.glob("*"))))  # git outlives the hub
        await hub.recover()
        notices = [each.text for one in hub.sessions() for each in hub.log.replay(one.id, ("notice",))]
        return hub.sessions(), " ".join(notices)

    sessions, notices = with_hub(around, restart)
    state = sessions[0].worktree.state if sessions else None
    record_property("outcome", f"{action} {'killed' if was_killed else 'whole'} {state}")
    print(action, merge, was_killed, state, notices)

    assert [*data.pending.glob("*/notes.json"), *(project / ".git").rglob("*.lock")] == []
    assert [each.name for each in (data.root / "worktrees").glob("*")] == [e.id for e in sessions if state == "open"]
    assert len(project.git("branch", "--list", "bridge/*").splitlines()) == (state == "open")
    assert not (session and was_noted) or "The hub stopped during" in notices
    project.git("fsck", "--connectivity-only")

    in_project, in_refs = on_disk(project.path), texts_in(project.git("log", "-p", "--exclude=refs/stash", "--all"))
    found = in_project | in_refs | on_disk(data.root / "kept") | on_disk(data.root / "worktrees")
    found |= texts_in(project.git("log", "-p", "-m", *project.git("stash", "list", "--format=%H").split()))
    for repository in data.root.glob("kept/*/repository.git"):
        found |= texts_in(project.git("-C", repository, "log", "-p", "--all"))
    if state == "open" and copy:
        found |= texts_in(copy.git("log", "-p", "--reflog") + copy.git("diff", "--cached"))
    assert play.agents | ({"<saved 0>"} if saved.exists() else set()) <= found
    assert play.persons <= in_project
    assert state == "open" or not play.persons & in_refs

    was_saved = saved.exists() or "<saved 1>" in play.agents
    if state == "merged":
        # A save into the moment in which a file is away, or of a text read before, replaces what had landed.
        assert was_saved or work <= in_project
        assert not [line for line in project.status() if line[0] == "D"]
    elif not was_saved:
        assert project.state() == before
    assert was_saved or not any(project.path.glob(".bridge-merge-*"))
    if action == "commit":
        assert ("?? last" in copy.status()) != (copy.git("log", "-1", "--format=%s") == "Work")
        assert "D  last" not in copy.status()
