"""Rewrites the blocks between `<!-- generated: NAME -->` and `<!-- end -->` in the docs, from a run of the suite."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from upscale_audit.card.model import WEIGHTS, load_model, rebuilds
from upscale_audit.card.patches import Reading, Task
from upscale_audit.card.split import is_test_image
from upscale_audit.claims.results import Audit
from upscale_audit.claims.text import tally
from upscale_audit.evidence.experiments import ACCURACY_COLUMNS
from upscale_audit.evidence.photos import gallery
from upscale_audit.images.folders import find_files
from upscale_audit.resources import resource

BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
DECIMAL = re.compile(r"-?\d+\.(\d+)")


def run_suite(data=None):
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as scratch:
        command = ["verify", "--data", data or empty, "--claims-json", answer := Path(scratch, "audit.json")]
        subprocess.run([sys.executable, "-m", "upscale_audit", *command], check=True, capture_output=True)
        return Audit.model_validate_json(answer.read_bytes())


def table(header, *rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def verdict_table(offline, measured):
    """`measured` maps each id to its verdict with the sample data."""
    rows = [[f"`{claim.id}`", claim.verdict, measured.get(claim.id), claim.statement] for claim in offline.claims]
    return table(["Claim", "Offline", "With the sample data", "Statement"], *rows)


def refutations(audit):
    found = [(claim, check.refutation) for claim in audit.claims for check in claim.checks if check.refutation]
    return "\n".join(
        f"**`{claim.id}`**: {claim.statement}\n\n"
        + "".join(f"- *{name.capitalize()}:* {text}\n" for name, text in why.model_dump(exclude={"grids"}).items())
        for claim, why in found
    )


def evidence(claim):
    lines, tables = [], []
    for check in claim.checks:
        if check.evidence == "independent" or check.test.endswith("on_others"):
            lines += [f"- {f.reading + ': ' if f.reading else ''}{f.text}\n" for f in check.findings]
            tables += [f"\n{one.title}:\n\n{table(*one.rows)}" for one in check.tables]
            lines += [f"- {note}\n" for note in check.notes if "rightly clears" in note]
    return f"`{claim.id}`: **{claim.verdict}**\n\n" + "".join(lines + tables)


def own_card(data):
    coco = gallery("Held-out COCO", [path for path in find_files(data / "coco") if is_test_image(path)])
    others = [gallery("Kodak film scans", find_files(data / "kodak"))]
    others.append(gallery("Phone pictures", find_files(resource("fixtures/images/phone"))))
    factor, binary = ([load_model(WEIGHTS / f"{task}-whole-0.onnx")] for task in Task)
    rows = []
    for photos, quality in [(coco, None), (coco, 90), (coco, 75), *((photos, None) for photos in others)]:
        first, second = (photos.sample(task, Reading.WHOLE, jpeg_after=quality) for task in Task)
        name = f"{photos.name} ({len(photos.photos)})" + (f", then JPEG {quality}" if quality else "")
        rows.append([name, *first.row(factor), second.accuracy(binary).estimate().show()])
    seeds = [
        [task, reading, *(f"{coco.sample(task, reading).accuracy([one]).value:.3f}" for one in rebuilds(task, reading))]
        for task in Task
        for reading in Reading
    ]
    results = table(["Photographs", f"Factor {ACCURACY_COLUMNS[0]}", *ACCURACY_COLUMNS[1:], "Binary accuracy"], *rows)
    return f"{results}\nOn held-out COCO, by seed:\n\n" + table(
        ["Task", "Reading", "Seed 0", "Seed 1", "Seed 2"], *seeds
    )


def generate(name, old, offline, audit, data):
    """A block's text. Without data, what needs data is taken from `old`."""
    if name == "verdicts":
        kept = dict(re.findall(r"^\| `(\S+)` \| \w+ \| (\w+)", old, re.MULTILINE))
        return verdict_table(offline, {claim.id: claim.verdict for claim in audit.claims} if audit else kept)
    if name == "refutations":
        return refutations(offline)
    if audit is None:
        return old
    if name == "conclusions":
        rows = [[one.source, one.statement, f"**{one.status}**"] for one in audit.conclusions]
        return f"With the sample data, {tally(audit.claims)}.\n\n" + table(
            ["Publication", "Conclusion", "Status"], *rows
        )
    if name == "own card":
        return own_card(data)
    return evidence(next(claim for claim in audit.claims if claim.id == name))


def same(old, new):
    """Another processor may flip a patch, so a decimal may move by 3 in its last place."""
    pairs = zip(DECIMAL.finditer(old), DECIMAL.finditer(new), strict=False)
    near = all(abs(float(a[0]) - float(b[0])) <= 3.5 * 10 ** -len(a[1]) for a, b in pairs)
    return near and DECIMAL.sub("#", old) == DECIMAL.sub("#", new)


def update(offline, audit=None, data=None, *, write=False):
    """Returns the names of the stale blocks."""
    stale = []

    def fresh(match):
        text = generate(match[2], match[3], offline, audit, data)
        stale.extend([] if same(match[3], text) else [match[2]])
        return match[1] + text + match[4]

    for path in [resource("README.md"), *resource("docs").glob("*.md")]:
        text = BLOCK.sub(fresh, path.read_text())
        if write:
            path.write_text(text)
    return stale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--audit", type=Path, help="The --claims-json file of a run on that data, to save running it.")
    parser.add_argument("--check", action="store_true", help="Change nothing, and fail if a block is stale.")
    options = parser.parse_args()
    audit = Audit.model_validate(json.loads(options.audit.read_text())) if options.audit else run_suite(options.data)
    if (stale := update(run_suite(), audit, options.data, write=not options.check)) and options.check:
        sys.exit(f"Stale in the docs: {', '.join(stale)}. Run `make docs ARGS=--data=DIR`.")


if __name__ == "__main__":
    main()
