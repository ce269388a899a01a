import pytest

from bridge.model.calls import Edit, FileChange, Unknown
from bridge_adapters.common.patch import read_patch


def patch(*lines):
    return read_patch("\n".join(["*** Begin Patch", *lines, "*** End Patch"]))


def test_each_kind_of_section():
    lines = ("*** Add File: a", "+x", "*** Delete File: b", "*** Update File: c", "*** Move to: d", "@@", "-1", "+2")
    assert patch(*lines) == Edit(
        (
            FileChange("a", content="x\n"),
            FileChange("b", delete=True),
            FileChange("c", hunks="@@\n-1\n+2\n", move_to="d"),
        )
    )


def test_an_indented_header_hides_no_path():
    assert patch("*** Add File: a", "+x", "  *** Delete File: ../b\r").paths == ("a", "../b")


@pytest.mark.parametrize("lines", [[], ["*** Add File: "], ["*** Move to: a"], ["*** Add File: a", "*** Chmod: a"]])
def test_what_cannot_be_read_is_unknown(lines):
    assert isinstance(patch(*lines), Unknown)
