"""`measure` from an empty folder to verdicts, in a copy of the project whose catalogue names only a loopback server."""

import json
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from upscale_audit import InputError
from upscale_audit.base.files import sha256
from upscale_audit.images.folders import find_files
from upscale_audit.images.read import read_grey
from upscale_audit.resources import resource
from upscale_audit.upscalers.downloads.catalogue import load_catalogue
from upscale_audit.upscalers.plan import make_plan

SAMPLE = "measure", "--data", "data", "--images", "3"
STOPS_AT = "/kodak/02.png"
HANG = """draft.write_bytes(content[:99])
                if path.name == "1.png":
                    Path("hanging").touch()
                    __import__("time").sleep(600)
                draft.write_bytes(content)"""


def save_upscaler(path, mode):
    ports = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, None, None])] for name in "xy"]
    node = helper.make_node("Resize", ["x", "", "scales"], ["y"], mode=mode)
    graph = helper.make_graph([node], "up", *ports, [numpy_helper.from_array(np.float32([1, 1, 4, 4]), "scales")])
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.fixture
def home(tmp_path, save):
    """The served folder, and each download's files in it."""
    root = tmp_path / "home"
    chest = read_grey(resource("fixtures/images/radiographs/chest.png")).pixels
    photos = [read_grey(path).pixels[:256, :256] for path in find_files(resource("fixtures/images/photographs"))]
    return root, {
        "xray-sample": [save(chest[n * 100 :][:256, :256], root / f"nih/gt/{n}.png") for n in range(4)],
        "coco-sample": [save(photo, root / f"coco/val2017/{n:012}.jpg") for n, photo in enumerate(photos)],
        "kodak": [save(photos[n], root / f"kodak/{n:02}.png") for n in (2, 3)],
        "standard": [save_upscaler(root / "weights/standard.onnx", "cubic")],
        "digital-art": [save_upscaler(root / "weights/digital-art.onnx", "linear")],
    }


