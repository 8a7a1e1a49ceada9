"""Many pairs at once, on this machine or on a Dask cluster."""

from streamfuse.batch.fuse_pairs import fuse_batch
from streamfuse.batch.listing import read_list
from streamfuse.batch.pairs import FilePair, Pairing, find_pairs
from streamfuse.batch.report import BatchReport, Outcome

__all__ = ["BatchReport", "FilePair", "Outcome", "Pairing", "find_pairs", "fuse_batch", "read_list"]
