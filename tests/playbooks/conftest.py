import pytest

from bridge.hub.settings.data_folder import DataFolder


@pytest.fixture
def data(tmp_path):
    """The folder that the `api` fixture's hub uses too."""
    return DataFolder(tmp_path / "data")


@pytest.fixture
def file(data):
    data.playbooks.mkdir(parents=True)
    return data.playbooks / "code.md"
