"""Naming the files that people give us and that we do not read."""

_EXPORT = "Export it as TIFF, PNG or JPEG."
_UNPACK = "Unpack it, and give what is inside."
_BY_START = (
    (
        b"PK\3\4",
        "a ZIP archive, such as .npz, .xlsx or Fluke's .is2",
        "Export its picture as TIFF or CSV.",
    ),
    (b"\x1f\x8b\x08", "a gzip archive", _UNPACK),
    (b"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (b"Rar!", "a RAR archive", _UNPACK),
    (b"%PDF", "a PDF document", "Give the picture that it was made from."),
    (b"\x89HDF", "an HDF5 file", "Export its frames as .npy or TIFF."),
    (b"MATLAB", "a MATLAB file", "Export its frames as TIFF or CSV."),
    (b"SIMPLE  =", "a FITS file", _EXPORT),
    (b"8BPS", "a Photoshop file", _EXPORT),
    (b"FUJIFILMCCD-RAW", "a camera's raw photo", _EXPORT),
    (b"FLIR ATS", "a FLIR ATS recording", "Export it as SEQ or as a TIFF stack."),
    (b"AFF\0", "a FLIR recording in the old AFF format", "Export it as a TIFF stack."),
    (b"\xd0\xcf\x11\xe0", "an Office document", "Export its table as CSV."),
    *(
        (b"\x80" + bytes([protocol]) + b"\x95", "a Python pickle", "Save it with np.save.")
        for protocol in (4, 5)
    ),
)
_BY_SUFFIX = {
    ".raw": ("raw data whose size and layout are not stated", "Save it as TIFF or .npy."),
    ".bin": ("raw data whose size and layout are not stated", "Save it as TIFF or .npy."),
    ".is2": ("a Fluke thermogram", "Export its temperatures as CSV."),
    ".bmt": ("a Testo thermogram", "Export its temperatures as CSV."),
    ".irb": ("an InfraTec thermogram", "Export its temperatures as CSV."),
    ".ravi": ("an Optris recording", "Export it as TIFF or CSV."),
    ".ats": ("a FLIR ATS recording", "Export it as SEQ or as a TIFF stack."),
    ".tmc": ("a TeAx recording", "Export it as SEQ or TIFF."),
    ".irv": ("an InfiRay recording", "Export it as a video or as TIFF."),
    ".seq": ("a sequence in another format than FLIR's", "Export it as a video or a TIFF stack."),
    ".irg": ("an IRG file of an unknown camera", "Export its temperatures as CSV."),
    ".pkl": ("a Python pickle", "Save it with np.save."),
    ".srt": ("a subtitle file", "Give the video beside it."),
    **dict.fromkeys(
        (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".rw2"), ("a camera's raw photo", _EXPORT)
    ),
}


def describe(start: bytes, suffix: str = "") -> str | None:
    """What follows the file's name in a refusal, if its first bytes or its suffix are known."""
    known = (words for magic, *words in _BY_START if start.startswith(magic))
    words = next(known, _BY_SUFFIX.get(suffix.lower()))
    return f"is {words[0]}, which streamfuse does not read. {words[1]}" if words else None
