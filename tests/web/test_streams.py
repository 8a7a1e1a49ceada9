from contextlib import ExitStack
from itertools import islice
from shutil import which

import av
import pytest

from streamfuse.capture import open_live_source
from streamfuse.pipeline.live import Live
from streamfuse.sinks.encoder import Encoder
from testbed.cameras import FakeCamera, Server, fetch, quick_config, wait_for

QUICK_START = {"analyzeduration": "1", "fpsprobesize": "0"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.fixture(scope="module")
def live(folder):
    with Live(FakeCamera(), FakeCamera(), config=quick_config(web=0, record=folder)) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        yield live


def pull(live, query=""):
    return av.open(f"{live.web_url}cameras/camera/stream.ts?{query}", options=QUICK_START)


def test_readers_and_the_recording_share_one_encode(live, monkeypatch):
    encoders, encode = set(), Encoder.encode

    def noted(self, *arguments, **options):
        encoders.add(self)
        return encode(self, *arguments, **options)

    monkeypatch.setattr(Encoder, "encode", noted)
    with ExitStack() as stack:
        for reader in [stack.enter_context(pull(live)) for _ in range(3)]:
            frames = list(islice(reader.decode(video=0), 10))
            assert (frames[0].key_frame, frames[-1].width, len(frames)) == (True, 96, 10)
    assert len(encoders) == 1


@pytest.mark.parametrize(
    ("query", "size"),
    [("width=48", (48, 32)), ("height=999", (96, 64)), ("width=64&height=64", (64, 64))],
)
def test_a_size_of_its_own_leaves_the_recording_alone(live, folder, query, size):
    with pull(live, query) as reader:
        frame = next(reader.decode(video=0))
    assert (frame.width, frame.height) == size
    for path in folder.glob("*.mp4"):
        with av.open(path) as recording:
            assert recording.streams.video[0].codec_context.width == 96


def test_the_stream_has_the_size_of_a_picture_cut_to_the_overlap():
    align = {"homography": [[0.5, 0, 24], [0, 0.5, 16], [0, 0, 1]], "crop": True}
    with Live(FakeCamera(), FakeCamera(), config=quick_config(web=0, align=align)) as live:
        wait_for(lambda: live.status()["healthy"], 60)
        with pull(live) as reader:
            assert next(reader.decode(video=0)).width == pytest.approx(48, abs=4)


def test_too_many_sizes_are_refused_until_one_is_free(live):
    with pull(live, "width=20"), pull(live, "width=30"), pull(live, "width=40"):
        code, _, text = fetch(f"{live.web_url}stream.ts?width=50")
        assert (code, b"other sizes" in text) == (400, True)
    pull(live, "width=50").close()


def test_ffmpeg_and_mediamtx_pass_it_on_as_rtsp(live, tmp_path):
    if not (which("ffmpeg") and which("mediamtx")):
        pytest.skip("needs FFmpeg and mediamtx on the PATH")
    command = (
        f"ffmpeg -v error -analyzeduration 1 -i {live.web_url}stream.ts -c copy -f rtsp "
        "-rtsp_transport tcp rtsp://camera:camera@127.0.0.1:$RTSP_PORT/$MTX_PATH"
    )
    with Server(tmp_path, paths={"gate": {"runOnDemand": command}}) as server:
        server.wait_for_channels("gate")
        frames = list(islice(open_live_source(server.url("gate")).frames(), 5))
        server.process.terminate()  # so that it ends FFmpeg
        server.process.wait(10)
    assert [frame.luma.shape for frame in frames] == [(64, 96)] * 5
