"""The CUDA back end's own code and generated source, run on the host against the CPU's results."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import streamfuse
from streamfuse import Fuser, InputError
from streamfuse.compute.choose import choose_device
from streamfuse.compute.cuda.batching import Capturable
from streamfuse.compute.plan import Plan, Plane, halved
from streamfuse.config.presets import preset_names
from streamfuse.fusion.arrays import glance
from testbed.pictures import psnr
from tests.clips import texture
from tests.compute import stand_in, streams
from tests.fusion.scenes import quick_fuser, video

SHAPE = (21, 27)
CHECK_GPU = str(Path(__file__).parents[2] / "scripts" / "check_gpu.py")


def both(preset="mchmm"):
    return [quick_fuser(preset, device) for device in ("cuda", "cpu")]


def assert_agree(on_gpu, on_cpu):
    assert (type(on_gpu), on_gpu.dtype, on_gpu.shape) == (np.ndarray, on_cpu.dtype, on_cpu.shape)
    assert psnr(on_gpu, on_cpu) > 60


@pytest.mark.parametrize("preset", preset_names())
def test_cold_and_warm_frames_match_the_cpu(cupy, preset):
    gpu, cpu = Fuser(preset, "cuda"), Fuser(preset, "cpu")
    for ir, vis in video(4, SHAPE):
        assert_agree(gpu(ir, vis), cpu(ir, vis))
    assert gpu.cold_frames == 1


@pytest.mark.parametrize("preset", ["mchmm", "standard"])
def test_a_warm_frame_is_two_uploads_a_graph_and_a_download(cupy, preset):
    gpu, cpu = both(preset)
    for ir, vis in video(6, SHAPE):  # the last replays a graph that an earlier frame made
        streams.launches.clear()
        stand_in.reads.clear()
        assert_agree(gpu(ir, vis), cpu(ir, vis))
        assert stand_in.reads == {SHAPE: 1}
    assert streams.launches == {"graph": 1, "other": 3}
    gpu.balance = cpu.balance = 0.9
    assert_agree(gpu(ir, vis), cpu(ir, vis))


def doubled(plane):
    return 2 * plane


def around_a_call(device, function):
    """Doubles a plane, passes it through `function`, and doubles it again."""
    plan, workspace = Plan(device.partials_per_row), device.workspace()
    source, called = Plane(SHAPE, name="source"), Plane(SHAPE)
    plan.call(function, [plan.run(doubled, source)], [called])
    result = plan.run(doubled, called)
    result.name = "result"
    run = workspace.load(plan.finish())
    for value in range(3):
        workspace.write(source, np.full(SHAPE, value))
        run()
        yield device.to_host(workspace.view(result)).mean()


def test_a_call_that_may_do_anything_runs_each_time_between_two_graphs(cupy):
    def add_one_on_the_host(inputs, outputs):
        outputs[0][...] = cupy.asarray(inputs[0].get() + 1)

    device = choose_device("cuda")
    streams.launches.clear()
    assert list(around_a_call(device, add_one_on_the_host)) == [2, 6, 10]
    assert streams.launches["graph"] == 4


def test_a_capture_that_fails_leaves_the_frames_right_and_says_so_once(cupy, caplog):
    def copy(inputs, outputs):
        if cupy.cuda.get_current_stream().captured is not None:
            raise RuntimeError("cudaErrorStreamCaptureInvalidated")
        outputs[0][...] = inputs[0]

    assert list(around_a_call(choose_device("cuda"), Capturable(copy))) == [0, 4, 8]
    assert caplog.text.count("without a CUDA graph") == 1


@pytest.mark.parametrize("fault", ["allocate", "copy to the host"])
def test_the_stand_in_refuses_what_a_capture_cannot_hold(cupy, fault):
    def unsafe(inputs, outputs):
        inputs[0].max() if fault == "allocate" else inputs[0].get()

    with pytest.raises(AssertionError, match=f"cannot {fault} in a capture"):
        list(around_a_call(choose_device("cuda"), Capturable(unsafe)))


def test_the_stand_ins_graphs_do_not_keep_their_arrays(cupy):
    array = cupy.full((4,), 0, np.float32)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        array.fill(1)
        graph = stream.end_capture()
    assert not array.get().any()
    graph.launch()
    assert array.get().all()
    del array
    with pytest.raises(AssertionError, match="freed"):
        graph.launch()


def test_a_large_frame_crosses_in_bands_and_its_pinned_memory_outlives_the_copies(cupy):
    device, plane = choose_device("cuda"), Plane((1081, 1920), "uint8", 3, "frame")
    workspace, rng = device.workspace(), np.random.default_rng(0)
    for _ in range(2):
        frame = rng.integers(0, 256, plane.array_shape, np.uint8)[:, ::-1]
        workspace.write(plane, frame)
    assert len(streams.transfers) == 6
    fetched = device.to_host(workspace.view(plane))
    assert type(fetched) is np.ndarray
    assert np.array_equal(fetched, frame)
    workspace.write(plane, frame)
    del workspace
    assert streams.transfers == []


def test_each_gpu_has_its_own_sample_positions(cupy):
    (pair,) = video(1, SHAPE)
    for number in (0, 1):
        with cupy.cuda.Device(number):
            glances = glance(list(map(cupy.asarray, pair)))
        np.testing.assert_array_equal(glances[1].samples, glance(list(pair))[1].samples)


def test_rows_wider_than_a_block_of_threads(cupy):
    gpu, cpu = both()
    for ir, vis in video(2, (16, 301)):
        assert_agree(gpu(ir, vis), cpu(ir, vis))


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda ir, vis: (ir, np.dstack([vis, vis // 2, ir])), id="colour"),
        pytest.param(lambda ir, vis: (ir * np.uint16(9) + 7000, vis), id="raw"),
        pytest.param(lambda ir, vis: (ir, vis * np.uint16(257)), id="16-bit"),
        pytest.param(lambda ir, vis: (ir / 255, vis / 255), id="float"),
    ],
)
def test_formats_match_the_cpu_from_host_and_device_arrays(cupy, convert):
    gpu, cpu = both()
    frames = [convert(*pair) for pair in video(2, SHAPE)]
    expected = [cpu(*pair) for pair in frames]
    for fuse in (gpu, lambda *pair: gpu(*map(cupy.asarray, pair)).get()):
        gpu.reset()
        for pair, on_cpu in zip(frames, expected, strict=True):
            assert_agree(fuse(*pair), on_cpu)


@pytest.mark.parametrize("preset", preset_names())
@pytest.mark.parametrize("times", [0, 2])
def test_weights_and_a_smaller_working_size_match_the_cpu(cupy, preset, times):
    gpu, cpu = both(preset)
    shape = (67, 75) if times else SHAPE
    working = halved(shape, times)
    weight = np.broadcast_to(np.linspace(-1, 2, working[1]).clip(0), working)
    for (ir, _), (_, luma) in zip(video(2, working), video(2, shape), strict=True):
        assert_agree(*(f.fuse_planes(ir, luma, weight, luma_range=(16, 235)) for f in (gpu, cpu)))


@pytest.mark.parametrize("preset", preset_names())
def test_cupy_in_gives_cupy_out_with_one_small_read_a_frame(cupy, preset):
    gpu, cpu = both(preset)
    weight = np.ones(SHAPE, np.float32)
    results, expected = [], []
    with cupy.cuda.Stream(non_blocking=True):
        stand_in.reads.clear()
        for ir, vis in video(3, SHAPE):
            results.append(gpu(cupy.asarray(ir), cupy.asarray(vis), weight=cupy.asarray(weight)))
            expected.append(cpu(ir, vis, weight=weight))
        ((shape, count),) = stand_in.reads.items()
        assert (len(shape), count) == (1, 3)
        assert shape[0] < 10_000
        for result, on_cpu in zip(results, expected, strict=True):
            assert_agree(result.get(), on_cpu)


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_the_result_follows_the_visible_frames_library_on_either_device(cupy, device):
    fuser, reference = quick_fuser("mchmm", device), both()[1]
    frames = video(4, SHAPE)
    for ir, vis in frames[:2]:
        assert_agree(fuser(cupy.asarray(ir), vis), reference(ir, vis))
    for ir, vis in frames[2:]:
        assert_agree(fuser(ir, cupy.asarray(vis)).get(), reference(ir, vis))


def test_nan_on_the_gpu_is_refused(cupy):
    ((ir, vis),) = video(1, SHAPE)
    with pytest.raises(InputError, match="ir holds NaN"):
        both()[0](cupy.asarray(np.where(ir == ir.max(), np.nan, 0.5)), cupy.asarray(vis))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_warp_matches_the_cpu(cupy, dtype):
    image = texture(0, 31, 23).astype(dtype)
    y, x = np.mgrid[:29, :37].astype(np.float32)
    maps = (0.875 * x + y / 8 - 2, y - x / 16 - 1)
    warped = choose_device("cuda").warp(*maps)(image).get()
    assert warped.dtype == dtype
    np.testing.assert_allclose(warped * 1.0, choose_device("cpu").warp(*maps)(image), atol=1)


def test_auto_takes_a_gpu_that_works(cupy):
    assert choose_device("auto").description == "GPU 0, Stand-in"


def no_cublas(*arguments):
    raise ImportError("libcublas.so.13: cannot open shared object file")


def no_driver(*arguments):
    raise RuntimeError("cudaErrorInsufficientDriver:\nCUDA driver version is insufficient")


@pytest.mark.parametrize(
    ("part", "name", "fault", "cause"),
    [
        (stand_in.Device, "__init__", no_driver, "cudaErrorInsufficientDriver: CUDA driver"),
        (stand_in.RawKernel, "__call__", lambda *_: None, "a test kernel gave the wrong answer"),
        (stand_in.ndarray, "__matmul__", no_cublas, "libcublas.so"),
        (stand_in.ndarray, "__matmul__", lambda a, b: a, "matrix product gave the wrong answer"),
        (stand_in.Graph, "launch", lambda *_: None, "CUDA graph gave the wrong answer"),
    ],
)
def test_a_broken_gpu_is_passed_over_with_the_reason(cupy, monkeypatch, part, name, fault, cause):
    monkeypatch.setattr(part, name, fault)
    device = choose_device("auto")
    assert device.name == "cpu"
    assert cause in device.description
    with pytest.raises(InputError, match=f"{cause}.*--device cpu"):
        choose_device("cuda")


def test_without_cupy_auto_is_quiet_and_cuda_says_how_to_install_it():
    with stand_in.installed(cupy=None):
        assert choose_device("auto", threads=1).description == "CPU, 1 thread"
        with pytest.raises(InputError, match=r"CuPy is not installed.*pip install .*cuda13"):
            choose_device("cuda")


def test_the_stand_in_notices_streams_that_do_not_wait(cupy, monkeypatch):
    gpu, _ = both()
    monkeypatch.setattr(cupy.cuda.Stream, "wait_event", lambda stream, event: None)
    with pytest.raises(RuntimeError, match="race"):
        gpu(*map(cupy.asarray, video(1, SHAPE)[0]))


def test_the_stand_in_does_not_mix_device_and_host_arrays(cupy):
    on_gpu = cupy.asarray(np.ones(4))
    with pytest.raises(TypeError):
        cupy.multiply(on_gpu, np.ones(4), out=on_gpu)
    with pytest.raises(TypeError):
        np.ones(4)[...] = on_gpu


def run_check_gpu(monkeypatch):
    options = "--sizes=45x33", "--frames=2", "--presets=fast"
    monkeypatch.setattr(sys, "argv", [CHECK_GPU, *options])
    with pytest.raises(SystemExit) as ending:
        runpy.run_path(CHECK_GPU, run_name="__main__")
    return ending.value.code


def test_the_hardware_check_runs(cupy, monkeypatch, capsys):
    monkeypatch.setattr(streamfuse, "Fuser", quick_fuser)
    status, printed = run_check_gpu(monkeypatch), capsys.readouterr().out
    assert status == 0, printed
    assert "fast, raw cupy arrays" in printed
    assert "fast, encoded by x264" in printed


def test_the_hardware_check_fails_plainly_with_no_gpu(monkeypatch):
    with stand_in.installed(cupy=None):
        assert "No working CUDA GPU" in run_check_gpu(monkeypatch)
