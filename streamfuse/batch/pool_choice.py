"""How many workers a batch gets, and how they share the cores."""

import logging
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from streamfuse.batch import worker_pools
from streamfuse.batch.survey import PlannedOutput
from streamfuse.batch.worker import gpu_count
from streamfuse.capture.images import read_array
from streamfuse.compute.choose import choose_device
from streamfuse.compute.cpu.workers import usable_cores
from streamfuse.config.job import Config
from streamfuse.errors import InputError
from streamfuse.sinks.opening import VIDEO_FORMATS

logger = logging.getLogger("streamfuse")

_MOST_JOBS_UNASKED = 16
_THREADS_WORTH_HAVING = 4
"""With fewer pairs than cores, workers get up to this many threads before videos are split."""
_STILLS_PER_PROCESS, _PIXELS_PER_PROCESS = 16, 20_000_000
"""Less work than either does not repay the start of another process."""


def choose_pool(
    pending: list[PlannedOutput], config: Config, jobs: int | None, scheduler: str | None
) -> tuple[AbstractContextManager[worker_pools.WorkerPool], Config]:
    """The pool, and the config with each task's share of the cores."""
    if scheduler:
        from streamfuse.batch.cluster import cluster

        threads = config.threads or 1  # Dask gives a task one thread
        return cluster(scheduler, threads), _for_workers(config, threads)
    if config.device == "cuda":
        choose_device("cuda").close()  # one refusal, not one for each pair
    cores = usable_cores()
    has_videos = any(Path(entry.name).suffix.lower() in VIDEO_FORMATS for entry in pending)
    if jobs is None:
        by_cores = min(max(cores // (config.threads or 1), 1), _MOST_JOBS_UNASKED)
        by_work = max(len(pending), cores // _THREADS_WORTH_HAVING)
        jobs = gpu_count(config.device) or min(by_cores, by_work)
        jobs = jobs if has_videos else min(jobs, _jobs_for_stills(pending))
    if jobs == 1:
        return worker_pools.this_process(), _for_workers(config, config.threads)
    threads = config.threads or max(cores // jobs, 1)
    logger.info("Fusing %d pair(s) in %d processes of %d thread(s).", len(pending), jobs, threads)
    return worker_pools.processes(jobs, threads), _for_workers(config, threads)


def _jobs_for_stills(pending: list[PlannedOutput]) -> int:
    """The first picture's size stands for all."""
    if extra := len(pending) // _STILLS_PER_PROCESS:
        with suppress(InputError):  # it is for the pair's own task to report that
            height, width = read_array(pending[0].pair.vis).shape[:2]
            extra = min(extra, len(pending) * height * width // _PIXELS_PER_PROCESS)
    return 1 + extra


def _for_workers(config: Config, threads: int | None) -> Config:
    return config.portable().model_copy(update={"threads": threads})
