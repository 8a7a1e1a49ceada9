"""The sizes that streamfuse accepts."""

from pathlib import Path

from streamfuse.errors import InputError

MIN_SIDE = 16
MAX_SIDE = 8192
MAX_HALVINGS = 3
MAX_STACK = 100
MAX_STACK_PIXELS = 130_000_000
MAX_CONFIG_BYTES = 1_000_000
MAX_LIST_BYTES = 50_000_000
MAX_STILL_BYTES = 1_000_000_000
MAX_TABLE_BYTES = 50_000_000
MAX_FILE_FRAMES = 1_000_000
"""In one SEQ, CSQ, TIFF or .npy file."""
MAX_JOBS = 256


def check_frame_size(name: str, *, width: int, height: int) -> None:
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name} is {width}×{height}, but each side must be {MIN_SIDE} to {MAX_SIDE} pixels. "
            "Resize or crop it."
        )


def check_stack_size(count: int, pixels_each: int = 0) -> None:
    if not 2 <= count <= MAX_STACK:
        raise InputError(f"A stack holds 2 to {MAX_STACK} images, not {count}. Give that many.")
    if count * pixels_each > MAX_STACK_PIXELS:
        raise InputError(
            f"{count} images of {pixels_each / 1e6:.1f} megapixels are over the limit of "
            f"{MAX_STACK_PIXELS / 1e6:.0f} in all. Resize or crop them, or leave some out."
        )


def read_at_most(path: Path, most: int, remedy: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > most:
        raise InputError(f"{path} is over {most // 10**6} MB, the limit for its kind. {remedy}")
    return content
