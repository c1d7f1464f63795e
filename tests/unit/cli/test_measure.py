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

from tests.support.model_card.photos import unit
from tests.unit.imaging.upscalers.hub_stand_ins import COMMIT, NAME, REPOSITORY, save_stand_in, serve_hub
from upscale_audit.base.files import sha256
from upscale_audit.claims.records import read_record, write_record
from upscale_audit.imaging.images.folders import find_files
from upscale_audit.imaging.images.models import MODELS
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.imaging.upscalers.downloads.catalogue import load_catalogue
from upscale_audit.imaging.upscalers.plan import make_plan
from upscale_audit.resources import resource

SAMPLE = "measure", "--data", "data", "--images", "3"
CARD = "measure", "--data", "data", "--model", "card"
RECORDS = "fixtures/claims/records"
RESIZES = "lanczos", "upscayl"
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
        "xray-621": [save(chest[n * 100 :][:256, :256], root / f"nih/gt/{n}.png") for n in range(4)],
        "coco-sample": [save(photo, root / f"coco/val2017/{n:012}.jpg") for n, photo in enumerate(photos)],
        "coco-fresh": [save(photo[::-1], root / f"coco-fresh/{n:012}.jpg") for n, photo in enumerate(photos[:3])],
        "kodak": [save(photos[n], root / f"kodak/{n:02}.png") for n in (2, 3)],
        "standard": [save_upscaler(root / "weights/standard.onnx", "cubic")],
        "swinir": [save_upscaler(root / "weights/swinir.onnx", "nearest")],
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
    for name in ("originals", *MODELS):  # They are of the real X-rays.
        (copy / RECORDS / f"xrays-{name}.jsonl").unlink(missing_ok=True)
    with (copy / "src/upscale_audit/imaging/images/models.py").open("a") as file:
        file.write('WEIGHT_FILES |= {"standard": "standard.onnx", "digital-art": "digital-art.onnx"}\n')

    shutil.rmtree(copy / "src/upscale_audit/imaging/upscalers/downloads/lists")
    (copy / "src/upscale_audit/imaging/upscalers/downloads/lists").mkdir()
    catalogue = '[card]\nabout = "On the loopback hub"\nterms = "Terms of card"\n'
    catalogue += f'files = [{{ path = "weights/card/{NAME}", url = "hf://{REPOSITORY}/{NAME}" }}]\n'
    for name, paths in downloads.items():
        catalogue += f'[{name}]\nabout = "On loopback"\nterms = "Terms of {name}"\n'
        for path in paths:
            route = path.relative_to(root).as_posix()
            url = f"http://127.0.0.1:{server.server_port}/{route}"
            catalogue += f'[[{name}.files]]\npath = "{route}"\nurl = "{url}"\nchecksum = "sha256:{sha256(path)}"\n'
            catalogue += f"bytes = {path.stat().st_size}\n"
    (copy / "src/upscale_audit/imaging/upscalers/downloads/lists/catalogue.toml").write_text(catalogue)
    monkeypatch.setenv("PYTHONPATH", str(copy / "src"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert "On loopback" in run("download").stdout  # Otherwise the tests would reach for the real addresses.
    return copy


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serve_hub(tmp_path / "hub", monkeypatch) as running:
        yield running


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
    assert len(names(data / "nih/gt")) == 3 and names(data / "kodak") == []

    # The copy waits for ever halfway through writing the second X-ray, and is killed there.
    server.mishap = None
    writer = project / "src/upscale_audit/base/output.py"
    source = writer.read_text("utf-8")
    writer.write_text(source.replace("draft.write_bytes(content)", HANG), "utf-8")
    reconstructing = start(tmp_path)
    while not (tmp_path / "hanging").exists():
        with pytest.raises(subprocess.TimeoutExpired):
            reconstructing.wait(0.01)
    reconstructing.kill()
    reconstructing.communicate()
    writer.write_text(source, "utf-8")
    assert names(data / "nih-restored") == ["0.png", "0.png"]

    done = run(*SAMPLE)
    assert "To download: nothing" in done.stdout and re.search(r"nih/gt by digital-art +2 to make", done.stdout)
    assert "4 images made, 2 already there" in done.stderr and "kodak-4x" not in done.stderr
    assert [path for path in set(server.asked) if server.asked.count(path) > 1] == [STOPS_AT]
    for model in ("standard", "digital-art"):
        for way in RESIZES:
            restored = data / "nih-restored" / f"{model}.{way}"
            settings = json.loads((restored / "reconstruction.json").read_text())
            assert names(restored) == ["0.png", "1.png", "2.png"]
            assert (settings["reduce"], settings["resize_back"]) == (2, way)
        assert names(data / "kodak-4x" / model) == ["02.png", "03.png"]
        assert json.loads((data / "kodak-4x" / model / "reconstruction.json").read_text())["reduce"] == 4
        verdict = re.search(rf"(\w+) +masking\.correlations\.{model}", done.stdout)[1]
        assert verdict in ("inconclusive", "differs")  # Three images earn nothing, but they were measured.


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_record_passes_a_spot_check_until_it_is_falsified(tmp_path, project, home, server, run, save, photo):
    model = "--model", "digital-art"
    assert "has no record to check" in run("measure", *model, "--spot-check", 1, status=2).stderr
    done = run("measure", *model, "--data", "recorded", "--images", 4, "--record")
    assert "xrays-digital-art.jsonl" in done.stdout.partition("To send in")[2]
    assert "4 to make" in run("measure", "--model", "swinir", "--data", "new", "--record", "--dry-run").stdout

    # The user's own folder has other pictures under the sample's names, and stale reconstructions.
    for folder in ("nih/gt", *(f"nih-restored/digital-art.{way}" for way in RESIZES)):
        for number in range(4):
            save(photo, tmp_path / "data" / folder / f"{number}.png")
    before, records = (
        contents(tmp_path / "data/nih") | contents(tmp_path / "data/nih-restored"),
        contents(project / RECORDS),
    )
    server.asked.clear()
    done = run("measure", *model, "--data", "data", "--spot-check", 2)
    drawn = re.search(r"seed \d+: (\d), (\d)\n", done.stdout).groups()
    assert sorted(server.asked) == [*sorted(f"/nih/gt/{name}.png" for name in drawn), "/weights/digital-art.onnx"]
    # Two draws from four miss two false rows one time in six, and cannot miss three.
    assert "Digital-Art: 2 of 4. If 75% of its rows were false" in done.stdout and "4 images made" in done.stderr
    assert contents(tmp_path / "data/nih") | contents(tmp_path / "data/nih-restored") == before
    assert contents(project / RECORDS) == records

    path = project / RECORDS / "xrays-digital-art.jsonl"
    record = read_record(path)
    record.rows["3"] = record.rows["0"]
    write_record(path, record)
    server.asked.clear()
    done = run("measure", *model, "--data", "recorded", "--spot-check", 9, status=1)
    assert "3 in the record xrays-digital-art" in done.stdout and "agrees" not in done.stdout and server.asked == []


def test_an_installed_package_refuses_to_record_before_any_work(tmp_path, project, server, run, monkeypatch):
    installed = project.rename(tmp_path / "site-packages")
    monkeypatch.setenv("PYTHONPATH", str(installed / "src"))
    assert "an installed package is never written to" in run(*SAMPLE, "--record", status=2).stderr
    assert server.asked == [] and not (tmp_path / "data").exists()


def test_a_failed_download_stops_it_after_the_plan(tmp_path, project, server, run):
    server.mishap = lambda request: request.send_error(503)
    done = run(*SAMPLE, status=2)
    assert "To download: 1 MB" in done.stdout and "verdicts" not in done.stdout
    assert "Terms of kodak" in done.stderr and "02.png: the server refused it (503)" in done.stderr
    assert not (tmp_path / "data/kodak-4x").exists()
    left = run(*SAMPLE, "--dry-run").stdout
    assert "xray-621" not in left and re.search(r"kodak +1 MB", left)


def test_a_dry_run_touches_nothing(tmp_path, project, server, run):
    plan = run(*SAMPLE, "--model", "digital-art", "--dry-run").stdout
    assert re.search(r"nih/gt by digital-art +3 to make +about 2 min", plan) and "standard" not in plan
    assert server.asked == [] and not (tmp_path / "data").exists()


def test_a_missing_extra_is_named_before_any_download(project, server, run):
    with (project / "src/upscale_audit/base/extras.py").open("a") as file:
        file.write("find_spec = lambda name: None\n")
    with (project / "src/upscale_audit/imaging/images/models.py").open("a") as file:
        file.write('WEIGHT_FILES["standard"] = "standard.param"\n')
    assert "Standard needs the `ncnn` extra" in run(*SAMPLE, status=2).stderr
    assert server.asked == []


def outputs(plan, data):
    return [output.relative_to(data).as_posix() for job in plan.jobs for output in job.outputs.values()]


def test_cheap_work_comes_first_and_untimed_work_last(tmp_path):
    plan = make_plan(load_catalogue(), tmp_path, ["swinir", "standard", "digital-art"], 32)
    cheap = [("kodak", "digital-art"), ("kodak", "standard"), ("gt", "digital-art"), ("gt", "standard")]
    assert [(job.originals.name, job.model) for job in plan.jobs] == [*cheap, ("kodak", "swinir"), ("gt", "swinir")]


def test_the_xrays_come_in_the_catalogues_order_and_no_more_are_downloaded(tmp_path):
    first = load_catalogue()["xray-621"].files[:200]
    plan = make_plan(load_catalogue(), tmp_path, ["standard"], 200)
    assert plan.jobs[-1].sources == [tmp_path / file.path for file in first] != sorted(plan.jobs[-1].sources)
    assert plan.downloads["xray-621"].files == first


def test_other_xrays_in_the_folder_do_not_change_the_sample(tmp_path, save, photo):
    before = make_plan(load_catalogue(), tmp_path, ["standard"], 32)
    save(photo, tmp_path / "nih/gt/00000001_000.png")
    assert make_plan(load_catalogue(), tmp_path, ["standard"], 32) == before


def test_folders_made_in_another_way_are_left_alone(tmp_path, save, photo):
    save(photo, tmp_path / "nih-restored/standard.lanczos/mine.png")
    settings = {"model": "digital-art", "reduce": 2, "filter": "bicubic", "tta": False}  # as 0.1.0 recorded them
    for name in ("nih-restored/digital-art.lanczos", "nih-restored/digital-art.upscayl", "kodak-4x/digital-art"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "reconstruction.json").write_text(json.dumps(settings))
    plan = make_plan(load_catalogue(), tmp_path, ["standard", "digital-art"], 32)
    left_alone = "nih-restored/standard.lanczos", "kodak-4x/digital-art", "nih-restored/digital-art.upscayl"
    assert plan.left_alone == [tmp_path / name for name in left_alone]
    to_make = ["kodak-4x/standard", "nih-restored/digital-art.lanczos", "nih-restored/standard.upscayl"]
    assert outputs(plan, tmp_path) == to_make


@pytest.mark.slow
def test_the_cards_model_is_scored_and_its_records_work_without_it(tmp_path, project, home, hub, run):
    # In this copy, the served photographs are the fresh sample.
    fresh = project / "fixtures/weights/card/rivals-fresh.json"
    units = [unit(path) for path in home[1]["coco-fresh"]]
    fresh.write_text(json.dumps(json.loads(fresh.read_bytes()) | {"held_out": units}))
    save_stand_in(hub.folder / NAME, batch=16, softmax=True, external=True)

    def accuracy(*options):
        return " ".join(run("verify", "card.factor-accuracy", "-v", *options).stdout.split())

    assert f"{REPOSITORY} at commit {COMMIT}" in run(*CARD).stdout
    assert not list((project / RECORDS).glob("card-authors*")) and "abc1234" not in accuracy()
    record = project / RECORDS / f"card-authors-{COMMIT[:12]}-fresh.jsonl"
    assert str(record) in run(*CARD, "--record").stdout and set(read_record(record).rows) == set(units)
    assert "the authors' model at commit abc1234" in accuracy()
    run("download", "coco-sample", "--data=data")  # The claim also reads the record of our rebuilds.
    assert "3 measured again" in accuracy("--data=data", "--spot-check=all")

    shutil.copy(home[1]["kodak"][0], tmp_path / "data/coco-fresh/mine.png")
    assert "mine.png: is not part of the recorded sample" in run(*CARD, "--record", status=2).stderr


def test_no_photograph_is_downloaded_without_the_cards_model(project, server, hub, run):
    assert "coco-fresh" in run(*CARD, "--dry-run").stdout and hub.requests == []
    hub.refusal = 403
    assert "refused it (403)" in run(*CARD, status=2).stderr and server.asked == []


def test_only_the_missing_bytes_are_counted(tmp_path):
    entry = load_catalogue()["kodak"]
    (tmp_path / "kodak").mkdir()
    (tmp_path / entry.files[0].path).write_bytes(bytes(1000))
    assert entry.bytes_left(tmp_path) == entry.bytes - 1000 and entry.missing(tmp_path) == entry.files[1:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "bicubic"], "is not one of standard"),
        (["--model", "card", "--model", "standard"], "takes no other --model"),
        (["--images", "622"], "the sample has 621"),
        (["--data", "file"], "is not a folder"),
        (["--spot-check", "3", "--record"], "neither --images nor --record"),
    ],
)
def test_bad_options_are_named(tmp_path, run, options, message):
    (tmp_path / "file").touch()
    assert message in run("measure", "--dry-run", *options, status=2).stderr
