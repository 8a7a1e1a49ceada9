"""Getting a YOLOX model from a file or a model hub, and running it."""

import os
import re
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np

from streamfuse.config.watch import DEFAULT_MODEL
from streamfuse.errors import InputError, StreamfuseError

_OPENCV_FILE = "object_detection_yolox_2022nov"
_STRIDES = 8, 16, 32
_COCO_CLASSES = 80
_PERSON = 0
_VEHICLES = [1, 2, 3, 5, 6, 7, 8]
"""COCO's bicycle, car, motorcycle, bus, train, truck and boat."""
_PADDING = 114
_WANTED = (
    "Give a YOLOX model for COCO's 80 classes, as YOLOX's export_onnx.py writes it by default."
)


@lru_cache(maxsize=4)
def load_model(name: str | None, threads: int) -> "Yolox":
    """Cameras and a batch's pairs share it. With 0 `threads` it uses every core."""
    return Yolox(model_file(name), threads)


def model_file(name: str | None) -> Path:
    """A file of that name comes first. The hub's client keeps what it downloads."""
    name = name or DEFAULT_MODEL
    if (path := Path(name).expanduser()).is_file():
        return path
    on_hub = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.onnx)(?:/(.+\.onnx))?", name)
    if not on_hub or Path(name).parent.is_dir():
        raise InputError(
            f"There is no model file {name}. Give an .onnx file, or a name on Hugging Face such as "
            f"{DEFAULT_MODEL}."
        )
    repository, file = on_hub.groups()
    file = file or (f"{_OPENCV_FILE}.onnx" if repository == DEFAULT_MODEL else None)
    hub = _extra("huggingface_hub")
    try:
        files = (
            [file] if file else [f for f in hub.list_repo_files(repository) if f.endswith(".onnx")]
        )
        if len(files) == 1:
            return Path(hub.hf_hub_download(repository, files[0]))
    except Exception as error:  # The client's own, and those of whichever HTTP library it uses.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise StreamfuseError(
            f"Cannot download the model {name}: {cause}. Check the name and the connection, or "
            f"fetch {file or 'its .onnx file'} from https://huggingface.co/{repository} on another "
            "machine and give that file with --model."
        ) from None
    raise InputError(
        f"{repository} holds {len(files)} .onnx files. Name one, as in {repository}/FILE.onnx."
    )


class Yolox:
    def __init__(self, path: Path, threads: int) -> None:
        runtime = _extra("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = runtime.InferenceSession(
                os.fspath(path), options, ["CPUExecutionProvider"]
            )
            entry = self._session.get_inputs()[0]
            self._entry = entry.name
            self.side = entry.shape[-1] if isinstance(entry.shape[-1], int) else 640
            trial = self._run(np.full((self.side, self.side, 3), _PADDING, np.uint8))
        except Exception:  # ONNX Runtime's errors share no other base.
            raise InputError(f"{path} is not an ONNX model of square pictures. {_WANTED}") from None
        # OpenCV's own example feeds its model RGB, and Megvii's feeds theirs BGR.
        self._takes_rgb = path.name.startswith(_OPENCV_FILE)
        cells = [(x, y, s) for s in _STRIDES for y, x in np.ndindex(self.side // s, self.side // s)]
        self._cells = np.array(cells, np.float32)
        # YOLOv5's output can have this width too, but holds pixels and not logarithms.
        if trial.shape != (len(cells), 5 + _COCO_CLASSES) or np.median(trial[:, :4]) > 5:
            raise InputError(f"{path} is another kind of model. {_WANTED}")

    def __call__(self, image: np.ndarray, least_score: float) -> np.ndarray:
        """Rows of a box in the image's pixels, its score, and 0 for a person or 1 for a vehicle.

        `image` is grey or RGB, of any size. Boxes of one thing are not yet merged.
        """
        scale = self.side / max(image.shape[:2])
        size = [max(1, round(scale * length)) for length in image.shape[1::-1]]
        small = cv2.resize(
            image, size, interpolation=cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
        )
        square = np.full((self.side, self.side, 3), _PADDING, np.uint8)
        square[: size[1], : size[0]] = np.atleast_3d(small)[..., :: 1 if self._takes_rgb else -1]
        output = self._run(square)
        is_likely = output[:, 4] >= least_score
        output, cells = output[is_likely], self._cells[is_likely]
        classes = output[:, 5:]
        scores = output[:, 4:5] * np.column_stack(
            [classes[:, _PERSON], classes[:, _VEHICLES].max(1)]
        )
        centres = (output[:, :2] + cells[:, :2]) * cells[:, 2:] / scale
        halves = np.exp(output[:, 2:4]) * cells[:, 2:] / scale / 2
        rows = np.column_stack(
            [centres - halves, centres + halves, scores.max(1), scores.argmax(1)]
        )
        return rows[rows[:, 4] >= least_score]

    def _run(self, square: np.ndarray) -> np.ndarray:
        planes = square.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        return self._session.run(None, {self._entry: planes})[0][0]


def _extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            "The detector is an extra. Install it with: pip install 'streamfuse[detect]'"
        ) from None
