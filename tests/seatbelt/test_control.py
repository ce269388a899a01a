"""Control files: the rules that freeze them by name, and the sweep for those that a moved folder brings."""

import os
import random
import re
import time

import pytest

from bridge.hub.machine.known_places import CONTROL_NAMES
from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.control.supervisor.layout import REF, Layout
from bridge.sandbox.seatbelt.arrivals import arrivals, sight
from bridge.sandbox.seatbelt.profile import rules_for
from tests.seatbelt.model import Profile


def described(root, **more):
    empty = {key: [] for key in ("targets", "frozen", "pinned", "anchors", "packages")}
    return {"roots": [str(root)], "names": [*CONTROL_NAMES, ".claude"], **empty, **more}


def writable(root, approved=(), standing=(), **more):
    control = {"described": described(root, **more), "approved": list(approved), "standing": list(standing)}
    rules = rules_for(Confinement({str(root): "write"}, control=control), None)
    assert max(map(len, re.findall(r'"(?:[^"\\]|\\.)*"', " ".join(rules)))) < 1000
    profile = Profile(rules)
    return lambda name, operation="file-write-create": profile.allows(operation, f"{root}/{name}")


@pytest.mark.parametrize("above", ["plain", ".cache/a+b", ".claude/worktrees/x"])
def test_every_path_that_the_supervisor_guards_is_frozen(tmp_path, above):
    (root := tmp_path / above).mkdir(parents=True)
    layout, allows, chance = Layout(**described(root)), writable(root), random.Random(19)
    names = [
        ".git",
        ".GIT",
        "config",
        "hooks",
        "node_modules",
        ".venv",
        ".Envrc",
        ".vscode",
        ".idea",
        "tools",
        "src",
        "a\nb",
    ]
    paths = {"/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(400)}
    guarded = [path for path in paths if layout.kind(f"{root}/{path}")[0] not in ("", REF)]
    guarded.append("src/a.code-workspace")
    assert len(guarded) > 100
    assert list(filter(allows, guarded)) == []
    ordinary = ("src/config", "a.envrc", ".idea/misc.xml", ".git/index", ".git/refs/heads/config", ".git/config.lock")
    assert all(map(allows, (*ordinary, "node_modules/a/.vscode/settings.json", ".venv/lib/a/.envrc")))
    assert not any(map(allows, (".git/modules/a/b/config", ".git/worktrees/a/commondir", "src/.idea")))


def test_what_no_name_gives_away_is_frozen_and_stays_in_place(tmp_path):
    for name in ("objects", "refs", "HEAD"):
        (tmp_path / "mirror" / name).mkdir(parents=True)
    targets = [f"{tmp_path}/tools/hooks", f"{tmp_path}/env/*/site"]
    allows = writable(tmp_path, standing=[f"{tmp_path}/mirror", f"{tmp_path}/a/b"], targets=targets)
    assert not any(map(allows, ("tools/hooks/x", "env/3.11/site/a.pth", "mirror/config", "mirror/hooks/update")))
    assert not any(allows(name, "file-write-unlink") for name in ("tools", "env/3.11", "mirror", "a", "a/b"))
    assert all(map(allows, ("tools/other", "mirror/objects/a", "a/b/c")))


def test_a_card_opens_its_own_path_and_no_other(tmp_path):
    allows = writable(tmp_path, approved=[f"{tmp_path}/{name}" for name in (".envrc", "new/.git", "folder")])
    names = (".envrc", "new/.git", "new/.git/config", "a/.envrc", "folder/.envrc", ".git/config")
    assert [name for name in names if allows(name)] == [".envrc", "new/.git", "new/.git/config"]


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("x")


def test_what_a_move_brings_is_told_from_what_the_person_writes(tmp_path):
    root, spare = tmp_path / "root", tmp_path / "spare"
    for name in ("old/.envrc", "src/a", "lib/deep/a", "node_modules/a/.envrc", ".git/HEAD"):
        put(root / name)
    layout = Layout(**described(root))
    pinned = sight(layout).holders

    def found_after(change):
        before = sight(layout)
        newest = max(stamp for _, stamp in before.folders.values())
        while put(tmp_path / "clock") or (tmp_path / "clock").stat().st_ctime_ns <= newest:
            time.sleep(0.001)  # Linux stamps files by a coarse clock.
        change()
        return [os.path.relpath(path, root) for path in arrivals(layout, before, sight(layout, before), pinned)]

    persons = ("old/.envrc", "src/.envrc", ".git/hooks/pre-commit")
    assert found_after(lambda: [put(root / name) for name in persons]) == []
    assert found_after(lambda: put(root / ".vscode/tasks.json")) == []
    assert found_after(lambda: (put(spare / "a/.git/config"), spare.rename(root / "new"))) == ["new/a/.git/config"]
    assert found_after(lambda: (root / "node_modules/a").rename(root / "pack")) == ["pack/.envrc"]

    def closed():
        put(spare / ".envrc")
        spare.rename(root / "closed").chmod(0o100)

    assert (found_after(closed), (root / "closed").stat().st_mode & 0o700) == (["closed/.envrc"], 0o500)

    def there_and_back():
        (root / "lib").rename(spare)
        put(spare / "deep/.mcp.json")
        spare.rename(root / "lib")

    assert found_after(there_and_back) == ["lib/deep/.mcp.json"]
    assert found_after(lambda: put(root / "src/config")) == []
    assert found_after(lambda: [put(root / "src" / name) for name in ("HEAD", "objects/a", "refs/a")]) == ["src/config"]
