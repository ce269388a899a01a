"""The rules for each kind of confinement, as the model of Seatbelt reads them."""

import os
import random
import socket
import subprocess
import unicodedata

import nono_py
import psutil
import pytest

from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.seatbelt import filters, listeners
from bridge.sandbox.seatbelt.listeners import Listeners
from bridge.sandbox.seatbelt.profile import rules_for
from tests.seatbelt.model import Profile, parse

NOBODY = Listeners(frozenset(), frozenset())
ODD_NAMES = ('a"b', "a\\", '")(allow default)("', "a b;#|", "a\nb", "[x]", "^a$", "a*", "${HOME}", "é", "(?:a)", "a.b")


def profile(confinement, outside=NOBODY):
    rules = rules_for(confinement, outside)
    for rule in rules:
        nono_py.CapabilitySet().platform_rule(rule)
        assert len(parse(rule)) == 1
    return Profile(rules, confinement.is_open)


def access(rules, path):
    reads = {rules.allows(each, str(path)) for each in ("file-read-data", "file-clone", "process-exec")}
    writes = {rules.allows(each, str(path)) for each in ("file-write-data", "file-write-mode", "file-link")}
    return {(False, False): "hidden", (True, False): "read", (True, True): "write"}[*reads, *writes]


def test_the_deepest_rule_decides_whatever_the_names(tmp_path):
    chance = random.Random(19)
    for number in range(25):
        folders = [tmp_path / str(number)]
        for _ in range(10):
            folders.append(chance.choice(folders) / chance.choice(ODD_NAMES))
        for folder in folders[:6]:  # The others do not exist yet.
            folder.mkdir(exist_ok=True)
        confinement = Confinement({str(each): chance.choice(("read", "write", "hidden")) for each in folders[::2]})
        rules = profile(confinement)
        for path in (f"{folder}{end}" for folder in folders for end in ("", "/file", "x")):
            assert access(rules, path) == confinement.access(path), path


def test_no_folder_above_a_key_or_a_frozen_path_can_be_moved_or_replaced(tmp_path):
    for name in ("a/b", "free"):
        (tmp_path / name).mkdir(parents=True)
    paths = {str(tmp_path): "write", f"{tmp_path}/a/b/key": "hidden", f"{tmp_path}/.idea/tools": "read"}
    rules = profile(Confinement(paths))
    names = ("", "/a", "/a/b", "/a/b/key", "/.idea", "/.IDEA", "/a/b/other", "/free")
    for operation in ("file-write-unlink", "file-write-create"):
        assert [name for name in names if rules.allows(operation, f"{tmp_path}{name}")] == ["/a/b/other", "/free"]


def test_a_path_that_is_not_there_yet_is_frozen_in_every_spelling(tmp_path):
    rules = profile(Confinement({str(tmp_path): "write", f"{tmp_path}/café.json": "read"}))
    names = ("café.json", "CAFé.JSON", unicodedata.normalize("NFD", "CAFÉ.json"), "caféxjson", "café.json2")
    assert [access(rules, tmp_path / name) for name in names] == ["read", "read", "read", "write", "write"]


def test_rules_name_a_path_as_the_disk_stores_it(tmp_path, monkeypatch):
    stored = tmp_path / "Code" / unicodedata.normalize("NFD", "Clé")
    stored.mkdir(parents=True)
    typed, lexists = (f"{tmp_path}/code", f"{tmp_path}/Code/clé"), os.path.lexists
    monkeypatch.setattr(filters.os.path, "lexists", lambda path: path in typed or lexists(path))
    paths = {f"{tmp_path}/code": "write", f"{tmp_path}/code/clé": "hidden", str(stored): "write"}
    rules = profile(Confinement(paths))
    assert (access(rules, tmp_path / "Code/file"), access(rules, stored)) == ("write", "hidden")


def test_system_folders_lead_to_no_file_of_the_users():
    rules = profile(Confinement({"/Library": "read"}))
    paths = ("/System/Library/a", "/System/Volumes/Data/Users/a", "/Library/Keychains/a", "/dev/ttys001", "/dev/disk0")
    assert [access(rules, path) for path in paths] == ["read", "hidden", "hidden", "hidden", "hidden"]
    assert rules.allows("file-write-data", "/dev/null")


@pytest.mark.parametrize(
    ("serves", "outside", "reached"),
    [
        (False, NOBODY, [8000]),
        (True, Listeners(frozenset((5432, 8000)), frozenset()), [8000, 50000]),
        (True, None, [8000]),
    ],
)
def test_it_connects_to_its_own_ports_and_no_others(serves, outside, reached):
    rules = profile(Confinement({}, ports=(8000,), serves=serves), outside)
    assert [n for n in (5432, 8000, 50000) if rules.allows("network-outbound", f"remote tcp localhost:{n}")] == reached
    assert rules.allows("network-bind", "local tcp localhost:3000") is serves
    for other in ("remote tcp example.com:8000", "remote udp localhost:8000", "/private/var/run/mDNSResponder"):
        assert not rules.allows("network-outbound", other)


