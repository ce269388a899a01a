from dataclasses import replace

import pytest

from bridge.model.errors import Problem
from bridge.model.usage_limits import LimitHit
from tests.support.clock import ManualClock
from tests.support.fake_host import fake_context
from tests.support.waiting import until


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def config():
    return {}


@pytest.fixture
def context(tmp_path, fake, clock, config):
    """There are three hosts, and one fake adapter plays them all."""
    context = fake_context(tmp_path, fake, **config)
    hosts = [replace(context.hosts[0], name=name, title=name.title()) for name in ("fake", "second", "third")]
    for host in hosts[1:]:
        (tmp_path / "bin" / host.name).write_text("#!/bin/sh\necho 1.0.0\n")
        (tmp_path / "bin" / host.name).chmod(0o755)
    return replace(context, hosts=tuple(hosts), clock=clock)


@pytest.fixture
def refuse(clock):
    def refuse(side, seconds=9000, all_models=True):
        limit = LimitHit(resets_at=seconds and clock.now() + seconds, all_models=all_models)
        side.end("failed", error="You have hit your limit", problem=Problem.RATE_LIMITED, limit=limit)

    return refuse


@pytest.fixture
def pause_of():
    async def pause_of(session, count=1):
        return (await until(lambda: session.of("paused")[count - 1 :]))[0]["pause"]

    return pause_of
