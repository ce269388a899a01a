"""What a worktree gets besides its tracked files, and that none of it counts as work."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import threading
import venv
from pathlib import Path
from types import SimpleNamespace

import pytest

from bridge.hub.checkouts.supplies import copying, head_start, supplying
from bridge.hub.checkouts.supplies.relocating import Relocation
from bridge.hub.checkouts.supplies.supplying import supply
from bridge.hub.git import supplied, transfer, worktrees
from bridge.hub.git.dependency_edits import changed_in_dependencies, edited_dependencies
from bridge.hub.git.repository import Repository
from bridge.hub.git.starting import Beginning
from bridge.hub.git.worktrees import merge, preview, remove, work_in
from bridge.hub.machine.worktree_variables import moved_variables
from bridge.model.errors import BridgeError, Conflict, WouldLoseWork
from bridge.model.worktrees import Base, Merge

LOCAL = ("-c", "protocol.file.allow=always")
PACKAGE = {"node_modules/left/package.json": "{}", "node_modules/left/index.js": "1\n"}


def ready(project, name="one", **changes):
    worktree, copy = project.worktree(name)
    supply(worktree := worktree.model_copy(update=changes), project.env)
    return worktree, copy


def problems(worktree):
    file = supplied.folder_of(worktree.path) / "problems"
    return file.read_text() if file.exists() else ""


def leaves_nothing(worktree, env):
    assert (work_in(worktree, env), remove(worktree, False, env).notes) == ([], [])
    assert not Path(worktree.path).parent.exists()
    assert not any(Path(env["HOME"]).glob(f"data/kept/{worktree.name}-*"))


def test_dependencies_are_copies_whose_links_stay_in_the_worktree(project, env):
    project.commit({".gitignore": "node_modules/\ndist/\nvendor/\n", "packages/ui/index.js": "", "composer.json": "{}"})
    shim = f'#!/bin/sh\nNODE_PATH="{project.path}/node_modules:{project.path}-old/x"\n'
    project.write({**PACKAGE, "node_modules/.bin/tool": shim, "node_modules/.cache/x": "", "dist/out.js": ""})
    project.write({"packages/ui/node_modules/deep/a.js": "", "vendor/autoload.php": "", "src/vendor/mine": ""})
    (project / "node_modules/.bin/tool").chmod(0o755)
    (project / "node_modules/relative").symlink_to("../packages/ui")
    (project / "node_modules/absolute").symlink_to(project / "packages/ui")
    (project / "node_modules/beside").symlink_to("../../library")
    os.mkfifo(project / "node_modules/pipe")
    before = (project / "node_modules/left/index.js").stat()
    worktree, copy = ready(project)
    links = [(copy / "node_modules" / name).resolve() for name in ("relative", "absolute", "beside")]
    assert links == [copy / "packages/ui", copy / "packages/ui", project.path.parent / "library"]
    assert (copy / "node_modules/.bin/tool").read_text() == shim.replace(f"{project.path}/", f"{copy.path}/")
    assert os.access(copy / "node_modules/.bin/tool", os.X_OK)
    wanted = ("packages/ui/node_modules/deep/a.js", "vendor/autoload.php", "dist", "src/vendor", "node_modules/.cache")
    assert [(copy / each).exists() for each in wanted] == [True, True, False, False, False]
    after = (copy / "node_modules/left/index.js").stat()
    assert (after.st_ino != before.st_ino, after.st_mtime_ns) == (True, before.st_mtime_ns)
    assert (copy.status(), problems(worktree)) == ([], "")

    inner, nested = ready(copy, "two")
    assert (nested / "node_modules/absolute").resolve() == nested / "packages/ui"
    leaves_nothing(inner, env)
    leaves_nothing(worktree, env)


@pytest.mark.parametrize("kept_by", ["the project", "poetry"])
def test_python_imports_the_worktrees_code(project, env, kept_by):
    project.commit({".gitignore": "_version.py\n", "src/app/__init__.py": "", "poetry.lock": ""})
    digest = base64.urlsafe_b64encode(hashlib.sha256(project.cwd.encode()).digest()).decode()[:8]
    place = (
        Path(env["HOME"], f".cache/pypoetry/virtualenvs/app-{digest}-py3") if kept_by == "poetry" else project / ".venv"
    )
    venv.create(place, symlinks=True)
    packages = next(place.glob("lib/*/site-packages"))
    (packages / "app.pth").write_text(f"{project.path}/src\n")
    (place / "bin/app").write_text(f"#!{place}/bin/python\nimport app._version, sys\nprint(app.__file__, sys.prefix)\n")
    (place / "bin/app").chmod(0o755)
    project.write({"src/app/_version.py": ""})
    worktree, copy = ready(project)
    line = ". .venv/bin/activate && app"
    said = subprocess.run(["sh", "-c", line], cwd=copy.path, env=env, capture_output=True, text=True, check=True).stdout
    assert said.split() == [str(copy / "src/app/__init__.py"), str(copy / ".venv")]
    shutil.rmtree(copy / "src/app/__pycache__")
    leaves_nothing(worktree, env)


def test_a_python_outside_the_project_imports_the_worktrees_code(project, env, tmp_path):
    project.commit({"src/app/__init__.py": "", "flat/tool/__init__.py": ""})
    venv.create(place := tmp_path / "environment", symlinks=True)
    packages = next(place.glob("lib/*/site-packages"))
    (packages / "app.pth").write_text(f"{project.path}/src\n{tmp_path}/other\n")
    (packages / "__editable___tool_finder.py").write_text(f"MAPPING: dict = {{'tool': '{project.path}/flat/tool'}}\n")
    worktree, copy = ready(project)
    session = SimpleNamespace(worktree=worktree, cwd=copy.cwd, project=project.cwd)
    env = {**env, "PATH": f"{place}/bin:{env['PATH']}", "PYTHONPATH": f"{project.path}/missing"}
    env |= moved_variables(session, env)
    assert env["PYTHONPATH"].split(":") == [str(copy / name) for name in ("missing", "flat", "src")]
    said = subprocess.check_output(["python", "-c", "import app; print(app.__file__)"], cwd=copy.path, env=env)
    assert said.decode().strip() == str(copy / "src/app/__init__.py")


def test_a_script_runs_from_a_path_with_a_space(tmp_path):
    (folder := tmp_path / "my data/bin").mkdir(parents=True)
    (folder / "python").symlink_to(sys.executable)
    (folder / "app").write_bytes(Relocation({"/old": str(folder.parent)}).text(b"#!/old/bin/python\nprint(1)\n"))
    (folder / "app").chmod(0o755)
    assert subprocess.run([folder / "app"], capture_output=True, check=True).stdout == b"1\n"


def test_an_edit_to_a_dependency_is_kept_and_an_install_is_not(project, env):
    project.commit({".gitignore": "node_modules\n.venv\n"})
    python = ".venv/lib/python3/site-packages"
    other = {
        "node_modules/@a/b/package.json": "{}",
        "node_modules/@a/b/x.js": "",
        "node_modules/.package-lock.json": "",
    }
    project.write({**PACKAGE, **other, ".venv/pyvenv.cfg": "", f"{python}/six.py": "1", f"{python}/idna/core.py": "1"})
    project.write({f"{python}/pip/x.py": ""})
    worktree, copy = ready(project)
    copy.write({**other, "node_modules/new/index.js": "", f"{python}/idna/__pycache__/core.pyc": ""})
    copy.write({f"{python}/six.py": "2", f"{python}/six-2.dist-info/RECORD": "six.py,sha256=x,1\r\n"})
    (copy / "node_modules/left/package.json").chmod(0o755)
    assert (work_in(worktree, env), len(changed_in_dependencies(worktree))) == ([], 4)
    edits = {f"{python}/idna/core.py": "2", "node_modules/left/index.js": "2\n"}
    copy.write(edits)
    assert edited_dependencies(worktree) == list(preview(worktree, Merge(), env).ignored) == list(edits)
    with pytest.raises(WouldLoseWork, match=r"left/index\.js"):
        remove(worktree, False, env)
    assert "left/index.js" in merge(worktree, Merge(), env).notes[-1]
    kept = project.inner(next(Path(env["HOME"]).glob("data/kept/*/dependencies")))
    assert {path: text.decode() for path, text in kept.content().items() if text is not True} == edits
    assert (project / "node_modules/left/index.js").read_text() == "1\n"


@pytest.mark.parametrize("has_git", [True, False])
def test_included_files(plain, env, has_git):
    plain.write({".gitignore": ".env*\nlocal/\nnode_modules/\n", "a": "a", **PACKAGE})
    plain.write({".worktreeinclude": "\ufeff.env*\r\n# Settings\r\nlocal/\r\n!.env.prod\r\na"})
    if has_git:
        plain.git("init", "-q")
        plain.commit({})
    plain.write(
        {".env": "A=1", ".env.test": "B=1", ".env.prod": "C=1", "local/é x/:f": "f", "node_modules/x/.env": "D=1"}
    )
    worktree, copy = ready(plain)
    wanted = (".env", ".env.test", "local/é x/:f", "node_modules/left/index.js", ".env.prod")
    assert [(copy / each).exists() for each in wanted] == [True, True, True, True, False]
    plain.write({".env": "A=2"})
    assert (work_in(worktree, env), problems(worktree)) == ([], "")
    copy.write({".env.test": "B=2"})
    assert remove(worktree, True, env).notes[-1].endswith("/files: .env.test.")

    worktree, copy = ready(plain, "strangers", trusted_commit="0" * 40)
    wanted = (".env", "local", "node_modules/x/.env", "node_modules/left/index.js")
    assert [(copy / each).exists() for each in wanted] == [False, False, False, True]


def test_nothing_is_written_through_a_link_or_left_for_git_to_commit(project, env, tmp_path):
    project.commit({".gitignore": ".env\nnode_modules\n", ".worktreeinclude": ".env\n", "package-lock.json": "1"})
    project.write({".env": "A=1", "src/.env": "A=1", "src/node_modules/x": "", **PACKAGE})
    worktree, copy = project.worktree()
    shutil.rmtree(copy / "src")
    (copy / "src").symlink_to(project.inner("../elsewhere").path)
    copy.write({".gitignore": "", "package-lock.json": "2"})
    supply(worktree, env)
    assert (os.listdir(tmp_path / "elsewhere"), (copy / ".env").exists()) == ([], False)
    assert not any("node_modules" in line for line in copy.status())
    assert "would not ignore .env" in problems(worktree)
    assert "another version of package-lock.json" in problems(worktree)


def test_submodules_come_from_the_projects_copy(project, env):
    inner, library = project.inner("../inner"), project.inner("../library")
    for each in (inner, library):
        each.git("init", "-q")
        each.commit({"code": "1\n", ".gitignore": "node_modules\n"})
    library.git(*LOCAL, "submodule", "add", inner.path, "inner")
    library.commit({})
    project.git(*LOCAL, "submodule", "add", library.path, "libs/library")
    project.git(*LOCAL, "submodule", "update", "--init", "--recursive")
    project.commit({})
    project.inner("libs/library").commit({"code": "moved\n"})
    project.inner("libs/library").write(PACKAGE)
    shutil.rmtree(library.path)
    worktree, copy = ready(project)
    paths = ("code", "inner/code", "node_modules/left/index.js")
    assert [(copy / "libs/library" / each).read_text() for each in paths] == ["moved\n", "1\n", "1\n"]
    assert (copy.status(), copy.inner("libs/library").status(), problems(worktree)) == (project.status(), [], "")
    leaves_nothing(worktree, env)

    mine = project.inner("libs/library/inner")
    mine.write({"code": "stashed\n"})
    mine.git("stash")
    stash = mine.git("rev-parse", "stash")
    worktree, copy = ready(project, "strangers", trusted_commit="0" * 40)
    theirs = copy.inner("libs/library/inner")
    assert (theirs.git("cat-file", "-t", stash, check=False), theirs.status(), problems(worktree)) == ("", [], "")
    assert (theirs / "code").read_text() == "1\n"
    leaves_nothing(worktree, env)

    worktree, copy = ready(project, "two")
    assert copy.inner("libs/library/inner").git("cat-file", "-t", stash) == "commit"
    made = copy.inner("libs/library/inner").commit({"code": "2\n"})
    copy.write({"libs/library/code": "edited\n"})
    with pytest.raises(WouldLoseWork, match="libs/library"):
        remove(worktree, False, env)
    assert remove(worktree, True, env).notes[-1].endswith("libs/library/code, libs/library/inner/code.")
    assert made in next(Path(env["HOME"]).glob("data/kept/*/modules/libs/library/modules/inner/HEAD")).read_text()
    assert project.inner("libs/library/inner").git("cat-file", "-t", made, check=False) == ""


def test_husky_8_finds_its_script(project):
    project.commit({".husky/pre-commit": '. "$(dirname "$0")/_/husky.sh"\n'})
    project.write({".husky/_/husky.sh": "", ".husky/_/.gitignore": "*"})
    project.git("config", "core.hooksPath", ".husky")
    assert (project.worktree()[1] / ".husky/_/husky.sh").exists()


def test_a_copy_that_was_cut_is_finished_and_a_full_disk_is_told(project, env, monkeypatch):
    project.commit({".gitignore": "node_modules\n"})
    project.write(PACKAGE)
    worktree, copy = project.worktree()
    with monkeypatch.context() as patched:
        patched.setattr(copying, "_transfer", lambda *_: sys.exit())
        patched.setattr(supplying, "delete", lambda _: None)
        with pytest.raises(SystemExit):
            supply(worktree, env)
    assert not (copy / "node_modules").exists()
    supply(worktree, env)
    assert (copy / "node_modules/left/index.js").read_text() == "1\n"

    monkeypatch.setattr(copying, "RESERVE_BYTES", 1 << 60)
    worktree, copy = ready(project, "two")
    assert problems(worktree) == "node_modules could not be copied into the worktree: The disk is nearly full."
    leaves_nothing(worktree, env)


def with_a_head_start(project, name, monkeypatch):
    monkeypatch.setattr(head_start, "CHECKOUT_BYTES", 0)
    folder = Path(project.env["HOME"], "data/worktrees", name)
    worktree, _ = worktrees.create(project.cwd, folder, name, project.env, head_start=head_start.begin)
    with supplied.locked(worktree.path):
        return worktree, Path(worktree.path)


def test_a_copy_made_during_the_checkout_is_used_only_if_it_is_the_one_that_is_due(project, env, monkeypatch):
    project.commit({".gitignore": "node_modules\n", **{f"many/{number}": f"{number}\n" for number in range(120)}})
    project.write({**PACKAGE, "node_modules/.env": "TOKEN=4f9a8b7c6d5e4f3a2b1c\n"})
    worktree, copy = with_a_head_start(project, "one", monkeypatch)
    (ahead,) = supplied.ahead_folder(worktree.path).iterdir()
    made = ahead.stat()
    supply(worktree, env)
    assert os.path.samestat(made, (copy / "node_modules").stat())
    assert [(copy / each).read_text() for each in ("node_modules/left/index.js", "many/119")] == ["1\n", "119\n"]
    assert (copy / "node_modules/.env").exists()
    leaves_nothing(worktree, env)

    # It turns out to hold a stranger's code, so the copy with the person's keys will not do.
    worktree, copy = with_a_head_start(project, "two", monkeypatch)
    supply(worktree.model_copy(update={"trusted_commit": worktree.base}), env)
    assert sorted(os.listdir(copy / "node_modules")) == [".gitignore", "left"]
    assert not supplied.ahead_folder(worktree.path).exists()


def test_a_failed_checkout_takes_its_head_start_with_it(project, env, monkeypatch):
    project.commit({".gitignore": "node_modules\n"})
    project.write(PACKAGE)
    began = threading.Event()

    def fail(*_):
        assert began.wait(10)
        raise Conflict("No checkout")

    monkeypatch.setattr(copying, "_transfer", lambda *_: began.set())
    monkeypatch.setattr(worktrees, "_check_out", fail)
    with pytest.raises(Conflict, match="No checkout"):
        with_a_head_start(project, "one", monkeypatch)
    assert os.listdir(Path(env["HOME"], "data/worktrees")) == []


def test_a_removal_breaks_off_the_copy(project, env, monkeypatch):
    project.commit({".gitignore": "node_modules\n"})
    project.write(PACKAGE)
    worktree, _ = project.worktree()
    began, copied = threading.Event(), []

    def until_stopped(*arguments):
        copied.append(arguments)
        began.set()
        while not supplied.stop_mark(worktree.path).exists():
            threading.Event().wait(0.005)

    monkeypatch.setattr(copying, "_transfer", until_stopped)
    monkeypatch.setattr(copying, "_LOOK_EVERY_BYTES", 0)
    (thread := threading.Thread(target=supply, args=(worktree, env), daemon=True)).start()
    assert began.wait(10)
    leaves_nothing(worktree, env)
    thread.join()
    assert len(copied) == 1


def test_a_strangers_submodule_cannot_borrow_the_persons_objects(project, env):
    (library := project.inner("../library")).git("init", "-q")
    library.commit({"code": "1\n"})
    project.git(*LOCAL, "submodule", "add", library.path, "library")
    head = project.commit({})
    private = library.commit({"plan": "private\n"})
    beginning = Beginning(base=Base(name="#1", commit=head, branch="main", pull=1), trusted_commit=head)
    worktree, cwd = worktrees.create(project.cwd, Path(env["HOME"], "data/worktrees/theirs"), "theirs", env, beginning)
    supply(worktree, env)
    copy = project.inner(cwd)
    copy.inner("nested").git("init", "-q")
    opened = [Repository.containing(copy / name, env) for name in ("library", "nested")]
    for each in opened:
        (each.common / "objects/info").mkdir(exist_ok=True)
        (each.common / "objects/info/alternates").write_text(f"{library.path}/.git/objects\n")
        assert project.inner(each.root).git("cat-file", "-t", private) == "commit"
        with pytest.raises(Conflict, match="borrows"):
            Repository.containing(each.root, env)
    # A command can add them after the repository was opened.
    with pytest.raises(BridgeError, match="bad object"):
        transfer.give(*opened, [private])

    copy.git("update-index", "--cacheinfo", f"160000,{private},library")
    shutil.rmtree(copy / "nested")
    worker, files = ready(copy, "worker", trusted_commit=head)
    assert ("borrows" in problems(worker), (files / "library/plan").exists()) == (True, False)
    for each in (worker, worktree):
        remove(each, True, env)
        assert not Path(each.path).exists()

    project.git("clone", "-q", "--shared", library.path, "own")
    assert Repository.containing(project / "own", env).commit_named(private)
