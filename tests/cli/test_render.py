"""Events as lines, on a terminal and in a pipe."""

import contextlib
import io
import json
import shutil

import pytest

from bridge.cli.render import Renderer
from bridge.cli.terminal import Terminal
from bridge.model import events
from bridge.model.checkpoints import ChangedFile
from bridge.store.log import EventLog
from tests.release.record import RELEASES


def rendered(shown, terminal):
    out, err = io.StringIO(), io.StringIO()
    answers = Terminal(out)
    answers.is_terminal = terminal
    renderer = Renderer(answers, Terminal(err), show_prompts=False)
    for event in shown:
        renderer.show(event.model_dump(mode="json"))
    return out.getvalue(), err.getvalue()


@pytest.mark.parametrize("retry", ["m1", "m2"])
def test_a_pipe_gets_only_the_whole_answer_and_a_terminal_is_told_of_the_break(retry):
    shown = [events.TextDelta(message="m1", text="The ans")]
    shown += [events.MessageRetracted(message="m1")] * (retry != "m1")
    shown.append(events.Message(id=retry, role="assistant", text="It is 42."))
    assert rendered(shown, terminal=False) == ("It is 42.\n", "")
    out, err = rendered(shown, terminal=True)
    assert (out, "broke off" in err) == ("The ans\nIt is 42.\n", True)


def test_a_card_and_a_turn_end_with_their_cause():
    cause = "The session was archived."
    closed = events.CardClosed(card="s-1", call="c", outcome="withdrawn", by="hub", message=cause)
    _, err = rendered([closed, events.TurnEnded(status="stopped", cause=cause)], terminal=False)
    assert err == f"  The card closed. {cause}\n{cause}\n"


def test_a_turn_ends_with_its_files_and_none_of_that_reaches_a_pipe():
    files = [ChangedFile(path="a\nb", status="modified", added=2, removed=1)]
    files += [ChangedFile(path=f"{number}.png", status="added", binary=True) for number in range(11)]
    changes = events.TurnChanges(turn=1, files=files, more_files=3, added=2, removed=1, git=True)
    out, err = rendered([changes, events.TurnChanges(turn=2, git=True)], terminal=False)
    lines = err.splitlines()
    assert (out, len(lines), lines[-2:]) == ("", 13, ["  … 5 more", "Changed the repository"])
    assert lines[:3] == ["Changed 15 files (+2 -1) and the repository", "  M a b  +2 -1", "  A 0.png  binary"]


def test_a_command_s_lines_are_printed_as_they_come_and_not_again_at_its_end():
    pieces = [(0, "one\r\n10%\r"), (9, "99%\ntw"), (5, "10%\r99%\ntwo\n"), (900, "late\nlast")]
    shown = [events.ToolStarted(call="c", tool="shell", title="make")]
    shown += [events.ToolOutput(call="c", offset=offset, text=text) for offset, text in pieces]
    assert rendered(shown, terminal=False) == ("", "● shell make\n  one\n  99%\n  two\n  …\n  late\n")
    shown.append(events.ToolOutput(call="c", offset=909, text="", ended=True))
    _, passed = rendered([*shown, events.ToolFinished(call="c", ok=True, output="one\nlast")], terminal=False)
    assert passed.endswith("  late\n  last\n")
    _, failed = rendered([*shown, events.ToolFinished(call="c", ok=False, output="Timed out")], terminal=False)
    assert failed == f"{passed}  Timed out\n"


def test_priorities_notes_and_compactions_are_shown():
    todos = events.Todos(todos=(events.Todo(text="Fix", priority="high"), events.Todo(text="Rest")))
    expanded = events.MessageExpanded(message="m", text="long", notes=("@big was cut.",))
    compacted = [events.Compacted(tokens_before=9000, tokens_after=700), events.Compacted(automatic=False)]
    assert rendered([todos, expanded, *compacted], terminal=False)[1].splitlines() == [
        "  [ ] Fix (high)",
        "  [ ] Rest",
        "  @big was cut.",
        "The conversation was compacted automatically from 9,000 to 700 tokens.",
        "The conversation was compacted.",
    ]


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_what_an_earlier_release_stored_is_shown_though_it_lacks_later_fields(release, tmp_path):
    terminal = Terminal(screen := io.StringIO())
    renderer = Renderer(terminal, terminal, show_prompts=True)
    with contextlib.closing(EventLog(shutil.copytree(release / "data", tmp_path / "data") / "bridge.db")) as log:
        stored = [json.loads(each.json) for each in log.page(0)]
    for event in stored:
        renderer.show(event)
    typed = [each["text"] for each in stored if each.get("role") == "user" and not each["from_worker"]]
    assert typed
    assert all(f"> {text}" in screen.getvalue() for text in typed)
