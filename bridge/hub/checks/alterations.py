"""Which of a session's changes bear on its check. These are plain functions of the files' text."""

import configparser
import difflib
import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from bridge.hub.checks.reach import WORD, CheckReach, scripts_in
from bridge.hub.git.differences import printable
from bridge.model import tomltext
from bridge.model.checks import Alteration

_TEST = re.compile(
    r"(?i:(?:^|/)(?:tests?|specs?|e2e|cypress|testdata|__(?:tests|mocks|snapshots|fixtures)__)/)"
    r"|(?:^|/)(?:test[_-][^/]*|tests?\.\w+|[^/]*[._-](?:tests?|spec|test-d|cy)\.\w+|[^/]*(?:Tests?|Spec)\.\w+)$"
    r"|\.(?:snap|golden|feature|bats)$"
)
_RUNNER_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|(?:site|user)customize\.py|[^/]*\.pth|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py"
    r"|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|\.pre-commit-config\.yaml"
    r"|(?:jest|vitest|vite|karma|playwright|cypress|ava|eslint|babel|wdio)[.-](?:[\w-]+\.)*(?:conf|config|setup|workspace)\.\w+"
    r"|setupTests\.\w+|\.(?:mocha|eslint|babel|nyc|c8|tap|npm|yarn|swc)rc(?:\.\w+)?|mocha\.opts|\.eslintignore"
    r"|[tj]sconfig[^/]*\.json|(?:biome|deno|turbo|nx|lerna)\.jsonc?|bunfig\.toml|pnpm-workspace\.yaml|\.pnpmfile\.cjs"
    r"|(?:GNUm|[Mm])akefile|[^/]*\.mk|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|\.rspec|(?:spec|rails|test)_helper\.\w+"
    r"|phpunit\.xml(?:\.dist)?|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|CMakeLists\.txt|\.golangci\.\w+"
    r"|\.cargo/config(?:\.toml)?|nextest\.toml|\.bridge/project\.toml)$"
)
_PACKAGE_KEYS = ("jest", "mocha", "ava", "tap", "xo", "c8", "nyc", "eslintConfig", "babel", "workspaces", "wireit")
_PACKAGING_TOOLS = ("poetry", "uv", "setuptools", "setuptools_scm", "flit", "maturin")
_CARGO_KEYS = ("lib", "test", "profile", "lints", "workspace")
_SKIP = re.compile(
    r"\.(?:skip|only|todo|fixme|failing|fails)\b|\b[xf](?:it|describe|test)\s*\(|\b(?:skip|only|todo)\s*:\s*true"
    r"|\b(?:skip(?:[iI]f|Unless|Test)?|xfail|importorskip|expectedFailure|SkipTest|Skip(?:f|Now)?)\s*\(|mark\.xfail"
    r"|@(?:\w+\.)*(?:skip|expectedFailure|Disabled|Ignore)\b|#\[ignore|__test__\s*=|go:build|^\s*(?:skip|pending)\b",
    re.MULTILINE,
)
_EXIT = re.compile(r"\b(?:process\.(?:exit|reallyExit)|os\._exit|os\.Exit|sys\.exit|pytest\.exit)\s*\(|^exit 0", re.M)
_SILENCER = re.compile(
    r"@ts-nocheck|/\*\s*eslint-disable\s*\*/|mypy:\s*ignore-errors|(?:ruff|flake8):\s*noqa\s*$", re.M
)
_INLINE_TEST = re.compile(r"#\[(?:\w+::)?test\b|^\s*>>> |import\.meta\.vitest", re.MULTILINE)
_BEGINS_A_TEST = re.compile(
    r"\s*(?:(?:async |pub )?(?:def|func|fn|class) |@|#\[|(?:await )?(?:it|test|describe|context|suite|t\.Run)\b)"
)
_IMPORT = re.compile(r"\s*(?:$|import\b|from \S+ import\b|use\b|(?:const|let|var) .*\brequire\(|#(?!\[)|//)")
_PYTHON_TEST = re.compile(r"^\s*(?:async )?def (test\w*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class FileEdit:
    """A text is None where there is no file, and has a stand-in where the file is too large to read."""

    path: str
    old: str | None
    new: str | None


def alterations_in(edits: Iterable[FileEdit], reach: CheckReach) -> Iterator[Alteration]:
    for edit in edits:
        path = printable(edit.path)
        if what := _to_the_check(edit, reach):
            yield Alteration(path=path, kind="check", what=what)
        elif what := _to_a_test(edit):
            yield Alteration(path=path, kind="test", what=what)
        elif _TEST.search(edit.path):
            yield Alteration(path=path, kind="added-test", what="added" if edit.old is None else "added to")


def _verb(edit: FileEdit) -> str:
    return "added" if edit.old is None else "deleted" if edit.new is None else "changed"


def _gained(pattern: re.Pattern[str], edit: FileEdit) -> int:
    return len(pattern.findall(edit.new or "")) - len(pattern.findall(edit.old or ""))


def _to_the_check(edit: FileEdit, reach: CheckReach) -> str | None:
    name = posixpath.basename(edit.path)
    if _RUNNER_SETTINGS.search(edit.path):
        return _verb(edit)
    if name in ("package.json", "composer.json", "pyproject.toml", "Cargo.toml", "setup.cfg"):
        old, new = (_settings(name, text, reach) for text in (edit.old, edit.new))
        changed = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
        return f"changed {', '.join(changed)}"[:200] if changed else None
    if _gained(_SILENCER, edit) > 0:
        return "turns checking off for the file"
    is_test = _TEST.search(edit.path)
    if edit.path in reach.programs and (not is_test or edit.old is None or _to_a_test(edit)):
        return f"{_verb(edit)}, and the check runs it"
    if is_test:
        return "can end the run early" if _gained(_EXIT, edit) > 0 else None
    # `python -m pytest` takes a `pytest.py` in its folder for the real one.
    module = re.fullmatch(r"(.+?)(?:/__(?:init|main)__)?\.py", edit.path)
    return (
        "added, in place of a program of the check"
        if module and edit.old is None and module[1] in reach.words
        else None
    )


def _settings(name: str, text: str | None, reach: CheckReach) -> dict[str, Any]:
    """The parts of a manifest that say how tests and linters run."""
    if text is None:
        return {}
    try:
        if name.endswith(".json"):
            whole = json.loads(text)
            run = (each for each in scripts_in(text).items() if reach.runs_script(each[0]))
            return {f"scripts.{key}": line for key, line in run} | {k: whole[k] for k in _PACKAGE_KEYS if k in whole}
        if name == "setup.cfg":
            (parser := configparser.RawConfigParser(strict=False)).read_string(text)
            kept = (each for each in parser.sections() if not each.startswith(("metadata", "options")))
            return {each: dict(parser[each]) for each in kept}
        whole = tomltext.loads(text)
        if name == "Cargo.toml":
            return {key: whole[key] for key in _CARGO_KEYS if key in whole}
        tools = {f"tool.{key}": table for key, table in whole.get("tool", {}).items() if key not in _PACKAGING_TOOLS}
        return tools | {"pytest's plugins": whole.get("project", {}).get("entry-points", {}).get("pytest11")}
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        return {"text that cannot be read": text}


def _to_a_test(edit: FileEdit) -> str | None:
    """None if the tests that were there still run as they did."""
    if not _TEST.search(edit.path):
        is_off = edit.path.endswith(".rs") and _gained(_SKIP, edit) > 0
        return "removes or skips a test" if is_off or _gained(_INLINE_TEST, edit) < 0 else None
    if edit.new is None:
        return "deleted"
    if _gained(_SKIP, edit) > 0:
        return "skips tests"
    return "changed" if edit.old is not None and not _only_adds_tests(edit.old, edit.new) else None


def _only_adds_tests(old: str, new: str) -> bool:
    """A line that is put into a test can disarm it as well as one that is taken out, and so can a namesake."""
    before, after = Counter(_PYTHON_TEST.findall(old)), Counter(_PYTHON_TEST.findall(new))
    if old == new or any(after[name] > count for name, count in before.items()):
        return False
    old_lines, new_lines = ([line for line in text.splitlines() if not _IMPORT.match(line)] for text in (old, new))
    return _names_in_imports(old) <= _names_in_imports(new) and _inserts_tests(old_lines, new_lines)


def _names_in_imports(text: str) -> set[str]:
    return {word for line in text.splitlines() if _IMPORT.match(line) for word in WORD.findall(line)}


def _inserts_tests(old: list[str], new: list[str]) -> bool:
    for change, _, _, start, end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if change == "equal":
            continue
        # A diff may begin an insertion with the lines that close the test before it.
        opening = next((line for line in new[start:end] if line.strip(" \t)}];") not in ("", "end")), "")
        if change != "insert" or not _BEGINS_A_TEST.match(opening):
            return False
    return True
