"""The counts and sums that one X-ray gives: a row of a record. After a change here, record them again."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tests.support.reports.oracle import ARITHMETICS, FLOAT32, NUMPY, Arithmetic, float_terms, ssim_terms
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.blocks.database import Connection, schema
from upscale_audit.imaging.blocks.masking import MASKING, Masking, resolve_sigma_stat
from upscale_audit.imaging.blocks.queries import row
from upscale_audit.imaging.blocks.terms import Sums, block_sums, cut, terms_from_sums
from upscale_audit.imaging.images.models import MODELS
from upscale_audit.imaging.images.read import Pixels, read_grey
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
from upscale_audit.resources import resource

Row = dict[str, float]

RESIZES = {"as Upscayl does": "upscayl", "with Lanczos": "lanczos"}
MASKINGS = {one.name: one for one in (MASKING, *map(Masking, (0.8, 0.95, 0.9, 0.9), (0.5, 0.5, 0.3, 0.7)))}
CELLS = ("tp", "fn", "fp", "tn")
MOMENTS = ("x", "y", "xx", "yy", "xy")
SUM_COLUMNS = ("sum_gt", "squares_gt", "sum_notta", "squares_notta", "products_notta")
NARROW_SIGMA = 0.012  # a threshold far below the published ones
NEAR_TIE = 8  # Sums further apart than this, in grey levels, give an L below 1 even in float32.
STEP = 2.0**-52
COPY_EVERY = 16  # blocks, which is enough to meet each kind of rounding
DARK_LEVELS = range(1, 26)  # the darkest tenth
# As sums of 64 pixels: the ten commonest other means on the first 64 X-rays, and white.
RIVAL_SUMS = (1, 2, 3, 8, 48, 240, 638, 639, 641, 13381, 64 * 255)


@cache
def bundled(name: str) -> Pixels:
    return read_grey(resource(f"fixtures/images/radiographs/{name}.png")).pixels


def bicubic(original: Pixels, reduce: int = 2) -> Pixels:
    """The rival of an upscaler: the same input, enlarged with a plain kernel."""
    return Pipeline(Upscaler("bicubic"), reduce=reduce)(original)


def measure_original(original: Pixels) -> Row:
    with _blocks_view(pair_sums(original, original)) as connection:
        by_model = {model: _per_image(connection, resolve_sigma_stat(model)) for model in MODELS}
    found = {key: by_model["standard"][key] for key in ("n", "black", "beyond")}
    found |= {f"masking.{model}": table["tp"] + table["fn"] for model, table in by_model.items()}
    found |= _ties_before_rounding(original)

    pixels = cut(original).reshape(-1, 64)
    pixels = pixels[pixels.any(axis=1)]
    uniform = np.bincount(pixels[np.ptp(pixels, axis=1) == 0, 0], minlength=256)
    found |= {f"uniform.{level}": uniform[level] for level in DARK_LEVELS}
    blocks, sums = pixels / 255, pixels.sum(axis=1)
    for arithmetic in ARITHMETICS.values():
        found |= under(arithmetic.key, stored_values(blocks, sums, arithmetic))
    for arithmetic in (*ARITHMETICS.values(), FLOAT32):
        found |= under(arithmetic.key, against_copies(blocks[::COPY_EVERY], arithmetic))
    return found


def measure_restored(original: Pixels, restored: Mapping[str, Pixels], sigma_stat: float) -> Row:
    """Measure one X-ray. `restored` has an image for each available resize. The rivals need only the original."""
    found: Row = {}
    for resize, picture in restored.items():
        sums = pair_sums(original, picture)
        found |= under(resize, tables(sums, sigma_stat))
        found |= under(resize, _masked(sums, sigma_stat))
        found |= under(resize, count_ties(original, picture, sums, [*ARITHMETICS.values(), FLOAT32]))

    plain = bicubic(original)
    sums = pair_sums(original, plain)
    found |= under("bicubic", tables(sums, sigma_stat))
    found |= under("bicubic", count_ties(original, plain, sums, [NUMPY]))

    # No check reads these columns, but the records have them, and most rows cannot be measured again.
    stranger = np.asarray(Image.fromarray(bundled("chest")).resize(original.shape[::-1]))
    table = tables(pair_sums(original, stranger), sigma_stat)
    return found | under("stranger", {cell: table[cell] for cell in CELLS})


def against_copies(blocks: NDArray[Any], arithmetic: Arithmetic) -> Row:
    """Count the floating-point errors in blocks that are scored against themselves."""
    luminance, contrast, structure = ssim_terms(float_terms(blocks, blocks, arithmetic))
    ssim = luminance * contrast * structure
    high, low = np.maximum(contrast, structure), np.minimum(contrast, structure)
    exception = (ssim == 1) & ((luminance != 1) | (high != 1) | (low != 1))
    one_step_each_way = (high == 1 + STEP) & (low == 1 - STEP)
    return {
        "copies_below_one": np.sum(ssim < 1),
        "exceptions": np.sum(exception),
        "other_exceptions": np.sum(exception & ~one_step_each_way),
        "further_above": np.sum(high > 1 + STEP),
    }


def under(prefix: str, found: Row) -> Row:
    return {f"{prefix}.{key}": value for key, value in found.items()}


def pair_sums(original: Pixels, restored: Pixels) -> Sums:
    return block_sums([read_grey(original), read_grey(restored)])[0]


@cache
def _memory() -> Connection:
    return duckdb.connect(config={"threads": 1})


@contextmanager
def _blocks_view(sums: Sums) -> Iterator[Connection]:
    """One image's blocks, through the same views as a database that `build` made."""
    rows, columns = np.indices(sums.shape[1:]).reshape(2, -1)
    table = {"image": np.zeros_like(rows), "row": rows, "col": columns, "peak": np.full_like(rows, 255)}
    table |= dict(zip(SUM_COLUMNS, sums.reshape(len(sums), -1), strict=True))
    with _memory().cursor() as connection:
        connection.register("block_sums", table)
        connection.execute("CREATE TEMP VIEW images AS SELECT 0 AS image, '' AS image_id")
        connection.execute(schema("blocks", tta=False).replace("CREATE VIEW", "CREATE TEMP VIEW"))
        yield connection


