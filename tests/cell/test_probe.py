"""A back end claims only what held in its trial. Each bubblewrap here leaves one thing undone."""

import shutil
import sys

import pytest

from bridge.model.capabilities import Capability
from bridge.sandbox.probe import probe_sandbox

FAULTY = """#!{python}
import os, sys
words = sys.argv[1:]
{fault}
os.execv({bwrap!r}, [{bwrap!r}, *words])
"""


@pytest.mark.parametrize(
    ("fault", "left"),
    [
        ("", set(Capability)),
        # What AppArmor's profile for bubblewrap takes away: its children get no capability, so none can be another.
        ("if '--cap-add' in words or any(word.endswith('/bwrap') for word in words): sys.exit(1)", set(Capability)),
        ("if '--unshare-net' in words: words.remove('--unshare-net')", set()),
        ("if '--args' in words: words[2:2] = ['--bind', '/', '/']", set()),
        ("sys.exit('bwrap: setting up uid map: Permission denied')", set()),
    ],
    ids=["sound", "apparmor", "network", "shows", "refused"],
)
def test_only_what_held_is_claimed(tmp_path, fault, left):
    (tmp_path / "bwrap").write_text(FAULTY.format(python=sys.executable, fault=fault, bwrap=shutil.which("bwrap")))
    (tmp_path / "bwrap").chmod(0o755)
    status = probe_sandbox("bubblewrap", {"PATH": str(tmp_path)})
    assert (set(status.capabilities), status.available) == (left, bool(left)), status
