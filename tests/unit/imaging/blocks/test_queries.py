"""Every query against NumPy, on a table that has blocks on each of the queries' boundaries."""

from collections import Counter

import duckdb
import numpy as np
import pytest

from upscale_audit.imaging.blocks.queries import row, rows

STEP, STAT = 2.0**-52, 0.075


@pytest.fixture(scope="module")
def table():
    rng, count = np.random.default_rng(0), 6000

    def column(low, high, *edges):
        return np.where(rng.random(count) < 0.7, rng.choice(edges, count), rng.uniform(low, high, count))

    sigma = column(0, 0.2, 0, 1e-6, STAT, 0.16, 0.11)
    return {
        "image_id": rng.choice(["a", "b", "c"], count),
        "row": np.arange(count) // 100,
        "col": np.arange(count) % 100,
        "mu_gt": column(0, 1, 0, 1e-6, 1 / 255, 2 / 255, 2 / 255),
        "sigma_gt": sigma,
        "ssim_l_notta": column(0.5, 1, 1),
        "ssim_c_notta": column(0.5, 1, 1, 1 + STEP, 1 - STEP),
        "ssim_s_notta": column(-1, 1, 1, 1 + STEP, 1 - STEP),
        "comp_contrast_gt": 255 * (sigma + np.where(sigma == 0, rng.choice([0, 1e-4], count), column(0, 3e-4, 0))),
        "comp_contrast_notta": 255 * np.where(rng.random(count) < 0.2, STAT, abs(sigma + rng.normal(0, 0.03, count))),
    }


@pytest.fixture(scope="module")
def connection(table):
    with duckdb.connect() as connection:
        connection.register("blocks", table)
        yield connection


class Oracle:
    def __init__(self, table):
        self.table, self.mu, self.x = table, table["mu_gt"], table["sigma_gt"]
        self.y = table["comp_contrast_notta"] / 255
        self.terms = np.array([table[f"ssim_{term}_notta"] for term in "lcs"])
        self.ssim, self.lit, self.domain = self.terms.prod(axis=0), self.mu > 1e-6, self.x <= 0.16
        self.tied = self.lit & (self.terms[0] == 1)

    def ties(self):
        means = self.mu[self.tied]
        return [len(means), round(100 * len(means) / self.lit.sum(), 4), means.max(), means.min()]

    def tie_content(self):
        ssim = self.ssim[self.tied]
        return [round(100 * (ssim == 1).mean(), 4), round(100 * (ssim < 1).mean(), 4), ssim.min()]

    def distinct_means(self):
        count = len(set(self.mu[self.lit]))
        return [self.lit.sum(), count, round(self.lit.sum() / count, 2)]

    def distinct_sigmas(self):
        values = self.x[self.x > 1e-6]
        return [len(set(values)), round(len(values) / len(set(values)), 2)]

    def black_blocks(self):
        return [(~self.lit).sum(), (self.terms[0][~self.lit] == 1).sum()]

    def joint_identity(self):
        each, product = (self.terms == 1).all(axis=0), self.ssim == 1
        return [each.sum(), product.sum(), (product & ~each).sum(), (each & ~product).sum()]

    def exceptions(self):
        return [sum(first == 1 and set(rest) == {1 + STEP, 1 - STEP} for first, *rest in self.terms.T), STEP]

    def block_count(self):
        return [len(self.mu)]

    def sanity(self):
        gap = abs(self.table["comp_contrast_gt"] / 255 - self.x)[self.domain]
        return [len(gap), round(gap.mean(), 8), round(gap.max(), 8), (gap > 1e-4).sum()]

    def correlations(self):
        regions = self.domain, self.x <= STAT, self.domain & (self.x > STAT)
        return [round(np.corrcoef(self.x[region], self.y[region])[0, 1], 4) for region in regions]

    def cells(self, where=True):
        count = Counter(zip(*(v[self.domain & where] <= STAT for v in (self.x, self.y)), strict=True))
        return [count[True, True], count[True, False], count[False, True], count[False, False]]

    def confusion(self):
        tp, fn, fp, tn = self.cells()
        rates = (tp + tn) / self.domain.sum(), tp / (tp + fn), tn / (fp + tn)
        return [self.domain.sum(), tp + fn, fp + tn, tp, fn, fp, tn, *(round(100 * rate, 4) for rate in rates)]


