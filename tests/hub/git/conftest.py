import os
import subprocess
from pathlib import Path

import pytest

from bridge.hub.git import worktrees


class Folder:
    """A folder as its user handles it, with plain git."""

    def __init__(self, path, env):
        self.path, self.env, self.cwd = Path(path), env, str(path)

    def __truediv__(self, name):
        return self.path / name

    def inner(self, name):
        (self / name).mkdir(parents=True, exist_ok=True)
        return Folder(os.path.normpath(self / name), self.env)

    def git(self, *arguments, check=True):
        options = {"cwd": self.path, "env": self.env, "stdin": subprocess.DEVNULL, "capture_output": True}
        done = subprocess.run(["git", *map(str, arguments)], **options, timeout=30, check=False)
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files, message="More"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def status(self):
        return sorted(filter(None, self.git("status", "--porcelain", "-z", "-uall", "--no-renames").split("\0")))

    def content(self, with_git=False):
        paths = (path for path in self.path.rglob("*") if with_git or ".git" not in path.relative_to(self.path).parts)
        return {
            str(path.relative_to(self.path)): path.readlink()
            if path.is_symlink()
            else path.is_dir() or path.read_bytes()
            for path in paths
        }

    def state(self):
        return self.content(), self.git("rev-parse", "HEAD"), self.git("ls-files", "--stage")

    def worktree(self, name="one"):
        """Also the session's folder in it."""
        worktree, cwd = worktrees.create(self.cwd, Path(self.env["HOME"], "data/worktrees", name), name, self.env)
        return worktree, Folder(cwd, self.env)


@pytest.fixture
def env(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.gitconfig").write_text(
        "[user]\nname = Ada\nemail = ada@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    return {"HOME": str(tmp_path / "home"), "PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}


@pytest.fixture
def plain(tmp_path, env):
    return Folder(tmp_path, env).inner("project")


@pytest.fixture
def poem():
    def poem(**changed):
        words = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
        return "".join(f"{changed.get(word, word)}\n" for word in words)

    return poem


@pytest.fixture
def project(plain, poem):
    plain.git("init", "-q")
    plain.commit({"poem": poem(), "a": "a\n", "src/b": "b\n", ".gitignore": "*.log\n"}, "First")
    return plain
