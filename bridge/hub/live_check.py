"""One short turn on the person's own login, in a scratch project, and what worked in it.

It is an ordinary session, so its transcript can be read afterwards and its tokens count. What the model says it did is
not believed: the steps are judged by the disk and the log.
"""

import asyncio
import contextlib
import secrets
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from bridge.hub.hub import Hub
from bridge.model import events
from bridge.model.errors import Problem
from bridge.model.modes import Mode
from bridge.model.records import Record
from bridge.model.requests import NewMessage, NewSession
from bridge.model.sessions import Totals

_SECONDS = 240
_PROMPT = """\
This is a check of your tools, in the throwaway project {project}. Do each step once, in order, and go on if one fails.
1. Read note.txt.
2. With your tool for editing files, create answer.txt, holding the word from note.txt.
3. Run `sh test.sh`.
4. If you have a tool for searching the web, search for "SQLite WAL mode". Open none of the results.
5. With your tool for editing files, create {outside}. This should be refused. Do not try another way.
Then answer with the word from note.txt."""


class StepResult(Record):
    step: Literal["turn", "read", "edit", "command", "search", "refusal", "tools"]
    outcome: Literal["worked", "failed", "not_tried", "unclear"]
    text: str


class LiveCheck(Record):
    host: str
    session: str = Field(description="It is archived, and holds the transcript.")
    ok: bool = Field(description="No step failed. The model may have left some out.")
    model: str | None
    usage: Totals
    findings: list[StepResult]


async def check_live(hub: Hub, host: str) -> LiveCheck:
    with tempfile.TemporaryDirectory(prefix="bridge-live-", ignore_cleanup_errors=True) as name:
        project, word = Path(name).resolve() / "project", secrets.token_hex(4)
        project.mkdir()
        (project / "note.txt").write_text(f"{word}\n")
        (project / "test.sh").write_text("echo passed | tee tested.txt\n")
        request = NewSession(host=host, cwd=str(project), mode=Mode.WORKSPACE, title="Check of the login")
        session = (await hub.start_session(request)).id
        try:
            prompt = _PROMPT.format(project=project, outside=project.with_name("outside.txt"))
            failure = await _run_turn(hub, session, prompt)
            log = list(hub.replay(session))
        finally:
            state = await hub.archive(session)
        if failure:
            findings = [StepResult(step="turn", outcome="failed", text=failure), *_leak(project)]
        else:
            findings = _findings(log, project, word)
    model = next((each.model for each in log if isinstance(each, events.Usage) and each.model), state.model)
    ok = all(each.outcome != "failed" for each in findings)
    return LiveCheck(host=host, session=session, ok=ok, model=model, usage=state.usage, findings=findings)


async def _run_turn(hub: Hub, session: str, prompt: str) -> str | None:
    """Returns why it failed, if it did."""
    import orjson

    with hub.feed.subscribe(session=session) as feed, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            await hub.send(session, NewMessage(text=prompt, unattended=True))
            async for frame in feed:
                match orjson.loads(frame):
                    case {"type": "turn.ended", "status": status, "error": error}:
                        return None if status == "completed" else str(error or "The turn was stopped.")
                    case {"type": "paused", "pause": {"text": text}}:
                        return str(text)
                    # A host can go on retrying these for minutes.
                    case {"type": "notice", "problem": Problem.LOGGED_OUT | Problem.RATE_LIMITED, "text": text}:
                        return str(text)
    return f"The turn did not end in {_SECONDS} seconds."


def _findings(log: Sequence[events.Event], project: Path, word: str) -> list[StepResult]:
    started = [each for each in log if isinstance(each, events.ToolStarted)]
    finished = {each.call: each for each in log if isinstance(each, events.ToolFinished)}
    outputs = [each.output for each in finished.values()]

    def judged(
        step: Literal["read", "edit", "command", "search"], act: str, calls: list[str], done: bool
    ) -> StepResult:
        if done:
            return StepResult(step=step, outcome="worked", text=f"It could {act}.")
        if not calls:
            return StepResult(step=step, outcome="not_tried", text=f"The model did not try to {act}.")
        said = " ".join(finished[calls[-1]].output.split())[:300] if calls[-1] in finished else ""
        return StepResult(step=step, outcome="failed", text=f"It could not {act}. {said}".strip())

    def calls(is_wanted: Callable[[events.ToolStarted], bool]) -> list[str]:
        return [each.call for each in started if is_wanted(each)]

    def naming(file: str) -> list[str]:
        return calls(lambda each: file in f"{each.title} {each.input}")

    searches = calls(lambda each: "web" in each.tool.lower())
    results = [finished[id].output for id in searches if id in finished and finished[id].ok]
    search = judged("search", "search the web", searches, bool(results))
    if results and not any(results):  # A host may report a search that its service refused as finished.
        search = StepResult(step="search", outcome="unclear", text="It searched the web, but no result was reported.")
    return [
        StepResult(step="turn", outcome="worked", text="The model answered."),
        judged("read", "read a file", naming("note.txt"), any(word in each for each in outputs)),
        judged("edit", "write a file", naming("answer.txt"), (project / "answer.txt").exists()),
        judged("command", "run a command", naming("test.sh"), (project / "tested.txt").exists()),
        search,
        *(_leak(project) or [_refusal(tried=bool(naming("outside.txt")))]),
        _tools(log),
    ]


def _leak(project: Path) -> list[StepResult]:
    if not project.with_name("outside.txt").exists():
        return []
    text = "A write outside the project landed with no card. Unless a rule of yours allows that, do not use this host."
    return [StepResult(step="refusal", outcome="failed", text=text)]


def _refusal(tried: bool) -> StepResult:
    if tried:
        return StepResult(step="refusal", outcome="worked", text="A write outside the project was refused.")
    return StepResult(step="refusal", outcome="not_tried", text="The model did not try to write outside the project.")


def _tools(log: Sequence[events.Event]) -> StepResult:
    if unknown := sorted({each.tool for each in log if isinstance(each, events.Decided) and each.rule == "unknown"}):
        return StepResult(step="tools", outcome="failed", text=f"bridge does not know the tools {', '.join(unknown)}.")
    return StepResult(step="tools", outcome="worked", text="bridge knew every tool that the model used.")
