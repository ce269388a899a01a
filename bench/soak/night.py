"""The hub under test, the tasks that it is given, and the faults that it suffers."""

import asyncio
import contextlib
import json
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

import psutil
from aiohttp import web

from bench.soak import agent
from bench.soak.fast_clock import fast_now, write_program
from tests.faults.rig import host_processes
from tests.support.cli import served
from tests.support.hosts import HOST_NAMES

_LIMIT_SECONDS = 1800
"""On the fast clock."""
_AT_ONCE = 6


@dataclass
class Task:
    name: str
    host: str
    session: str | None = None
    parent: str | None = None
    schedule: str | None = None
    status: str | None = None
    cause: str | None = None


class Night:
    def __init__(self, machine, project, seed):
        self.machine, self.project, self.random = machine, project, random.Random(seed)
        self.began, self.faults, self.api = time.time(), Counter(), None
        self._program = write_program(project.parent, self.began)
        self._serving = contextlib.AsyncExitStack()
        self._resets = {}
        machine.model.as_reviewer = self._answer  # Only this hook sees the whole request, and it is asked first.

    def _answer(self, request):
        self.machine.model.requests.clear()
        return agent.next_step(request, self._refuse_at_limit)

    def now(self):
        return fast_now(self.began)

    def _refuse_at_limit(self, host):
        """One reply has what each of the three vendors says. The hosts reckon a wait from the real time."""
        if (reset := int(self._resets.get(host, 0))) > self.now():
            error = {"type": "usage_limit_reached", "message": "Usage limit reached", "resets_at": reset}
            headers = {"x-should-retry": "false", "retry-after": str(reset - int(time.time()))}
            raise web.HTTPTooManyRequests(
                headers=headers, text=json.dumps({"error": error}), content_type="application/json"
            )

    @property
    def hub(self):
        return psutil.Process(self.api.process.pid)

    async def start(self):
        self.api = await self._serving.enter_async_context(served(self.machine.env, program=self._program))

    async def end(self, how=signal.SIGTERM):
        self.api.process.send_signal(how)
        await self._serving.aclose()

    async def work(self, names, faults=()):
        """Gives out the tasks a few at a time, with the faults spread among them, and waits for their ends."""
        waiting = [Task(name, HOST_NAMES[index % len(HOST_NAMES)]) for index, name in enumerate(names)]
        tasks, due, parents = [], list(faults), {}
        for host in HOST_NAMES:
            parents[host] = (await self.api.session(host, self.project, "workspace")).id
        progress = time.monotonic()
        while waiting or any(task.status is None for task in tasks):
            unfinished = [task for task in tasks if task.status is None]
            if waiting and len(unfinished) < _AT_ONCE:
                tasks.append(task := waiting.pop(0))
                await self._give(task, parents[self.random.choice(HOST_NAMES)])
                progress = time.monotonic()
            await asyncio.sleep(self.random.uniform(0.2, 1))
            if due and len(faults) - len(due) < (len(tasks) - len(unfinished)) * len(faults) / (len(names) - _AT_ONCE):
                await self._suffer(due.pop(0))
            await self._answer_cards()
            for task in unfinished:
                await self._look_at(task)
            if time.monotonic() - progress > 300:
                break  # What has not ended by now is stuck, and the verdict names it.
        return tasks

    async def _give(self, task, parent):
        text, mode = agent.task_text(task.name, task.host), self.random.choice(["workspace"] * 3 + ["ask"])
        if self.random.random() < 0.3:
            at = datetime.fromtimestamp(self.now() + 300, UTC).isoformat()
            body = {"at": at, "host": task.host, "cwd": str(self.project), "mode": mode, "text": text}
            task.schedule = (await self.api.ok("POST", "schedules", body))["id"]
        else:
            body = {"task": text, "host": task.host, "mode": mode}
            task.session, task.parent = (await self.api.ok("POST", f"sessions/{parent}/workers", body))["id"], parent

    async def _look_at(self, task):
        if task.schedule:
            run = (await self.api.ok("GET", f"schedules/{task.schedule}"))["last_run"]
            if run and run["ended_at"]:
                task.session, task.status, task.cause = run["session"], run["state"], run["note"]
        elif (worker := (await self.api.ok("GET", f"sessions/{task.session}"))["worker"])["state"] == "finished":
            task.status, task.cause = worker["result"]["status"], worker["result"]["cause"]

    async def _answer_cards(self):
        """Each waits a while, so that some are open when a fault comes."""
        for card in (await self.api.ok("GET", "cards"))["cards"]:
            if time.time() - card["opened_at"] > 1.5:
                await self.api.request("POST", f"cards/{card['id']}", {"answer": "allow"})

    async def _suffer(self, fault):
        if fault == "usage limit":
            self._resets[HOST_NAMES[self.faults[fault] % len(HOST_NAMES)]] = self.now() + _LIMIT_SECONDS
        elif fault == "host death":
            if not (running := host_processes(self.hub)):
                return
            wanted = HOST_NAMES[self.faults[fault] % len(HOST_NAMES)]
            with contextlib.suppress(psutil.NoSuchProcess):
                for victim in [each for each in running if wanted in each.name()] or running[:1]:
                    victim.kill()
        else:
            await self.end(signal.SIGKILL if fault == "hub kill" else signal.SIGTERM)
            await self.start()
        self.faults[fault] += 1
