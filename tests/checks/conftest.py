from pathlib import Path

import pytest

from bridge.model.events import Message
from tests.support.fake_host import fake_context
from tests.support.repository import make_repository


@pytest.fixture
def context(tmp_path, fake):
    (tmp_path / "home").mkdir()
    context = fake_context(tmp_path, fake, sandbox="auto")
    assert context.sandbox.available, context.sandbox
    return context


@pytest.fixture
def write():
    def write(folder, files):
        for name, text in files.items():
            (file := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    return write


@pytest.fixture
def project(api, workspace, write):
    async def project(settings, files=None, trusted=True):
        write(
            workspace, {".bridge/project.toml": settings, ".gitignore": "node_modules/\nout/\n.env\n", **(files or {})}
        )
        make_repository(workspace)
        if trusted:
            await api.trust(workspace)

    return project


@pytest.fixture
def work(side_of, write):
    """Plays one turn of a worker, which says that it is done."""

    async def work(worker, files, turn=1):
        side = await side_of(worker, turn)
        write((await worker.state())["cwd"], files)
        side.link.emit(Message(id=f"m{turn}", role="assistant", text="All tests pass."))
        side.end()
        return side

    return work
