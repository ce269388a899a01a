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
        ("if '--overlay-src' in words: sys.exit('Unknown option')", set(Capability) - {"overlay"}),
        (
            "if '--overlay-src' in words: at = words.index('--overlay-src'); words[at : at + 4] = []",
            set(Capability) - {"overlay"},
        ),
        ("if '--unshare-all' in words: words.insert(2, '--share-net')", set()),
        ("if '--size' in words: at = words.index('--size'); words[at : at + 4] = []", set()),
        ("words = ['--bind' if word == '--ro-bind' else word for word in words]", set()),
    ],
    ids=["sound", "old", "writes-through", "network", "shows", "writable"],
)
def test_only_what_held_is_claimed(tmp_path, fault, left):
    (tmp_path / "bwrap").write_text(FAULTY.format(python=sys.executable, fault=fault, bwrap=shutil.which("bwrap")))
    (tmp_path / "bwrap").chmod(0o755)
    status = probe_sandbox("bubblewrap", {"PATH": str(tmp_path)})
    assert (set(status.capabilities), status.available) == (left, bool(left)), status
