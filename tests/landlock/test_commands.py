"""Everyday commands under Landlock: their status, their notes, and what one leaves running for the next."""

import os
import re
import socket
import subprocess
from pathlib import Path

import pytest

from bridge.sandbox.landlock import listeners, screening

SERVER = """exec $PYTHON -ISc '
import os, socket, sys
servers = [socket.create_server(("", 0)), socket.create_server("own", family=socket.AF_UNIX)]
print(os.getpid(), servers[0].getsockname()[1], flush=True)
sys.stdin.read()'"""
BY_SOCKET = """$PYTHON -ISc 'import socket; socket.socket(socket.AF_UNIX).connect("%s")'"""


def test_everyday_tools_work(confine):
    code, output = confine(
        """set -e
        git init -q . && mkdir -p a/b && echo one > a/b/f && chmod 751 a/b/f && touch -d @1000 a/b/f && ln -s b/f a/l
        git add . && git -c user.name=A -c user.email=a@example.invalid commit -qm First && git status --short
        tar cf t.tar a && rm -r a && tar xpf t.tar && cp -a a c && sed -i s/one/two/ a/b/f && stat -c '%a %Y' c/b/f
        cat <(cat a/l) /dev/stdin <<< three > /dev/stdout
        sleep 100 & kill $!; wait $! || exit"""
    )
    assert (code, output) == (143, "751 1000\ntwo\nthree\n")


def test_each_refusal_is_told_with_its_next_step(confine):
    for name in (".ssh/id", "notes", "work/.env"):
        (confine.home / name).parent.mkdir(exist_ok=True)
        (confine.home / name).write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as service:
        port = service.getsockname()[1]
        told = {
            "cat ~/notes": f"`# bridge: read {confine.home}/notes`",
            "cat ~/.ssh/id": "which holds keys or logins",
            "cat .env": f"The user's rules keep commands from {confine.work}/.env",
            "ln -s ~/notes link; cat link": f"`# bridge: read {confine.home}/notes`",
            f"touch /tmp/bridge-test-{os.urandom(6).hex()}": "Use $TMPDIR.",
            "touch ~/notes": f"`# bridge: write {confine.home}/notes`",
            f": < /dev/tcp/127.0.0.1/{port}": f"`bridge grant SESSION --port {port}`",
            f"kill -CONT {os.getpid()}": f"refused to signal process {os.getpid()}",
        }
        for command, note in told.items():
            code, output = confine(command)
            assert code, command
            assert note in output.partition("[bridge]")[2], output
            assert output.count("[bridge]") == 1, output
            assert "private" not in output
    assert confine("cat missing") == (1, "cat: missing: No such file or directory\n")


def test_a_server_belongs_to_its_session_alone(confine, another_session):
    with confine.start(SERVER) as server:
        process, port = server.stdout.readline().split()
        tries = (f": < /dev/tcp/127.0.0.1/{port}", BY_SOCKET % (confine.work / "own"), f"kill -0 {process}")
        each = "; ".join(f"({command}) 2> /dev/null; echo $?" for command in (*tries, f"read < /proc/{process}/stat"))
        assert another_session(each)[1].split()[:4] == ["1"] * 4
        assert confine(each, serves=False)[1].split()[:2] == ["1"] * 2
        assert confine(f"{each}; kill {process}") == (0, "0\n" * 4)
        assert server.wait() == 143


def test_what_runs_in_the_background_outlives_the_command_and_stays_confined(confine):
    os.mkfifo(confine.work / "go")
    os.mkfifo(confine.work / "done")
    assert confine("(read < go; touch inside ../outside; echo > done) &> /dev/null &") == (0, "")
    (confine.work / "go").write_text("\n")
    (confine.work / "done").read_text()
    assert (confine.work / "inside").exists()
    assert not (confine.home / "outside").exists()


def test_a_command_ends_with_its_launcher(confine):
    os.mkfifo(confine.work / "held")
    with confine.start("exec sleep 1000 > held") as launcher, open(confine.work / "held") as held:
        launcher.kill()
        assert held.read() == ""


def test_a_command_that_has_left_is_kept_from_the_data_alone(confine):
    (confine.data / "token").write_text("private")
    (confine.home / "settings").write_text("old\n")
    paths = {"/": "write", str(confine.data): "hidden"}
    folder = os.open(confine.data, os.O_PATH)
    hubs = socket.create_server(f"/proc/self/fd/{folder}/socket", family=socket.AF_UNIX)
    os.close(folder)
    with hubs, socket.create_server(("127.0.0.1", 0)) as service:
        code, output = confine(
            f"""set -e; cd; : < /dev/tcp/127.0.0.1/{service.getsockname()[1]}; kill -0 {os.getpid()}
            sed -i s/old/new/ settings; mkdir -p made/deep; cp settings made/deep; mv made .local; ls .local
            cat .local/made/deep/settings; ln -s .local/data/token link; exec 2> /dev/null
            cat link || cat /proc/{os.getpid()}/root$PWD/link || mv .local moved || rm .local/data/token ||
                chmod 777 .local/data || ls .local/data || cat /proc/{os.getpid()}/environ ||
                touch -h .local/data/token || touch link || {BY_SOCKET % ".local/data/socket"} || echo kept""",
            paths=paths,
            is_open=True,
        )
    assert (code, output) == (0, "data\nmade\nnew\nkept\n")


