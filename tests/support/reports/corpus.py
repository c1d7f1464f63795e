"""A folder of originals and one of reconstructions, measured image by image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import cache_folder, fingerprint, sha256
from upscale_audit.blocks import sums
from upscale_audit.blocks.build import build_pairs
from upscale_audit.blocks.database import open_database, sql
from upscale_audit.blocks.masking.scores import Confusion
from upscale_audit.blocks.queries import Row, row, rows
from upscale_audit.claims.sampling import Estimate, Share, bootstrap
from upscale_audit.images import decode, likeness, partners, read
from upscale_audit.images.folders import image_id, scan
from upscale_audit.images.pairing import pair
from upscale_audit.images.read import Pixels, read_grey


@dataclass(frozen=True)
class PerImage:
    """The columns of sql/ours/per_image.sql, at one σ_stat."""

    columns: dict[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def only(self, image_ids: Sequence[str]) -> "PerImage":
        keep = np.isin(self["image_id"], image_ids)
        return PerImage({name: column[keep] for name, column in self.columns.items()})

    @property
    def cells(self) -> NDArray[Any]:
        return np.column_stack([self[cell] for cell in ("tp", "fn", "fp", "tn")])

    @property
    def ties_pct(self) -> Share:
        return Share.of(self["ties"], self["n"] - self["black"]) * 100

    @property
    def accuracy_pct(self) -> Share:
        return Share.of(self["tp"] + self["tn"], self["n"] - self["beyond"]) * 100

    @property
    def recall_masking_pct(self) -> Share:
        return Share.of(self["tp"], self["tp"] + self["fn"]) * 100

    @property
    def recall_non_masking_pct(self) -> Share:
        return Share.of(self["tn"], self["fp"] + self["tn"]) * 100

    @property
    def masking_pct(self) -> Share:
        """Also the accuracy of always answering "masking"."""
        return Share.of(self["tp"] + self["fn"], self["n"] - self["beyond"]) * 100

    def correlation(self, name: str) -> Estimate:
        inside, outside = self["moments_inside"], self["moments_outside"]
        regions = {"corr_overall": inside + outside, "corr_masking_region": inside, "corr_non_masking": outside}
        return bootstrap(regions[name], pearson)


def score(cells: NDArray[Any], name: str) -> Estimate:
    """Any property of Confusion, from each image's matrix."""
    return bootstrap(cells, lambda total: getattr(Confusion(*total), name))


def pearson(total: NDArray[Any]) -> Any:
    n, x, y, xx, yy, xy = total
    var_x, var_y = n * xx - x * x, n * yy - y * y
    varies = (var_x > 1e-12 * n * xx) & (var_y > 1e-12 * n * yy)  # A constant leaves only rounding error.
    return np.where(varies, (n * xy - x * y) / np.sqrt(var_x * var_y), np.nan)


@dataclass(frozen=True, eq=False)
class Corpus:
    originals: Path
    reconstructions: Path
    image_ids: frozenset[str] | None = None  # to use only these
    _per_image: dict[float, PerImage] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> dict[str, tuple[Path, ...]]:
        """A repeated original is not independent evidence, so only its first copy counts."""
        found: dict[str, tuple[Path, ...]]
        if self.originals == self.reconstructions:  # for the claims that need no upscaler
            files = scan(self.originals, originals=True).files
            found = {image_id(path, self.originals): (path, path) for path in files}
        else:
            found = pair(self.originals, self.reconstructions).paired
        first = {sha256(paths[0]): name for name, paths in reversed(found.items())}
        names = [name for name in sorted(first.values()) if self.image_ids is None or name in self.image_ids]
        return {name: found[name] for name in names}

    @property
    def original_pictures(self) -> Iterator[Pixels]:
        return (_eight_bit(paths[0]) for paths in self.pairs.values())

    @cached_property
    def checksum(self) -> str:
        return fingerprint(*(" ".join([name, *map(sha256, paths)]) for name, paths in self.pairs.items()))

    @cached_property
    def database(self) -> Path:
        """Cached by the inputs, and by the code that turns them into a database."""
        code = [sha256(Path(str(module.__file__))) for module in (decode, read, partners, likeness, sums)]
        key = fingerprint(self.checksum, sql("schema/tables"), sql("schema/blocks"), *code)
        path = cache_folder() / "databases" / f"{key}.duckdb"
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # xdist's workers share the cache.
            if not path.exists():
                draft = path.with_suffix(".unfinished")
                built = build_pairs(self.pairs, draft)
                cropped = [f"{self.pairs[name][1]}: is smaller than its original" for name in built.cropped]
                # The checks set whole pictures side by side, and no option admits wrong ones as evidence.
                problems = [problem.removesuffix(partners.way_out()) for problem in built.problems] + cropped
                if problems:
                    raise InputError("\n".join(problems))
                draft.replace(path)
        return path

    def rows(self, query: str, **parameters: object) -> list[Row]:
        with open_database(self.database) as opened:
            return rows(opened.connection, query, **parameters)

    def row(self, query: str, **parameters: object) -> Row:
        with open_database(self.database) as opened:
            return row(opened.connection, query, **parameters)

    def per_image(self, sigma_stat: float = 0) -> PerImage:
        if sigma_stat not in self._per_image:
            found = self.rows("ours/per_image", sigma_stat=sigma_stat)
            columns = {name: np.array([one[name] for one in found]) for name in found[0]}
            for name in ("moments_inside", "moments_outside"):  # SQL's sum of no rows is NULL.
                columns[name] = np.nan_to_num(columns[name].astype(float))
            self._per_image[sigma_stat] = PerImage(columns)
        return self._per_image[sigma_stat]

    def columns(self, *names: str) -> Iterator[tuple[dict[str, NDArray[Any]], Pixels, Pixels]]:
        """For each image: its blocks' columns in reading order, and the two pictures."""
        query = f'SELECT {", ".join(names)} FROM blocks WHERE image_id = ? ORDER BY "row", col'
        with open_database(self.database) as opened:
            for name, (x, y) in zip(self.pairs, self.pictures(), strict=True):
                found = opened.connection.execute(query, [name]).fetchnumpy()
                yield {key: np.asarray(value) for key, value in found.items()}, x, y

    def pictures(self) -> Iterator[tuple[Pixels, Pixels]]:
        for original, restored in self.pairs.values():
            yield _eight_bit(original), _eight_bit(restored)


def _eight_bit(path: Path) -> Pixels:
    picture = read_grey(path)
    if picture.peak != 255:
        raise InputError(f"{path}: the reports' claims are about 8-bit images, and this one is deeper")
    return picture.pixels
