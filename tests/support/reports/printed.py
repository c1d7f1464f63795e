"""Integer tables that would print as the publications' figures do."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product, takewhile

import duckdb

from upscale_audit.claims.check import Check
from upscale_audit.claims.rules.figures import Figure, Span
from upscale_audit.imaging.blocks.masking import Confusion
from upscale_audit.imaging.blocks.queries import Row, row

RATES = ("accuracy_pct", "recall_masking_pct", "recall_non_masking_pct")


def table_2(check: Check, model: str, name: str) -> Figure:
    return check.printed(name, of=f"masking.confusion.{model}")


def implied_masking_share(check: Check, model: str) -> Span:
    """Accuracy is the mean of the two recalls, weighted by the classes' shares. This solves for the weight."""
    accuracy, masking, other = (table_2(check, model, name) for name in RATES)
    return (accuracy - other) / (masking - other)


def counts_giving(share: Span, total: int) -> range:
    """Every k for which k / total lies in `share`."""
    return range(max(0, math.ceil(share.low * total)), min(total, math.floor(share.high * total)) + 1)


def find_matrix(check: Check, model: str) -> Confusion | None:
    """Exhaustive: None means that no integer matrix gives Table 2's digits."""
    total = int(check.printed("n_total", of="masking.domain-share"))
    accuracy, masking, other = (table_2(check, model, name) / 100 for name in RATES)
    right = counts_giving(accuracy, total)
    for positives in counts_giving(implied_masking_share(check, model), total):
        tps, tns = counts_giving(masking, positives), counts_giving(other, total - positives)
        if right and tps and tns and (hits := max(right[0], tps[0] + tns[0])) <= min(right[-1], tps[-1] + tns[-1]):
            tp = min(tps[-1], hits - tns[0])
            return Confusion(tp, positives - tp, total - positives - (hits - tp), hits - tp)
    return None


def query_matrix(matrix: Confusion, sigma_stat: float, domain: float) -> Row:
    """Our Table 2 query over a view with one row for every block that the matrix counts."""
    low, high = sigma_stat / 2, (sigma_stat + domain) / 2
    cells = ((matrix.tp, low, low), (matrix.fn, low, high), (matrix.fp, high, low), (matrix.tn, high, high))
    with duckdb.connect() as connection:
        for number, (count, truth, seen) in enumerate(cells):
            connection.execute(f"SET VARIABLE cell{number} = ?", [{"n": count, "gt": truth, "notta": 255 * seen}])
        query = " UNION ALL ".join(
            f"SELECT getvariable('cell{number}').gt AS sigma_gt, getvariable('cell{number}').notta "
            f"AS comp_contrast_notta FROM range(getvariable('cell{number}').n)"
            for number in range(len(cells))
        )
        connection.execute(f"CREATE VIEW blocks AS {query}")
        return row(connection, "masking/confusion", sigma_stat=sigma_stat, domain=domain)


def class_counts(total: int, overall: Figure, by_class: Sequence[Figure], spread: int) -> list[tuple[int, int]]:
    """(right, size) for the three most nearly equal classes that give the printed accuracies, or [] if none do."""
    near = range(max(1, total // 3 - spread), total // 3 + spread + 1)
    splits = sorted(((a, b, total - a - b) for a in near for b in near), key=lambda sizes: max(sizes) - min(sizes))
    for sizes in takewhile(lambda sizes: max(sizes) - min(sizes) <= spread, splits):
        for rights in product(*map(counts_giving, by_class, sizes)):
            if Fraction(sum(rights), total) in overall:
                return list(zip(rights, sizes, strict=True))
    return []
