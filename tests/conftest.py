import gc
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.fixtures"]
# Importing makes little garbage, and looking for it would be a quarter of each worker's start.
gc.disable()

TESTS = Path(__file__).parent
LONGEST = ("panel", "contract", "accounts", "faults", "evidence", "opencode", "cli", "codex", "claude", "tools", "chat")
SLOW = (
    "panel",
    "adapters/claude/test_account.py",
    "adapters/claude/test_offered_tools.py",
    "chat/test_as_the_owner.py",
    "chat/transports/test_whatsapp.py",
    "cli/test_changes.py",
    "faults/test_storage.py",
    "hub/git",
    "lending",
    "policy/shell/test_against_bash.py",
    "sandbox",
    "server/test_changes.py",
    "server/test_worktree_work.py",
    "tools/test_browser.py",
    "tools/test_git_clone.py",
    "tools/test_screenshot.py",
)
"""These spend their time in a browser, in git, in the sandbox or in other processes."""


def pytest_configure(config):
    from tests.support.real import shared_proofs

    config.addinivalue_line("markers", "both_versions: runs on both versions of OpenCode outside the release checks")
    shared_proofs()  # The workers start later, and inherit the folder.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the tests that share a host process on one worker, and starts with the longest groups."""
    items.sort(key=lambda item: (*LONGEST, item.path.parent.name).index(item.path.parent.name))
    slow = {path for path in {item.path for item in items} if any(path.is_relative_to(TESTS / each) for each in SLOW)}
    hosts = defaultdict(set)
    for item in filter(_host, items):
        hosts[item.path, item.originalname].add(_host(item))
    for item in items:
        host = _host(item)
        if host and host not in _usual_hosts(item, hosts[item.path, item.originalname]):
            item.add_marker(pytest.mark.release)
        if item.path in slow:
            item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.xdist_group(_group(item, host)))


def _host(item):
    """Some files give the host's name to their `hub` fixture."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return params.get("host") or params.get("hub")


def _usual_hosts(item, hosts):
    """Those on which it runs outside the release checks. Version 2 of OpenCode stands for both."""
    has_both = hosts >= {"opencode", "opencode2"}
    if marker := item.get_closest_marker("one_host"):
        # Where a test names none, its own name picks one of its hosts, so that each gets a steady share.
        names = sorted(hosts - {"opencode2"} if has_both else hosts)
        only = marker.args[0] if marker.args else names[zlib.crc32(item.originalname.encode()) % len(names)]
        return {"opencode2" if has_both and only == "opencode" else only}
    return hosts - {"opencode"} if has_both and not item.get_closest_marker("both_versions") else hosts


def _group(item, host):
    folder = item.path.parent.name
    if folder in ("contract", "accounts") and host:
        return f"{folder}-{host}"
    if folder == "panel" and "real" in item.fixturenames:
        return folder
    return f"{folder}-{item.path.name}"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Each full garbage collection would go through all the tests again, and pause the hub under test meanwhile."""
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
