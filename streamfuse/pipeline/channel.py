"""The bounded queue between two threads."""

import threading
from collections import deque
from collections.abc import Iterator


class Channel[Item]:
    """When it is full, `put` waits, which suits files, or drops the oldest, which suits cameras."""

    def __init__(self, capacity: int, *, drops: bool = False) -> None:
        self.drops = drops
        self.dropped = 0
        self._items: deque[Item] = deque(maxlen=capacity)
        self._is_closed = False
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """False if the channel is closed, and so did not take the item."""
        with self._changed:
            self._changed.wait_for(lambda: self.drops or self._is_closed or not self._is_full())
            if not self._is_closed:
                self.dropped += self._is_full()
                self._items.append(item)
                self._changed.notify_all()
            return not self._is_closed

    def close(self) -> None:
        """Either side may close it. What it holds can still be taken."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._is_closed)
                if not self._items:
                    return
                item = self._items.popleft()
                self._changed.notify_all()
            yield item

    def _is_full(self) -> bool:
        return len(self._items) == self._items.maxlen
