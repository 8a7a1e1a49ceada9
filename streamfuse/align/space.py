"""The mapping from infrared to visible pixels, found from the edges that both cameras see."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from streamfuse.align.fit import correct
from streamfuse.align.geometry import distance, magnification, project, resizing, side_of
from streamfuse.align.patches import Matches, PatchLayout, match_patches
from streamfuse.align.results import Mapping, confidence
from streamfuse.align.search import rough_mappings
from streamfuse.align.view import Scene

_CATCH = PatchLayout(side=200, patch=28, stride=24, radius=10)
_SETTLE = PatchLayout(side=277, patch=32, stride=32, radius=8)
_JUDGE = PatchLayout(side=277, patch=32, stride=16, radius=11)
_JUDGE_COARSE = PatchLayout(side=170, patch=24, stride=10, radius=9)
_LAYERS = PatchLayout(side=277, patch=32, stride=24, radius=28)
_SHARPEN = PatchLayout(side=500, patch=48, stride=36, radius=6)

_GUESSES = 12
_GUESSES_IF_CLEAR = 4
_CLEAR = 5.0
"""Evidence on the sparse patches of `_SETTLE` that chance comes nowhere near."""
_GLANCE = 1.6
"""Enough for one mapping named in advance, where a search has to beat the best of millions."""

_LEAST_EVIDENCE = 3.6
"""Five deviations above what the search finds in unrelated pictures, 1.85 ± 0.35."""
_LEAST_CONTRAST = 10.0
_LEAST_LEAD = 1.4
"""How many times a different mapping's evidence the best one must have."""
_MOST_SPREAD = 0.009
"""The largest standard error, as a share of the overlap's side: 5 px at 640×480."""
_MOST_SHARED = 0.3
"""The share of a mapping's votes that another may have too, and still be no rival."""
_DIFFERENT = 0.02
"""Mappings this share of the visible frame's side apart are rivals."""


class Fit(NamedTuple):
    homography: np.ndarray
    evidence: float = 0.0
    contrast: float = 0.0
    spread: float = np.inf


def find_mapping(scene: Scene) -> Mapping:
    """Search widely. Either camera may have the wider view.

    The answer is sure only if many patches agree on it, they fix it all over the overlap, and no
    different mapping, such as one a step further up a staircase, does nearly as well.
    """
    stretch = resizing(*(view.size for view in scene[0]))
    fits: list[Fit] = []
    for guess in [stretch, *rough_mappings(scene[:2], _GUESSES)]:
        fits.append(_catch(scene[:2], guess))
        if len(fits) > _GUESSES_IF_CLEAR and max(fit.evidence for fit in fits) > _CLEAR:
            break
    leader, *others = sorted(fits, key=lambda fit: -fit.evidence)
    close = [fit for fit in others if fit.evidence > leader.evidence / 2]
    rivals = [fit for fit in close if _differ(scene, leader, fit)]
    finalists = [refit(scene, fit.homography) for fit in [leader, *rivals[:2]]]
    best = max(finalists, key=lambda fit: fit.evidence)
    rivals = [fit for fit in finalists if _differ(scene, best, fit)]
    rival = max((fit.evidence for fit in rivals if not _is_parallax(scene, best, fit)), default=0)
    return _conclude(scene, best, best.evidence / max(rival, 1e-6) / _LEAST_LEAD)


def refine_mapping(scene: Scene, homography: np.ndarray) -> Mapping:
    """Improve a mapping that is already within a few percent."""
    return _conclude(scene, refit(scene, homography))


def refit(scene: Scene, homography: np.ndarray) -> Fit:
    return _judge(scene, _catch(scene, homography).homography)


def looks_registered(scene: Scene, *, within: float) -> bool:
    """Whether the frames plainly line up to `within` visible pixels. It takes a glance only.

    False means that a search is needed, not that they are apart.
    """
    sizes = ir_size, vis_size = scene[0][0].size, scene[0][1].size
    stretch = resizing(ir_size, vis_size)
    matches = match_patches(scene, stretch, _CATCH)
    if matches is None:
        return False
    found, _ = correct(matches, stretch, consensus=True)
    if distance(stretch, found, *sizes) > within:
        return False
    # What would settle a whole search needs no closer look.
    if _evidence(matches)[0] > _LEAST_EVIDENCE:
        return True
    return _evidence(match_patches(scene, found, _SETTLE))[0] > _GLANCE


