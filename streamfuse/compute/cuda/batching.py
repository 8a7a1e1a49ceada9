"""Grouping a plan's steps into few launches, and placing their planes. This needs no CuPy."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import islice

from streamfuse.compute.device import Array, ArrayFunction
from streamfuse.compute.memory import BufferPool
from streamfuse.compute.plan import Call, Launch, Plane, Step

_BATCH_PIXELS = 1 << 23
"""Many times the threads that a GPU runs at once. Larger batches would only take more memory."""


@dataclass(frozen=True)
class Capturable:
    """A function for `plan.call` that a CUDA graph may replay without calling it again.

    It only queues work on the current stream: it allocates nothing and reads nothing back.
    """

    function: ArrayFunction
    stacked: bool = False
    """Its outputs, of one shape and with no name, come to it as one array, each below the last."""

    def __call__(self, inputs: list[Array], outputs: list[Array]) -> None:
        self.function(inputs, outputs)


def is_capturable(step: Step) -> bool:
    return isinstance(step, Launch) or isinstance(step.function, Capturable)


def sizes(launch: Launch) -> tuple[int, ...]:
    """The kernel's integer arguments, which every launch of a batch shares."""
    planes = [plane for plane in launch.inputs if not plane.is_scalar] + launch.outputs
    each = ((*plane.shape, plane.storage.shape[1] * plane.channels) for plane in planes)
    return launch.grid[1], *(size for three in each for size in three)


def batches(steps: Sequence[Step]) -> list[list[Step]]:
    """The steps in order, each joined by later launches of its kind that could already run.

    Only what joins a batch moves, so a few subbands are finished before the next few begin.
    """
    needs, kinds = _needs(steps), {step: _kind(step) for step in steps}
    waiting: dict[Hashable, dict[Step, None]] = defaultdict(dict)
    for step in steps:
        waiting[kinds[step]][step] = None
    done: set[Step] = set()
    result = []
    for step in steps:
        if step not in done:
            alike = waiting[kinds[step]]
            batch = list(islice((each for each in alike if needs[each] <= done), _room(step)))
            for each in batch:
                del alike[each]
            done.update(batch)
            result.append(batch)
    return result


def place(pool: BufferPool[Array], batched: list[list[Step]]) -> dict[Plane | Step, Array]:
    """The array of each plane, and under a stacked call the array that holds all its outputs."""
    stacks: dict[Step, Plane] = {}
    for step, *_ in batched:
        if isinstance(step, Call) and getattr(step.function, "stacked", False):
            first, count = step.outputs[0], len(step.outputs)
            shape = count * first.shape[0], first.shape[1]
            stacks[step] = Plane(shape, first.dtype, first.channels)
    homes = {plane: stack for step, stack in stacks.items() for plane in step.outputs}
    uses = [
        [homes.get(plane.storage, plane) for step in batch for plane in step.inputs + step.outputs]
        for batch in batched
    ]
    arrays: dict[Plane | Step, Array] = {**pool.assign(uses)}  # type: ignore[dict-item]
    for step, stack in stacks.items():
        arrays[step] = arrays[stack]
        for index, plane in enumerate(step.outputs):
            assert plane.name is None, "a named plane has memory of its own"
            arrays[plane] = arrays[stack][index * plane.shape[0] : (index + 1) * plane.shape[0]]
    return arrays


def _kind(step: Step) -> Hashable:
    return step if isinstance(step, Call) else (step.kernel, step.grid, sizes(step))


def _room(step: Step) -> int:
    height, width = (1, 1) if isinstance(step, Call) else step.grid
    return min(max(_BATCH_PIXELS // (height * width), 1), 65535)  # CUDA's limit on gridDim.y


def _needs(steps: Sequence[Step]) -> dict[Step, set[Step]]:
    """For each step, the earlier ones that write what it uses, or read what it writes."""

    def memory(planes: list[Plane]) -> list[Hashable]:
        return [p.storage if p.storage.name is None else p.storage.name for p in planes]

    writers: dict[Hashable, Step] = {}
    readers: dict[Hashable, list[Step]] = defaultdict(list)
    needs = {}
    for step in steps:
        read, written = memory(step.inputs), memory(step.outputs)
        needs[step] = {writers[key] for key in read + written if key in writers}
        for key in written:
            needs[step].update(readers.pop(key, ()))
            writers[key] = step
        for key in read:
            readers[key].append(step)
    return needs
