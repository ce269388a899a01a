import os
import random
import shutil
import threading

import pytest

from bridge.sandbox import folder_watch, process_table
from bridge.sandbox.folder_watch import FolderWatch, Walk
from bridge.sandbox.inotify import Inotify
from bridge.sandbox.lookups import Lookups, NotedLookups
from bridge.sandbox.view import existing

NAMES = "abc"


def little_room():
    kernel = Inotify()
    kernel.limit = 40
    return kernel


def change(chance, top):
    one, other = (os.path.join(top, *chance.choices(NAMES, k=chance.randint(1, 3))) for _ in range(2))
    if not os.path.realpath(one).startswith(top):
        return
    try:
        match chance.randrange(8):
            case 0 | 1 | 2:
                os.makedirs(one)
            case 3:
                os.close(os.open(one, os.O_CREAT))
            case 4:
                os.symlink(other, one)
            case 5 | 6:
                os.rename(one, other)
            case _:
                shutil.rmtree(one) if os.path.isdir(one) and not os.path.islink(one) else os.unlink(one)
    except OSError:
        pass


def answers(disk, patterns):
    return [(path, disk.realpath(path), disk.isdir(path)) for path in sorted(existing(patterns, disk))]


@pytest.mark.parametrize("kernel", [Inotify, little_room, lambda: None])
def test_answers_that_are_called_current_are_those_of_the_disk(tmp_path, kernel):
    chance, top, watch, reused, kept = random.Random(1), str(tmp_path), FolderWatch(kernel()), 0, {}
    for _ in range(150):
        change(chance, top)
        for pattern in (f"{top}/{each}" for each in ("a/b/c", "b/*/a", "c/a/b", "a/*", "b/b")):
            if pattern in kept and kept[pattern][0].is_current():
                reused += 1
            else:
                kept[pattern] = (disk := NotedLookups(Walk(watch=watch))), answers(disk, [pattern])
            assert kept[pattern][1] == answers(Lookups(), [pattern])
    assert reused > 300


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """A walk of `above/project/src`, and the list of the folders that were looked at since."""
    monkeypatch.setattr(folder_watch, "stamp_of", lambda status, _: (status.st_ino, status.st_ctime_ns))
    (folder := tmp_path / "above/project/src").mkdir(parents=True)
    walk, looked_at, look_at = Walk(watch=FolderWatch(Inotify())), [], folder_watch._look_at
    walk.stamp(str(folder))
    monkeypatch.setattr(folder_watch, "_look_at", lambda path, local: looked_at.append(path) or look_at(path, local))
    return walk, folder, looked_at


def test_a_quiet_folder_is_not_looked_at_and_a_change_is_known_at_once(watched):
    walk, folder, looked_at = watched
    (folder.parent / "beside").touch()
    assert walk.is_current()
    assert not looked_at
    (folder / ".env").touch()
    walk.is_current()
    assert looked_at == [str(folder)]


def test_another_tree_that_takes_the_place_of_a_folder_above_is_noticed(watched, tmp_path):
    walk, folder, _ = watched
    (tmp_path / "above").rename(tmp_path / "old")
    folder.mkdir(parents=True)
    assert not walk.is_current()


def test_nothing_counts_as_proven_once_the_kernel_has_dropped_notices(watched):
    walk, folder, looked_at = watched
    with open("/proc/sys/fs/inotify/max_queued_events") as setting:
        most = int(setting.read())
    names = [str(folder.parent / name) for name in NAMES[:2]]
    for name in names:
        open(name, "w").close()
    for number in range(most + 1):  # The kernel merges a notice with an equal one just before it.
        os.utime(names[number % 2])
    assert walk.is_current()
    assert looked_at == [str(folder)]


def test_a_file_system_that_can_change_unannounced_is_not_watched(tmp_path):
    kernel = Inotify()
    assert kernel.add("/proc/sys") is None
    assert kernel.add(str(tmp_path)) is not None


def test_nobody_is_given_a_reading_of_the_processes_that_began_before_they_asked(monkeypatch):
    readings, begun, go_on, got = [], threading.Event(), threading.Event(), []

    def rows():
        readings.append(number := len(readings))
        begun.set()
        go_on.wait()
        return [number]

    monkeypatch.setattr(process_table, "_rows", rows)
    table = process_table._Readings()
    first, second = (threading.Thread(target=lambda n=n: got.append((n, table.take()))) for n in range(2))
    first.start()
    begun.wait()
    second.start()
    go_on.set()
    first.join()
    second.join()
    assert sorted(got) == [(0, [0]), (1, [1])]
