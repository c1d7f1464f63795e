"""Which files belong together, by their names. Each side is a folder, or a pattern such as `Set5/*_HR.png`.

`pair_check` then checks that a pair shows one image.
"""

import glob
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from upscale_audit.base.errors import InputError
from upscale_audit.imaging.images.folders import Inventory, image_id, inventory, listing, portable, sort_out

FilesByName: TypeAlias = dict[str, list[Path]]  # a name in lower case -> the files that have it

# How upscalers and data sets start an ending: `_HR`, `-4x`, ` (copy)`, `x4`. A bare number names another image.
MARKED = re.compile(r"[-_. ]+\(?\d*[^\W\d_]|x\d")


@dataclass(frozen=True)
class Pairing:
    paired: dict[str, tuple[Path, ...]]  # image id -> the original, then its counterpart on each other side
    rules: list[str]  # for each other side, how its names follow from the originals'
    missing: list[str]  # files whose image is not on every side
    strays: list[str]  # counterparts that lack an original
    ambiguous: list[str]
    left_out: Inventory
    lacking: list[str] = field(default_factory=list)  # for each original that lacks a counterpart, the side without it

    @property
    def unpaired(self) -> list[str]:
        return self.missing + self.strays

    @property
    def remarks(self) -> list[str]:
        """What a command prints before it starts work."""
        remarks = [*self.rules, *self.left_out.remarks]
        if self.unpaired:
            remarks.append(listing("Left out, since they have no counterpart", self.unpaired))
        return remarks


@dataclass(frozen=True)
class Rule:
    """`NAME + ending` is the counterpart of `NAME + original_ending`."""

    original_ending: str
    ending: str
    links: dict[str, str] = field(default_factory=dict)  # an original's name -> its counterpart's

    @property
    def exact(self) -> bool:
        return not self.original_ending and not self.ending


@dataclass(frozen=True)
class ImageSet:
    source: Path
    ids: dict[Path, str]
    found: Inventory

    @property
    def names(self) -> FilesByName:
        names: FilesByName = defaultdict(list)
        for path, name in self.ids.items():
            names[name.casefold()].append(path)
        return dict(names)

    def shape(self, name: str, ending: str) -> str:
        """The side as a pattern, with `ending` spelt as it is in the file that has this name."""
        spelt = self.ids[self.names[name][0]][-len(ending) :] if ending else ""
        if not _is_pattern(self.source):
            return str(self.source / f"NAME{spelt}.*")
        return str(self.source).replace("*", f"NAME{spelt}")


def pair(originals: Path, *others: Path) -> Pairing:
    """The one way to pair. It refuses names that are ambiguous, that match nothing, or that are the same files."""
    pairing = pair_folders(originals, *others)
    if pairing.ambiguous:
        raise InputError(listing("some images cannot be paired", pairing.ambiguous))
    if not pairing.paired:
        heading = "no names match; a quoted pattern such as 'out/*_x4.png' says which part is the name. Unpaired"
        raise InputError("\n".join([listing(heading, pairing.unpaired), *pairing.left_out.remarks]))
    for paths in pairing.paired.values():
        check_distinct(paths)
    return pairing


def pair_folders(originals: Path, *others: Path) -> Pairing:
    """Pair the files as `pair` does, but report what it would refuse."""
    sides = _apart([_side(originals, originals=True), *(_side(other, originals=False) for other in others)])
    first = sides[0]
    pairing = Pairing({}, [], [], [], [], _left_out(sides))
    columns = [first.names]
    for side in sides[1:]:
        columns.append(_link_side(first, side, pairing))
    for name in columns[0]:
        _add_image(sides, [column.get(name, []) for column in columns], pairing)
    return pairing


def _link_side(originals: ImageSet, side: ImageSet, pairing: Pairing) -> FilesByName:
    """Return a side's files by their originals' names, and note its rule and its stray files in `pairing`."""
    names = side.names
    rule, *rivals = _best_rules(originals.names, names)
    is_explicit = rule.exact and _is_pattern(side.source)  # A pattern has said which part is the name.
    if rivals and not is_explicit:
        shapes = " and ".join(_describe(originals, side, each)[1] for each in (rule, *rivals[:2]))
        advice = "pick one with a quoted pattern"
        pairing.ambiguous.append(f"{shapes}: are ambiguous, since each fits the originals; {advice}")
    if rule.links:
        pairing.rules.append("Pairing {} with {}".format(*_describe(originals, side, rule)))
    taken = set(rule.links.values())
    for name, paths in names.items():
        if name not in taken:
            pairing.strays.extend(f"{path}: has no original in {originals.source}" for path in paths)
    return {name: names[counterpart] for name, counterpart in rule.links.items()}


def _add_image(sides: list[ImageSet], found: list[list[Path]], pairing: Pairing) -> None:
    """Add one image to `pairing`, as paired, ambiguous or missing. `found` holds its files on each side."""
    image = sides[0].ids[found[0][0]]
    clash = next((paths for paths in found if len(paths) > 1), None)
    if clash:
        pairing.ambiguous.append(f"{' and '.join(map(str, clash))}: are ambiguous, since they name the same image")
    elif [] in found:
        short = sides[found.index([])].source
        pairing.missing.extend(f"{paths[0]}: has no counterpart in {short}" for paths in found if paths)
        pairing.lacking.append(f"{short}: has no output for {image}")
    else:
        pairing.paired[image] = tuple(paths[0] for paths in found)


