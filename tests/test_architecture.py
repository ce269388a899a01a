import re

import pytest

from tests.support.hosts import HOST_NAMES, ROOT


@pytest.mark.parametrize("package", ["policy", "hub", "model", "sandbox", "store", "server"])
def test_the_core_names_no_host(package):
    sources = list((ROOT / "bridge" / package).rglob("*.py"))
    assert sources
    assert [path for path in sources if re.search("|".join(HOST_NAMES), path.read_text(), re.IGNORECASE)] == []
