from dataclasses import replace
from datetime import datetime

import pytest

from tests.support.clock import ManualClock
from tests.support.repository import make_repository


@pytest.fixture
def workspace(workspace):
    make_repository(workspace)
    return workspace


@pytest.fixture
def clock():
    return ManualClock(datetime.fromisoformat("2027-01-04T00:30Z").timestamp())


@pytest.fixture
def context(context, clock):
    return replace(context, clock=clock, env={**context.env, "TZ": "Europe/Paris"})


@pytest.fixture
def task(workspace):
    """It is first due in half an hour."""
    return {"cron": "0 2 * * *", "host": "fake", "cwd": str(workspace), "mode": "workspace", "text": "Tidy up"}