def _differ(scene: Scene, first: Fit, second: Fit) -> bool:
    ir_size, vis_size = (view.size for view in scene[0])
    apart = distance(first.homography, second.homography, ir_size, vis_size)
    return apart > _DIFFERENT * side_of(vis_size)


def _is_parallax(scene: Scene, best: Fit, other: Fit) -> bool:
    """Whether the other mapping is merely that of things at another distance.

    Those are other patches. A step further up a staircase, the same patches match again.
    """
    matches = match_patches(scene, best.homography, _LAYERS)
    if matches is None:
        return False
    change = matches.to_grid @ other.homography @ np.linalg.inv(matches.to_grid @ best.homography)
    shifts = np.rint(project(change, matches.centres) - matches.centres).astype(int)
    if np.abs(shifts).max() >= matches.radius:
        return False
    votes = np.array([cv2.dilate(each, np.ones((3, 3))) for each in _votes(matches)])
    x, y = shifts.T + matches.radius
    ours, theirs = votes[:, matches.radius, matches.radius], votes[np.arange(len(x)), y, x]
    # Where the two mappings cross, a patch cannot choose between them.
    apart = np.hypot(*shifts.T) > 3
    return bool(np.minimum(ours, theirs)[apart].sum() < _MOST_SHARED * ours[apart].sum())


def _catch(scene: Scene, guess: np.ndarray) -> Fit:
    matches = match_patches(scene, guess, _CATCH)
    if matches is None:
        return Fit(guess)
    caught, _ = correct(matches, guess, consensus=True)
    matches = match_patches(scene, caught, _SETTLE)
    if matches is None:
        return Fit(guess)
    return Fit(correct(matches, caught)[0], *_evidence(matches))


def _judge(scene: Scene, homography: np.ndarray) -> Fit:
    for layout in (_SETTLE._replace(stride=24), _JUDGE):
        matches = match_patches(scene, homography, layout)
        if matches is None:
            return Fit(homography)
        homography, spread = correct(matches, homography)
    # Glare and blur leave only coarse edges, and chance seldom agrees with itself at two scales.
    coarse = match_patches(scene, homography, _JUDGE_COARSE)
    evidence, contrast = np.mean([_evidence(matches), _evidence(coarse)], axis=0)
    return Fit(homography, evidence, contrast, spread)


def _conclude(scene: Scene, fit: Fit, *margins: float) -> Mapping:
    trust = confidence(
        fit.evidence / _LEAST_EVIDENCE,
        fit.contrast / _LEAST_CONTRAST,
        _MOST_SPREAD / fit.spread,
        *margins,
    )
    error = fit.spread * side_of(scene[0][1].size)
    mapping = Mapping(trust, homography=fit.homography, error=error)
    if mapping.sure and _detail(scene, fit.homography) > 1.3 * _JUDGE.side:
        matches = match_patches(scene, fit.homography, _SHARPEN)
        if matches is not None:
            return replace(mapping, homography=correct(matches, fit.homography, tolerance=2.5)[0])
    return mapping


def _detail(scene: Scene, homography: np.ndarray) -> float:
    """Pixels along the overlap's side, in the view that holds fewer."""
    ir, vis = scene[0]
    zoom = magnification(homography, np.divide(ir.size, 2))
    return min(side_of(ir.size) * zoom, side_of(vis.size)) * min(ir.detail / zoom, vis.detail)


def _votes(matches: Matches) -> np.ndarray:
    """Each patch is scaled by its own scatter and votes only with what stands out.

    So a lone edge or a regular texture, which matches at many shifts, gains little.
    """
    centred = matches.surfaces - matches.surfaces.mean(axis=(1, 2), keepdims=True)
    return np.maximum(centred / (centred.std(axis=(1, 2), keepdims=True) + 1e-9) - 1.5, 0)


def _evidence(matches: Matches | None) -> tuple[float, float]:
    """How strongly the patches vote for no shift: in all, and against their other votes."""
    if matches is None:
        return 0.0, 0.0
    surfaces, radius = matches.surfaces, matches.radius
    votes = _votes(matches).mean(axis=0)
    elsewhere = votes[np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) > 3]
    here = float(votes[radius, radius])
    return here * len(surfaces) ** 0.5, float((here - elsewhere.mean()) / (elsewhere.std() + 1e-9))
