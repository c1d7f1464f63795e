import base64
import io
import re

import duckdb
import numpy as np
import pytest
from PIL import Image

from upscale_audit import InputError, block_terms, build
from upscale_audit.cli.blocks import report
from upscale_audit.imaging.blocks.database import open_database
from upscale_audit.imaging.blocks.queries import rows


@pytest.fixture
def page(tmp_path):
    def page(database="a.duckdb", **options):
        report(tmp_path / database, html=tmp_path / "a.html", **options)
        return (tmp_path / "a.html").read_text("utf-8")

    return page


def test_the_constant_answer_comes_first_and_columns_have_plain_names(tmp_path, folders, page, capsys):
    build(*folders, tmp_path / "a.duckdb")
    text, printed = page(), capsys.readouterr().out
    assert text.index("Always giving the commoner answer") < text.index("The rule is right")
    assert printed.index(" constant_accuracy_pct") < printed.index(" accuracy_pct")
    assert not [heading for heading in re.findall("<th>(.*?)</th>", text) if "_" in heading]
    assert "--images" in text and "<image" not in text


@pytest.mark.parametrize("tta", [False, True])
def test_the_crops_show_the_worst_block_and_no_path(tmp_path, photo, save, page, tta):
    original = photo[:96, 100:228] * np.uint16(16)
    spoilt = original.copy()
    spoilt[40:48, 72:80] = np.random.default_rng(0).integers(4096, size=(8, 8))
    sides = {"gt": original, "notta": original + 1 if tta else spoilt, "tta": spoilt if tta else original + 1}
    gt, notta, with_tta = (save(pixels, tmp_path / name / "a.png").parent for name, pixels in sides.items())
    build(gt, notta, tmp_path / "a.duckdb", tta=with_tta, max_value=4095, allow_mismatch=True)
    text = page(images=(gt, with_tta if tta else notta), tta=tta)
    shown = re.findall('<image href="data:image/png;base64,(.*?)"/><rect x="16" y="16"', text)[1]
    crop = np.asarray(Image.open(io.BytesIO(base64.b64decode(shown))))
    assert np.corrcoef(crop.ravel(), spoilt[24:64, 56:96].ravel())[0, 1] > 0.9999
    assert str(tmp_path) not in text


def test_other_files_are_never_shown(tmp_path, folders, page, save, photo):
    build(*folders, tmp_path / "a.duckdb")
    with pytest.raises(InputError, match="checksums differ"):
        page(images=folders[::-1])
    with pytest.raises(InputError, match="hold no pair named"):
        page(images=tuple(save(photo, tmp_path / side / "other.png").parent for side in "xy"))
    with duckdb.connect(tmp_path / "theirs.duckdb") as theirs:
        theirs.execute(f"ATTACH '{tmp_path}/a.duckdb' (READ_ONLY); CREATE TABLE blocks AS FROM a.blocks")
    with pytest.raises(InputError, match="records no checksums"):
        page("theirs.duckdb", images=folders)
    assert not (tmp_path / "a.html").exists()


def test_the_worst_inner_blocks_match_numpy(tmp_path, folders, save):
    for number, (top, left) in enumerate([(16, 40), (72, 40), (40, 16), (40, 104)]):  # on each side of the inner part
        pixels = np.array(Image.open(folders[1] / f"{number}.png"))
        pixels[top : top + 8, left : left + 8] = 255 * (np.indices((8, 8)).sum(axis=0) % 2)
        save(pixels, folders[1] / f"{number}.png")
    build(*folders, tmp_path / "a.duckdb")
    inner = [block_terms(*(folder / f"{number}.png" for folder in folders)).ssim[2:-2, 2:-2] for number in range(4)]
    with open_database(tmp_path / "a.duckdb") as database:
        found = rows(database.connection, "ours/worst_inner_blocks", top=10_000)
    assert [block["ssim"] for block in found] == pytest.approx(sorted(np.min(inner, axis=(1, 2))))
