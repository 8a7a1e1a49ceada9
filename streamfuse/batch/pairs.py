"""The pairs among the files of two folders or patterns, or of one."""

import os
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from streamfuse.batch.media import Media, find_media, is_footage
from streamfuse.capture import names, open_source
from streamfuse.capture.images import is_table, natural_order
from streamfuse.errors import StreamfuseError


@dataclass(frozen=True)
class FilePair:
    ir: Path
    vis: Path
    """The same as `ir` for a file that holds both views."""
    name: str
    """The output's path within its folder. It gets the usual extension if it has none of ours."""


@dataclass
class Pairing:
    pairs: list[FilePair] = field(default_factory=list)
    leftovers: list[Path] = field(default_factory=list)
    """Files with no partner."""
    ambiguous: list[list[Path]] = field(default_factory=list)
    """Groups of files that could pair in more than one way. None of them is fused."""


def find_pairs(
    ir_dir: str | os.PathLike[str], vis_dir: str | os.PathLike[str] | None = None
) -> Pairing:
    """Pair the videos and stills of two folders or patterns, or of one, and of their subfolders."""
    vis_dir = ir_dir if vis_dir is None else vis_dir
    ours, theirs = find_media(ir_dir, vis_dir), find_media(vis_dir, ir_dir)
    ir, vis, shared = _sides(ours, theirs)
    # Beside a picture, a table is more likely a log than a thermal picture.
    tables, ir = list(filter(is_table, ir)), [path for path in ir if not is_table(path)]
    vis = [path for path in vis if not is_table(path)]
    subfolders = ours.subfolders | theirs.subfolders

    def kind(path: Path) -> object:
        return names.folded(str(subfolders[path])), is_footage(path)

    matches = names.match_names(ir, vis, kind)
    matches += names.match_names(tables, _unmatched(vis, matches), kind)
    whole = _holding_both_views([path for path in _unmatched(ir + vis, matches) if path in shared])
    alone = [names.Match([path], [path]) for path in whole]
    matches = matches or names.match_loosely(_unmatched(ir, alone), _unmatched(vis, alone), kind)
    matches += alone
    pairing = Pairing(leftovers=_unmatched(ir + vis, matches))
    for match in matches:
        if len(found := match.ir + match.vis) > 2:
            pairing.ambiguous.append(found)
        else:
            name = subfolders[found[1]] / _stem(*found)
            pairing.pairs.append(FilePair(found[0], found[1], str(name)))
    pairing.pairs.sort(key=lambda pair: natural_order(pair.name))
    return pairing


def output_stem(visible: Path) -> str:
    return names.unmarked(visible.stem, names.VIS_MARK)


def _stem(thermal: Path, visible: Path) -> PurePosixPath:
    is_namesake = names.folded(thermal.stem) == names.folded(visible.stem)
    return PurePosixPath(visible.stem if is_namesake else output_stem(visible))


def _sides(ours: Media, theirs: Media) -> tuple[list[Path], list[Path], set[Path]]:
    """The thermal files, the visible ones, and those of either that both inputs name."""
    ir, vis = ours.by_identity(), theirs.by_identity()
    both = ir.keys() & vis.keys()
    shared = {side[key] for side in (ir, vis) for key in both}
    has_own_ir, has_own_vis = len(ir) > len(both), len(vis) > len(both)
    for key in both:
        if has_own_ir == has_own_vis:
            is_thermal = names.is_named_thermal(ir[key]) or is_table(ir[key])
        else:  # as in 'card/*_T.JPG' card, where the narrower input claims its files
            is_thermal = has_own_vis
        del (vis if is_thermal else ir)[key]
    return list(ir.values()), list(vis.values()), shared


def _unmatched(paths: list[Path], matches: list[names.Match]) -> list[Path]:
    taken = {path for match in matches for side in match for path in side}
    return [path for path in paths if path not in taken]


def _holding_both_views(paths: list[Path]) -> list[Path]:
    """Among such files, one that cannot be read counts too, so that its failure is reported."""
    whole, unreadable = [], []
    for path in paths:
        if names.is_named_visible(path):
            continue
        try:
            if open_source(path, threads=1).holds_both_views:
                whole.append(path)
        except StreamfuseError:
            unreadable.append(path)
    return whole and whole + unreadable
