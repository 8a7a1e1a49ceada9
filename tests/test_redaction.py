import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamfuse.errors import InputError
from streamfuse.pipeline import load_config
from streamfuse.redaction import redact


@given(st.text("@#/:?&% '\"=1", max_size=8), st.sampled_from(["rtsp://", "HTTP://", "rtsp:/"]))
def test_no_password_survives(middle, scheme):
    text = f"Cannot open {scheme}admin:AAA{middle}1ZZZ@camera:554/101 today."
    assert redact(text) == f"Cannot open {scheme}admin:***@camera:554/101 today."


@pytest.mark.parametrize(
    "text",
    [
        "admin:SECRET@192.0.2.1/101 does not exist",
        "http://camera/video.cgi?user=a&pwd=SECRET&size=1",
        "rtsp://camera/user=admin_password=SECRET_channel=1",
        "rtsp://a:SECRET@one/1 and rtsp://b:SECRET@two/2",
    ],
)
def test_other_ways_to_write_one(text):
    assert "SECRET" not in str(InputError(text))


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://guard@camera:554/1",
        r"C:\clips\a@2x.png",
        "a@b.mp4",
        "rtsp://camera:554/1 or a@b.mp4",
    ],
)
def test_plain_names_stay(text):
    assert redact(text) == text


def test_a_shortened_value_in_a_settings_error_hides_it_too():
    with pytest.raises(InputError, match="should start with rtsp") as refusal:
        load_config(publish="rtmp://u:SECRET-and-a-good-deal-more@recorder.example/stream")
    assert "SEC" not in str(refusal.value)


def test_two_cameras_of_one_recorder_are_still_told_apart():
    message = "Cannot open rtsp://camera/user=a_password={}_channel=2_stream=0.sdp."
    assert redact(redact(message.format("b_c=1"))) == message.format("***")
