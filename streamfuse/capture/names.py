"""Which thermal file goes with which visible one, by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

_IR_WORDS = "ir|thermal|infrared|lwir|tir"
_VIS_WORDS = "vis|rgb|visible|vi"
IR_MARK = re.compile(rf"[-_. ](t|{_IR_WORDS})$|^({_IR_WORDS})[-_. ]", re.IGNORECASE)
VIS_MARK = re.compile(rf"[-_. ](w|v|{_VIS_WORDS})$|^({_VIS_WORDS})[-_. ]", re.IGNORECASE)
_SHOT = re.compile(
    r"(?P<prefix>.*?)(?:(?P<time>\d{14})_)?(?P<number>\d+)(?:_(?P<camera>[rtvwz])(?P<label>_.*)?)?"
)
_SHOT_SECONDS = 10
"""How far apart a drone's cameras may stamp one shot."""

Words = tuple[str | int, ...]


class Match(NamedTuple):
    """Files that go by one name. With more than one on a side, it is ambiguous."""

    ir: list[Path]
    vis: list[Path]


Kind = Callable[[Path], Hashable]
"""Only files for which it gives the same value can match."""


class _Shot(NamedTuple):
    """A name such as DJI_20250530121638_0003_T."""

    series: tuple[str, str]
    number: int
    camera: str
    seconds: float


def match_names(ir: Sequence[Path], vis: Sequence[Path], kind: Kind) -> list[Match]:
    """Match files by their stems, then without the marks of their cameras, then as drone shots."""
    matches: list[Match] = []
    for rule in (_namesakes, _unmarked_namesakes, _same_shots):
        matches += rule(ir, vis, kind)
        ir_taken = {path for match in matches for path in match.ir}
        vis_taken = {path for match in matches for path in match.vis}
        ir, vis = [p for p in ir if p not in ir_taken], [p for p in vis if p not in vis_taken]
    return matches


def match_loosely(ir: Sequence[Path], vis: Sequence[Path], kind: Kind) -> list[Match]:
    """For when no names match: leave out what all names of a side begin and end with."""
    ours, theirs = own_words(ir), own_words(vis)
    return [] if _count_apart(ours, theirs) else _grouped(ours, theirs, kind)


def is_named_thermal(path: Path) -> bool:
    shot = _shot(path)
    return bool(IR_MARK.search(path.stem) or (shot and shot.camera in ("t", "r")))


def is_named_visible(path: Path) -> bool:
    shot = _shot(path)
    return bool(VIS_MARK.search(path.stem) or (shot and shot.camera in ("v", "w", "z")))


def partners(ir: Sequence[Path], vis: Sequence[Path]) -> dict[Path, Path]:
    """The thermal partner of each visible image that has a sure one. Extensions settle ties."""
    found = {}
    for match in match_names(ir, vis, _any_kind) or match_loosely(ir, vis, _any_kind):
        is_plain = len(match.ir) == len(match.vis) == 1
        endings = [{path: path.suffix.lower() for path in side} for side in match]
        for one in [match] if is_plain else _grouped(endings[0], endings[1], _any_kind):
            if len(one.ir) == len(one.vis) == 1:
                found[one.vis[0]] = one.ir[0]
    return found


def folded(name: str) -> str:
    """The same for names that some file system takes for the same."""
    return normalize("NFC", name).casefold()


def unmarked(stem: str, mark: re.Pattern[str]) -> str:
    return mark.sub("", stem, count=1) or stem


def _any_kind(_: Path) -> None:
    return None


def _grouped(ir: Mapping[Path, Hashable], vis: Mapping[Path, Hashable], kind: Kind) -> list[Match]:
    groups: dict[Hashable, Match] = defaultdict(lambda: Match([], []))
    for side, names in enumerate((ir, vis)):
        for path, name in names.items():
            groups[name, kind(path)][side].append(path)
    return [match for match in groups.values() if all(match)]


