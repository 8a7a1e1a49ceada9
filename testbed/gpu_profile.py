"""Where a warm frame's time goes on a GPU. Importing this needs CuPy."""

import time
from collections import Counter
from collections.abc import Callable

import cupy

from streamfuse import Fuser
from streamfuse.compute.cuda.batching import batches, is_capturable, place
from streamfuse.compute.cuda.graphs import Replayed
from streamfuse.compute.cuda.workspace import CudaWorkspace
from streamfuse.compute.plan import Launch

_REPEATS = 20


def _microseconds(run: Callable[[], None]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        run()
        cupy.cuda.get_current_stream().synchronize()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def print_profile(fuser: Fuser) -> None:
    """The plan of the last frame, whole and kernel by kernel, with no copy to or from the host."""
    steps, workspace = fuser.engine.last_plan.finish(), CudaWorkspace()
    batched = batches(steps)
    print(f"{_microseconds(workspace.load(steps)):8.0f} µs in all, for {len(batched)} launches")
    arrays = place(workspace._pool, batched)
    spent, counts = Counter(), Counter()
    for batch in filter(lambda batch: is_capturable(batch[0]), batched):
        name = batch[0].kernel.name if isinstance(batch[0], Launch) else "FFTs"
        repeated = Replayed([workspace._bind(batch, arrays)] * _REPEATS)
        spent[name] += _microseconds(repeated) / _REPEATS
        counts[name] += 1
    for name, taken in spent.most_common(12):
        print(f"{taken:8.0f} µs in {counts[name]:3} × {name}")
