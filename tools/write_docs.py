"""Rewrites the blocks between `<!-- generated: NAME -->` and `<!-- end -->` in the docs, from a run of the suite."""

import argparse
import re
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from tests.support.model_card.model import validation_accuracies
from tests.support.model_card.photos import LEDGER_FOLDER
from tests.support.model_card.studies import AT_CONSTANT_RATE, BY_SEED, SHIPPED_SEED, Treatment
from tests.support.model_card.trials import ACCURACY_COLUMNS, Scores
from upscale_audit.claims.records import Rows, read_record, record_path
from upscale_audit.claims.rules.results import Audit
from upscale_audit.claims.rules.verdicts import VERDICTS
from upscale_audit.claims.views.summary import summaries
from upscale_audit.claims.views.text import tally
from upscale_audit.imaging.images.models import TITLES
from upscale_audit.imaging.training.patches import Reading, Task
from upscale_audit.resources import resource

BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
MENTION = re.compile(rf"`(\w+\.[\w.-]+)`:\s({'|'.join(VERDICTS)})\b")  # such as `card.margin`: replicated


def run_suite():
    """With no data, so that every measured verdict comes from the records."""
    with tempfile.TemporaryDirectory() as no_data, tempfile.TemporaryDirectory() as scratch:
        command = ["verify", "--data", no_data, "--claims-json", answer := Path(scratch, "audit.json")]
        subprocess.run([sys.executable, "-m", "upscale_audit", *command], check=True, capture_output=True)
        return Audit.model_validate_json(answer.read_bytes())


def table(header, *rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def verdict_table(audit):
    rows = []
    for verdict in VERDICTS:
        ids = [f"`{claim.id}`" for claim in audit.claims if claim.verdict == verdict]
        if ids:
            rows.append([verdict, len(ids), ", ".join(ids)])
    return table(["Verdict", "Claims", "Ids"], *rows)


def conclusions(audit):
    rows = []
    for summary in summaries(audit):
        rows.append([summary.publication.source, f"**{summary.status}**", " ".join(summary.details)])
    return table(["Publication", "Its conclusion", "Details"], *rows) + f"\n{tally(audit.claims)}.\n"


def masking_tables(audit):
    """The printed figures, and ours under each reading of the resize."""
    claims = {claim.id: claim for claim in audit.claims}
    lines = []
    for model, kind in product(("standard", "digital-art"), ("correlations", "confusion")):
        by_figure = {}
        for finding in (one for check in claims[f"masking.{kind}.{model}"].checks for one in check.findings):
            if finding.counts and finding.measurement and finding.measurement.target is not None:
                by_figure.setdefault(finding.measurement.label, []).append(finding)
        for label, findings in by_figure.items():
            first = findings[0].measurement
            lines.append(
                [
                    f"{TITLES[model]} ({first.units})",
                    label,
                    first.claimed.removeprefix("printed "),
                    *map(with_interval, findings),
                ]
            )
    return table(["Model (X-rays)", "Figure", "Printed", "Upscayl's resize (90% interval)", "Lanczos"], *lines)


def with_interval(finding):
    one = finding.measurement
    places = 2 if one.value > 1 else 3
    text = f"{one.value:.{places}f} ({one.low_90:.{places}f} to {one.high_90:.{places}f})"
    return text + {"holds": "", "fails": ", **outside**", "inconclusive": ", undecided"}[finding.outcome]


def card_rows(name):
    return Rows.of(read_record(record_path(LEDGER_FOLDER, f"card-{name}")).rows)


def own_card():
    coco = card_rows("coco")
    cases = [("Held-out COCO", coco, treatment) for treatment in (Treatment.NONE, Treatment.JPEG_90, Treatment.JPEG_75)]
    cases.append(("Kodak film scans", card_rows("kodak"), Treatment.NONE))
    cases.append(("Phone pictures", card_rows("phone"), Treatment.NONE))
    lines = []
    for title, rows, treatment in cases:
        name = f"{title} ({len(rows.units)})" + ("" if treatment is Treatment.NONE else f", then {treatment.value}")
        factor, binary = (Scores(rows, Reading.WHOLE, "five", task, treatment) for task in Task)
        on_factor, on_binary = (scores.accuracy(SHIPPED_SEED).estimate().show(3) for scores in (factor, binary))
        lines.append([name, on_factor, *factor.row(SHIPPED_SEED)[1:], on_binary])
    return table(["Photographs", "Factor accuracy (95% interval)", *ACCURACY_COLUMNS[1:], "Binary accuracy"], *lines)


def decaying_rate():
    coco, lines = card_rows("coco"), []
    for task, reading in product(Task, Reading):
        scores = Scores(coco, reading, "five", task, Treatment.NONE)
        lines.append([task, reading, *(f"{scores.accuracy(seed).value:.3f}" for seed in BY_SEED.values())])
    return table(["Task", "Reading", *(seed.capitalize() for seed in BY_SEED.values())], *lines)


def constant_rate():
    scores, lines = Scores(card_rows("coco"), Reading.CROP, "five", Task.FACTOR, Treatment.NONE), []
    for seed, on_validation in validation_accuracies().items():
        lines.append([seed, f"{on_validation:.3f}", scores.accuracy(AT_CONSTANT_RATE[seed]).estimate().show(3)])
    return table(["Seed", "On validation", "On held-out COCO (95% interval)"], *lines)


FROM_THE_AUDIT = {"verdicts": verdict_table, "conclusions": conclusions, "masking tables": masking_tables}
FROM_THE_RECORDS = {"own card": own_card, "decaying rate": decaying_rate, "constant rate": constant_rate}


def generate(name, audit):
    return FROM_THE_RECORDS[name]() if name in FROM_THE_RECORDS else FROM_THE_AUDIT[name](audit)


def update(audit, *, write):
    """Returns what is stale: generated blocks, and prose that names a verdict which a claim no longer has."""
    verdicts = {claim.id: claim.verdict for claim in audit.claims}
    stale = []

    def fresh(match):
        text = generate(match[2], audit)
        if not write and match[3] != text:
            stale.append(match[2])
        return match[1] + text + match[4]

    for path in [resource("README.md"), *resource("docs").glob("*.md")]:
        text = BLOCK.sub(fresh, path.read_text("utf-8"))
        stale += [name for name, verdict in MENTION.findall(text) if verdicts.get(name) != verdict]
        if write:
            path.write_text(text, "utf-8")
    return stale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audit", type=Path, help="The --claims-json file of a whole run, to save running it.")
    parser.add_argument("--check", action="store_true", help="Change nothing, and fail if a block is stale.")
    options = parser.parse_args()
    audit = Audit.model_validate_json(options.audit.read_bytes()) if options.audit else run_suite()
    if stale := update(audit, write=not options.check):
        sys.exit(f"Stale in the docs: {', '.join(stale)}. Run `make docs`, and mend the prose.")


if __name__ == "__main__":
    main()
