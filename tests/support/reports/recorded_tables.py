"""Each report's figures, computed by DuckDB from a model's records and laid out beside the printed ones."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np

from tests.support.reports.measuring import RESIZES
from upscale_audit.claims.records import Rows, read_record, record_path
from upscale_audit.claims.rules.ledger import Ledger
from upscale_audit.imaging.images.models import MODELS, TITLES

# Not in sql/, whose queries read only the published columns of a block database.
QUERIES = Path(__file__).with_name("queries")
HEADER = ["Figure", "Printed", "Ours", "With Lanczos", "X-rays"]
LEGEND = "Ours are from other NIH X-rays, resized back as Upscayl does. Lanczos is the other reading of that step."
TABLE_1 = {
    "corr_overall": "correlation overall",
    "corr_masking_region": "correlation in the masking region",
    "corr_non_masking": "correlation outside it",
}
TABLE_2 = {
    "accuracy_pct": "accuracy, %",
    "recall_masking_pct": "masking recall, %",
    "recall_non_masking_pct": "non-masking recall, %",
}

Result = dict[str, float]


def recorded_models(ledger_folder: Path) -> list[str]:
    return [model for model in MODELS if record_path(ledger_folder, f"xrays-{model}").exists()]


def run_query(name: str, ledger_folder: Path, **tables: str) -> list[Result]:
    """Run a query for each resize, the declared one first. `tables` names the record behind each of its tables."""
    query = (QUERIES / f"{name}.sql").read_text("utf-8")
    records = {table: _read_rows(ledger_folder, record) for table, record in tables.items()}
    results = []
    with duckdb.connect(config={"threads": 1}) as connection:
        for resize in RESIZES.values():
            for table, rows in records.items():
                prefix = f"{resize}."
                columns = {key.removeprefix(prefix): values for key, values in rows.items() if key.startswith(prefix)}
                connection.register(table, columns | {"xray": np.array(rows.units)})
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description]
            (values,) = cursor.fetchall()
            results.append(dict(zip(names, values, strict=True)))
    return results


def luminance_table(ledger: Ledger, model: str) -> str:
    exact = run_query("luminance", ledger.folder, record=f"xrays-{model}")
    floats = run_query("float_ties", ledger.folder, record=f"xrays-{model}", reshaped=f"xrays-{model}-reshaped")

    blocks = _printed_blocks(ledger)
    black = blocks - int(ledger.figure("luminance.blocks-per-mean", "n_total_blocks"))
    ones = int(ledger.figure("luminance.joint-identity-counts", "n_product_eq_1"))
    ones_pct = 100 * ones / (len(MODELS) * blocks)
    ties = _printed_range(ledger, "luminance.tie-share", is_highest=model == "swinir")
    differing = _printed_range(ledger, "luminance.ties-mostly-differ", is_highest=model == "high-fidelity")
    lowest = _printed_lowest_ssim(ledger, model)
    lines = [
        _line("Part 1: ties in L, % of non-black blocks", ties, floats, "ties_pct"),
        _line("  the same, from exact sums", ties, exact, "ties_pct"),
        _line("Part 2: ties that differ in content, %", differing, floats, "differing_pct"),
        _line("  the same, from exact sums", differing, exact, "differing_pct"),
        _line("Part 2: lowest SSIM of a tie", lowest, floats, "lowest_ssim"),
        _line("  the same, in another order of summation", lowest, exact, "lowest_ssim"),
        _line("Part 3: black blocks, %", f"{100 * black / blocks:.4f} (from counts)", exact, "black_pct"),
        _line("Part 4: blocks with SSIM = 1, %", f"{ones_pct:.4f} (all models together)", exact, "ssim_one_pct"),
    ]
    return _lay_out(f"The luminance report: {TITLES[model]}", lines)


def masking_table(ledger: Ledger, model: str) -> str:
    ours = run_query("masking", ledger.folder, record=f"xrays-{model}")

    bound = ledger.figure("masking.domain-share", "domain")
    domain_pct = 100 * int(ledger.figure("masking.domain-share", "n_total")) / _printed_blocks(ledger)
    lines = [_line(f"Blocks with σ_gt ≤ {bound}, %", f"{domain_pct:.4f} (from counts)", ours, "domain_pct")]
    for name, label in TABLE_1.items():
        printed = ledger.figure(f"masking.correlations.{model}", name)
        lines.append(_line(f"Table 1: {label}", str(printed), ours, name))
    for name, label in TABLE_2.items():
        printed = ledger.figure(f"masking.confusion.{model}", name)
        lines.append(_line(f"Table 2: {label}", str(printed), ours, name))
    sigma_stat = ledger.figure(f"masking.confusion.{model}", "sigma_stat")
    table = _lay_out(f"The masking report: {TITLES[model]}, at σ_stat = {sigma_stat}", lines)

    claim = f"masking.correlations.{model}"
    for choice in ledger.fitted_choices(claim, [f"{claim}/{name}" for name in TABLE_1]):
        table += f"\n\nOur choice “{choice}” was fitted to this model's tables, so agreement confirms nothing."
    return table


def _read_rows(ledger_folder: Path, name: str) -> Rows:
    record = read_record(record_path(ledger_folder, name))
    if record is None:
        raise FileNotFoundError(f"the record {name} is missing: run `upscale-audit measure --record`")
    return Rows.of(record.rows)


def _printed_blocks(ledger: Ledger) -> int:
    return int(ledger.figure("masking.block-count", "n_total_blocks_in_db"))


def _printed_range(ledger: Ledger, claim: str, *, is_highest: bool) -> str:
    """The report gives a range over the four models, and names only the model at its top."""
    lowest, highest = ledger.figure(claim, "lowest"), ledger.figure(claim, "highest")
    return str(highest) if is_highest else f"{lowest} to {highest} (by model)"


def _printed_lowest_ssim(ledger: Ledger, model: str) -> str:
    if model == "standard":
        return str(ledger.figure("luminance.worst-block", "ssim"))
    if model == "swinir":
        return "below 0"
    floor = ledger.figure("luminance.lowest-ssim-by-model", f"floor_{model.replace('-', '_')}")
    return f"at least {floor}"


def _line(label: str, printed: str, results: Sequence[Result], name: str) -> list[str]:
    ours = [f"{result[name]:.4f}" for result in results]
    return [label, printed, *ours, str(results[0]["xrays"])]


def _lay_out(title: str, lines: Sequence[Sequence[str]]) -> str:
    """Align the cells as a plain-text table."""
    widths = [max(map(len, column)) for column in zip(HEADER, *lines, strict=True)]
    rule = ["-" * width for width in widths]
    text = [title, LEGEND, ""]
    for cells in (HEADER, rule, *lines):
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        text.append("  ".join(padded).rstrip())
    return "\n".join(text)
