"""A guard for each kind of X-ray record: a bundled radiograph must still give the row that it gave."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.reports.measuring import Row
from tests.support.reports.tolerances import OF_ORIGINALS, tolerances

UNIT = "ankle"


@dataclass(frozen=True)
class Guard:
    """Detects a change in the measuring code, even on a machine that has the records and no X-rays."""

    record: str
    measure: Callable[[str], Row]  # by the code that made the X-rays' records; cached, since many checks ask

    def require_same(self, recorded: Row) -> None:
        now = self.measure(UNIT)
        limits = tolerances(now.keys() | recorded.keys(), OF_ORIGINALS)
        gaps = {key: abs(now.get(key, math.nan) - recorded.get(key, math.nan)) for key in limits}
        if changed := sorted(key for key, limit in limits.items() if not gaps[key] <= limit):
            raise AssertionError(
                f"a bundled radiograph no longer gives the {changed[0]} of the record {self.record}, so the code that "
                "made the X-rays' records has changed. Undo that, or delete those records and run with --record"
            )
