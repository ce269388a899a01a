"""Endless and oversized input gets a quick, short refusal, and leaves no session behind."""

import asyncio
import resource

import pytest

from tests.support.cli import BRIDGE, bridge

DIGITS = "9" * 5000


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run --host codex - </dev/zero", "more than 32 MiB"),
        ("check --jsonl </dev/zero", "more than 32 MiB"),
        ("check - <&-", "Standard input is closed"),
        ("run --host codex --image /dev/zero look", "/dev/zero: Only PNG, JPEG, GIF and WebP"),
        ("run --host codex --model 'big one' hello", "bridge: The model must be an id"),
        (f"serve --port {DIGITS}", "is not a valid integer"),
        (f"serve --port 0 --listen {DIGITS}", "Cannot listen on"),
        (f"audit --text {DIGITS * 2}", "too long"),
    ],
    ids=lambda text: text[:24],
)
@pytest.mark.release
async def test_bad_input_is_refused_in_a_few_words(bare_env, arguments, words):
    line = f"exec {BRIDGE} {arguments}"
    result = await asyncio.wait_for(bridge(bare_env, "-c", line, program="/bin/sh", preexec_fn=with_little_memory), 60)
    assert result.code in (1, 2)
    assert words in result.err
    assert len(result.err) < 500


async def test_a_number_of_any_length_in_a_command_is_judged(bare_env):
    commands = [f"curl http://localhost:{DIGITS}/", f"head -n {DIGITS} a", f"sed -n 1,{DIGITS}p a"]
    result = await bridge(bare_env, "check", "--jsonl", stdin="".join(f'{{"shell": "{each}"}}\n' for each in commands))
    assert [line.get("effect") for line in result.lines] == ["network", "read", "read"]
