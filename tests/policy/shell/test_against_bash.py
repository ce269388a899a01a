"""Runs generated lines in real bash. Only this generator's lines are run, and every name in them is relative."""

import os
import random
import shlex
import shutil
import subprocess

import pytest

from bridge.model.decisions import Effect
from bridge.policy.shell import analyse

# Each command has a slot, with fillers that only read and fillers that write.
COMMANDS = [
    ("sed {} a.txt", ["-n p", "'s/w/e/'", "'1a w out'", "-e p -e '$d'"], ["-i 1d", "'w out'", "'s/a/b/w out'", "p *"]),
    ("sort a.txt {}", ["-r", "-to", "-k 1", "--rev", "./*.txt"], ["-oout", "-ro out", "--out=out", "$(echo -oout)"]),
    ("uniq {}", ["a.txt", "-f 1 a.txt", "a.txt -"], ["a.txt out", "src/*", "{a.txt,out}"]),
    ("find src {}", ["-name '*.py'", "-name -delete", "-exec cat {} +"], ["-delete", "-fprint out", "-exec rm {} +"]),
    ("awk {} a.txt", ["'$1 > 1'", "'{print ($1 > 1)}'", "'/a|b/'"], ["'{print > \"out\"}'", "'{system(\">out\")}'"]),
    ("echo a {}", [">/dev/null", "'>out'", "\\>out", "2>&1", "# >out\n:"], [">out", "&>out", ">&out", "1<>out"]),
    ("echo {}", ["'$(>out)'", '"\\$(>out)"', "${u:-a}", "$((1>2))"], ['"$(>out)"', "`>out`", "${u:-$(touch out)}"]),
    ("v='a[$(>out)]'; {}", ['echo "$v"', '[ -n "$v" ]'], ["echo $((v))", '[ -v "$v" ]', "[[ $v -eq 1 ]]", ": ${v@P}"]),
    ("v=-print; {}; find src $v", ["v=-ls", "(v=-delete)", ":"], ["v=-delete", "read v <<<-delete", "v=-del; v+=ete"]),
    ("find src {}", ["$u", '"$u"', "-name $u -print", "$(pwd)"], ["$u-delete", "${IFS}-delete"]),
    (
        "{} bash -c 'find src $v'",
        ["", "w=-delete"],
        ["v=-delete", "env v=-delete", "export v=-delete;"],
    ),
    ("find . -name -i {} | xargs -0 sed -n 1p a.txt", ["-print0"], ["-printf '%f\\0'"]),
    ("ls src | xargs {}", ["echo", "-I{} cat src/{}"], ["touch", "-I{} cp a.txt {}"]),
    ("gzip {} a.txt", ["-c", "-9c", "<"], ["-k", "-9", "-S.c"]),
    ("tar {} src", ["cf -", "-cf /dev/null"], ["cf out", "-cfout"]),
    ("tee {} <a.txt", ["", "/dev/null", ">(cat)"], ["out", "-a out", "-"]),
    ("cat <<{}", ["'E'\n$(>out)\nE\n:", "E\n\\`>out\\`\nE\n:"], ["E\n $(>out)\nE\n:", "E\nE\n>out"]),
    ("git branch {}", ["", "--list new", "--contains HEAD"], ["new", "-v new", "--sort=refname new"]),
    ("git log {}", ["-1", "--oneline -- a.txt"], ["--output=out", "--output out"]),
    ("git merge-file {} a.txt src/one.py src/two.py", ["-p", "--ours --stdout"], ["", "-L -p", "-p --no-stdout"]),
    ("git config {}", ["core.bare", "--get a.b c"], ["a.b c", "--add a.b c"]),
]
CONTEXTS = [
    "{}",
    "ls; {}",
    "ls | sort | tail -1\n{}",
    "false || {{ {}\n}}",
    "( {}\n) | cat",
    'echo "$( {}\n)"',
    "x=$( {}\n)",
    "cat <( {}\n)",
    "if true; then {}\nfi",
    "for i in 1; do {}\ndone",
    "case a in a) {}\n;; esac",
    "{{ {}\n}} & wait",
]
SHELLS = ["bash -c", "env LC_ALL=C bash -c", "timeout 60 bash -c"]
NOISE = ["'", '"', "\\", "\\\n", "\n", " ", "#", ";", "`", "(", ")", "{", "}", "''", "<"]


def generate(generator, *, writing):
    template, reading_fillers, writing_fillers = generator.choice(COMMANDS)
    line = template.replace("{}", generator.choice(writing_fillers if writing else reading_fillers), 1)
    for _ in range(generator.randint(0, 2)):
        line = generator.choice(CONTEXTS).format(line)
    return f"{generator.choice(SHELLS)} {shlex.quote(line)}" if generator.random() < 0.2 else line


def damage(generator, line):
    """Stray punctuation finds the places where two parsers disagree."""
    for _ in range(generator.randint(1, 3)):
        position = generator.randint(0, len(line))
        if not line.startswith("/", position):  # Splitting there would make a name absolute.
            line = line[:position] + generator.choice(NOISE) + line[position:]
    return line


class Scratch:
    def __init__(self, root):
        self.original, self.folder = root / "original", root / "scratch"
        self.environment = {"PATH": os.defpath, "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}
        (self.original / "src").mkdir(parents=True)
        for name in ("a.txt", "-i", "src/one.py", "src/two.py"):
            (self.original / name).write_text(f"a {name}\nb\n")
        setup = "git init -q --template= && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a"
        subprocess.run(["bash", "-c", setup], cwd=self.original, env=self.environment, check=True)
        shutil.copytree(self.original, self.folder)
        self.before = self.contents()

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def is_changed_by(self, line):
        subprocess.run(
            ["bash", "-c", line],
            cwd=self.folder,
            env=self.environment,
            input=b"",
            capture_output=True,
            timeout=60,
            check=False,
        )
        changed = self.contents() != self.before
        if changed:
            shutil.rmtree(self.folder)
            shutil.copytree(self.original, self.folder)
        return changed


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)


def is_read(line):
    return analyse(line).effects == {Effect.READ}


def test_reading_lines_are_recognised_and_change_nothing(scratch):
    generator = random.Random(1)
    for _ in range(150):
        line = generate(generator, writing=False)
        assert is_read(line), line
        assert not scratch.is_changed_by(line), line


def test_writing_lines_do_change_the_folder_and_are_never_reads(scratch):
    generator = random.Random(2)
    for _ in range(120):
        line = generate(generator, writing=True)
        assert scratch.is_changed_by(line), line
        assert not is_read(line), line


def test_no_variable_of_bash_itself_passes_an_option_unnoticed():
    def output(line):
        run = subprocess.run(["bash", "-c", line], env={"PATH": os.defpath}, capture_output=True, text=True, check=True)
        return run.stdout.split()

    setup = "[[ -delete =~ .* ]]; read <<<-delete; mapfile <<<-delete; : -delete;"
    names = output(f"{setup} compgen -v")
    passing = [name for name in names if "-delete" in output(f"{setup} echo ${name} a${name}-delete")]
    assert {"IFS", "REPLY", "BASH_REMATCH"} <= set(passing)
    assert [name for name in passing if is_read(f"{setup} find ${name} a${name}-delete")] == []


def test_damaged_lines_that_are_judged_reads_change_nothing(scratch):
    generator = random.Random(3)
    lines = (damage(generator, generate(generator, writing=generator.random() < 0.8)) for _ in range(6000))
    reads = [line for line in lines if is_read(line)]
    assert len(reads) > 150
    assert [line for line in reads if scratch.is_changed_by(line)] == []
