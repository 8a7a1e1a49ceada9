import pytest

from streamfuse.capture.address import PASSWORD_VARIABLE, Address
from streamfuse.config.streams import LoginSettings


@pytest.mark.parametrize(
    ("login", "settings", "remedy"),
    [
        ("", {}, "Put USER@ before the host"),
        ("guard@", {}, f"No password was given. Put it in {PASSWORD_VARIABLE}"),
        ("guard:s3cret@", {}, "Check the user name, and the password in the address."),
        ("guard@", {"password_env": "GATE"}, "the password in GATE."),
        ("guard@", {"password_file": "gate.txt"}, "the password in its password_file."),
    ],
)
def test_a_refusal_asks_for_what_is_lacking(login, settings, remedy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    monkeypatch.setenv("GATE", "s3cret")
    (tmp_path / "gate.txt").write_text("s3cret")
    message = str(Address(f"rtsp://{login}127.0.0.1/ir", LoginSettings(**settings)).refusal())
    assert remedy in message
    assert "s3cret" not in message
