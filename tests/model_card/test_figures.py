"""The card: do the printed figures agree with each other?"""

import math
from fractions import Fraction

import pytest

from tests.support.reports.printed import class_counts

claim = pytest.mark.claim
CLASSES = ("x2", "x3", "x4")


@claim("card.file-size", "figures", expect="holds")
def test_the_parameters_fill_the_file(check):
    size, printed = 4 * int(check.printed("parameters", of="card.parameter-count")), check.printed("kilobytes")
    holds = abs(size / 1000 - float(printed)) <= check.margin("kilobytes")
    check.finding(holds, f"At 4 bytes each, the parameters take {size:,} bytes, against {printed} KB.")


@claim("card.chance-levels", "figures", expect="holds")
def test_chance_levels_fit_the_commonest_class(check):
    photographs, share = (int(check.printed(name, of="card.split-by-image")) for name in ("photographs", "test_share"))
    patches = photographs * share // 100
    for task, classes in (("factor", 3), ("binary", 2)):
        printed, even = check.printed(task), 1 / classes
        text = f"The commonest of {classes} classes takes at least {even:.3f}; printed {printed}."
        check.finding(even <= printed.high, text)
        with check.beside():
            counts = [str(count) for count in range(patches + 1) if Fraction(count, patches) in printed]
            shown = ", ".join(counts) or "none"
            check.finding(bool(counts), f"Counts out of {patches} that print as {printed}: {shown}.")
    check.note(f"We assume {patches} patches, one from each held-out photograph, so a mismatch refutes nothing.")


@claim("card.second-sensor-table", "figures", expect="holds")
def test_some_counts_print_as_the_second_sensors_table(check):
    total = int(check.printed("patches"))
    spread = 3 * math.isqrt(total)  # Classes drawn at random differ by about √total.
    counts = class_counts(total, check.printed("accuracy"), [check.printed(name) for name in CLASSES], spread)
    shown = ", ".join(f"{right}/{size}" for right, size in counts) or "none"
    check.finding(bool(counts), f"The most nearly equal classes that give these digits: {shown}.")


@claim("card.loss-only-in-2x", "figures", expect="fails")
def test_the_3x_class_loses_too(check):
    before = [check.printed(name, of="card.factor-accuracy") for name in CLASSES]
    after = [check.printed(name, of="card.second-sensor-table") for name in CLASSES]
    drops = [coco - webcam for coco, webcam in zip(before, after, strict=True)]
    check.finding(0 in drops[1], f"The 3× class drops by {drops[1].show(3)}.")
    if 0 in drops[1]:
        return
    with check.repair():
        share = drops[0] / sum(drops)
        check.finding(share.low > 1 / 2, f"The 2× class takes {share.show(2)} of the loss.")
        check.finding(drops[2].high < 0.01, f"The 4× class drops by {drops[2].show(3)}, which is under a point.")
    each = [float(coco.value - webcam.value) for coco, webcam in zip(before, after, strict=True)]
    check.refute(
        counterexample=f"The card's own table drops by {each[0]:.3f} for 2×, {each[1]:.3f} for 3× "
        f"({before[1]} to {after[1]}) and {each[2]:.3f} for 4×.",
        assuming="The three classes are about equally large, as the table's overall figures imply.",
        repaired=f"Most of the loss ({each[0] / sum(each):.0%}) falls on 2×, and 4× is almost unaffected.",
        conclusion="The card's point survives: on that webcam 2× does suffer most.",
        repair_carries=True,
    )
