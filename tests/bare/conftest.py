"""Sessions on a back end without namespaces: real Landlock behind the real gate."""

import pytest

from bridge.sandbox.probe import probe_sandbox
from tests.sandbox.conftest import git, home, shell_in  # noqa: F401
from tests.support.fake_host import fake_context


@pytest.fixture(scope="session")
def landlock():
    status = probe_sandbox("landlock", {})
    assert status.back_end == "landlock", status
    return status


@pytest.fixture
def context(tmp_path, fake, home, landlock):  # noqa: F811
    context = fake_context(tmp_path, fake, sandbox="landlock")
    vars(context)["sandbox"] = landlock  # One trial serves all the tests.
    return context
