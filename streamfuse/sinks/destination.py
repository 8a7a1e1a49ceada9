"""Where an output may go, and the name that it has until it is whole."""

import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from streamfuse.errors import InputError, StreamfuseError
from streamfuse.paths import exists

logger = logging.getLogger("streamfuse")


class Destination:
    """A file or folder that is known to be writable and to be none of `inputs`.

    With `new_folder`, a file may lie in a folder that the same run is about to make.
    """

    def __init__(
        self,
        path: Path,
        inputs: Iterable[Path],
        *,
        overwrite: bool,
        is_folder: bool = False,
        new_folder: bool = False,
    ) -> None:
        self.path, self.inputs = path, list(inputs)
        self.overwrite = overwrite
        self._is_folder = is_folder
        self.target = Path(os.path.realpath(path))
        """The path with links followed."""
        if str(path) == "-":
            raise InputError("Cannot write to standard output (-). Name a file or a folder.")
        self._awaits_folder = new_folder and not os.path.lexists(self.target.parent)
        if self._awaits_folder:
            return
        try:
            self._refuse_inputs(self.inputs)
            self._refuse_existing()
            with tempfile.TemporaryFile(dir=self._workplace()):
                pass
        except FileNotFoundError:
            raise InputError(
                f"Cannot write {path}: the folder {path.parent} does not exist. Create it first."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another.") from None

    def _workplace(self) -> Path:
        return self.target if self.target.is_dir() else self.target.parent

    def _refuse_inputs(self, inputs: list[Path]) -> None:
        if self.target.exists() and any(map(self.target.samefile, inputs)):
            raise InputError(f"{self.path} is an input, which is never overwritten. Name another.")
        if self._is_folder:
            holders = {path.resolve().parent for path in inputs} | {path.parent for path in inputs}
            clash = self.target.exists() and any(map(self.target.samefile, holders))
        else:
            clash = any(map(self.target.parent.samefile, filter(Path.is_dir, inputs)))
        if clash:
            raise InputError(f"{self.path} would write into a folder of inputs. Name another.")

    def _refuse_existing(self) -> None:
        if not exists(self.target):
            return
        if not (self.target.is_dir() if self._is_folder else self.target.is_file()):
            kind = "folder" if self._is_folder else "regular file"
            raise InputError(f"{self.path} exists and is not a {kind}. Name another.")
        if not self.overwrite and (not self._is_folder or any(self.target.iterdir())):
            raise InputError(f"{self.path} already exists. Name another, or add --overwrite.")
        if not os.access(self.target, os.W_OK):
            raise InputError(f"{self.path} is read-only. Name another, or make it writable.")

    def create_partial(self) -> Path:
        """Create an empty out.partial.mp4 for out.mp4, or out.partial-2.mp4 if that is taken."""
        stem, suffix = (
            (self.target.name, "") if self._is_folder else (self.target.stem, self.path.suffix)
        )
        stem = os.fsdecode(os.fsencode(stem)[:230])  # most file systems end a name at 255 bytes
        for number in count(1):
            mark = "partial" if number == 1 else f"partial-{number}"
            partial = self._workplace() / f"{stem}.{mark}{suffix}"
            with self.explained():
                try:
                    partial.mkdir() if self._is_folder else partial.touch(exist_ok=False)
                except FileExistsError:
                    continue
            break
        return partial

    def publish(self, partial: Path) -> None:
        """Give a whole output its name."""
        if not self.overwrite and self.target.exists():
            raise StreamfuseError(f"{self.path} appeared meanwhile, so the output is {partial}.")
        with self.explained():
            partial.replace(self.target)

    def write_bytes(self, content: bytes) -> None:
        """Write a file that appears whole or not at all."""
        if self._awaits_folder:
            with self.explained():
                self.target.parent.mkdir(exist_ok=True)  # a run that failed has not made it
        partial = self.create_partial()
        try:
            with self.explained():
                partial.write_bytes(content)
        except BaseException:
            partial.unlink()
            raise
        self.publish(partial)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the system's refusals, such as a full disk, into a message that names the output."""
        try:
            yield
        except OSError as error:
            raise StreamfuseError(
                f"Cannot write {self.path}: {error.strerror}. Free some space or write elsewhere."
            ) from None


def announce_unfinished(partial: Path) -> None:
    logger.warning("The output is unfinished. What was fused is in %s.", partial)
