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
    """Run every claim with no data, so that every measured verdict comes from the records."""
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
    """Tabulate each measured model's printed figures, and ours for both ways of resizing."""
    claims = {claim.id: claim for claim in audit.claims}
    tables = []
    for model in ("standard", "digital-art"):
        by_figure = findings_by_figure(claims[f"masking.{kind}.{model}"] for kind in ("correlations", "confusion"))
        rows = []
        for label, (upscayl, lanczos) in by_figure.items():
            printed = upscayl.measurement.claimed.removeprefix("printed ")
            rows.append([label, printed, measured(upscayl, with_interval=True), measured(lanczos, with_interval=False)])
        xrays = max(upscayl.measurement.units for upscayl, _ in by_figure.values())
        header = [f"{TITLES[model]}, {xrays} X-rays", "Printed", "Upscayl (90% interval)", "Lanczos"]
        tables.append(table(header, *rows))
    return "\n".join(tables)


def findings_by_figure(claims):
    """Group the findings that compare a measurement with a printed figure, by that figure's label."""
    by_figure = {}
    for check in (check for claim in claims for check in claim.checks):
        for finding in check.findings:
            if finding.counts and finding.measurement and finding.measurement.target is not None:
                by_figure.setdefault(finding.measurement.label, []).append(finding)
    return by_figure


def measured(finding, *, with_interval):
    one = finding.measurement
    places = 2 if one.value > 1 else 3
    text = f"{one.value:.{places}f}"
    if with_interval:
        text += f" ({one.low_90:.{places}f} to {one.high_90:.{places}f})"
    return text + {"holds": "", "fails": ", **outside**", "inconclusive": ", undecided"}[finding.outcome]


def card_rows(name):
    return Rows.of(read_record(record_path(LEDGER_FOLDER, f"card-{name}")).rows)


def own_card():
    coco = card_rows("coco")
    cases = [("Held-out COCO", coco, treatment) for treatment in (Treatment.NONE, Treatment.JPEG_90, Treatment.JPEG_75)]
    cases.append(("Kodak film scans", card_rows("kodak"), Treatment.NONE))
    cases.append(("Phone photographs", card_rows("phone"), Treatment.NONE))
    lines = []
    for title, rows, treatment in cases:
        name = f"{title} ({len(rows.units)})" if treatment is Treatment.NONE else f"After {treatment.value}"
        factor, binary = (Scores(rows, Reading.WHOLE, "five", task, treatment) for task in Task)
        on_factor, on_binary = (scores.accuracy(SHIPPED_SEED).estimate().show(3) for scores in (factor, binary))
        lines.append([name, on_factor, *factor.row(SHIPPED_SEED)[1:], on_binary])
    return table(["Photographs", "Factor (95% interval)", *ACCURACY_COLUMNS[1:], "Binary"], *lines)


def seeds():
    """Tabulate each seed's accuracy: three with a decaying learning rate, and five at the card's constant rate."""
    coco = card_rows("coco")
    lines = []
    for task, reading in product(Task, Reading):
        scores = Scores(coco, reading, "five", task, Treatment.NONE)
        lines.append([f"{task}, `{reading}`", listed(scores.accuracy(seed).value for seed in BY_SEED.values())])

    scores = Scores(coco, Reading.CROP, "five", Task.FACTOR, Treatment.NONE)
    on_validation = validation_accuracies()
    held_out = [scores.accuracy(AT_CONSTANT_RATE[seed]).value for seed in on_validation]
    lines.append(["factor, `crop`, constant rate", listed(held_out)])
    lines.append(["The same, on validation", listed(on_validation.values())])
    return table(["Model", "Accuracy, from seed 0"], *lines)


def listed(accuracies):
    return ", ".join(f"{accuracy:.3f}" for accuracy in accuracies)


FROM_THE_AUDIT = {"verdicts": verdict_table, "conclusions": conclusions, "masking tables": masking_tables}
FROM_THE_RECORDS = {"own card": own_card, "seeds": seeds}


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
    parser.add_argument("--audit", type=Path, help="The --claims-json file of a full run, to save running it.")
    parser.add_argument("--check", action="store_true", help="Change nothing, and fail if a block is stale.")
    options = parser.parse_args()
    audit = Audit.model_validate_json(options.audit.read_bytes()) if options.audit else run_suite()
    if stale := update(audit, write=not options.check):
        sys.exit(f"Stale in the docs: {', '.join(stale)}. Run `make docs`, and correct the prose.")


if __name__ == "__main__":
    main()
