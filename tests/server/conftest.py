from dataclasses import replace

import pytest

from tests.support.fake_host import fake_context


@pytest.fixture
def two_hosts(tmp_path, fake):
    """`fake` and `other`, which the same adapter plays, and `absent`, which is not installed."""
    context = fake_context(tmp_path, fake)
    (tmp_path / "bin" / "other").symlink_to("fake")
    more = (replace(context.hosts[0], name=name, title=name.title()) for name in ("other", "absent"))
    return replace(context, hosts=(*context.hosts, *more))
