"""Rewrites the blocks between `<!-- generated: NAME -->` and `<!-- end -->` in the docs, from a run of the suite."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.model_card.experiments import ACCURACY_COLUMNS
from tests.support.model_card.model import WEIGHTS, load_model, rebuilds
from tests.support.model_card.photos import gallery
from upscale_audit.claims.rules.results import Audit
from upscale_audit.claims.rules.verdicts import VERDICTS
from upscale_audit.claims.views.text import tally
from upscale_audit.images.folders import find_files
from upscale_audit.resources import resource
from upscale_audit.training.patches import Reading, Task
from upscale_audit.training.split import is_test_image

BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
MENTION = re.compile(rf"`(\w+\.[\w.-]+)`:\s({'|'.join(VERDICTS)})\b")  # such as `card.margin`: replicated
DECIMAL = re.compile(r"-?\d+\.(\d+)")


def run_suite(data):
    with tempfile.TemporaryDirectory() as scratch:
        command = ["verify", "--data", data, "--claims-json", answer := Path(scratch, "audit.json")]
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
    statuses = "; ".join(f"{one.source.removeprefix('The ')}, **{one.status}**" for one in audit.conclusions)
    return f"With the sample data, {tally(audit.claims)}.\nThe conclusions: {statuses}.\n"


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


def generate(name, audit, data):
    if name == "own card":
        return own_card(data)
    return {"verdicts": verdict_table, "conclusions": conclusions}[name](audit)


def same(old, new):
    """Another processor may flip a patch, so a decimal may move by 3 in its last place."""
    pairs = zip(DECIMAL.finditer(old), DECIMAL.finditer(new), strict=False)
    near = all(abs(float(a[0]) - float(b[0])) <= 3.5 * 10 ** -len(a[1]) for a, b in pairs)
    return near and DECIMAL.sub("#", old) == DECIMAL.sub("#", new)


def update(audit, data, *, write):
    """Returns what is stale: generated blocks, and prose that names a verdict which a claim no longer has."""
    verdicts = {claim.id: claim.verdict for claim in audit.claims}
    stale = []

    def fresh(match):
        text = generate(match[2], audit, data)
        if not write and not same(match[3], text):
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
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--audit", type=Path, help="The --claims-json file of a run on that data, to save running it.")
    parser.add_argument("--check", action="store_true", help="Change nothing, and fail if a block is stale.")
    options = parser.parse_args()
    audit = Audit.model_validate_json(options.audit.read_bytes()) if options.audit else run_suite(options.data)
    if stale := update(audit, options.data, write=not options.check):
        sys.exit(f"Stale in the docs: {', '.join(stale)}. Run `make docs ARGS=--data=DIR`, and mend the prose.")


if __name__ == "__main__":
    main()
