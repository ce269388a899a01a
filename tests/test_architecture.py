import re

import pytest

from tests.support.hosts import HOST_NAMES, ROOT


@pytest.mark.parametrize("package", ["policy", "hub", "model", "sandbox", "store", "server"])
def test_the_core_names_no_host(package):
    sources = list((ROOT / "bridge" / package).rglob("*.py"))
    assert sources
    assert [path for path in sources if re.search("|".join(HOST_NAMES), path.read_text(), re.IGNORECASE)] == []


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as on Debian 12, `(?:a|b)*+` can match too much. `(?>(?:a|b)*)` means the same and works.

    With it, the shell classifier took `ls a#; rm a` for a read.
    """
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]*\})\+")
    assert [bool(possessive.search(each)) for each in ("(?:a|b)*+", "(?>(?:a|b)*)", r"\)*+")] == [True, False, False]
    sources = [path for package in ("bridge", "adapters") for path in (ROOT / package).rglob("*.py")]
    assert [path for path in sources if possessive.search(path.read_text())] == []
