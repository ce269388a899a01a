import os
from dataclasses import replace

from bridge.hub.keys import search
from bridge.hub.keys.known import KnownKeys
from bridge.model.places import Places
from bridge.sandbox import folder_watch


def test_a_turn_skips_the_search_only_while_there_is_no_new_key_file(tmp_path, monkeypatch):
    # The kernel's clock is left out of it: every change here also gives its folder a date of its own.
    dates = iter(range(1, 100))
    monkeypatch.setattr(folder_watch, "stamp_of", lambda status, _: (status.st_ino, status.st_mtime_ns))
    monkeypatch.setattr(search, "_DEPENDENCIES_SECONDS", -1)
    for name in ("src/deep", "node_modules/left-pad"):
        (tmp_path / name).mkdir(parents=True)
    places, keys = Places(str(tmp_path), "/nowhere", "/nowhere/data", "/nowhere/scratch"), KnownKeys({})
    assert not keys.is_current(places, {}, ())
    keys.update(places, {})
    assert keys.is_current(places, {}, ())
    assert not keys.is_current(replace(places, folders=(str(tmp_path / "src"),)), {}, ())
    for name, value in [
        ("src/deep/.env", "sk-live-4f9a8b7c6d5e4f3a2b1c"),
        ("node_modules/left-pad/.env", "sk-live-0a1b2c3d4e5f6a7b8c9d"),
    ]:
        (tmp_path / name).write_text(f"API_KEY={value}\n")
        os.utime((tmp_path / name).parent, (next(dates),) * 2)
        assert not keys.is_current(places, {}, ())
        keys.update(places, {})
        assert value not in keys.masks.for_model.text(f"It is {value}.")
