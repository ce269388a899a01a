import pytest

from bridge.hub.settings.config import Config, load_config
from bridge.model.errors import InvalidInput

TEXT = 'sandbox = "Off"\r\n[mcp.notes]\r\n"get_*" = "READ"\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "config.toml").write_bytes(TEXT.encode(encoding))
    assert load_config(tmp_path / "config.toml") == Config(sandbox="off", mcp={"notes": {"get_*": "read"}})


def test_no_file_gives_the_defaults(tmp_path):
    assert load_config(tmp_path / "config.toml").sandbox == "auto"


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (b'sandbx = "off"', "`sandbx` is not a known setting. Did you mean `sandbox`?"),
        (b"sandbox = false", "`sandbox` must be 'auto', 'off', 'bubblewrap', 'landlock' or 'seatbelt'."),
        (b"\nsandbox = off", "line 2"),
        (b"port = 99999", "`port`"),
        pytest.param(b"port = " + b"9" * 5000, "too many digits", id="long"),
        pytest.param(b"a." * 100_000 + b"a = 1", "nested too deeply", id="dotted"),
        pytest.param(b"a = " + b"{a = " * 5000, "nested too deeply", id="deep"),
        (b'domains = ["pypi.org/simple"]', "It would allow all of pypi.org"),
        (b"# caf\xe9", "Save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, wanted):
    (tmp_path / "config.toml").write_bytes(text)
    with pytest.raises(InvalidInput) as raised:
        load_config(tmp_path / "config.toml")
    assert str(tmp_path / "config.toml") in str(raised.value)
    assert wanted in str(raised.value)
