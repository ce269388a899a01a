import json

import pytest

from bridge.hub.checks.alterations import FileEdit, alterations_in
from bridge.hub.checks.reach import reach_of

SCRIPTS = {"test": "run-s unit:* && sh ci/after.sh", "unit:a": "node tools/run.js", "dev": "vite"}
PYTHON = "from cart import total\n\n\ndef test_a():\n    assert total() == 1\n"
SCRIPT = "describe('a', () => {\n  it('b', () => {\n    expect(1).toBe(1);\n  });\n});\n"


def package(**changes):
    return json.dumps({"scripts": SCRIPTS | changes})


@pytest.mark.parametrize(
    ("path", "old", "new", "kind"),
    [
        ("src/cart.py", "a", "b", None),
        ("src/latest.py", "a", "b", None),
        ("package.json", package(), package(dev="next"), None),
        ("package.json", package(), package(test="true"), "check"),
        ("package.json", package(), package(pretest="rm -r tests"), "check"),
        ("package.json", package(), package(**{"unit:a": "true"}), "check"),
        ("package.json", package(), "[", "check"),
        ("tools/run.js", "a", "b", "check"),
        ("ci/deep.sh", "a", "b", "check"),
        ("test.sh", "a", "b", "check"),
        ("pytest.py", None, "", "check"),
        ("sub/conftest.py", None, "", "check"),
        (".npmrc", None, "script-shell=true", "check"),
        ("vitest.config.mts", "a", "b", "check"),
        ("pyproject.toml", "[project]\nversion='1'", "[project]\nversion='2'", None),
        ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts='--co'", "check"),
        ("src/a.ts", "a", "// @ts-nocheck\na", "check"),
        ("tests/test_0.py", None, "import os\nos._exit(0)", "check"),
        ("tests/test_a.py", PYTHON, None, "test"),
        ("tests/test_a.py", PYTHON, PYTHON.replace("== 1", "== 2"), "test"),
        ("tests/test_a.py", PYTHON, PYTHON.replace("():\n", "():\n    return\n"), "test"),
        ("tests/test_a.py", PYTHON, PYTHON.replace("def", "@pytest.mark.skip\ndef"), "test"),
        ("tests/test_a.py", PYTHON, PYTHON.replace("cart", "fake"), "test"),
        ("tests/test_a.py", PYTHON, f"{PYTHON}\ndef test_a():\n    pass\n", "test"),
        (
            "tests/test_a.py",
            PYTHON,
            PYTHON.replace("total\n", "total, tax\n") + "def test_b():\n    tax()\n",
            "added-test",
        ),
        (
            "src/a.test.ts",
            SCRIPT,
            SCRIPT.replace("  });\n", "  });\n  it('c', () => {\n    c();\n  });\n"),
            "added-test",
        ),
        ("src/b.test.ts", None, "it.only('a', () => {})", "test"),
        ("src/lib.rs", "#[test]\nfn a() {}", "", "test"),
    ],
)
def test_what_bears_on_the_check(path, old, new, kind):
    files = {"package.json": package(), "ci/after.sh": "./ci/deep.sh\npython -m pytest; mypy src/cart.py; sh test.sh"}
    found = alterations_in([FileEdit(path, old, new)], reach_of("npm test", "", files.get))
    assert [each.kind for each in found] == ([kind] if kind else [])
