"""Snapshots of measured tables, keyed by the data that they came from."""

from typing import Any

import pytest


def pin(request: pytest.FixtureRequest, key: str, table: object) -> None:
    """Compare with the snapshot for this data. Other data has none, which is no failure."""
    __tracebackhide__ = True
    file = request.path.parent / "__snapshots__" / f"{request.path.stem}.ambr"
    known = file.exists() and key in file.read_text("utf-8")
    if not known and not request.config.getoption("update_snapshots"):
        pytest.skip("No snapshot is pinned for these images.")
    snapshot: Any = request.getfixturevalue("snapshot")
    if snapshot(name=key) != table:
        raise AssertionError("the table differs from its snapshot:\n" + "\n".join(snapshot.get_assert_diff()))
