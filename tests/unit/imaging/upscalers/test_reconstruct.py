import json
import os

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from upscale_audit import InputError
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.networks import Network
from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler, load_upscaler
from upscale_audit.imaging.upscalers.reconstruct import reconstruct, reconstruct_each_way

BICUBIC = Pipeline(Upscaler("bicubic"))


def shifting_network(path, *, channels=3, side=None):
    """Enlarges 2× and moves the picture one pixel left, so it needs margins and has a handedness."""
    weights = np.zeros((channels, 1, 3, 3), np.float32)
    weights[:, 0, 1, 2] = 1
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["moved"], group=channels, pads=[1] * 4),
        helper.make_node("Resize", ["moved", "", "scales"], ["y"]),
    ]
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, size, size])]
        for name, size in (("x", side), ("y", None))
    ]
    constants = [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.float32([1, 1, 2, 2]), "scales")]
    graph = helper.make_graph(nodes, "shift", *ports, constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return load_upscaler(str(path), path.parent)


@pytest.mark.parametrize(("channels", "side"), [(3, None), (1, None), (3, 64)])
def test_tiles_leave_no_seam(tmp_path, photo, channels, side):
    upscaler = shifting_network(tmp_path / "a.onnx", channels=channels, side=side)
    moved = np.pad(photo[:301], ((0, 0), (0, 1)), "reflect")[:, 1:]
    assert np.array_equal(Pipeline(upscaler).enlarge(upscaler.network, photo[:301]), moved.repeat(2, 0).repeat(2, 1))


def test_tta_averages_all_orientations(tmp_path, photo):
    upscaler, padded = shifting_network(tmp_path / "a.onnx"), np.pad(photo[:90], 1, "reflect").astype(float)
    neighbours = (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4
    assert abs(Pipeline(upscaler, tta=True).enlarge(upscaler.network, photo[:90])[::2, ::2] - neighbours).max() <= 0.5


def test_a_kernel_matches_pillow_and_odd_sides_stay_in_place(tmp_path, photo):
    pipeline = Pipeline(load_upscaler("lanczos", tmp_path), reduce=4)
    expected = (
        Image.fromarray(photo).resize((96, 96), Image.Resampling.BICUBIC).resize((384, 384), Image.Resampling.LANCZOS)
    )
    assert np.array_equal(pipeline(photo), expected)
    odd = pipeline(photo[:381, :383])
    assert odd.shape == (381, 383) and np.array_equal(odd[:350, :350], np.asarray(expected)[:350, :350])


def test_it_records_resumes_and_keeps_other_work(run, tmp_path, folders, save, photo):
    command = "reconstruct", "gt", "out", "--model", "bicubic"
    assert "4 images made" in run(*command).stdout
    assert json.loads((tmp_path / "out/reconstruction.json").read_text())["reduce"] == 2
    (tmp_path / "out/0.png").unlink()
    save(photo, tmp_path / "gt/1.png")
    (tmp_path / "gt/bad.png").touch()
    assert "--replace" in run(*command, status=2).stderr
    done = run(*command, "--replace", status=2)
    assert "2 images made, 2 already there" in done.stdout and "bad.png: the file is empty" in done.stderr
    assert read_grey(tmp_path / "out/1.png").size == "384×384"
    assert "was made with another reduce" in run(*command, "--reduce", 4, status=2).stderr
    assert "was made with another" in run(*command[:-1], "lanczos", status=2).stderr
    assert "already holds other images" in run("reconstruct", "gt", "notta", "--model", "area", status=2).stderr
    assert "holds the originals" in run("reconstruct", "gt", "gt", "--model", "area", status=2).stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_other_pictures_under_the_same_names_are_refused_before_any_work(tmp_path, folders, save, photo):
    reconstruct(folders[0], tmp_path / "out", BICUBIC)
    before = contents(tmp_path / "out")
    for name in ("0-new.png", "3.png"):
        save(photo, tmp_path / "second" / name)
    with pytest.raises(InputError, match=r"(?s)other files under.*\(1\).*3\.png.*--replace"):
        reconstruct(tmp_path / "second", tmp_path / "out", BICUBIC)
    assert contents(tmp_path / "out") == before


def test_an_original_that_turns_out_unusable_leaves_its_reconstruction(tmp_path, folders):
    reconstruct(folders[0], tmp_path / "out", BICUBIC)
    before = contents(tmp_path / "out")
    (tmp_path / "gt/1.png").write_text("no picture")
    assert len(reconstruct(folders[0], tmp_path / "out", BICUBIC, replace=True).problems) == 1
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("length", [0, 5, 40, 70, 135, 900, -13, -1])
def test_a_truncated_output_is_made_again(tmp_path, folders, length):
    reconstruct(folders[0], tmp_path / "out", BICUBIC)
    before = contents(tmp_path / "out")
    (tmp_path / "out/2.png").write_bytes(before["2.png"][:length])
    done = reconstruct(folders[0], tmp_path / "out", BICUBIC)
    assert (done.made, done.kept, done.problems) == (1, 3, []) and contents(tmp_path / "out") == before


@pytest.mark.parametrize("length", [900, None])
def test_somebody_elses_picture_among_the_outputs_stays(tmp_path, folders, length):
    reconstruct(folders[0], tmp_path / "out", BICUBIC)
    theirs = (tmp_path / "notta/2.png").read_bytes()[:length]
    (tmp_path / "out/2.png").write_bytes(theirs)
    (problem,) = reconstruct(folders[0], tmp_path / "out", BICUBIC, replace=True).problems
    assert "2.png" in problem and (tmp_path / "out/2.png").read_bytes() == theirs


def test_a_run_that_made_nothing_does_not_bind_the_next(tmp_path, photo, save):
    save(photo.astype(np.uint16) * 16, tmp_path / "gt/a.png")
    assert reconstruct(tmp_path / "gt", tmp_path / "out", BICUBIC).problems
    assert reconstruct(tmp_path / "gt", tmp_path / "out", BICUBIC, max_value=4095).made == 1


def test_reconstructions_inside_the_originals_are_no_originals(folders, capsys):
    for name in ("first", "second"):
        assert reconstruct(folders[0], folders[0] / name, BICUBIC).made == 4
    assert "upscale-audit wrote them (4)" in capsys.readouterr().err


def test_upscayls_way_resizes_the_colours_before_it_makes_grey(photo):
    def red_and_green_columns(planes):
        large = np.zeros((3, planes.shape[1] * 4, planes.shape[2] * 4), np.float32)
        large[0, :, ::2] = large[1, :, 1::2] = 1
        return large

    upscaler = Upscaler("stripes", Network(red_and_green_columns, "test", "CPU", ()), 4)
    made = Pipeline(upscaler, resize_back="upscayl")(photo[:31, :33])
    # Half the light is level 188, in red and in green. Making grey first would give 120, and Lanczos gives 113.
    assert made.shape == (31, 33) and np.all(made[:, 2:-2] == round(188 * (0.299 + 0.587)))


def test_one_pass_fills_a_folder_for_each_way_back_and_only_what_is_missing(tmp_path, folders):
    tiles = []

    def tinting(planes):
        tiles.append(planes)
        return (planes * np.float32([1, 0.9, 0.8])[:, None, None]).repeat(4, 1).repeat(4, 2)

    upscaler = Upscaler("tint", Network(tinting, "test", "CPU", ()), 4)
    both = {way: tmp_path / "both" / way for way in ("upscayl", "lanczos")}
    assert reconstruct_each_way(folders[0], both, Pipeline(upscaler)).made == 8 and len(tiles) == 4
    (both["lanczos"] / "1.png").unlink()
    done = reconstruct_each_way(folders[0], both, Pipeline(upscaler))
    assert (done.made, done.kept, len(tiles)) == (1, 7, 5)
    for way, output in both.items():
        reconstruct(folders[0], tmp_path / way, Pipeline(upscaler, resize_back=way))
        assert contents(output) == contents(tmp_path / way)
    assert contents(both["upscayl"])["1.png"] != contents(both["lanczos"])["1.png"]


def test_the_way_back_is_recorded_and_a_folder_from_0_1_0_resumes(run, tmp_path, folders):
    shifting_network(tmp_path / "a.onnx")
    command = "reconstruct", "gt", "--model", "a.onnx"
    run(*command, "new", "--resize-back", "upscayl")
    assert json.loads((tmp_path / "new/reconstruction.json").read_text())["resize_back"] == "upscayl"
    assert "another resize_back" in run(*command, "new", status=2).stderr

    run(*command, "old")
    record = json.loads((tmp_path / "old/reconstruction.json").read_text())
    assert record.pop("resize_back") == "lanczos"
    (tmp_path / "old/reconstruction.json").write_text(json.dumps(record))
    (tmp_path / "old/0.png").unlink()
    assert "another resize_back" in run(*command, "old", "--resize-back", "upscayl", status=2).stderr
    assert "1 images made, 3 already there" in run(*command, "old").stdout


@pytest.mark.parametrize(("way", "message"), [("upscayl", "needs a network"), ("mitchell", "is not one of")])
def test_a_way_back_that_cannot_apply_is_refused(way, message):
    with pytest.raises(InputError, match=message):
        Pipeline(Upscaler("bicubic"), resize_back=way)


@pytest.mark.parametrize("name", ["a.onnx", "a.param", "a.pth", "a.txt"])
def test_a_broken_model_file_is_named(tmp_path, name):
    for suffix in (".bin", ".param", ".onnx", ".pth", ".txt"):
        (tmp_path / name).with_suffix(suffix).write_text("not a model")
    with pytest.raises(InputError, match=f"{name}|extra"):
        load_upscaler(str(tmp_path / name), tmp_path)


@pytest.mark.filterwarnings("ignore")
def test_a_checkpoint_runs_no_code(tmp_path):
    torch = pytest.importorskip("torch")

    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"params": Trap()}, tmp_path / "pickle.pth")
    torch.jit.trace(torch.nn.ReLU(), torch.zeros(1)).save(tmp_path / "script.pt")
    for name in ("pickle.pth", "script.pt"):
        with pytest.raises(InputError, match="we run no code"):
            load_upscaler(str(tmp_path / name), tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_ncnn_model(tmp_path, photo):
    pytest.importorskip("ncnn")
    (tmp_path / "a.param").write_text("7767517\n2 2\nInput in 0 1 data\nInterp up 1 1 data output 0=1 1=3.0 2=3.0\n")
    (tmp_path / "a.bin").write_bytes(bytes(4))
    upscaler = load_upscaler(str(tmp_path / "a.param"), tmp_path)
    assert np.array_equal(Pipeline(upscaler).enlarge(upscaler.network, photo)[1::3, 1::3], photo)


@pytest.mark.parametrize(
    ("model", "side"),
    [
        ("digital-art", 440),
        *(pytest.param(model, 1024, marks=pytest.mark.slow) for model in ("digital-art", "standard")),
    ],
)
def test_upscayls_models_match_reference_reconstructions(data, model, side):
    pytest.importorskip("ncnn")
    references = sorted((data / "nih" / model).glob("*.png"))
    if not references or not any((data / "weights").glob(f"*{model}-4x.bin")):
        pytest.skip(f"Needs nih/{model} and its weights under --data.")
    made = Pipeline(load_upscaler(model, data))(read_grey(data / "nih/gt" / references[0].name).pixels[:side, :side])
    same = side if side == 1024 else 390  # A crop shares only its first tile with the whole image.
    assert abs(made.astype(int) - read_grey(references[0]).pixels[:side, :side])[:same, :same].max() <= 2
