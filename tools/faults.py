"""The faults that `make sabotage` plants, each with the run that must notice it."""

import ast
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnx
from onnx import numpy_helper

from tools.finder_rules import all_rules
from upscale_audit.base.files import sha256
from upscale_audit.claims.records import read_record, record_path, write_record
from upscale_audit.resources import resource

# Comparisons move by the least that they can: a boundary changes sides.
SQL_CHANGES = {
    **{" <= ": " < ", " < ": " <= ", " > ": " >= ", " = ": " <> ", " ASC": " DESC", " DESC": " ASC"},
    **{"min(": "max(", "max(": "min(", "avg(": "sum(", "sum(": "max(", "corr(": "covar_pop("},
    **{"count(": "1 + count(", "count_if(": "1 + count_if(", "greatest(": "least(", "least(": "greatest("},
}
TERM_CHANGES = {" + ": " - ", " - ": " + ", "2 * ": "3 * ", "/ 2\n": "/ 3\n", "255": "256", "e-4": "e-3", "e-5": "e-4"}
TERM_CHANGES |= {"0.01": "0.02", "0.03": "0.04"}
THEOREMS = ("luminance.*-iff-*", "luminance.terms-at-most-one")
TABLE_2 = ("masking.confusion.standard",)
MEASURING_CHANGES = {" & ~": " & ", "== 1\n": "!= 1\n", "(ssim < 1)": "(ssim <= 1)", "reduce=reduce": "reduce=3"}
FALSE_ROWS = {
    "xrays-standard-rule": ("upscayl.control.tn", ("masking.beats-a-constant",)),
    "xrays-standard": ("upscayl.tn", TABLE_2),
    "xrays-originals": ("beyond", ("masking.domain-share",)),
}


@dataclass(frozen=True)
class Fault:
    kind: str
    name: str
    plant: Callable[[Path], None] | None  # takes the root of a copy
    claims: tuple[str, ...] = ()  # One of these claims must turn red,
    tests: tuple[str, ...] = ()  # or one of these tests.
    spot_check: bool = False  # Only measuring again can show it, which needs --data.


FINDER_RULE = "finder rule"  # `tools.finder_rules` plants these itself, all in one process.


def splice(file, start, end, text, root):
    old = (root / file).read_text()
    (root / file).write_text(old[:start] + text + old[end:])


def text_faults(kind, file, changes, **target):
    """One fault for each place in the code, outside comments and docstrings."""
    text = resource(file).read_text()
    code = re.sub(r'(?s:""".*?""")|(--|#) .*', lambda match: " " * len(match[0]), text)
    for match in re.finditer("|".join(map(re.escape, changes)), code):
        line, column = text.count("\n", 0, match.start()) + 1, match.start() - text.rfind("\n", 0, match.start())
        name = f"{file}:{line}:{column}: {match[0].strip()} -> {changes[match[0]].strip()}"
        yield Fault(kind, name, partial(splice, file, *match.span(), changes[match[0]]), **target)


def wrong_digit(figure):
    """The first digit that is not 0, moved by 5."""
    digit = re.search("[1-9]", figure) or re.search("0$", figure)
    moved = (int(digit[0]) + 5) % 10
    return figure[: digit.start()] + str(moved or 1) + figure[digit.end() :]


def place_of(claim, name):
    """The ledger file that holds a printed figure, and where the figure starts and ends in it."""
    for path in resource("fixtures/claims").glob("*.toml"):
        text = path.read_text("utf-8")
        entry = text.find(f'\nid = "{claim["id"]}"')
        if entry < 0:
            continue
        table = re.compile(r"printed = |claim\.printed").search(text, entry)
        figure = re.compile(rf'\b{name} = "({re.escape(claim["printed"][name])})"').search(text, table.start())
        return f"fixtures/claims/{path.name}", figure.start(1), figure.end(1)
    raise LookupError(claim["id"])


def figure_faults(audit):
    checks = [check for claim in audit["claims"] for check in claim["checks"]]
    for claim in audit["claims"]:
        for name, figure in claim["printed"].items():
            key = f"{claim['id']}/{name}"
            readers = {check["claim"] for check in checks if key in check["figures_read"]}
            plant = partial(splice, *place_of(claim, name), wrong_digit(figure))
            yield Fault("printed figure", key, plant, claims=tuple(sorted(readers)))


