"""Downloads, against a loopback server."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest
import typer

from upscale_audit.cli.models import download
from upscale_audit.imaging.images.models import WEIGHT_FILES
from upscale_audit.imaging.upscalers.downloads.catalogue import Entry, Remote, load_catalogue
from upscale_audit.imaging.upscalers.downloads.fetch import fetch

CONTENT = b"hello world\n"
SHA256 = "sha256:" + hashlib.sha256(CONTENT).hexdigest()
GIT_BLOB = "git-blob:3b18e512dba79e4c8300dd08aeb37f8e728b8dad"  # from `git hash-object`


def archive():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in ("images/a.png", "../b.png", "..\\c.png", "notes.txt"):
            member = tarfile.TarInfo(name)
            member.size = len(CONTENT)
            tar.addfile(member, io.BytesIO(CONTENT))
    return packed.getvalue()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked += 1
            body = {"/archive": archive(), "/login": b"<!DOCTYPE html>"}.get(self.path, CONTENT)
            self.send_response(404 if self.path == "/absent" else 200)
            self.send_header("Content-Length", len(body) + 100 * (self.path == "/cut"))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked = 0
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def get(server, folder, route, checksum, **more):
    remote = Remote("weights/a.bin", f"http://127.0.0.1:{server.server_port}{route}", checksum, **more)
    return "\n".join(fetch("thing", Entry("", "", [remote]), folder))


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("checksum", [SHA256, GIT_BLOB, "md5:" + hashlib.md5(CONTENT).hexdigest(), None])
def test_a_file_is_fetched_once(server, tmp_path, checksum):
    for _ in range(2):
        get(server, tmp_path, "/file", checksum)
    assert (tmp_path / "weights/a.bin").read_bytes() == CONTENT and server.asked == 1


@pytest.mark.parametrize(
    ("route", "checksum", "message"),
    [
        ("/file", "sha256:00", "checksum"),
        ("/cut", None, "broke off"),
        ("/absent", None, "404"),
        ("/login", None, "web page"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, route, checksum, message):
    assert message in get(server, tmp_path, route, checksum)
    assert files(tmp_path) == []


def test_offline(server, tmp_path):
    server.shutdown()
    server.server_close()
    gone = [Remote(name, f"http://127.0.0.1:{server.server_port}/file", SHA256) for name in "ab"]
    (problem,) = fetch("thing", Entry("", "", gone), tmp_path)  # The second file does not wait as well.
    assert "Are you offline" in problem


def test_one_wrong_checksum_does_not_block_the_rest(server, tmp_path, monkeypatch, capfd):
    url = f"http://127.0.0.1:{server.server_port}/file"
    catalogue = {
        "one": Entry("", "", [Remote("a", url, SHA256), Remote("b", url, "sha256:00"), Remote("c", url, SHA256)]),
        "two": Entry("", "", [Remote("d", url, SHA256)]),
    }
    monkeypatch.setattr("upscale_audit.imaging.upscalers.downloads.catalogue.load_catalogue", lambda: catalogue)
    level = pooch.get_logger().level
    with pytest.raises(typer.Exit) as stopped:
        download(["one", "two"], tmp_path)
    said = capfd.readouterr()
    assert stopped.value.exit_code == 2 and files(tmp_path) == ["a", "c", "d"]
    assert "one: is incomplete" in said.out and "two: is in" in said.out and "not the known sha256:00" in said.err
    assert pooch.get_logger().level == level and "Downloading data" not in said.err


def test_every_file_in_the_catalogue_is_pinned():
    unpinned = {name for name, entry in load_catalogue().items() for file in entry.files if not file.checksum}
    assert unpinned == {"card"}  # We have never seen that file, so it is checked against its repository's listing.


def test_the_fresh_photographs_are_none_of_the_sample():
    fresh, sample = ({file.checksum for file in load_catalogue()[name].files} for name in ("coco-fresh", "coco-sample"))
    assert len(fresh) == 128 and fresh.isdisjoint(sample)


def test_the_sample_is_the_head_of_the_621_and_each_is_another_patient():
    sample, whole = (load_catalogue()[name] for name in ("xray-sample", "xray-621"))
    assert sample.files == whole.files[:64] and (sample.size, whole.size) == ("27 MB", "255 MB")
    assert len({file.path.partition("_")[0] for file in whole.files}) == len(whole.files) == 621


def test_a_users_file_is_not_replaced(server, tmp_path):
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/a.bin").write_text("mine")
    assert "already holds something else" in get(server, tmp_path, "/file", SHA256)
    assert (tmp_path / "weights/a.bin").read_text() == "mine"


def test_an_archive_gives_only_its_images(server, tmp_path):
    for _ in range(2):
        get(server, tmp_path, "/archive", None, unpack_to="nih/gt")
    assert files(tmp_path) == ["nih/gt/a.png", "nih/gt/b.png", "nih/gt/c.png", "weights/a.bin.unpacked"]
    assert server.asked == 1


def test_the_catalogue_puts_weights_where_reconstruct_looks(run):
    for model, name in WEIGHT_FILES.items():
        assert f"weights/{name}" in [file.path for file in load_catalogue()[model].files]
    assert "xray-sample" in run("download").stdout and "is not one of" in run("download", "xray", status=2).stderr


def test_the_catalogues_checksums_fit_the_data(data):
    known = [file for entry in load_catalogue().values() for file in entry.files if (data / file.path).is_file()]
    if not known:
        pytest.skip("Needs downloaded data.")
    for file in known:
        if str(file.checksum).startswith("sha256:"):
            assert file.checksum == "sha256:" + hashlib.sha256((data / file.path).read_bytes()).hexdigest()
