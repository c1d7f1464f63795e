"""Baselines as people save, merge and edit them."""

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.gating.baseline import read_baseline

TEXT = '{\n "claims": [\n  {"id": "a", "verdict": "proved", "statement": "σ ≥ 0"}\n ]\n}\n'


def test_one_saved_on_windows(tmp_path):
    (tmp_path / "b.json").write_text(TEXT, "utf-8-sig", newline="\r\n")
    assert read_baseline(tmp_path / "b.json").claims[0].statement == "σ ≥ 0"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace('0"}', '0"},').encode(), "line 3: is not valid JSON"),
        (TEXT.replace("[\n", "[\n<<<<<<< HEAD\n").encode(), "line 3: holds an unresolved merge conflict"),
        (TEXT.replace('0"}', '0"}, {"id": "a", "verdict": "refuted"}').encode(), "has 'a' twice"),
        (TEXT.replace('"a",', '"a", "verdict": "refuted",').encode(), "has 'verdict' twice"),
        (TEXT.replace("proved", "proven").encode(), "claims.0.verdict: Input should be 'error', "),
        (TEXT.replace("{\n", '{"partial": true,').encode(), "comes from a partial run"),
        (TEXT.encode("utf-16"), "is not UTF-8"),
        (b"[]", "is not a baseline"),
        (b"", "line 1"),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    (tmp_path / "b.json").write_bytes(content)
    with pytest.raises(InputError, match=message.replace(": is not valid JSON", ".*: is not valid JSON")):
        read_baseline(tmp_path / "b.json")