def premise_faults():
    """Each premise is dropped, and the first of each list is also made impossible to meet."""
    file = "tests/support/theorems/symbolic.py"
    text = resource(file).read_text("utf-8")
    for statement in ast.parse(text).body:
        if not (isinstance(statement, ast.Assign) and isinstance(statement.value, ast.List)):
            continue
        name, premises = statement.targets[0].id, statement.value.elts
        line = text.index(f"\n{name} = ") + 1
        changes = [(premise, "True") for premise in premises]
        changes.append((premises[0], "False"))
        for premise, replacement in changes:
            plant = partial(splice, file, line + premise.col_offset, line + premise.end_col_offset, replacement)
            yield Fault("premise", f"{name}: {ast.unparse(premise)} -> {replacement}", plant, THEOREMS)


def perturb_weight(tensor, root):
    """The record is kept in step, so that parity has to notice, and not just a checksum."""
    path = root / "fixtures/weights/card/factor-whole-0.onnx"
    model, before = onnx.load(path), sha256(path)
    values = numpy_helper.to_array(model.graph.initializer[tensor]).copy()
    values.flat[abs(values).argmax()] *= 1.05
    model.graph.initializer[tensor].CopyFrom(numpy_helper.from_array(values, model.graph.initializer[tensor].name))
    onnx.save(model, path)
    path.with_suffix(".json").write_text(path.with_suffix(".json").read_text().replace(before, sha256(path)))


def leak_image(root):
    path = root / "fixtures/weights/card/split.json"
    entries = json.loads(path.read_text())
    path.write_text(json.dumps([*entries, entries[0] | {"side": "test"}]))


def falsify_row(name, key, root):
    """The checksum is kept in step, so that measuring again has to notice."""
    path = record_path(root / "fixtures/claims", name)
    record = read_record(path)
    next(iter(record.rows.values()))[key] += 10
    write_record(path, record)


def record_faults():
    """A record must hide neither a change in the code that made it, nor a false row."""
    yield from text_faults("measuring", "tests/support/reports/measuring.py", MEASURING_CHANGES, claims=TABLE_2)
    for name, (key, claims) in FALSE_ROWS.items():
        yield Fault("false row", f"{name}: {key}", partial(falsify_row, name, key), claims, spot_check=True)


def all_faults(audit):
    yield from figure_faults(audit)
    for path in sorted(resource("sql").glob("*/*.sql")):
        file = path.relative_to(resource()).as_posix()
        if path.stem == "use_tta":
            swaps = {f"{term}_tta": f"{term}_notta" for term in ("ssim_l", "ssim_c", "ssim_s", "contrast")}
            yield from text_faults(
                "SQL", file, swaps, tests=("tests/unit/imaging/blocks/test_build.py::test_tta_columns",)
            )
        elif path.stem == "worst_inner_blocks":
            test = "tests/unit/imaging/blocks/test_report_page.py::test_the_worst_inner_blocks_match_numpy"
            yield from text_faults("SQL", file, SQL_CHANGES, tests=(test,))
        elif path.parent.name == "schema":
            view = "tests/unit/imaging/blocks/test_terms.py::test_the_view_matches_the_shipped_terms_bit_for_bit"
            yield from text_faults("SQL", file, TERM_CHANGES, tests=(view,))
        else:
            yield from text_faults("SQL", file, SQL_CHANGES, tests=("tests/unit/imaging/blocks/test_queries.py",))
    oracle = ("tests/unit/imaging/blocks/test_terms.py::test_terms_match_plain_numpy",)
    yield from text_faults("SSIM term", "src/upscale_audit/imaging/blocks/formulas.py", TERM_CHANGES, tests=oracle)
    yield from (Fault(FINDER_RULE, name, None) for name in all_rules())
    yield from premise_faults()
    yield from record_faults()
    for number, tensor in enumerate(onnx.load(resource("fixtures/weights/card/factor-whole-0.onnx")).graph.initializer):
        yield Fault("ONNX weight", tensor.name, partial(perturb_weight, number), ("card.onnx-parity",))
    yield Fault("split", "a training image in the test split", leak_image, ("card.split-by-image",))
    scored = ("tests/unit/support/test_card.py::test_a_trained_image_is_never_scored",)
    yield from text_faults(
        "split", "tests/support/model_card/photos.py", {"besides=trained": "besides=()"}, tests=scored
    )
