import argparse
import asyncio
import contextlib
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.hub.figures import report
from bench.soak import agent
from bench.soak.night import Night
from tests.support.api import SessionApi
from tests.support.processes import names_running_in
from tests.support.real import machine_in
from tests.support.repository import git, make_repository

CONFIG = "idle_minutes = 0.1\n"
SLACK = {"memory, MiB": 12, "data folder, KiB": 256, "open files": 2}
"""What may be left over. The allocator keeps pages, and the log keeps a line for each deleted session."""


def faults_for(count, random):
    """The hub that is measured at the end does the last third of the work, so that a leak has time to show."""
    early = ["hub kill", "host death", "usage limit", "hub kill", "host death", "hub shutdown"] * max(count // 16, 1)
    random.shuffle(early)
    return early + ["host death", "usage limit", "host death"] * max(count // 16, 1)


async def flaws_of(night, task, seen):
    if task.status is None:
        return [f"never ended: {task.session and await SessionApi(night.api, task.session).state()}"]
    session = SessionApi(night.api, task.session)
    ledger = Path((await session.state())["cwd"], f"{task.name}.txt")
    lines, flaws = ledger.read_text().split() if ledger.exists() else [], []
    wanted = agent.expected_lines(task.name)
    if lines != (wanted if task.status == "done" else wanted[: len(lines)]):
        flaws.append(f"is {task.status}, and did {lines}")
    if task.status != "done" and "cut off 3 times" not in (task.cause or ""):
        flaws.append(f"is {task.status}: {task.cause}")
    if task.parent:
        stored = await SessionApi(night.api, task.parent).stored()
        ends = [each for each in stored if each.get("from_worker") == task.session and "again-" not in each["id"]]
    else:
        ends = (await night.api.ok("GET", f"schedules/{task.schedule}/runs"))["runs"]
    if len(ends) != 1:
        flaws.append(f"was reported {len(ends)} times")
    for event in await session.stored():
        if event["type"] == "cut":
            seen.update([f"cut by {event['cut']['by']}", *(f"{each['state']} call" for each in event["cut"]["calls"])])
        seen.update(["pause"] * (event["type"] == "paused"))
    return flaws


async def footprint(night):
    """What is in use once every session and schedule has been deleted, and the hosts have been idle."""
    api, home = night.api, night.machine.home
    for schedule in (await api.ok("GET", "schedules"))["schedules"]:
        await api.ok("DELETE", f"schedules/{schedule['id']}")
    for session in (await api.ok("GET", "sessions"))["sessions"]:
        if not session["parent"]:
            await api.ok("DELETE", f"sessions/{session['id']}?force=true")
    await api.ok("POST", "storage/prune", {"days": 0, "kept": True})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(30):
            while len(names_running_in(home)) > 1:
                await asyncio.sleep(0.5)
    await asyncio.sleep(2)
    files = [path for path in night.machine.data.rglob("*") if path.is_file()]
    return {
        "memory, MiB": night.hub.memory_info().rss >> 20,
        "processes": len(names_running_in(home)),
        "temporary folders": len(list(Path(night.machine.env["TMPDIR"]).glob("bridge-*"))),
        "open files": night.hub.num_fds(),
        "data folder, KiB": sum(path.stat().st_size for path in files) >> 10,
        "worktrees and branches": len(
            (git(night.project, "worktree", "list") + git(night.project, "branch")).splitlines()
        ),
    }


async def soak(folder, count, seed):
    (project := folder / "project").mkdir()
    make_repository(project)
    async with machine_in(folder, config=CONFIG, files_server=False) as machine:
        night, flaws, seen = Night(machine, project, seed), [], Counter()
        await night.start()
        try:
            await night.work([f"warm{number}" for number in range(6)])
            before = await footprint(night)
            began = night.now()
            tasks = await night.work([f"t{number}" for number in range(count)], faults_for(count, night.random))
            report("hours on the hub's clock", f"{(night.now() - began) / 3600:.1f}")
            for task in tasks:
                found = await flaws_of(night, task, seen)
                flaws += [f"{task.name} on {task.host} ({task.session}) {flaw}" for flaw in found]
            if flaws:
                print(*flaws, sep="\n", flush=True)
                return False  # The sessions are kept, to be looked at.
            after = await footprint(night)
        finally:
            await night.end()
            report("faults", dict(night.faults))
            report("what the tasks met", dict(sorted(seen.items())))
    kinds = Counter(f"{'scheduled' if task.schedule else 'worker'}, {task.status}" for task in tasks)
    report("tasks", dict(sorted(kinds.items())))
    for name in before:
        report(name, f"{before[name]} before, {after[name]} after")
    return len(tasks) == count and all(after[name] <= before[name] + SLACK.get(name, 0) for name in before)


parser = argparse.ArgumentParser(prog="python -m bench.soak")
parser.add_argument("--tasks", type=int, default=50, choices=range(10, 1001), metavar="N")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--keep", type=Path, metavar="DIR", help="Work in this new folder, and leave it.")
options = parser.parse_args()
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    if options.keep:
        options.keep.mkdir()
    passed = asyncio.run(soak(Path(options.keep or scratch).resolve(), options.tasks, options.seed))
print("Passed." if passed else "Failed.")
sys.exit(not passed)