LUMINANCE = ["ties", "tie_content", "distinct_means", "distinct_sigmas", "black_blocks", "joint_identity", "exceptions"]
MASKING = ["block_count", "sanity", "correlations", "confusion"]


@pytest.mark.parametrize("query", [f"luminance/{name}" for name in LUMINANCE] + [f"masking/{name}" for name in MASKING])
def test_one_row_queries(table, connection, query):
    expected = getattr(Oracle(table), query.split("/")[1])()
    assert list(row(connection, query, sigma_stat=STAT).values()) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("query", ["luminance/worst_ties", "ours/worst_blocks"])
def test_worst_blocks(table, connection, query):
    oracle = Oracle(table)
    among = np.flatnonzero(oracle.tied | (query == "ours/worst_blocks"))
    worst, found = among[np.argsort(oracle.ssim[among])[:500]], rows(connection, query, top=500)
    assert [one["row"] * 100 + one["col"] for one in found] == worst.tolist()
    assert [one["ssim"] for one in found] == oracle.ssim[worst].tolist()


def test_identical_ties_have_no_lowest_ssim(table):
    with duckdb.connect() as connection:
        connection.register("blocks", table | {f"ssim_{term}_notta": np.ones(6000) for term in "cs"})
        assert list(row(connection, "luminance/tie_content").values()) == [100, 0, None]


def test_commonest_means(table, connection):
    mu, flat = table["mu_gt"], table["sigma_gt"] <= 1e-6
    expected = [[level, (mu == level / 255).sum(), flat[mu == level / 255].sum()] for level in (2, 1)]
    assert [list(one.values()) for one in rows(connection, "luminance/commonest_means", top=2)] == expected


def test_per_image(table, connection):
    o = Oracle(table)
    for found, name in zip(rows(connection, "ours/per_image", sigma_stat=STAT), "abc", strict=True):
        own = table["image_id"] == name
        kinds = [own, ~o.lit, ~o.lit & (o.terms[0] == 1), o.tied, o.tied & (o.ssim < 1), ~o.domain]
        counts = [(own & kind).sum() for kind in [*kinds, ~o.domain & (o.y <= STAT)]]
        assert list(found.values())[:-2] == [name, *counts, *o.cells(own)]
        for column, region in {"moments_inside": o.x <= STAT, "moments_outside": o.domain & (o.x > STAT)}.items():
            x, y = o.x[own & region], o.y[own & region]
            assert found[column] == pytest.approx([len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y])


def test_per_image_keeps_to_the_domain_at_a_high_threshold(table, connection):
    found = rows(connection, "ours/per_image", sigma_stat=0.18)
    assert sum(one["tp"] + one["fn"] for one in found) == (table["sigma_gt"] <= 0.16).sum()


def test_sigma_grid(table, connection):
    oracle, steps = Oracle(table), np.arange(501) / 1000
    cells = zip(
        np.searchsorted(steps, oracle.x), np.searchsorted(steps, oracle.y), table["image_id"] == "b", strict=True
    )
    found = rows(connection, "ours/sigma_grid", steps=1000, held_out=["b"])
    assert {(one["gt"], one["notta"], one["held_out"]): one["n_blocks"] for one in found} == Counter(cells)


def test_contrast_gap(table, connection):
    x, y = table["sigma_gt"], table["comp_contrast_notta"] / 255
    gap = abs(table["ssim_c_notta"] - (1 - (x - y) ** 2 / (x**2 + y**2 + 9e-4))).max()
    assert row(connection, "ours/contrast_gap", c2=9e-4) == {"max_contrast_gap": pytest.approx(gap)}


def test_means_digest_changes_with_any_one_mean(table):
    def digests(mu):
        with duckdb.connect() as connection:
            connection.register("blocks", table | {"mu_gt": mu})
            return {one["image_id"]: one["digest"] for one in rows(connection, "ours/means_digest")}

    nudged = table["mu_gt"].copy()
    nudged[7] = np.nextafter(nudged[7], 2)
    before, after = digests(table["mu_gt"]), digests(nudged)
    assert [name for name in before if before[name] != after[name]] == [table["image_id"][7]]
