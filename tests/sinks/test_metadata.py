import io
import re
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from streamfuse.capture import open_source
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError
from streamfuse.frame import Origin
from streamfuse.pipeline import fuse_streams
from streamfuse.pipeline.live import fuse_live
from streamfuse.sinks.images import encode_array, encode_image
from streamfuse.sinks.metadata.stills import metadata_for
from streamfuse.sinks.metadata.subtitles import cues_beside
from streamfuse.sinks.opening import open_sink
from tests.clips import colour_texture, read_frames, texture, textures, write_clip, write_image
from tests.thermal_files import saved

Tag, Ifd = ExifTags.Base, ExifTags.IFD
PLAIN = {"align.mode": "off", "preset": "fast"}
POSITION = {1: "N", 2: (10.0, 30.0, 0.0), 3: "E", 4: (20.0, 15.0, 0.0)}
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/"
xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"
drone-dji:GimbalYawDegree="+12.5" drone-dji:DroneSerialNumber="SECRET-1"
drone-dji:CalibratedOpticalCenterX="32"><dc:creator><rdf:Seq><rdf:li>SECRET-2</rdf:li></rdf:Seq>
</dc:creator><dc:rights>By SECRET-2</dc:rights></rdf:Description></rdf:RDF></x:xmpmeta>
<?xpacket end="w"?>"""


def photo(orientation=1, kind="JPEG"):
    exif = Image.Exif()
    exif.update({Tag.Make: "DJI", Tag.Orientation: orientation, Tag.Artist: "SECRET-3"})
    exif[Tag.Copyright] = "2024 SECRET-3"
    exif[Ifd.GPSInfo] = POSITION
    exif[Ifd.Exif] = {
        Tag.DateTimeOriginal: "2024:05:01 12:00:00",
        Tag.FocalLengthIn35mmFilm: 24,
        Tag.BodySerialNumber: "SECRET-4",
        Tag.MakerNote: b"SECRET-5",
    }
    image = Image.fromarray(colour_texture())
    image.save(file := io.BytesIO(), kind, exif=exif.tobytes(), xmp=XMP, icc_profile=PROFILE)
    return file.getvalue()


def written(path, frame, **settings):
    sink = open_sink(path, OutputSettings(**settings))
    sink.write(frame)
    sink.close(finished=True)
    return sink


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".webp"])
def test_a_still_keeps_its_place_and_time_and_names_no_one(tmp_path, suffix):
    [frame] = read_frames(saved(tmp_path / "in.jpg", photo()))
    path = tmp_path / f"out{suffix}"
    assert written(path, frame).holds_position
    with Image.open(path) as image:
        exif = image.getexif()
        assert exif.get_ifd(Ifd.GPSInfo) == POSITION
        assert exif.get_ifd(Ifd.Exif)[Tag.DateTimeOriginal] == "2024:05:01 12:00:00"
        assert (exif[Tag.Make], image.info["icc_profile"]) == ("DJI", PROFILE)
        assert b'drone-dji:GimbalYawDegree="+12.5"' in image.info["xmp"]
        assert b"OpticalCenter" in image.info["xmp"]
    assert b"SECRET" not in path.read_bytes()
    assert np.abs(read_frames(path)[0].to_rgb().astype(int) - frame.to_rgb()).mean() < 2


def test_a_png_may_hold_its_position_after_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[Ifd.GPSInfo] = POSITION
    path, chunk = saved(tmp_path / "in.png", encode_array(texture(), ".png")), io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"eXIf", exif.tobytes()[6:])
    plain = path.read_bytes()
    path.write_bytes(plain[:-12] + chunk.getvalue() + plain[-12:])
    assert written(tmp_path / "out.jpg", *read_frames(path)).holds_position


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_other_formats_give_their_metadata_too(tmp_path, kind):
    [frame] = read_frames(saved(tmp_path / f"in.{kind}", photo(kind=kind)))
    written(tmp_path / "out.jpg", frame)
    with Image.open(tmp_path / "out.jpg") as image:
        assert image.getexif().get_ifd(Ifd.GPSInfo) == POSITION


def test_a_turn_and_a_crop_are_allowed_for(tmp_path):
    ir, vis = write_image(tmp_path / "ir.png", texture()), saved(tmp_path / "in.jpg", photo(6))
    fuse_streams(ir, vis, tmp_path / "out.jpg", config={**PLAIN, "vis.crop": [12, 16, 24, 32]})
    with Image.open(tmp_path / "out.jpg") as image:
        details = image.getexif().get_ifd(Ifd.Exif)
        assert (image.size, image.getexif()[Tag.Orientation]) == ((24, 32), 1)
        assert (details[Tag.ExifImageWidth], details[Tag.FocalLengthIn35mmFilm]) == (24, 48)
        assert not re.search(b"Orientation|OpticalCenter", image.info["xmp"])


def test_snapshots_and_stripped_files_carry_nothing(tmp_path):
    [frame] = read_frames(saved(tmp_path / "in.jpg", photo()))
    assert not written(tmp_path / "out.jpg", frame, strip_metadata=True).holds_position
    for content in encode_image(frame, ".jpg"), (tmp_path / "out.jpg").read_bytes():
        assert not re.search(b"Exif|xmp|ICC_PROFILE", content)


@given(st.lists(st.tuples(st.integers(20, 1100), st.integers(0, 255)), min_size=1, max_size=6))
def test_broken_metadata_costs_no_picture(tmp_path_factory, edits):
    content = bytearray(photo())
    for place, value in edits:
        content[place] = value
    origin = Origin(saved(tmp_path_factory.getbasetemp() / "broken.jpg", content), (64, 48))
    for suffix in ".jpg", ".png", ".tif":
        if metadata := metadata_for(origin, (48, 64), suffix):
            assert Image.open(io.BytesIO(metadata.encode(texture(), suffix))).size == (64, 48)


def test_a_real_heic_keeps_its_profile_and_stays_upright(shared):
    origin = Origin(shared / "field/real/iphone.heic", (3024, 4032))
    metadata = metadata_for(origin, (4032, 3024), ".jpg")
    assert (metadata.exif[Tag.Make], metadata.exif[Tag.Orientation]) == ("Apple", 1)
    assert metadata.profile[16:20] == b"RGB "


def srt(seconds):
    return "".join(
        f"{n + 1}\r\n00:00:0{n},000 --> 00:00:0{n + 1},000\r\n<font>[latitude: 10.{n}]\r\n°\r\n\r\n"
        for n in range(seconds)
    ).encode()


def flight(folder, name="vis.mkv", seconds=3):
    """A clip with a time, a place and a subtitle for each second."""
    bare = write_clip(folder / ".bare.mkv", textures(10 * seconds), fps=10)
    with (
        av.open(bare) as video,
        av.open(io.BytesIO(srt(seconds)), format="srt") as text,
        av.open(folder / name, "w") as out,
    ):
        out.metadata.update(creation_time="2024-05-01T12:00:00Z", location="+10.5000+020.2500/")
        out.metadata.update(artist="SECRET")
        streams = [(each, out.add_stream_from_template(each.streams[0])) for each in (video, text)]
        for source, stream in streams:
            for packet in filter(lambda each: each.size, source.demux()):
                packet.stream = stream
                out.mux(packet)
    return folder / name


def cues(path):
    with av.open(path) as container:
        packets = container.demux(container.streams.subtitles)
        found = ((each, re.search(rb"10\.\d", bytes(each))) for each in packets if each.size)
        return [(round(float(p.pts * p.time_base), 2), text[0]) for p, text in found if text]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_a_video_keeps_its_time_place_and_subtitles_in_step(tmp_path, suffix):
    vis, out = flight(tmp_path), tmp_path / f"out{suffix}"
    ir = write_clip(tmp_path / "ir.mp4", textures(30), fps=10)
    saved(tmp_path / "vis.SRT", srt(3))
    fuse_streams(ir, vis, out, config={**PLAIN, "start": 1.5})
    with av.open(out) as container:
        tags = {key.lower(): value for key, value in container.metadata.items()}
    assert tags["creation_time"].startswith("2024-05-01T12:00:01")
    assert tags["location"].startswith("+10.5000+020.2500")
    assert cues(out) == cues(tmp_path / "out.SRT") == [(0, b"10.1"), (0.5, b"10.2")]
    assert "<font>[latitude: 10.2]\n°\n" in (tmp_path / "out.SRT").read_text()
    assert b"SECRET" not in out.read_bytes()
    fuse_streams(ir, out, again := tmp_path / "again.mkv", config={**PLAIN, "end": 0.5})
    assert cues(again) == cues(tmp_path / "again.SRT") == [(0, b"10.1")]


def test_the_subtitles_of_several_clips_are_joined(tmp_path):
    (card := tmp_path / "card").mkdir()
    for name in "DJI_0001", "DJI_0002":
        saved(flight(card, f"{name}.mkv", 2).with_suffix(".SRT"), srt(2))
    ir = write_clip(tmp_path / "ir.mp4", textures(40), fps=10)
    fuse_streams(ir, card, tmp_path / "out.mp4", config={**PLAIN, "vis.clock": "none"})
    expected = [(0, b"10.0"), (1, b"10.1"), (2, b"10.0"), (3, b"10.1")]
    assert cues(tmp_path / "out.mp4") == cues(tmp_path / "out.SRT") == expected


def test_a_stripped_video_has_none_and_no_srt_is_overwritten(tmp_path):
    vis, ir = flight(tmp_path, seconds=1), write_clip(tmp_path / "ir.mkv", textures(10), fps=10)
    saved(tmp_path / "vis.srt", srt(1))
    fuse_streams(ir, vis, tmp_path / "bare.mp4", config={**PLAIN, "output.strip_metadata": True})
    assert not re.search(b"latitude|loci", (tmp_path / "bare.mp4").read_bytes())
    assert not (tmp_path / "bare.srt").exists()
    fuse_streams(ir, vis, tmp_path / "vis.mp4", config={**PLAIN, "output.overwrite": True})
    assert (tmp_path / "vis.srt").read_bytes() == srt(1)
    saved(tmp_path / "taken.srt", b"mine")
    with pytest.raises(InputError, match=r"taken\.srt already exists"):
        fuse_streams(ir, vis, tmp_path / "taken.mp4", config=PLAIN)
    assert not list(tmp_path.glob("taken*.mp4"))


@given(st.lists(st.tuples(st.integers(0, 190), st.binary(max_size=12)), min_size=1, max_size=6))
def test_a_damaged_srt_gives_only_sound_cues(tmp_path_factory, edits):
    video = tmp_path_factory.getbasetemp() / "damaged srt.mkv"
    content = bytearray(srt(3))
    for place, replacement in edits:
        content[place : place + 1] = replacement
    saved(video.with_suffix(".srt"), content)
    for cue in cues_beside(open_source(write_clip(video, [texture()])).footage):
        assert 0 <= cue.start < cue.end
        assert cue.as_srt(1).startswith(b"1\n")


def test_a_live_recording_and_a_pipe_carry_none(tmp_path, capfdbinary):
    vis, ir = flight(tmp_path, seconds=1), write_clip(tmp_path / "ir.mkv", textures(10), fps=10)
    fuse_streams(ir, vis, "-", config=PLAIN)
    fuse_live(ir, vis, config={**PLAIN, "record": str(tmp_path / "kept")})
    outputs = [capfdbinary.readouterr().out, *map(Path.read_bytes, tmp_path.glob("kept/*.mp4"))]
    assert len(outputs) > 1
    for content in outputs:
        assert not re.search(rb"latitude|\+10\.5000|SECRET", content)
        with av.open(io.BytesIO(content)) as container:
            assert "location" not in container.metadata
            assert not container.streams.subtitles
