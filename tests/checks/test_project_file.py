import subprocess

import pytest

from bridge.hub.control.project_file import _read
from bridge.model.errors import InvalidInput


@pytest.fixture
def read(tmp_path):
    def read(text):
        (file := tmp_path / "project.toml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
        return _read(file)

    return read


@pytest.mark.parametrize(
    ("value", "status", "output"),
    [
        ('"""\necho a\nfalse\necho b\n"""', 1, "a\n"),
        ('"""\nfor x in a b\ndo echo $x\ndone"""', 0, "a\nb\n"),
        ('["echo a # first", "false && true", "echo b"]', 1, "a\n"),
        ('["""false\necho a""", "echo b"]', 1, ""),
        ('["""true\necho a""", "false && true", "echo b"]', 1, "a\n"),
    ],
)
def test_a_command_stops_at_its_first_failure(read, value, status, output):
    command = read(f"check = {value}").check
    ran = subprocess.run(["bash", "-c", command], check=False, capture_output=True, text=True, env={})
    assert (ran.returncode, ran.stdout) == (status, output)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('check = ["pytest", "-q"]', "whole command"),
        ('setup = ["npm", "ci"]', "whole command"),
        ('[check]\ncommand = "x"', "`check`: Give a command"),
        ("ports = 3000", "bridge ports"),
        ('ports = ["5432"]', "bridge ports"),
        ("minutes = true", "must be a number"),
        ('Check = "x"', "Did you mean `check`"),
    ],
)
def test_a_mistake_says_what_to_write(read, text, said):
    with pytest.raises(InvalidInput, match=said):
        read(text)


def test_one_variable_needs_no_list(read):
    settings = read('ports = "WEB_PORT"\nminutes = 5\nsetup = []')
    assert (settings.ports, settings.minutes, settings.setup) == (("WEB_PORT",), 5, "")
