"""Picking the device to run on."""

from numbers import Integral

from streamfuse import forking
from streamfuse.compute.device import Device
from streamfuse.errors import InputError


def choose_device(name: str = "auto", threads: int | None = None) -> Device:
    """`auto` takes a GPU that runs a test kernel, else the CPU. `cuda` fails without one."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"There is no device {name!r}. Use auto, cpu or cuda.")
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise InputError(f"threads is {threads!r}. Use a whole number from 1, or leave it out.")
    with forking.loading():
        return _open_device(name, threads)


def _open_device(name: str, threads: int | None) -> Device:
    note = ""
    if name != "cpu":
        try:
            from streamfuse.compute.cuda.device import open_gpu

            return open_gpu()
        except Exception as error:  # CuPy has no common base for driver, NVRTC and cuFFT failures.
            missing = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
            cause = "CuPy is not installed" if missing else " ".join(str(error).split())[:200]
            if name == "cuda":
                raise InputError(
                    f"No working CUDA GPU: {cause}. With an NVIDIA driver in place, run "
                    "`pip install '.[cuda13]'` in the streamfuse checkout (cuda12 for drivers "
                    "before 580), or use --device cpu."
                ) from None
            note = "" if missing else f" (the GPU does not work: {cause})"

    from streamfuse.compute.cpu.device import CpuDevice

    device = CpuDevice(threads)
    device.description += note
    return device