@pytest.fixture
def server(home):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            if self.path == STOPS_AT and self.server.mishap:
                self.server.mishap(self)
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=home[0])) as running:
        running.asked, running.mishap = [], None
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def project(tmp_path, home, server, monkeypatch, run):
    copy, (root, downloads) = tmp_path / "project", home
    for name in ("src", "tests", "sql", "fixtures"):
        shutil.copytree(resource(name), copy / name)
    for name in ("conftest.py", "pytest.ini"):
        shutil.copy(resource(name), copy)
    with (copy / "src/upscale_audit/images/models.py").open("a") as file:
        file.write('WEIGHT_FILES |= {"standard": "standard.onnx", "digital-art": "digital-art.onnx"}\n')

    shutil.rmtree(copy / "src/upscale_audit/upscalers/downloads/lists")
    (copy / "src/upscale_audit/upscalers/downloads/lists").mkdir()
    catalogue = ""
    for name, paths in downloads.items():
        size = sum(path.stat().st_size for path in paths)
        catalogue += f'[{name}]\nabout = "On loopback"\nterms = "Terms of {name}"\nbytes = {size}\n'
        for path in paths:
            route = path.relative_to(root).as_posix()
            url = f"http://127.0.0.1:{server.server_port}/{route}"
            catalogue += f'[[{name}.files]]\npath = "{route}"\nurl = "{url}"\nchecksum = "sha256:{sha256(path)}"\n'
    (copy / "src/upscale_audit/upscalers/downloads/lists/catalogue.toml").write_text(catalogue)
    monkeypatch.setenv("PYTHONPATH", str(copy / "src"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert "On loopback" in run("download").stdout  # Otherwise the tests would reach for the real addresses.
    return copy


def start(tmp_path):
    command = [sys.executable, "-m", "upscale_audit", *SAMPLE]
    return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def names(folder):
    return [path.name for path in find_files(folder)]


def test_it_survives_two_kills_and_ends_in_measured_verdicts(tmp_path, project, server, run):
    data = tmp_path / "data"

    def kill_midway(request):
        request.send_response(200)
        request.send_header("Content-Length", 1000)
        request.end_headers()
        request.wfile.write(b"half")
        downloading.kill()

    server.mishap = kill_midway
    downloading = start(tmp_path)
    downloading.communicate()
    assert len(names(data / "nih/gt")) == 4 and names(data / "kodak") == []

    # The copy waits for ever halfway through writing the second X-ray, and is killed there.
    server.mishap = None
    writer = project / "src/upscale_audit/base/output/write.py"
    source = writer.read_text("utf-8")
    writer.write_text(source.replace("draft.write_bytes(content)", HANG), "utf-8")
    reconstructing = start(tmp_path)
    while not (tmp_path / "hanging").exists():
        with pytest.raises(subprocess.TimeoutExpired):
            reconstructing.wait(0.01)
    reconstructing.kill()
    reconstructing.communicate()
    writer.write_text(source, "utf-8")
    assert names(data / "nih/digital-art") == ["0.png"] and not (data / "nih/standard").exists()

    done = run(*SAMPLE)
    assert "To download: nothing" in done.stdout and re.search(r"nih/digital-art +2 to make", done.stdout)
    assert "2 images made, 1 already there" in done.stderr and "kodak-4x" not in done.stderr
    assert [path for path in set(server.asked) if server.asked.count(path) > 1] == [STOPS_AT]
    for model in ("standard", "digital-art"):
        assert names(data / "nih" / model) == ["0.png", "1.png", "2.png"]
        assert names(data / "kodak-4x" / model) == ["02.png", "03.png"]
        assert json.loads((data / "nih" / model / "reconstruction.json").read_text())["reduce"] == 2
        assert json.loads((data / "kodak-4x" / model / "reconstruction.json").read_text())["reduce"] == 4
        verdict = re.search(rf"(\w+) +masking\.correlations\.{model}", done.stdout)[1]
        assert verdict in ("inconclusive", "differs")  # Three images earn nothing, but they were measured.


def test_a_failed_download_stops_it_after_the_plan(tmp_path, project, server, run):
    server.mishap = lambda request: request.send_error(503)
    done = run(*SAMPLE, status=2)
    assert "To download: 1 MB" in done.stdout and "verdicts" not in done.stdout
    assert "Terms of kodak" in done.stderr and "02.png: the server refused it (503)" in done.stderr
    assert not (tmp_path / "data/kodak-4x").exists()
    left = run(*SAMPLE, "--dry-run").stdout
    assert "xray-sample" not in left and re.search(r"kodak +1 MB", left)


def test_a_dry_run_touches_nothing(tmp_path, project, server, run):
    plan = run(*SAMPLE, "--model", "digital-art", "--dry-run").stdout
    assert re.search(r"nih/digital-art +3 to make +about 3 min", plan) and "standard" not in plan
    assert server.asked == [] and not (tmp_path / "data").exists()


def test_a_missing_extra_is_named_before_any_download(project, server, run):
    with (project / "src/upscale_audit/base/extras.py").open("a") as file:
        file.write("find_spec = lambda name: None\n")
    with (project / "src/upscale_audit/images/models.py").open("a") as file:
        file.write('WEIGHT_FILES["standard"] = "standard.param"\n')
    assert "Standard needs the `ncnn` extra" in run(*SAMPLE, status=2).stderr
    assert server.asked == []


def outputs(plan, data):
    return [job.output.relative_to(data).as_posix() for job in plan.jobs]


def test_cheap_work_comes_first_and_untimed_work_last(tmp_path):
    plan = make_plan(load_catalogue(), tmp_path, ["swinir", "standard", "digital-art", "standard"], 32)
    cheap = ["kodak-4x/digital-art", "kodak-4x/standard", "nih/digital-art", "nih/standard"]
    assert outputs(plan, tmp_path) == [*cheap, "kodak-4x/swinir", "nih/swinir"]


def test_other_xrays_in_the_folder_do_not_change_the_sample(tmp_path, save, photo):
    before = make_plan(load_catalogue(), tmp_path, ["standard"], 32)
    save(photo, tmp_path / "nih/gt/00000001_000.png")
    assert make_plan(load_catalogue(), tmp_path, ["standard"], 32) == before


def test_folders_made_in_another_way_are_left_alone(tmp_path, save, photo):
    save(photo, tmp_path / "nih/standard/mine.png")
    settings = {"model": "digital-art", "reduce": 2, "filter": "bicubic", "tta": False}  # as 0.1.0 recorded them
    for name in ("nih/digital-art", "kodak-4x/digital-art"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "reconstruction.json").write_text(json.dumps(settings))
    plan = make_plan(load_catalogue(), tmp_path, ["standard", "digital-art"], 32)
    assert plan.left_alone == [tmp_path / "nih/standard", tmp_path / "kodak-4x/digital-art"]
    assert outputs(plan, tmp_path) == ["kodak-4x/standard", "nih/digital-art"]


def test_only_the_missing_bytes_are_counted(tmp_path):
    entry = load_catalogue()["kodak"]
    (tmp_path / "kodak").mkdir()
    (tmp_path / entry.files[0].path).write_bytes(bytes(1000))
    assert entry.bytes_left(tmp_path) == entry.bytes - 1000 and entry.missing(tmp_path) == entry.files[1:]


@pytest.mark.parametrize(
    ("folder", "model", "images", "message"),
    [
        ("data", "bicubic", 32, "is not one of standard"),
        ("data", "standard", 65, "the sample has 64"),
        ("file", "standard", 32, "is not a folder"),
    ],
)
def test_bad_options_are_named(tmp_path, folder, model, images, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        make_plan(load_catalogue(), tmp_path / folder, [model], images)
