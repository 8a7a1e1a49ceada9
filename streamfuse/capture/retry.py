"""How long to wait before a camera or a server is tried again."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 1.0
SECONDS_AFTER_REFUSAL = 30.0
_SECONDS_AFTER_MORE_REFUSALS = 1860.0
"""Common cameras lock an account for half an hour after five wrong logins. Two channels that share
an account make at most four in that time."""


class Retries:
    """Each `after_` method counts one failure, and gives the seconds to wait."""

    def __init__(self) -> None:
        self._pause = _FIRST_PAUSE
        self._was_refused = False

    def succeeded(self) -> None:
        self._pause, self._was_refused = _FIRST_PAUSE, False

    def after_loss(self) -> float:
        pause, self._pause = self._pause, min(2 * self._pause, _LONGEST_PAUSE)
        return pause

    def after_refusal(self) -> float:
        was_refused, self._was_refused = self._was_refused, True
        return _SECONDS_AFTER_MORE_REFUSALS if was_refused else SECONDS_AFTER_REFUSAL