def test_the_ports_of_the_panel_and_of_usual_services_are_shut_before_anything_listens():
    rules = profile(Confinement({}, own_ports=(6379,), panel_ports=(8787,), serves=True), NOBODY)
    ports = (3000, 5432, 6379, 8787)
    assert [n for n in ports if rules.allows("network-outbound", f"remote tcp localhost:{n}")] == [3000, 6379]
    assert [n for n in ports if not rules.allows("network-bind", f"local tcp localhost:{n}")] == [8787]


def test_a_connection_to_a_service_that_started_later_is_found(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        monkeypatch.setattr(listeners, "listeners", lambda: Listeners(frozenset([port]), frozenset()))
        argv = ["bash", "-c", f"exec 3< /dev/tcp/127.0.0.1/{port}; read"]
        with subprocess.Popen(argv, stdin=subprocess.PIPE) as client, service.accept()[0]:
            command = [psutil.Process(client.pid)]
            assert listeners.outside_services_reached(command, ()) == {port}
            assert listeners.outside_services_reached(command, [port]) == set()
            assert listeners.outside_services_reached([*command, psutil.Process()], ()) == set()


def test_only_its_own_and_lent_sockets_answer(tmp_path):
    temporary, lent = f"{tmp_path}/tmp", f"{tmp_path}/lent"
    confinement = Confinement({str(tmp_path): "write"}, sockets=(lent,), temporary=temporary)
    rules = profile(confinement, Listeners(frozenset(), frozenset([f"{temporary}/ssh/agent"])))
    paths = (f"{temporary}/own", f"{lent}/git", f"{temporary}/ssh/agent", f"{tmp_path}/editor")
    assert [rules.allows("network-outbound", path) for path in paths] == [True, True, False, False]
    assert not any(rules.allows("file-write-unlink", f"{temporary}/{name}") for name in ("ssh", "ssh/agent"))
    assert not profile(confinement, None).allows("network-outbound", paths[0])


def test_it_can_have_macos_do_nothing_for_it():
    rules = profile(Confinement({}))
    for service in (
        "coreservices.launchservicesd",
        "coreservices.appleevents",
        "pasteboard.1",
        "trustd.agent",
        "dnssd",
    ):
        assert not rules.allows("mach-lookup", f"com.apple.{service}")
    for operation in ("job-creation", "lsopen", "ipc-posix-shm-write-data", "mach-task-name", "signal", "system-fsctl"):
        assert not rules.allows(operation, "others")
    assert [rules.allows("sysctl-read", name) for name in ("hw.ncpu", "kern.procargs2")] == [True, False]


def test_a_command_that_left_keeps_all_but_the_hubs_data(tmp_path):
    (tmp_path / "data/worktree").mkdir(parents=True)
    paths = {"/": "write", f"{tmp_path}/data": "hidden", f"{tmp_path}/data/worktree": "write"}
    rules = profile(Confinement(paths, is_open=True), None)
    assert [access(rules, tmp_path / each) for each in ("a", "data/a", "data/worktree/a")] == [
        "write",
        "hidden",
        "write",
    ]
    assert not rules.allows("file-write-unlink", str(tmp_path))
    assert rules.allows("file-read-metadata", f"{tmp_path}/data")
    assert rules.allows("network-outbound", "remote tcp example.com:22")
    assert rules.allows("mach-lookup", "com.apple.SecurityServer")


TABLE = """Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  192.168.1.4.52011      192.168.1.9.443        ESTABLISHED
tcp46      0      0  *.5000                 *.*                    LISTEN
tcp6       0      0  fe80::aede:48ff:.49153 *.*                    LISTEN
tcp4       0      0  127.0.0.1.{own}        *.*                    LISTEN
udp4       0      0  *.5353                 *.*
Active LOCAL (UNIX) domain sockets
Address          Type   Recv-Q Send-Q            Inode             Conn             Refs          Nextref Addr
3f0a1c2b7d9e4f11 stream      0      0                0 3f0a1c2b7d9e4e49                0                0
3f0a1c2b7d9e5a01 stream      0      0 3f0a1c2b11223344                0                0                0 /a b/agent.1
"""


@pytest.mark.parametrize("lists_ours", [True, False])
def test_netstat_is_believed_only_if_it_shows_the_control(monkeypatch, lists_ours):
    control = socket.create_server(("127.0.0.1", 0))
    table = TABLE.format(own=control.getsockname()[1] if lists_ours else 1)
    monkeypatch.setattr(listeners.socket, "create_server", lambda _: control)
    monkeypatch.setattr(listeners, "_NETSTAT", ("/bin/echo", table))
    expected = Listeners(frozenset((5000, 49153)), frozenset(["/a b/agent.1"]))
    assert listeners.listeners() == (expected if lists_ours else None)
