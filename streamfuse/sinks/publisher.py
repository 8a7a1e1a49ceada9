"""The fused stream on an RTSP server, for a video recorder to pick up."""

import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from contextvars import copy_context

import av

from streamfuse.capture.address import Address
from streamfuse.capture.retry import Retries
from streamfuse.capture.source import Source
from streamfuse.capture.tls_trust import UntrustedError
from streamfuse.capture.tls_tunnel import Tunnel
from streamfuse.config.streams import OutputSettings
from streamfuse.errors import InputError
from streamfuse.frame import Frame
from streamfuse.sinks import relay
from streamfuse.sinks.shared_encoder import SharedEncoders
from streamfuse.sinks.sink import Sink
from streamfuse.sinks.stream_muxer import StreamMuxer

logger = logging.getLogger("streamfuse")

PASSWORD_VARIABLE = "STREAMFUSE_PUBLISH_PASSWORD"
_RESTART_SECONDS = 2.0


class Publisher(Sink):
    """Encodes here, and leaves the network and reconnecting to a relay process."""

    _source: Source
    _muxer: StreamMuxer

    def __init__(
        self,
        address: Address,
        settings: OutputSettings,
        threads: int | None,
        encoders: SharedEncoders | None = None,
    ) -> None:
        self.name = address.name
        self._address = address
        self._settings = settings
        self._encoders = encoders or SharedEncoders(threads)
        self._relay = ExitStack()
        self._shape: tuple[int, ...] | None = None
        self._restart_at = 0.0
        self._answers = 0
        self._retries = Retries()
        self._refusal: InputError | None = None
        self._tunnel: Tunnel | None = None

    def open(self, visible: Source) -> None:
        self._source = visible

    def write(self, frame: Frame) -> None:
        if refusal := self._refusal:
            self._restart_after(self._retries.after_refusal())
            self._refusal = None
            if self._answers == 1:  # Later on, the view and the recording matter more.
                raise refusal
        if time.monotonic() < self._restart_at:
            return
        try:
            if frame.luma.shape != self._shape:
                self._start(frame)
            self._muxer.write(frame, self._source.fps)
        except (OSError, av.FFmpegError):
            self._restart_after(_RESTART_SECONDS)
            if not self._refusal:
                self._note("the relay process ended")

    def close(self, *, finished: bool) -> None:
        self._relay.close()

    def _restart_after(self, seconds: float) -> None:
        self._relay.close()
        self._shape, self._restart_at = None, time.monotonic() + seconds

    def _start(self, first: Frame) -> None:
        self._relay.close()
        url = self._address.url
        if self._address.is_encrypted:
            self._tunnel = self._relay.enter_context(closing(Tunnel(self._address.trust)))
            url = self._tunnel.local(url)
        process = subprocess.Popen(
            [sys.executable, "-P", relay.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={**os.environ, relay.URL_VARIABLE: url},
        )
        listener = threading.Thread(
            target=self._listen, args=[process], name="relay", daemon=True, context=copy_context()
        )
        listener.start()
        self._relay.enter_context(process)
        self._relay.callback(listener.join)
        size = first.width, first.height
        self._muxer = StreamMuxer(process.stdin, "nut", self._encoders, self._settings, size)
        self._relay.callback(self._muxer.close)
        self._relay.callback(process.kill)
        self._shape = first.luma.shape

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        for line in process.stdout or ():
            answer = line.decode(errors="replace").strip()
            failure = self._tunnel.take_failure() if self._tunnel else None
            self._answers += 1
            if answer == "ok":
                logger.info("Publishing to %s.", self.name)
                self.problem = None
                self._retries.succeeded()
            elif answer == "refused":
                self._refusal = self._address.refusal()
                self.problem = str(self._refusal)
                if self._answers > 1:
                    logger.error("%s To keep the account open, tries are rare.", self.problem)
            elif isinstance(failure, UntrustedError) and self._answers == 1:
                self._refusal = InputError(f"Cannot publish to {self.name}: {failure}.")
                return
            else:
                self._note(str(failure or answer))

    def _note(self, cause: str) -> None:
        problem = f"Cannot publish to {self.name}: {cause}."
        if self.problem is None:
            logger.warning("%s Trying again.", problem)
        self.problem = problem