def _namesakes(ir: Sequence[Path], vis: Sequence[Path], kind: Kind) -> list[Match]:
    return _grouped({p: folded(p.stem) for p in ir}, {p: folded(p.stem) for p in vis}, kind)


def _unmarked_namesakes(ir: Sequence[Path], vis: Sequence[Path], kind: Kind) -> list[Match]:
    ours = {path: folded(unmarked(path.stem, IR_MARK)) for path in ir}
    return _grouped(ours, {path: folded(unmarked(path.stem, VIS_MARK)) for path in vis}, kind)


def _same_shots(ir: Sequence[Path], vis: Sequence[Path], kind: Kind) -> list[Match]:
    """DJI's _T has the number of its _W or _V, or else _Z. An XT2's _R has the number before."""
    thermal = {path: shot for path in ir if (shot := _shot(path))}
    used = {(kind(path), shot.series, shot.number) for path, shot in thermal.items()}
    visible: dict[Hashable, dict[Path, _Shot]] = defaultdict(dict)
    for path in vis:
        if shot := _shot(path):
            visible[kind(path), shot.series, shot.number][path] = shot

    def taken_with(path: Path, cameras: tuple[str, ...], step: int = 0) -> tuple[Path, ...]:
        shot = thermal[path]
        key = kind(path), shot.series, shot.number
        wanted = *key[:2], shot.number + step
        if step and (key in visible or wanted in used):  # These cameras share no counter.
            return ()
        return tuple(
            other
            for other, its in visible.get(wanted, {}).items()
            if its.camera in cameras and abs(its.seconds - shot.seconds) <= _SHOT_SECONDS
        )

    groups: dict[tuple[Path, ...], list[Path]] = defaultdict(list)
    for path, shot in thermal.items():
        if shot.camera == "t":
            groups[taken_with(path, ("w", "v", "")) or taken_with(path, ("z",))].append(path)
        elif shot.camera == "r":
            groups[taken_with(path, ("",), step=1)].append(path)
    return [Match(paths, list(others)) for others, paths in groups.items() if others]


def _shot(path: Path) -> _Shot | None:
    found = _SHOT.fullmatch(folded(path.stem))
    if not found or (found["camera"] == "r" and found["prefix"] != "dji_"):  # a dashcam's rear
        return None
    with suppress(ValueError):
        time = datetime.strptime(found["time"], "%Y%m%d%H%M%S") if found["time"] else datetime.min
        series = found["prefix"], found["label"] or ""
        seconds = (time - datetime.min).total_seconds()
        return _Shot(series, int(found["number"]), found["camera"] or "", seconds)
    return None


def own_words(paths: Sequence[Path]) -> dict[Path, Words]:
    """Each name's words and numbers, without those that all the names begin and end with."""
    names = [_words(path.stem) for path in paths]
    if len(set(names)) < 2:
        return {}
    head = _shared_length(names)
    tail = _shared_length([name[head:][::-1] for name in names])
    return {path: name[head : len(name) - tail] for path, name in zip(paths, names, strict=True)}


def _words(stem: str) -> Words:
    found = re.findall(r"([0-9]+)|([^\W0-9_]+)", folded(stem))
    return tuple(word or int(number) for number, word in found)


def _shared_length(names: Sequence[Words]) -> int:
    return sum(1 for _ in takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False)))


def _count_apart(ir: Mapping[Path, Words], vis: Mapping[Path, Words]) -> bool:
    """Two whole series of one length, numbered from different starts such as 0 and 1."""
    starts = set()
    for names in (ir, vis):
        numbers = {name[0] for name in names.values() if len(name) == 1}
        whole = sorted(number for number in numbers if isinstance(number, int))
        if not whole or not len(ir) == len(vis) == len(whole) == whole[-1] - whole[0] + 1:
            return False
        starts.add(whole[0])
    return len(starts) > 1
