"""Baselines as people save, merge and edit them."""

import json

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.claims.gating.baseline import baseline_text, differences, read_baseline
from upscale_audit.claims.rules.schema import Claim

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


@pytest.mark.parametrize(
    "text",
    ['{"issuer": "x", "claims": []}', TEXT.replace('"a",', '"a", "issuer": "x",'), '{"format": 2, "claims": []}'],
)
def test_an_update_refuses_another_programs_json(tmp_path, text):
    (tmp_path / "b.json").write_text(text, "utf-8")
    with pytest.raises(InputError, match=r"'issuer', which is not part of a baseline|its format is 2"):
        read_baseline(tmp_path / "b.json", to_replace=True)


CHANGES = {
    "statement": "Another.",
    "qualifier": "Ours.",
    "at": ["here"],
    "draft": True,
    "lacking": "a scale",
    "printed": {"n": "2"},
    "margins": {"n": "1"},
    "arithmetic": ["n > 1"],
    "expect": "fails",
    "counts": ["n"],
    "rounded": ["n"],
    "inferred": ["n > 1"],
    "ambiguous": ["n"],
    "misread": {"n": "3"},
}


@pytest.mark.parametrize("key", sorted(Claim.model_fields.keys() - {"id", "section", "table"}))
def test_every_key_of_a_claim_is_locked_even_where_the_file_leaves_it_out(tmp_path, key):
    def saved(text):
        (tmp_path / "b.json").write_text(text, "utf-8")
        return read_baseline(tmp_path / "b.json")

    old = saved(baseline_text(saved(TEXT)))
    new = saved(json.dumps({"claims": [json.loads(TEXT)["claims"][0] | {key: CHANGES[key]}]}))
    assert [change.fact.split()[0] for change in differences(old, new, [])] == [key]
