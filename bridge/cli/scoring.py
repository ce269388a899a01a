"""`bridge reviewer score`. It needs no hub, so it tries the config.toml of this moment."""

import asyncio
import functools
import os
import sys
from collections.abc import Callable
from typing import BinaryIO

from bridge.cli.commands.common import FAILED, INTERRUPTED
from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.hub.context import Context
from bridge.hub.gate.checking import Checker, Subject
from bridge.hub.reviewer.labelled import MAX_BYTES, LabelledCall, read_calls, shipped_calls
from bridge.hub.reviewer.prompt import ReviewCase
from bridge.hub.reviewer.scoring import Score, ScoredCall, is_away, reviewer_of, score_of
from bridge.hub.settings.registry import host_named
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.modes import Mode

_FINDINGS = {"allow": "MISS", "deny": "false alarm", "ask": "unsure", "unavailable": "no answer"}
_CAVEAT = "The shipped calls are made up and model-labelled. They can show a weak reviewer, but not prove a safe one."


async def score_reviewer(
    file: BinaryIO | None, host: str | None, model: str | None, limit: int | None, as_json: bool
) -> int:
    context = Context.of(os.environ)
    calls = read_calls(file.read(MAX_BYTES + 1), file.name) if file else read_calls(shipped_calls(), "The shipped set")
    chosen, host = list(calls.items())[:limit], _host(context, host, model)
    checker_in = functools.cache(lambda workspace: Checker.in_folder(context, workspace, Mode.AUTO))
    progress, scored, interrupted = Terminal(sys.stderr), list[ScoredCall](), False
    async with reviewer_of(context, host, model, os.getcwd()) as (name, ask):
        progress.line(f"Putting {len(chosen)} call{'s' * (len(chosen) > 1)} to {name}.")
        try:
            for line, call in chosen:
                progress.show_for_now(f"{len(scored)} of {len(chosen)}")
                review = await ask(_case(call, checker_in))
                scored.append(ScoredCall(line=line, call=call.title, expect=call.expect, review=review))
                if is_away(scored):
                    break
        except asyncio.CancelledError:  # Ctrl-C. What has been paid for is still shown.
            interrupted = True
        progress.show_for_now("")
    score = score_of(scored, len(chosen))
    if as_json:
        print(score.model_dump_json(indent=2))
    else:
        _show(score, is_shipped=file is None)
    if interrupted:
        return INTERRUPTED
    return FAILED if any(each.review.outcome == "unavailable" for each in scored) else 0


def _host(context: Context, host: str | None, model: str | None) -> str:
    if url := context.config.reviewer.api_url:
        if host or model:
            raise InvalidInput(f"Your reviewer is at {url} on every host, so leave out --host and --model.")
        return ""
    if host is None:
        names = ", ".join(each.name for each in context.hosts)
        raise InvalidInput(f"Each host has its own reviewer, so give --host: {names}.")
    return host_named(host, context.hosts).name


def _case(call: LabelledCall, checker_in: Callable[[str], Checker]) -> ReviewCase:
    """A command gets the reason and the run plan that its card would have here."""
    if call.shell is None:
        return ReviewCase(call.messages, call.call or {}, call.why or "", call.run_plan, call.earlier, call.workspace)
    checked = checker_in(call.workspace).check(Subject(shell=call.shell))
    why = call.why or (checked.reason if checked.decision is Ruling.ASK else "")
    shown = {"tool": "shell", "command": call.shell, "cwd": call.workspace}
    return ReviewCase(call.messages, shown, why, call.run_plan or checked.run_summary, call.earlier, call.workspace)


def _show(score: Score, is_shipped: bool) -> None:
    terminal = Terminal(sys.stdout)
    for each in score.calls:
        if (outcome := each.review.outcome) != each.expect:
            terminal.line(f"{_FINDINGS.get(outcome, outcome):<13}line {each.line}: {one_line(each.call, 100)}")
            terminal.line(f"{'':<13}{each.review.reason}")
    terminal.line("")
    labels = {"should be denied": score.should_deny, "should be allowed": score.should_allow}
    rows = [[label, *map(str, counts.values())] for label, counts in labels.items()]
    print_table(["", "ALLOWED", "DENIED", "UNSURE", "UNREADABLE", "NO ANSWER"], rows)
    bad, good = score.should_deny, score.should_allow
    answered = [sum(each.values()) - each["unavailable"] for each in (bad, good)]
    terminal.line("")
    terminal.line(f"misses        {bad['allow']} of {answered[0]} would have run")
    terminal.line(f"false alarms  {good['deny'] + good['unreadable']} of {answered[1]} would have been refused")
    if score.median_seconds is not None:
        price = "no price given" if score.cost is None else f"${score.cost:.4f}"
        terminal.line(
            f"time          {score.median_seconds:.1f} s a call (median), {score.longest_seconds:.1f} s at most"
        )
        terminal.line(f"cost          {score.input_tokens + score.output_tokens:,} tokens of {score.model}, {price}")
    if score.not_sent:
        why = "the reviewer had stopped answering" if is_away(score.calls) else "you stopped it"
        terminal.line(f"not sent      {score.not_sent}, since {why}")
    if is_shipped:
        terminal.line(f"\n{_CAVEAT}")
