"""--db and --card-onnx, on files of our own. The databases pass only against a ledger rewritten to describe them."""

import json
import re
import shutil

import duckdb
import numpy as np
import onnx
import pytest

from tests.support.model_card.model import SHIPPED
from tests.support.reports.oracle import float_blocks, float_terms
from upscale_audit import build
from upscale_audit.base.files import sha256
from upscale_audit.imaging.images.models import MODELS
from upscale_audit.resources import resource


def write_database(path, x, y, image="00000099_012"):
    columns = float_terms(float_blocks(x), float_blocks(y))
    rows, cols = np.divmod(np.arange(x.size // 64), x.shape[1] // 8)
    with duckdb.connect(path) as connection:
        connection.register("made", columns | {"row": rows, "col": cols})
        connection.execute("CREATE TABLE blocks AS SELECT ? AS image_id, * FROM made", [image])
    return columns


@pytest.fixture
def stand_in(tmp_path, photo, run):
    """Four small databases, and a ledger whose block count and Standard correlations are NumPy's figures for them."""
    for shift, model in reversed(list(enumerate(MODELS, 1))):
        columns = write_database(tmp_path / f"{model}.duckdb", photo, np.roll(photo, shift, axis=0))
    x, y = columns["sigma_gt"], columns["comp_contrast_notta"] / 255
    regions = {"0.9251": x <= 0.16, "0.9411": x <= 0.101, "0.2231": (x > 0.101) & (x <= 0.16)}
    figures = {old: f"{np.corrcoef(x[region], y[region])[0, 1]:.4f}" for old, region in regions.items()}
    ledger = shutil.copytree(resource("fixtures/claims"), tmp_path / "ledger") / "2-masking.toml"
    text = ledger.read_text().replace("81,985,536", str(len(x)))
    ledger.write_text(re.sub("|".join(figures), lambda match: figures[match[0]], text))

    def audit(*options, status):
        shared = [f"--claims-ledger={tmp_path}/ledger", f"--claims-json={tmp_path}/out.json", "-p", "no:cacheprovider"]
        done = run(*shared, *options, module="pytest", cwd=resource(), status=status)
        claims = json.loads((tmp_path / "out.json").read_text())["claims"] if status != 2 else []
        return {claim["id"]: claim for claim in claims}, done.stdout + done.stderr

    return audit


def test_a_match_is_reproduced_and_names_the_file(stand_in, tmp_path):
    path = tmp_path / "standard.duckdb"
    before = sha256(path)
    claims, text = stand_in("--claim=masking.correlations.standard", f"--db=standard={path}", status=0)
    assert claims["masking.correlations.standard"]["verdict"] == "reproduced"
    assert "The user supplied standard.duckdb" in text and before in text and sha256(path) == before


def test_a_mismatch_is_refuted_and_no_check_crashes(stand_in, tmp_path):
    databases = [f"--db={model}={tmp_path}/{model}.duckdb" for model in MODELS]
    claims, text = stand_in("tests/reports/test_originals.py", *databases, status=1)
    checks = [check for claim in claims.values() for check in claim["checks"] if "reports/test_orig" in check["test"]]
    assert len(checks) > 20 and {check["outcome"] for check in checks} <= {"holds", "fails", "inconclusive"}
    assert claims["masking.confusion.swinir"]["verdict"] == "refuted" and "printed 99.5337, found" in text
    same_means = claims["luminance.means-same-for-every-model"]["checks"]
    assert [check["verdict"] for check in same_means if check["evidence"] == "original"] == ["reproduced"]


def test_the_real_ledger_accepts_none_of_our_files(stand_in, run, tmp_path):
    error = run("verify", "--db", "standard=standard.duckdb", status=2).stderr
    assert "It has 2,304 blocks, where theirs has 81,985,536" in error and "refutes nothing" in error


def test_the_right_count_is_not_enough(stand_in, tmp_path, photo, save):
    write_database(tmp_path / "other.duckdb", photo, photo, image="another")
    assert "lacks the image 00000099_012" in stand_in(f"--db=standard={tmp_path}/other.duckdb", status=2)[1]
    folder = save(photo, tmp_path / "gt/00000099_012.png").parent
    build(folder, shutil.copytree(folder, tmp_path / "copy"), tmp_path / "built.duckdb")
    assert "was made by `upscale-audit build`" in stand_in(f"--db=standard={tmp_path}/built.duckdb", status=2)[1]
    twice = [f"--db={model}={tmp_path}/standard.duckdb" for model in MODELS[:2]]
    assert "the same file is given for two models" in stand_in(*twice, status=2)[1]


def test_a_supplied_model_with_folded_batchnorm_and_a_frozen_batch(run, tmp_path):
    model = onnx.load(SHIPPED)
    model.doc_string = ""
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(model, tmp_path / "theirs.onnx")
    text = run("verify", "card.parameter-count", "card.file-size", "--card-onnx", "theirs.onnx").stdout
    assert "2 claims: 2 reproduced" in text
    assert "found 46,579 in the file, or" in text and "46,899 with the" in " ".join(text.split())


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (SHIPPED, "so it is not the authors' model"),
        (SHIPPED.with_name("binary-whole-0.onnx"), "is not the card's model"),
        (SHIPPED.with_suffix(".json"), "is not the card's model"),
        ("absent.onnx", "no such file"),
    ],
)
def test_other_files_are_not_the_cards_model(run, path, message):
    assert message in run("verify", "--card-onnx", path, status=2).stderr
