"""A playbook on its way through a real host to the model."""

import pytest

from bridge.hub.playbooks.files import MAX_BYTES
from tests.support.api import SessionApi
from tests.support.hosts import HOST_NAMES
from tests.support.real import machine_in


@pytest.mark.hosts
@pytest.mark.parametrize("host", HOST_NAMES)
async def test_the_largest_override_reaches_the_model_whole(host, tmp_path, workspace):
    text = "# Café 🐦\n\n\"Quoted\" `$HOME` {env:HOME} C:\\new '''\n"
    text += "x" * (MAX_BYTES - len(text.encode()) - len("END")) + "END"
    async with machine_in(tmp_path) as machine, machine.hub() as api:
        await api.ok("PUT", "playbooks/explore", {"text": text})
        parent = await api.session(host, workspace)
        order = {"task": "Look around.", "class": "explore", "model": "", "wake": False}
        worker = await api.ok("POST", f"sessions/{parent.id}/workers", order)
        await SessionApi(api, worker["id"]).completed()
        assert machine.model_saw(text)
