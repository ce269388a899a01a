"""One task goes to three real hosts, is checked and reviewed, and ends as a merged pull request."""

import json
import os
from dataclasses import dataclass

from tests.support.github import github_for
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in
from tests.support.repository import git
from tests.support.waiting import until

TITLE = "Tidy the core"


@dataclass
class Task:
    check: str
    probe: str
    """It needs the dependencies, and is quick: Codex leaves a slow command for the model to poll."""
    file: str
    sound: str
    """A line for the end of the file, with which the check still passes."""
    broken: str


def attempt(task, line):
    return [{"shell": f"echo '{line}' >> {task.file}; {task.probe} && echo READY$?"}, {"say": "Done."}]


def outputs(session):
    return "\n".join(each["output"] or "" for each in session.of("tool.finished"))


def has_finished(worker):
    return any(each["worker"]["runs"] for each in worker.of("worker.changed"))


async def from_task_to_pull_request(folder, project, task):
    """`project` is a repository with its dependencies installed and no remote."""
    (project / ".bridge").mkdir()
    (project / ".bridge/project.toml").write_text(f"check = {json.dumps(task.check)}\n")
    git(project, "add", ".bridge")
    git(project, "-c", "user.name=Ada", "-c", "user.email=ada@example.invalid", "commit", "-qm", "Name the check")
    before, status = (project / task.file).read_text(), git(project, "status", "--porcelain")
    async with (
        machine_in(folder, permissive=False, files_server=False) as machine,
        github_for(folder, project, machine.env) as github,
        machine.hub() as api,
    ):
        await api.trust(project)
        parent = await api.session("claude", project, "workspace")
        workers = [
            await parent.dispatch(
                attempt(task, line), host=host, title=TITLE, group="g", wake=False, **{"class": "code"}
            )
            for host, line in zip(HOST_NAMES, (task.sound, task.sound, task.broken), strict=True)
        ]
        await until(lambda: all(map(has_finished, workers)), 400)
        results = [await each.result() for each in workers]
        verdicts = [(each["status"], each["check"]["verdict"]) for each in results]
        assert verdicts == [("done", "checked"), ("done", "checked"), ("done", "check failed")], results
        assert [each["files_changed"] for each in results] == [[task.file]] * 3
        assert all("READY0" in outputs(each) for each in workers), list(map(outputs, workers))

        chosen = workers[1]
        review = [{"shell": f"tail -1 {task.file}; {task.check} && echo PASS$?"}, {"say": "Fine."}]
        reviewer = await parent.dispatch(review, about=chosen.id, wake=False, **{"class": "review"})
        await reviewer.result()
        assert (await reviewer.state())["host"] != "codex"
        assert all(text in outputs(reviewer) for text in (task.sound, "PASS0")), outputs(reviewer)

        await chosen.send([{"shell": f"git commit -qam '{TITLE}' && git push -u origin HEAD"}])
        card = (await chosen.first("card.opened"))["details"]
        assert "git push" in json.dumps(card)
        await chosen.answer(card)
        assert (await chosen.result(2))["check"]["verdict"] == "checked"
        pull = (await api.ok("POST", f"sessions/{chosen.id}/pull", {}))["pull"]
        assert (pull["title"], pull["base"]) == (TITLE, "main")
        assert pull["head"].startswith("bridge/tidy-the-core")
        assert git(github.bare, "diff", "--name-only", "main", pull["head"]).split() == [task.file]
        assert [each["session"] for each in api.events if each["type"] == "card.opened"] == [chosen.id]

        github.squash(pull["number"])
        cleared = await api.ok("POST", f"sessions/{chosen.id}/pull/clear", {})
        assert not os.path.exists(cleared["cwd"])
        assert git(github.bare, "show", f"main:{task.file}") == f"{before}{task.sound}\n"
    assert git(project, "status", "--porcelain") == status
