"""A small git project."""

import subprocess


def git(folder, *arguments):
    env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *arguments], cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def make_repository(folder):
    (folder / "a.txt").write_text("one\n")
    for line in (
        "init -q",
        "config user.name Ada",
        "config user.email ada@example.invalid",
        "add .",
        "commit -qm First",
    ):
        git(folder, *line.split())
