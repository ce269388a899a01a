import pytest


@pytest.fixture
def env(tmp_path):
    """A user with no host and no data folder yet."""
    return {"HOME": "/home/user", "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"}


@pytest.fixture
def gate_only_env(env, tmp_path):
    (tmp_path / "off").mkdir()
    (tmp_path / "off" / "config.toml").write_text('sandbox = "off"')
    return env | {"BRIDGE_HOME": str(tmp_path / "off")}
