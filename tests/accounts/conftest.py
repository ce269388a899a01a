"""Each host with a made-up subscription, its bundled catalogue and its own default model."""

import pytest

from tests.contract.conftest import host, machine, releases, start
from tests.support.real import subscribed_machine_in

__all__ = ["host", "machine", "releases", "start"]


@pytest.fixture(scope="session")
async def shared_machine(host, tmp_path_factory):
    async with subscribed_machine_in(tmp_path_factory.mktemp(host.label), host) as machine:
        if host.label == "opencode2":  # It would pick one of five services at random, and the vendor plays this one.
            machine.vendor.configure(websearch={"provider": "exa"})
        async with machine.hub() as api:
            yield machine, api
