"""Mutates real commands and packets, and checks what must hold for any input.

For a long run: python -m tests.faults.fuzzing SECONDS [SEED]
"""

import copy
import dataclasses
import json
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

import orjson

from bridge.hub.gate.diffs import render_diff
from bridge.hub.journal.titles import title_of
from bridge.hub.settings.registry import installed_hosts
from bridge.model.calls import Call, Edit, Shell
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.model.rules import StandingRule
from bridge.policy.decide import decide
from bridge.policy.rules import offer
from bridge.policy.shell import analyse
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.hosts import ROOT, packets

_TOKENS = r"""
    $( ) ${ } $(( )) <( >( ` ' " $' \ \x \u \777 << <<- <<< >& &> >| 2>&1 && || | |& ; ;; & ( { [[ ]] [ ] [! [^
    * ** ? ~ ~+ ~nobody .. / // {a,b} {1..9} {a..} = += $x ${x:-y} ${x/a/b} ${#x} $@ $1 # ! - -- -c -e -i -n -0 --x=
    for if then fi do done case esac while function eval env sudo sh bash xargs find -exec {} git sed awk cd rm curl
    http:// http://[ https://a:b@c:99999/ file:// @ : % %00 .env db/ alias loop 0 -1 ² ٣ İ ß é 😀
"""
PIECES = [
    *_TOKENS.split(),
    *(" ", " ", "\n", "\t", "\r", "\0", "\\\n", "\u2028", "9" * 5000, "a" * 300, "a/" * 2500),
]
VALUES = [None, True, 0, -1, 2**63 - 1, 1.5, 1e308, "", " ", "\0", "/", "~", "..", [], [[]], [None], [""], {}, {"": {}}]
RULES = tuple(
    StandingRule(kind, pattern, decision=Ruling(decision))
    for decision, kind, pattern in (
        ("deny", "prefix", "rm"),
        ("deny", "prefix", "git push --force"),
        ("deny", "edit", "db/**"),
        ("deny", "read", "docs/*.md"),
        ("deny", "domain", "*.example.com"),
        ("deny", "mcp", "files.write*"),
        ("ask", "prefix", "npm publish"),
    )
)


class Mutator:
    def __init__(self, seed, texts, pieces=PIECES, values=VALUES):
        self.random, self.texts, self.pieces, self.values = random.Random(seed), texts, pieces, values

    def mutated_text(self, text):
        pick = self.random
        for _ in range(pick.randint(1, 4)):
            start = pick.randint(0, len(text))
            end = start + pick.choice((0, 0, 1, 5, 1000))
            piece = pick.choice(self.pieces)
            text = text[:start] + pick.choice((piece, f" {piece} ", piece * 3, pick.choice(self.texts))) + text[end:]
        return text

    def mutated_value(self, value):
        if isinstance(value, dict | list) and value and self.random.random() < 0.9:
            value = copy.copy(value)
            key = self.random.choice(list(value) if isinstance(value, dict) else range(len(value)))
            if self.random.random() < 0.1:
                del value[key]
            else:
                value[key] = self.mutated_value(value[key])
            return value
        if isinstance(value, str) and self.random.random() < 0.7:
            return self.mutated_text(value)
        return self.random.choice(self.values)


class Fuzzer(Mutator):
    def __init__(self, folder, seed=0):
        corpus = (ROOT / "tests/data/corpus/shell.jsonl").read_text().splitlines()
        super().__init__(seed, [json.loads(line)["command"][:400] for line in corpus])
        self.packets = [(host, packet) for host in installed_hosts() for packet in packets(host.name).values()]
        self.workspace = folder / "fuzzed"
        for name in (".env", "src/app.py", "db/1.sql", "docs/a.md"):
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).touch()
        (self.workspace / "alias").symlink_to("db")
        (self.workspace / "loop").symlink_to("loop")
        context = fake_context(folder, FakeAdapter())
        self.facts = context.facts(context.places(str(self.workspace), "s"))

    def next_case(self):
        """A check, and its arguments."""
        if self.random.random() < 0.5:
            start = self.random.choice(self.texts) if self.random.random() < 0.6 else ""
            return self.check_command, (self.mutated_text(start),)
        host, packet = self.random.choice(self.packets)
        for _ in range(self.random.randint(1, 4)):
            changed = self.mutated_value(packet)
            packet = changed if isinstance(changed, dict) else packet
        return self.check_packet, (host, packet)

    def check_command(self, command):
        assert "classifier failed" not in analyse(command).why
        self.check_call(Call("c", "Bash", Shell(command)))
        # bash runs a line before it reads the next, so nothing that follows can undo the first.
        hidden = decide(Shell(f"rm a\n{command}"), Mode.FULL, dataclasses.replace(self.facts, rules=RULES))
        assert hidden.ruling is not Ruling.ALLOW

    def check_packet(self, host, packet):
        self.check_call(host.read_packet(packet))

    def check_call(self, call):
        mode, sandboxed = self.random.choice(list(Mode)), self.random.random() < 0.5
        free = dataclasses.replace(self.facts, sandboxed=sandboxed)
        held = dataclasses.replace(free, rules=RULES, domains=("pypi.org",), scope=("src/**",))
        without, under_rules = decide(call.action, mode, free), decide(call.action, mode, held)
        assert under_rules.ruling.strictness >= without.ruling.strictness
        offer(call.action, without, mode, free)
        if isinstance(call.action, Edit) and without.ruling is not Ruling.DENY:
            render_diff(call.action, str(self.workspace))
        orjson.dumps([under_rules.reason, under_rules.paths, title_of(call, str(self.workspace))])  # it can be logged


def run_for(seconds, seed):
    """Prints one input for each place that fails, and each input that takes over a second."""
    with tempfile.TemporaryDirectory() as folder:
        fuzzer, deadline, places, count = Fuzzer(Path(folder), seed), time.monotonic() + seconds, set(), 0
        while time.monotonic() < deadline:
            (check, arguments), began, count = fuzzer.next_case(), time.process_time(), count + 1
            try:
                check(*arguments)
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = [f"{each.filename}:{each.lineno}" for each in frames if "/lib/python" not in each.filename][-1]
                if place not in places:
                    places.add(place)
                    print(place, repr(error)[:200], repr(arguments[-1]), flush=True)
            if (took := time.process_time() - began) > 1:
                print(f"{took:.1f} s", repr(arguments[-1]), flush=True)
    print(f"{count} inputs, {len(places)} failing places")


if __name__ == "__main__":
    run_for(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else random.randrange(1 << 32))
