"""The benchmark's whole feature, in which every step checks its own work."""

import pytest

from bench.feature.play import play
from bench.feature.stacks import STACKS
from tests.support.hosts import HOST_NAMES

pytestmark = [pytest.mark.hosts, pytest.mark.timeout(300)]


@pytest.mark.one_host("claude")
@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.parametrize("stack", ["node", pytest.param("python", marks=pytest.mark.release)])
@pytest.mark.release
async def test_the_push_is_the_only_card(host, stack, tmp_path):
    outcome = await play(tmp_path, host, STACKS[stack])
    assert outcome.cards == [({"shell": "git push -u origin feature/discount"}, "push")]
