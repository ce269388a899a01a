import os

import pytest

from bridge.hub.git import listing
from bridge.hub.git.changes import changes, commit, head_of
from bridge.model.changes import Changes, Commit, FileDiff, NewCommit
from bridge.model.errors import Conflict, InvalidInput, NotFound

ODD_NAMES = ["with space", "-rf", "*", "[a]", ":(top)a", "line\nbreak", 'q"uote', "ünï", os.fsdecode(b"bad\xff")]


def look(folder, base=None):
    return changes(folder.cwd, base, folder.env, lambda path: path == str(folder / ".env"))


def by_path(folder, base=None):
    return {file.path: file for file in look(folder, base).files}


def save(folder, *paths, message="Save"):
    return commit(folder.cwd, NewCommit(message=message, paths=paths or None), folder.env)


def test_before_there_is_a_repository_or_a_commit(plain):
    plain.write({"a": "a\n"})
    assert (head_of(plain.cwd, plain.env), look(plain)) == (None, Changes(repository=False))
    with pytest.raises(InvalidInput, match="git init"):
        save(plain)
    with pytest.raises(NotFound):
        changes(str(plain / "gone"), None, plain.env, bool)
    plain.git("init", "-q")
    assert head_of(plain.cwd, plain.env) is None
    added = FileDiff(path="a", status="added", added=1, hunks="@@ -0,0 +1 @@\n+a\n")
    assert look(plain) == Changes(repository=True, branch="main", files=(added,))
    assert save(plain).id == head_of(plain.cwd, plain.env) == plain.git("rev-parse", "HEAD")
    assert plain.status() == []


def test_every_kind_of_change_and_nothing_is_written(project, poem):
    base = head_of(project.cwd, project.env)
    made = project.commit({"done": "done\n"}, "Do it")
    project.write({"staged": "s\n"})
    project.git("add", "staged")
    (project / "poem").unlink()
    (project / "src/b").unlink()
    project.write({"verse": poem(one="1"), "a": "++a\n", "x.log": "", "image": b"\0\1", "empty": ""})
    (project / "a").chmod(0o755)
    before = project.content(with_git=True)
    seen = look(project, base)
    assert project.content(with_git=True) == before
    assert seen.commits == (Commit(id=made, subject="Do it"),)
    assert [(f.path, f.status, f.added, f.removed, f.left_out, f.uncommitted) for f in seen.files] == [
        ("a", "modified", 1, 1, None, True),
        ("done", "added", 1, 0, None, False),
        ("empty", "added", 0, 0, None, True),
        ("image", "added", 0, 0, "binary", True),
        ("src/b", "deleted", 0, 1, None, True),
        ("staged", "added", 1, 0, None, True),
        ("verse", "renamed", 1, 1, None, True),
    ]
    assert (seen.files[0].old_mode, seen.files[0].mode, seen.files[-1].old_path) == ("file", "executable", "poem")


def test_a_base_that_is_not_an_ancestor_gives_way_to_head(project):
    base = project.commit({"a": "2\n"})
    project.git("reset", "--hard", "HEAD~")
    project.write({"new": "n\n"})
    for start in (base, "f" * 40, "--all"):
        assert (list(by_path(project, start)), look(project, start).commits) == (["new"], ())


def test_a_part_of_a_repository(project):
    base, part = head_of(project.cwd, project.env), project.inner("s*")
    project.commit({"src/b": "2\n"}, "Elsewhere")
    project.commit({"s*/in": "1\n"}, "Here")
    project.write({"s*/new": "n\n", "src/new": "n\n"})
    assert list(by_path(part, base)) == ["in", "new"]
    assert [each.subject for each in look(part, base).commits] == ["Here"]
    with pytest.raises(InvalidInput, match="src/new"):
        save(part, "../src/new")
    save(part)
    assert project.status() == ["?? src/new"]


def test_odd_names_are_listed_and_committed_one_by_one(project):
    project.write({name: f"{number}\n" for number, name in enumerate(ODD_NAMES)})
    assert Changes.model_validate_json(look(project).model_dump_json()) == look(project)
    for number, name in enumerate([*ODD_NAMES[:-1], "bad\\xff"]):
        assert by_path(project)[name].hunks == f"@@ -0,0 +1 @@\n+{number}\n"
        save(project, name)
        assert project.status() == sorted(f"?? {each}" for each in ODD_NAMES[number + 1 :])


