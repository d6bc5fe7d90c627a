import pytest

from labs.model.errors import UsageError
from labs.model.settings import load_settings


@pytest.fixture
def settings(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("LAB_HOME", "~")
    monkeypatch.delenv("LAB_SETTINGS", raising=False)

    def settings(text):
        (tmp_path / "settings.toml").write_text(text)
        return load_settings()

    return settings


def test_a_path_is_relative_to_the_settings(settings, tmp_path):
    assert settings("network.ca_file = 'ca.pem'").network.ca_file == str(tmp_path / "ca.pem")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[mirror]", "Did you mean 'mirrors'"),
        ("network.ca-file = 'a'", "Did you mean 'ca_file'"),
        ("limits.log = '100'", "settings.toml: '100' is not a size"),
        ("network.timeout = 0", "network.timeout"),
    ],
)
def test_wrong_settings_are_told_their_fault(settings, text, said):
    with pytest.raises(UsageError, match=said):
        settings(text)