@pytest.mark.parametrize(("column", "header"), [(0, "*/asm/unistd_64.h"), (1, "asm-generic/unistd.h")])
@pytest.mark.release
def test_the_calls_have_the_numbers_that_the_kernels_headers_give(column, header):
    text = next(Path("/usr/include").glob(header)).read_text()
    known = {name: int(number) for name, number in re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    ours = {name: both[column] for name, both in screening.CALLS.items() if (both[column] or 0) <= 450}
    assert ours == {name: known.get(name) for name in ours}


def test_a_job_that_ends_fails_no_call_of_a_small_shell(confine):
    loop = "for i in $(seq 60); do true & kill -0 $$; set -- /etc/passw*; [ $1 = /etc/passwd ] || echo $1; done; wait"
    assert confine(f"dash -c '{loop}'") == (0, "")


def test_both_ways_to_list_a_ports_listeners_agree():
    with socket.create_server(("127.0.0.1", 0)) as first:
        port = first.getsockname()[1]
        with socket.create_server(("127.0.0.2", port)) as second, socket.create_connection(("127.0.0.1", port)):
            both = {os.fstat(each.fileno()).st_ino for each in (first, second)}
            assert listeners.listeners_on(port) == listeners.from_tables(port) == both


def test_a_command_whose_supervisor_is_ended_can_open_nothing_more(confine):
    with confine.start("echo $PPID; read; echo x > late") as launcher:
        os.kill(int(launcher.stdout.readline()), 9)
        output = launcher.communicate("\n")[0]
    assert (launcher.returncode, "supervisor was ended" in output) == (1, True)
    assert not (confine.work / "late").exists()


TWO_MACHINES = """
set -e
ip link set lo up
mkfifo ready
unshare -n sh -c 'echo > ready; exec sleep 1000' & other=$!
read < ready
there() { nsenter -t $other -n "$@"; }
ip link add here type veth peer name there netns $other
ip address add 10.9.0.1/24 dev here && ip link set here up
there ip address add 10.9.0.2/24 dev there && there ip link set there up
serve='import socket, sys; s = socket.create_server(("", int(sys.argv[1]))); print(flush=True); sys.stdin.read()'
reaches() { "$@" 2> /dev/null && echo yes || echo no; }
exec 4<> ready
there $PYTHON -ISc "$serve" 7000 <&4 > theirs &
"$@" $PYTHON -ISc "$serve" 7001 <&4 > ours &
until [ -s theirs ] && [ -s ours ]; do sleep 0.05; done
reaches bash -c ': < /dev/tcp/127.0.0.1/7001'
reaches there bash -c ': < /dev/tcp/10.9.0.1/7001'
reaches "$@" bash -c ': < /dev/tcp/10.9.0.2/7000'
"""


@pytest.mark.release
@pytest.mark.parametrize(("confined", "reached"), [(False, "yes yes yes"), (True, "yes no no")])
def test_another_machine_neither_reaches_a_server_nor_is_reached_on_a_granted_port(confine, confined, reached):
    argv = ["unshare", "-rnpf", "--mount-proc", "--kill-child", "bash", "-c", TWO_MACHINES, "bash"]
    argv += confine.prefix(ports=(7000,)) if confined else []
    env = confine.env | {"PATH": f"{os.defpath}:/usr/sbin:/sbin"}
    done = subprocess.run(argv, cwd=confine.work, env=env, capture_output=True, text=True, check=False)
    assert done.stdout.split() == reached.split(), done.stderr


def test_a_hidden_file_with_a_substitute_reads_as_that_and_cannot_be_changed(confine):
    (confine.work / ".env").write_text("private\n")
    (confine.data / "copy").write_text("masked\n")
    (confine.data / "token").write_text("private\n")
    line = f"cat .env; exec 2> /dev/null 3< .env; echo x > .env || echo x > /dev/fd/3 || cat {confine.data}/token"
    code, output = confine(line, substitutes={f"{confine.work}/.env": str(confine.data / "copy")})
    assert (code, output.split()[0], "private" in output) == (1, "masked", False)
    assert [path.read_text() for path in (confine.work / ".env", confine.data / "copy")] == ["private\n", "masked\n"]
