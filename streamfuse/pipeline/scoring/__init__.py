"""Scoring fused results against their sources."""

from streamfuse.pipeline.scoring.scores import PartlyScoredError, Row, score_streams

__all__ = ["PartlyScoredError", "Row", "score_streams"]
