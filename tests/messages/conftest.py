from dataclasses import replace

import pytest

from tests.support.fake_host import fake_context


@pytest.fixture
def sandbox():
    return "off"


@pytest.fixture
def context(tmp_path, fake, sandbox):
    """The fake host keeps its commands where Claude Code does, and has a twin to move to."""
    (tmp_path / "home").mkdir()
    context = fake_context(tmp_path, fake, sandbox=sandbox)
    assert context.sandbox.available == (sandbox != "off")
    (tmp_path / "bin" / "twin").symlink_to("fake")
    host = context.hosts[0]
    own = replace(host, library_module="bridge_adapters.claude.library")
    return replace(context, hosts=(own, replace(host, name="twin", title="Twin")))


@pytest.fixture
def command(workspace):
    def command(name, text):
        (workspace / ".claude" / "commands").mkdir(parents=True, exist_ok=True)
        (workspace / ".claude" / "commands" / f"{name}.md").write_text(text)

    return command


@pytest.fixture
def heard(fake):
    """Sends a message and ends its turn. Gives the text that the host got."""

    async def heard(session, text, **options):
        before = sum(len(each.prompts) for each in fake.sessions)
        await session.send(text, **options)
        agent = await fake.prompted(before + 1)
        agent.end()
        await session.completed()
        return agent.prompts[-1].text

    return heard