def _left_out(sides: list[ImageSet]) -> Inventory:
    used, passed_over, ours = set[Path](), set[Path](), set[Path]()
    for side in sides:
        used.update(side.ids)
        passed_over.update(side.found.passed_over)
        ours.update(side.found.ours)
    return Inventory([], sorted(passed_over), sorted(ours - used))


def _is_pattern(source: Path) -> bool:
    return "*" in str(source) and not os.path.isdir(source)  # noqa: PTH112 (Path's raises for too long a name)


def _side(source: Path, *, originals: bool) -> ImageSet:
    if not _is_pattern(source):
        found = inventory(source, originals=originals)
        return ImageSet(source, {path: image_id(path, source) for path in found.files}, found)
    if str(source).count("*") > 1:
        raise InputError(f"{source}: a pattern has one *, which stands for the image's name")
    # The shell leaves a quoted ~ alone.
    before, after = os.path.expanduser(source).split("*")  # noqa: PTH111 (Path's raises where ~ starts no user's name)
    matches = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207 (Path's takes no absolute one)
    found = sort_out(path for path in map(Path, matches) if not path.is_dir())
    ids = {}
    for path in found.files:
        name = str(path).removeprefix(before).removesuffix(after)
        ids[path] = portable(name) if after else image_id(Path(name), Path())
    return ImageSet(source, ids, found)


def _apart(sides: list[ImageSet]) -> list[ImageSet]:
    """A side gives up the files of another that lies within it, as Upscayl's output folder does in its input folder."""
    real = {folder: folder.resolve() for folder in {path.parent for side in sides for path in side.ids}}
    places = [{real[path.parent] / path.name: path for path in side.ids} for side in sides]
    apart = []
    for side, own in zip(sides, places, strict=True):
        ids = dict(side.ids)
        for other in places:
            if other.keys() < own.keys():
                for place in other:
                    ids.pop(own[place], None)
        if not ids:
            raise InputError("\n".join([f"{side.source}: holds no images", *side.found.remarks]))
        apart.append(ImageSet(side.source, ids, side.found))
    return apart


def _best_rules(originals: FilesByName, counterparts: FilesByName) -> list[Rule]:
    """The rule that pairs the most, then any that leave it in doubt."""
    rules = _rules(originals, counterparts)
    rules.sort(key=lambda rule: (-len(rule.links), len(rule.original_ending), len(rule.ending), rule.ending))
    if not rules:
        return [Rule("", "")]
    best = rules[0]
    taken = set(best.links.values())
    rivals = []
    for rule in rules[1:]:
        if taken.issuperset(rule.links.values()):
            continue
        if not best.exact or rule.links.keys() == best.links.keys():
            rivals.append(rule)
            taken.update(rule.links.values())
    return [best, *rivals]


def _rules(originals: FilesByName, counterparts: FilesByName) -> list[Rule]:
    """Every rule that pairs something, and whose endings are not one file's own."""
    original_endings = _shared_endings(originals)
    counts = Counter(ending for name in counterparts for ending in _endings(name))
    rules: dict[tuple[str, str], Rule] = {}
    for name in counterparts:
        for ending in ["", *_endings(name)]:
            stem = name.removesuffix(ending)
            is_alone = len(counterparts) == 1 or stem in counterparts
            is_own_ending = ending and counts[ending] == 1
            if is_own_ending and not (is_alone and MARKED.match(ending)):
                continue
            for original_ending in original_endings:
                if (original := stem + original_ending) in originals:
                    rule = rules.setdefault((original_ending, ending), Rule(original_ending, ending))
                    rule.links[original] = name
    return list(rules.values())


def _shared_endings(originals: FilesByName) -> list[str]:
    """No ending, then those such as `_HR` that most of the originals have."""
    counts = Counter(ending for name in originals for ending in _endings(name) if MARKED.match(ending))
    return ["", *(ending for ending, count in counts.items() if count > len(originals) / 2)]


def _endings(name: str) -> list[str]:
    """Each end of the file's own name that splits no number."""
    stem = name.rpartition("/")[2]
    return [stem[cut:] for cut in range(1, len(stem)) if not stem[cut - 1 : cut + 1].isdigit()]


def _describe(originals: ImageSet, counterparts: ImageSet, rule: Rule) -> tuple[str, str]:
    original, counterpart = next(iter(rule.links.items()))
    return originals.shape(original, rule.original_ending), counterparts.shape(counterpart, rule.ending)


def check_distinct(paths: tuple[Path, ...]) -> None:
    present = [path for path in paths if path.exists()]  # The reader names a broken link.
    for number, path in enumerate(present):
        for other in present[:number]:
            if path.samefile(other):
                raise InputError(f"{other} and {path}: are the same file; each side needs files of its own")
