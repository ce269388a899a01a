"""In `auto`, the reviewer gets a plain push, and a person a forced one."""

import pytest

from tests.support.fake_host import fake_context
from tests.support.reviewer import played_reviewer


@pytest.fixture
async def reviewer():
    async with played_reviewer() as played:
        yield played


@pytest.fixture
def context(tmp_path, fake, home, reviewer):
    return fake_context(tmp_path, fake, sandbox="auto", reviewer=reviewer.settings)


@pytest.mark.release
async def test_allowing_a_command_does_not_allow_the_forced_push_in_it(project, terminal_in, reviewer, home):
    run = await terminal_in("auto")
    ran = await run("git switch -qc topic && git commit -q --allow-empty -m a && git push origin topic")
    assert (ran.code, ran.cards, project.on_remote()["topic"]) == (0, [], "a"), ran.output
    assert reviewer.cases[0]["call"]["made_by_command"].startswith("git switch")

    await run("git commit -q --amend --allow-empty -m b && echo 'git push -f origin topic' > push.sh")
    ran = await run(f"echo x > {home}/log; sh push.sh", answer="deny")
    assert [card.command for card in ran.cards] == ["git push --force origin topic"]
    assert ((home / "log").read_text(), project.on_remote()["topic"], len(reviewer.cases)) == ("x\n", "a", 2)
