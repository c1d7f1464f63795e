import pytest

from upscale_audit.images.folders import pair_folders


def pair(tmp_path, originals, partners, folder="out"):
    for name in [f"gt/{name}" for name in originals] + [f"{folder}/{name}" for name in partners]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return pair_folders(tmp_path / "gt", tmp_path / folder)


@pytest.mark.parametrize("partner", ["a.png", "a.JPG", "A.png", "a_upscayl_4x_model.png", "a_SwinIR.png", "a-4x.webp"])
def test_partner_names(tmp_path, partner):
    assert pair(tmp_path, ["a.png"], [partner]).paired["a"][1].name == partner


def test_the_longest_name_wins(tmp_path):
    found = pair(tmp_path, ["a.png", "a_b.png", "a_1.png"], ["a_out.png", "a_b_out.png", "a_1_out.png"])
    assert {name: paths[1].stem for name, paths in found.paired.items()} == {n: f"{n}_out" for n in ("a", "a_b", "a_1")}


def test_a_number_is_not_a_suffix(tmp_path):
    found = pair(tmp_path, ["a.png"], ["a_2.png", "ab.png"])
    assert (found.paired, len(found.missing), len(found.strays)) == ({}, 1, 2)


@pytest.mark.parametrize(
    ("originals", "partners"), [(["a.png"], ["a.png", "a_x4.png"]), (["a.png", "a.jpg"], ["a.png"])]
)
def test_ambiguous_partners_are_listed(tmp_path, originals, partners):
    found = pair(tmp_path, originals, partners)
    assert not found.paired and len(found.ambiguous) == 1


def test_nested_folders_and_both_spellings_of_an_accent(tmp_path):
    found = pair(tmp_path, ["x/caf\u00e9.png", "y/caf\u00e9.png"], ["x/cafe\u0301.png", "y/cafe\u0301.png"])
    assert list(found.paired) == ["x/café", "y/café"]


def test_housekeeping_files_are_ignored(tmp_path):
    clutter = [".DS_Store", "Thumbs.db", "._a.png", "notes.txt", "__MACOSX/a.png"]
    found = pair(tmp_path, ["a.png", *clutter], ["a.png", *clutter])
    assert list(found.paired) == ["a"] and not found.missing + found.strays + found.ambiguous


def test_an_output_folder_inside_the_originals(tmp_path):
    found = pair(tmp_path, ["a.png"], ["a.png"], folder="gt/upscayl_png")
    assert list(found.paired) == ["a"] and not found.missing
