"""Which back end is chosen, and the manual's table of them against the code and the real trials."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bridge.model.capabilities import Capability
from bridge.sandbox import probe
from bridge.sandbox.back_end import BackEnd, Trial
from bridge.sandbox.gaps import LIMITS, WITHOUT
from bridge.sandbox.probe import probe_sandbox
from tests.seatbelt.conftest import pretend  # noqa: F401

ROOT = Path(__file__).parents[2]
SECTION = (ROOT / "docs/sandbox.md").read_text().partition("\n## Back ends\n")[2].partition("\n#")[0]
PROBE = "import os; from bridge.sandbox.probe import *; print(probe_sandbox('auto', os.environ).model_dump_json())"


def table():
    lines = SECTION[SECTION.index("| Capability |") :].partition("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return {Capability(row[0].strip("`")): dict(zip(header, row, strict=True)) for row in rows}


def test_the_table_says_how_each_lack_is_met():
    met = {each: WITHOUT.get(each, "The back end is not used.") for each in Capability}
    assert {each: row["Without it"] for each, row in table().items()} == met
    assert set(Capability) - set(WITHOUT) == set(probe._ESSENTIAL)


@pytest.mark.parametrize("back_end", BackEnd)
def test_the_table_says_what_each_back_end_proves(back_end, monkeypatch, pretend):  # noqa: F811
    if back_end is BackEnd.SEATBELT:
        pretend()
        monkeypatch.setattr(probe, "sys", type("Mac", (), {"platform": "darwin"}))
    status = probe_sandbox(back_end, {"PATH": os.defpath})
    said = {each: row[back_end.label].partition(",")[0] for each, row in table().items()}
    assert said == {each: "Yes" if each in status.capabilities else "No" for each in Capability}, status
    whose = back_end.label if back_end is BackEnd.BUBBLEWRAP else f"Both|{back_end.label}"
    limits = re.findall(rf"^- (?:{whose}): (.*)", SECTION, re.MULTILINE)
    assert tuple(limits) == LIMITS[back_end]
    assert list(status.gaps) == [*(row["Without it"] for each, row in table().items() if said[each] == "No"), *limits]


def test_where_namespaces_are_denied_landlock_is_used_and_the_reason_given():
    argv = [sys.executable, str(ROOT / "tests/landlock/container.py"), sys.executable, "-c", PROBE]
    status = json.loads(subprocess.run(argv, env={"PATH": os.defpath}, capture_output=True, check=True).stdout)
    assert (status["back_end"], status["program"], bool(status["remedy"])) == ("landlock", None, True), status
    assert re.match("commands run in Landlock, since .*namespace", status["summary"]), status


HOLDS, LEAKS = Trial(frozenset(Capability)), Trial(frozenset(Capability) - {Capability.PROXY})
BARRED = Trial(complaint="it is barred", remedy="Unbar it.")


@pytest.mark.parametrize(
    ("setting", "bubblewrap", "landlock", "summary", "remedy"),
    [
        ("auto", HOLDS, None, "commands run in bubblewrap", None),
        ("auto", BARRED, HOLDS, "commands run in Landlock, since it is barred", "Unbar it."),
        (
            "auto",
            LEAKS,
            BARRED,
            "gate only: bubblewrap did not hold in its trial of `proxy`, and it is barred",
            "Unbar",
        ),
        ("landlock", None, HOLDS, "commands run in Landlock", None),
        ("bubblewrap", BARRED, None, "gate only: it is barred", 'sandbox = "auto"'),
        ("seatbelt", None, None, "gate only: this system has no Seatbelt", 'sandbox = "auto"'),
        ("off", None, None, "gate only: the sandbox is turned off", 'sandbox = "auto"'),
    ],
)
def test_the_first_that_holds_is_chosen(monkeypatch, setting, bubblewrap, landlock, summary, remedy):
    for back_end, trial in ((BackEnd.BUBBLEWRAP, bubblewrap), (BackEnd.LANDLOCK, landlock)):
        monkeypatch.setitem(probe._TRIALS, back_end, ("linux", lambda _, trial=trial: trial or pytest.fail("tried")))
    status = probe_sandbox(setting, {})
    assert (status.summary, status.available) == (summary, "gate only" not in summary)
    assert remedy in status.remedy if remedy else status.remedy is None
