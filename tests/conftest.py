import gc

import pytest

pytest_plugins = ["tests.support.fixtures"]

LONGEST = ("panel", "evidence", "contract", "accounts", "faults", "opencode", "cli", "release")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps the tests that share a host process on one worker, and starts with the longest groups."""
    items.sort(key=lambda item: (*LONGEST, item.path.parent.name).index(item.path.parent.name))
    for item in items:
        host = getattr(item, "callspec", None) and item.callspec.params.get("host")
        shared = item.path.parent.name in ("contract", "accounts") and host
        own = "panel" if item.path.parent.name == "panel" else "-".join(item.path.parts[-2:])
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}-{host}" if shared else own))


def pytest_collection_finish():
    """Each full garbage collection would go through all the tests again, and pause the hub under test meanwhile."""
    gc.freeze()