def _per_image(connection: Connection, sigma_stat: float) -> Row:
    found = row(connection, "ours/per_image", sigma_stat=sigma_stat)
    del found["image_id"]
    for region in ("inside", "outside"):
        _, *moments = found.pop(f"moments_{region}")
        # SQL's sum of no rows is NULL. Seven digits keep a record small, and a correlation right to four.
        found |= {f"{region}.{name}": float(f"{value or 0:.7g}") for name, value in zip(MOMENTS, moments, strict=True)}
    return found


def tables(sums: Sums, sigma_stat: float) -> Row:
    with _blocks_view(sums) as connection:
        return _per_image(connection, sigma_stat)


def masked_key(masking: Masking) -> str:
    return f"masked.{masking.min_structure}.{masking.max_rho}"


def _masked(sums: Sums, sigma_stat: float) -> Row:
    terms = terms_from_sums(sums, 255)
    region, narrow = terms.sigma_gt <= sigma_stat, terms.sigma_gt <= NARROW_SIGMA
    found = {"narrow": np.sum(narrow)}
    for masking in MASKINGS.values():
        masked = masking.holds(terms.structure, terms.rho, terms.sigma_gt, terms.sigma_notta)
        places = {"in_region": region, "elsewhere": ~region} | ({"in_narrow": narrow} if masking is MASKING else {})
        found |= under(masked_key(masking), {name: np.sum(masked & place) for name, place in places.items()})
    return found


def count_ties(original: Pixels, restored: Pixels, sums: Sums, arithmetics: Iterable[Arithmetic]) -> Row:
    """What the report's search for L = 1.0 finds in floating point, against the blocks whose means are equal."""
    sum_x, _, sum_y, *_ = sums
    near = (sum_x > 0) & (abs(sum_x - sum_y) <= NEAR_TIE)
    x, y = cut(original)[near], cut(restored)[near]
    equal_means, identical = sum_x[near] == sum_y[near], (x == y).all(axis=1)
    counts: Row = {}
    for arithmetic in arithmetics:
        luminance, contrast, structure = ssim_terms(float_terms(x / 255, y / 255, arithmetic))
        found, ssim = luminance == 1, luminance * contrast * structure
        kinds = {"missed": equal_means & ~found, "false": found & ~equal_means}
        if arithmetic is not FLOAT32:
            below_one = found & (ssim < 1)
            kinds |= {"found": found, "other_pixels": found & ~identical, "below_one": below_one}
            kinds |= {"identical_below_one": below_one & identical}
        if arithmetic is NUMPY:
            counts["lowest_ssim"] = round(float(ssim[found].min(initial=1)), 4)
        counts |= under(arithmetic.key, {name: np.sum(kind) for name, kind in kinds.items()})
    return counts


def _ties_before_rounding(original: Pixels) -> Row:
    """Count the ties of a plain enlargement, since the networks' outputs are kept only in 8 bits."""
    height, width = original.shape
    small = Image.fromarray(original).resize((width // 2, height // 2), Image.Resampling.BICUBIC).convert("F")
    unrounded = np.asarray(small.resize((width, height), Image.Resampling.BICUBIC)).clip(0, 255)
    other_kernel = np.asarray(small.resize((width, height), Image.Resampling.LANCZOS)).clip(0, 255)
    pictures = {"unrounded": unrounded, "rounded": np.rint(unrounded), "other_kernel": np.rint(other_kernel)}
    mean_x = cut(original).sum(axis=2) / (64 * 255)
    found = {}
    for name, picture in pictures.items():
        mean_y = cut(picture).sum(axis=2, dtype=np.float64) / (64 * 255)
        tied = formulas.luminance(mean_x, mean_y, float(formulas.C1)) == 1
        found[f"{name}.ties"] = np.sum(tied & (mean_x > 0))
    return found


def stored_values(blocks: NDArray[Any], sums: NDArray[Any], arithmetic: Arithmetic) -> Row:
    """How many different floats the means and deviations are, and how many blocks share some of the means."""
    means, first, counts = np.unique(arithmetic.mean(blocks), return_index=True, return_counts=True)
    sigmas = np.sqrt(arithmetic.comoment(blocks, blocks).clip(0))
    found = {"distinct_means": len(means), "distinct_sigmas": len(np.unique(sigmas))}
    sharing = np.zeros(64 * 255 + 1, int)  # for each true mean, the blocks that share its commonest float
    np.maximum.at(sharing, sums[first], counts)
    found |= {f"level.{level}": sharing[64 * level] for level in DARK_LEVELS}
    return found | {f"rival.{total}": sharing[total] for total in RIVAL_SUMS}
