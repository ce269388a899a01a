"""The classifier answers every input, without a fault of its own."""

import random

import pytest

from bridge.model.decisions import Effect
from bridge.policy.shell import analyse
from bridge.policy.shell.options import option_table
from bridge.policy.shell.programs import PROGRAMS

WORDS = "ls sed awk find xargs git for in do done if then fi case esac a x= -exec {} $x ${ $( $(( <<E E [[ ]] .. &&"
PIECES = [*WORDS.split(), *"'\"`\\$(){}[]<>|&;#*?~,=!-/\n\t\x00é", *" " * 12]
HUGE = {
    "nesting": "$(" * 50_000,
    "subshells": "( " * 50_000,
    "wrappers": "env " * 20_000 + "ls",
    "braces": "ls " + "{a,b}" * 60,
    "open braces": "ls " + "{.." * 200_000 + "}",
    "doubling": "x=aaaaaaaa; " + "x=$x$x; " * 200 + "sort $x",
    "loops": "for a in 1 2 3 4 5 6 7 8; do " * 12 + "ls" + "; done" * 12,
    "folders": "cd a; " * 5000 + "./b",
    "finds": "find " + "a " * 3000 + "-exec ls " + "{}" * 100_000 + " ';'",
    "length": "ls " + "a" * 3_000_000,
    "sed": "sed 's/" + "[" * 500_000 + "'",
    "awk": "awk '>" + "/[" * 300_000 + "'",
}


def every_program(programs=PROGRAMS, prefix=""):
    for name, program in programs.items():
        yield f"{prefix}{name}", program
        if program.subcommands:
            yield from every_program(program.subcommands, f"{prefix}{name} ")


def test_random_text_never_trips_the_classifier():
    generator = random.Random(1)
    for _ in range(10_000):
        line = "".join(generator.choices(PIECES, k=generator.randint(0, 12)))
        assert "classifier failed" not in analyse(line).why, line


@pytest.mark.parametrize("name", HUGE)
def test_huge_lines_are_refused(name):
    report = analyse(HUGE[name])
    assert Effect.EXECUTE in report.effects
    assert "classifier failed" not in report.why


def test_a_large_heredoc_is_still_understood():
    assert analyse("cat >a <<'EOF'\n" + "print('line')\n" * 40_000 + "EOF").effects == {Effect.WRITE}


def test_every_option_of_every_program_can_be_judged():
    for name, program in every_program():
        for option in ["", *option_table(program.options, program.single_dash)]:
            for rest in ("", "a b c", '"$a" *'):
                line = f"{name} {option} {rest}"
                assert "classifier failed" not in analyse(line).why, line
