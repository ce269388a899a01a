import os

import pytest

from bridge.hub.machine.disk import RealDisk
from bridge.model.calls import Read
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.policy.decide import decide
from tests.faults.fuzzing import Fuzzer
from tests.faults.parser_fuzzing import faults_of
from tests.faults.parsers import parsers


@pytest.mark.release
def test_a_seeded_run(tmp_path):
    fuzzer = Fuzzer(tmp_path, seed=1)
    for _ in range(300):
        check, arguments = fuzzer.next_case()
        check(*arguments)


def test_a_path_of_very_many_names_does_not_hold_up_the_hub(tmp_path, monkeypatch):
    facts, looks, readlink = Fuzzer(tmp_path).facts, [], os.readlink
    monkeypatch.setattr(os, "readlink", lambda path: looks.append(path) or readlink(path))
    assert decide(Read(("a/" * 5000,)), Mode.READ_ONLY, facts).ruling is Ruling.ALLOW
    assert len(looks) < 50


@pytest.mark.parametrize(
    "path", ["no/such/../../alias/1.sql", "no/./such//../../alias/1.sql", ".env/x/../../alias/1.sql"]
)
def test_a_link_is_still_followed_after_names_that_do_not_exist(tmp_path, path):
    workspace = Fuzzer(tmp_path).workspace
    assert RealDisk().trail(f"{workspace}/{path}")[-1] == f"{workspace}/db/1.sql"


def test_each_parser_gives_a_result_or_a_clear_error(tmp_path):
    assert {name: found for name, each in parsers(tmp_path).items() if (found := faults_of(each, 5, seed=1))} == {}


@pytest.mark.release
@pytest.mark.timeout(900)
def test_no_parser_is_held_up_by_a_long_input(tmp_path):
    faults = {name: faults_of(each, 150, seed=1, seconds=3) for name, each in parsers(tmp_path).items()}
    assert {name: found for name, found in faults.items() if found} == {}
