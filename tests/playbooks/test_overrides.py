"""Overrides, as people save them and as they go wrong."""

import codecs
import os

import pytest

from bridge.hub.playbooks.playbooks import Playbook, list_playbooks, load_playbook
from bridge.model.errors import InvalidInput, NotFound

TEXT = "# Café\n\n\tBe brief. 日本語 🐦\n"
CRLF = TEXT.replace("\n", "\r\n")

READABLE = {
    "plain": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "two boms": codecs.BOM_UTF8 + TEXT.encode("utf-8-sig"),
    "crlf": CRLF.encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "crlf converted twice": TEXT.replace("\n", "\r\r\n").encode(),
    "dos end mark": CRLF.encode() + b"\x1a",
    "utf-16le": codecs.BOM_UTF16_LE + CRLF.encode("utf-16-le"),
    "utf-16be": codecs.BOM_UTF16_BE + CRLF.encode("utf-16-be"),
}

UNUSABLE = {
    "empty": (b"", "is blank"),
    "spaces": (" \r\n\t\u00a0\u200b\n".encode("utf-8-sig"), "is blank"),
    "only a utf-16 bom": (codecs.BOM_UTF16_LE, "is blank"),
    "one byte too many": (b"x" * 24_577, "is over 24 KiB"),
    "too many only on disk": (("x" * 12_288).encode("utf-16"), "is over 24 KiB"),
    "png": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is binary"),
    "controls": (b"ok\n\x01\x02", "is binary: line 2 has the control character U+0001"),
    "nul in utf-16": ("a\0b".encode("utf-16"), "is binary"),
    "windows-1252": ("ok\r\nCafé".encode("cp1252"), "another encoding: line 2 is not UTF-8"),
    "shift-jis": ("日本語".encode("shift-jis"), "another encoding"),
    "iso-2022": ("日本語".encode("iso-2022-jp"), "another encoding, ISO 2022"),
    "utf-16 with no bom": (TEXT.encode("utf-16-le"), "another encoding: line 1 is not UTF-8"),
    "ascii as utf-16 with no bom": ("Be brief.".encode("utf-16-le"), "UTF-16 with no byte order mark"),
    "cut utf-16": (TEXT.encode("utf-16")[:-1], "is not UTF-16"),
    "utf-32": (TEXT.encode("utf-32"), "another encoding, UTF-32"),
}

NOT_FILES = {
    "folder": (os.mkdir, "is not a regular file"),
    "fifo": (os.mkfifo, "is not a regular file"),
    "link to a folder": (lambda file: file.symlink_to("."), "is not a regular file"),
    "dangling link": (lambda file: file.symlink_to("gone"), "is a link to a file that does not exist"),
    # Permissions do not stop root, but this stops everyone.
    "link to itself": (lambda file: file.symlink_to(file.name), "cannot be read: Too many levels"),
}


@pytest.mark.parametrize("form", READABLE)
def test_an_override_is_read_however_it_was_saved(form, data, file):
    file.write_bytes(READABLE[form])
    assert load_playbook("code", data) == Playbook(name="code", text=TEXT, source="override")


@pytest.mark.parametrize("form", UNUSABLE | NOT_FILES)
def test_an_unusable_override_falls_back_with_its_path_and_cause(form, data, file):
    shipped = load_playbook("code", data)
    content, cause = (UNUSABLE | NOT_FILES)[form]
    content(file) if callable(content) else file.write_bytes(content)
    loaded = load_playbook("code", data)
    assert (loaded.source, loaded.text, shipped.note) == ("shipped", shipped.text, None)
    assert loaded.note.startswith(f"{file} ")
    assert cause in loaded.note


def test_a_linked_file_of_exactly_24_kib_loads(data, file, tmp_path):
    (tmp_path / "dotfile").write_text("x" * 24_576)
    file.symlink_to(tmp_path / "dotfile")
    assert load_playbook("code", data).text == "x" * 24_576


def test_a_playbook_with_no_shipped_copy_has_nothing_to_fall_back_to(data, file):
    name = "a" + "-9" * 20
    with pytest.raises(NotFound, match=name):
        load_playbook(name, data)
    file.with_stem(name).write_text(TEXT)
    assert load_playbook(name, data) == Playbook(name=name, text=TEXT, source="override")
    file.with_stem(name).write_text("")
    with pytest.raises(InvalidInput, match=f"{name}.md is blank. There is no shipped copy"):
        load_playbook(name, data)


@pytest.mark.parametrize("name", ["", "Code", "code.md", "../code", "9a", "a_b", "é", "code\n", "a" * 42])
def test_a_bad_name_is_told_the_rule(name, data):
    with pytest.raises(InvalidInput, match="A name is a lower-case letter"):
        load_playbook(name, data)


def test_misnamed_files_are_pointed_out_and_editors_leftovers_are_not(data, file):
    misnamed = ["Code.md", "caf\udce9.md", "code.md.txt"]
    for name in [*misnamed, ".#code.md", "code.md~", "code.md.1.bak"]:
        file.with_name(name).write_text(TEXT)
    listing = list_playbooks(data)
    assert {each.source for each in listing.playbooks} == {"shipped"}
    ignored = [note.partition(" is ignored")[0] for note in listing.notes]
    assert ignored == [str(file.with_name(name)).replace("\udce9", "\ufffd") for name in misnamed]