def test_links_are_not_followed_and_secrets_are_not_shown(project, poem):
    outside = project.inner("../outside")
    outside.write({"b": "private\n"})
    project.commit({".env": poem(one="private")})
    (project / ".env").rename(project / "harmless")
    project.write({"harmless": poem(one="private", two="2")})
    (project / "src").rename(outside / "src")
    (project / "src").symlink_to(outside.path)
    (project / "a").unlink()
    (project / "a").symlink_to(outside / "b")
    (project / "poem").unlink()
    os.mkfifo(project / "poem")
    files = by_path(project)
    assert "private" not in look(project).model_dump_json()
    assert (files["a"].mode, files["src"].mode, files["src/b"].status) == ("link", "link", "deleted")
    assert f"+{outside / 'b'}" in files["a"].hunks
    assert (files["harmless"].old_path, files["harmless"].left_out) == (".env", "secret")
    project.write({".env": "private\n", "harmless": ""})
    assert (by_path(project)[".env"].left_out, by_path(project)[".env"].hunks) == ("secret", "")


def test_attributes_cannot_hide_a_change(project):
    project.write({".gitattributes": "* binary\n", "a": "2\n"})
    assert by_path(project)["a"].hunks == "@@ -1 +1 @@\n-a\n+2\n"


def test_huge_files_and_thousands_of_files_are_bounded(project):
    project.write({f"many/{number}": f"{number}\n" for number in range(3000)})
    project.write({"src/b": "2\n", "long": "a line\n" * 100_000, "huge": ""})
    os.truncate(project / "huge", 50 << 30)
    seen, files = look(project), by_path(project)
    assert (len(seen.files), seen.more_files) == (listing.MAX_FILES, 3003 - listing.MAX_FILES)
    assert (files["huge"].left_out, files["long"].left_out, files["long"].added) == ("too_large", "too_large", 100_000)
    assert files["src/b"].hunks == "@@ -1 +1 @@\n-b\n+2\n"


@pytest.mark.parametrize(
    "setup", [("update-index", "--split-index"), ("sparse-checkout", "set", "--cone", "--sparse-index", "docs")]
)
def test_other_kinds_of_index(project, setup):
    project.git(*setup)
    project.write({"a": "2\n"})
    assert list(by_path(project)) == ["a"]
    save(project)
    assert (project.status(), project.git("show", "--format=", "--name-only")) == ([], "a")


def test_sha256(plain):
    plain.git("init", "-q", "--object-format=sha256")
    plain.write({"a": "a\n"})
    assert (list(by_path(plain)), len(save(plain).id)) == (["a"], 64)


def test_a_commit_of_chosen_paths_leaves_the_rest_staged(project):
    project.write({"a": "staged\n"})
    project.git("add", "a")
    project.write({"a": "later\n", "src/new": "n\n", "other": "o\n"})
    (project / "poem").rename(project / "verse")
    made = save(project, "verse", "src/", message="\n# Subject  \n\nBody\n")
    assert project.git("log", "-1", "--format=%H %an %ce %B") == f"{made.id} Ada ada@example.invalid # Subject\n\nBody"
    assert made.subject == "# Subject"
    assert project.git("show", "--format=", "--name-status") == "A\tsrc/new\nR100\tpoem\tverse"
    assert (project.status(), project.git("show", ":a")) == (["?? other", "MM a"], "staged")


def test_what_stops_a_commit(project):
    def refused(error, words, *paths):
        before = project.state()
        with pytest.raises(error, match=words):
            save(project, *paths)
        assert project.state() == before

    refused(Conflict, "nothing to commit")
    project.write({"a": "2\n", "x.log": ""})
    refused(Conflict, "nothing to commit", "poem")
    for path in ("typo", "x.log", "", "/etc/hostname"):
        refused(InvalidInput, "no change", "a", path)
    project.write({".git/index.lock": ""})
    refused(Conflict, "index is locked")
    (project / ".git/index.lock").unlink()
    project.git("config", "--global", "--unset", "user.email")
    refused(InvalidInput, "user.email")
    project.git("config", "user.email", "work@example.invalid")
    save(project)
    assert project.git("log", "-1", "--format=%ae") == "work@example.invalid"
    project.git("checkout", "-qb", "side", "HEAD~")
    project.commit({"a": "3\n"})
    for command in ("merge", "rebase"):
        project.git(command, "main", check=False)
        refused(Conflict, f"A {command} is in progress")
        assert "<<<<<<<" in by_path(project)["a"].hunks
        project.git(command, "--abort")
