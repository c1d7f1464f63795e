import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pytest

from upscale_audit import InputError, build, report
from upscale_audit.base.files import sha256
from upscale_audit.base.parallel import cores
from upscale_audit.imaging.blocks.store import Store
from upscale_audit.imaging.images.read import read_grey

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX signals and limits.")


def query(path, text):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(text).fetchall()


def blocks(path):
    return query(path, "SELECT * FROM blocks ORDER BY ALL")


@pytest.fixture
def database(tmp_path, folders):
    build(*folders, tmp_path / "a.duckdb")
    return tmp_path / "a.duckdb"


def test_build_then_report(run, folders):
    assert "768 blocks of 4 images" in run("build", *folders, "-o", "new/a.duckdb").stdout
    found = json.loads(run("report", "new/a.duckdb", "--json").stdout)
    assert (found["n_total_blocks_in_db"], found["sigma_stat"], found["partial"]) == (768, 0.101, False)
    text = run("report", "new/a.duckdb").stdout
    assert all(word in text for word in ("NIH X-rays only", "constant_accuracy_pct", "balanced_accuracy_pct", "mcc"))


def test_the_file_records_its_format_constants_and_inputs(database, folders):
    settings = dict(query(database, "FROM upscale_audit"))
    assert (settings["format_version"], settings["c1"], settings["c2"]) == ("1", "0.0001", "0.0009")
    stored = query(database, "SELECT gt_sha256, notta_sha256 FROM images WHERE image_id = '2'")
    assert stored == [tuple(sha256(folder / "2.png") for folder in folders)]


def test_new_changed_and_removed_images(tmp_path, database, folders, save, photo):
    gt, notta = folders
    assert build(gt, notta, database).added == 0
    for folder in folders:
        save(photo[:40, :40], folder / "new.png")
    shutil.copy(gt / "1.png", notta)
    built = build(gt, notta, database, replace=True)
    assert (built.added, built.changed) == (2, ["1"])
    (gt / "0.png").unlink()
    with pytest.raises(InputError, match=r"holds 1 images that these folders lack.*prune=True"):
        build(gt, notta, database)
    assert build(gt, notta, database, prune=True).removed == ["0"]
    build(gt, notta, tmp_path / "fresh.duckdb")
    assert blocks(database) == blocks(tmp_path / "fresh.duckdb")


def test_a_bad_file_is_named_and_the_result_says_it_is_partial(run, database, folders, save, photo):
    good, expected = (folders[1] / "1.png").read_bytes(), blocks(database)
    database.unlink()
    (folders[1] / "1.png").write_bytes(good[:200])
    save(photo, folders[0] / "big.png"), save(photo[:8], folders[1] / "big.png")
    errors = run("build", *folders, "-o", database, status=2).stderr
    assert "1.png: truncated" in errors and "384×384 but its reconstruction is 384×8" in errors and "partial" in errors
    assert "is unfinished" in run("report", database, status=2).stderr
    found = report(database, partial=True)
    assert (found["partial"], found["n_images_missing"], found["n_total_blocks_in_db"]) == (True, 2, 3 * 192)

    (folders[1] / "1.png").write_bytes(good)
    (folders[1] / "big.png").unlink()
    assert "big.png: has no counterpart" in run("build", *folders, "-o", database).stderr
    assert blocks(database) == expected and not report(database)["partial"]


def test_ambiguous_counterparts_stop_before_any_work(tmp_path, folders):
    shutil.copy(folders[1] / "0.png", folders[1] / "0.tif")
    with pytest.raises(InputError, match="ambiguous"):
        build(*folders, tmp_path / "a.duckdb")
    assert not (tmp_path / "a.duckdb").exists()


def test_margins_and_colour_are_reported(run, tmp_path, save, photo):
    for folder in ("gt", "notta"):
        save(np.dstack([photo, photo.T, photo])[:17, :20], tmp_path / folder / "a.png")
    text = run("build", "gt", "notta", "-o", "a.duckdb").stdout
    assert "4 blocks" in text and "outside whole blocks: 84" in text and "BT.601 luma: 1" in text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names.")
def test_odd_names_stay_text(run, tmp_path, save, photo):
    name = 'l\'été "100%" <b>[red]$1 \x1b[31m'
    for folder, pixels in {"g't": photo, "no tta": photo | 1}.items():
        save(pixels, tmp_path / folder / "sub dir" / f"{name}.png")
    assert "\x1b" not in run("build", "g't", "no tta", "-o", f"{name}.duckdb").stdout
    run("report", f"{name}.duckdb", "--html", "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page
    with duckdb.connect(shutil.copy(tmp_path / f"{name}.duckdb", tmp_path / "copy.duckdb")) as connection:
        assert connection.execute("SELECT DISTINCT image_id FROM blocks").fetchall() == [(f"sub dir/{name}",)]


@pytest.mark.parametrize("level", [0, 90])
def test_constant_images_give_null(run, tmp_path, save, level):
    for folder in ("gt", "notta"):
        save(np.full((16, 16), level, np.uint8), tmp_path / folder / "a.png")
    build(tmp_path / "gt", tmp_path / "notta", tmp_path / "a.duckdb")
    found = json.loads(run("report", "a.duckdb", "--json", "--html", "a.html").stdout)
    assert [found[key] for key in ("corr_overall", "corr_non_masking", "recall_non_masking_pct", "mcc")] == [None] * 4


def test_tta_columns(tmp_path, folders, database):
    gt, notta = folders
    build(gt, shutil.copytree(gt, tmp_path / "copy"), tmp_path / "both.duckdb", tta=notta)
    assert report(tmp_path / "both.duckdb", tta=True) == pytest.approx(report(database) | {"columns": "tta"})
    assert report(tmp_path / "both.duckdb")["corr_overall"] == 1
    with pytest.raises(InputError, match="lacks the column ssim_l_tta"):
        report(database, tta=True)
    with pytest.raises(InputError, match="was built without tta="):
        build(gt, notta, database, tta=tmp_path / "copy")


def test_a_range_can_be_stated_after_it_was_asked_for(database, folders, save):
    for folder in folders:
        save(read_grey(folder / "0.png").pixels * np.uint16(16), folder / "deep.png")
    assert "max_value=" in build(*folders, database).problems[0]
    assert build(*folders, database, max_value=4095).added == 1
    with pytest.raises(InputError, match=r"was built with another max_value= \(4095"):
        build(*folders, database, max_value=65535)


def test_each_side_can_have_its_own_range(run, database, folders, save):
    for path in folders[0].iterdir():
        save(read_grey(path).pixels * np.uint16(4), path)
    run("build", *folders, "-o", "deep.duckdb", "--max-value", "1020,255")
    assert np.allclose(*([row[1:] for row in blocks(database.with_stem(name))] for name in ("a", "deep")))


@pytest.mark.parametrize("kind", ["text", "database"])
def test_another_file_is_left_untouched(run, tmp_path, folders, database, kind):
    path = tmp_path / "mine.duckdb"
    if kind == "text":
        path.write_text("my notes")
    else:
        duckdb.connect(path).execute("CREATE TABLE blocks (a INTEGER)").close()
    before = path.read_bytes()
    run("build", *folders, "-o", path, status=2)
    run("report", database, "--html", path, status=2)
    assert path.read_bytes() == before


def test_unusable_databases_name_the_cause(run, tmp_path, database):
    (tmp_path / "cut.duckdb").write_bytes(database.read_bytes()[:100_000])
    assert "read enough bytes" in run("report", "cut.duckdb", status=2).stderr
    with duckdb.connect(database) as connection:
        assert "lock" in run("report", database, status=2).stderr
        connection.execute("UPDATE upscale_audit SET value = '2' WHERE key = 'format_version'")
    assert "newer format 2" in run("report", database, status=2).stderr
    duckdb.connect(tmp_path / "thin.duckdb").execute("CREATE TABLE blocks (mu_gt DOUBLE)").close()
    assert "lacks the column image_id" in run("report", "thin.duckdb", status=2).stderr


def test_report_reads_the_authors_shape_and_changes_nothing(tmp_path, database):
    path = tmp_path / "theirs.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute(f"ATTACH '{database}' AS ours (READ_ONLY); CREATE TABLE blocks AS FROM ours.blocks")
    before = sha256(path)
    assert report(path) == pytest.approx(report(database) | {"n_files_unpaired": None}) and sha256(path) == before


def test_a_view_in_a_database_cannot_read_other_files(tmp_path, database):
    with duckdb.connect(tmp_path / "view.duckdb") as connection:
        connection.execute(f"ATTACH '{database}' AS ours (READ_ONLY); COPY (FROM ours.blocks) TO '{tmp_path}/b.csv'")
        connection.execute(f"CREATE VIEW blocks AS FROM read_csv('{tmp_path}/b.csv')")
    with pytest.raises(InputError, match="disabled"):
        report(tmp_path / "view.duckdb")


@pytest.fixture
def long_job(tmp_path, save, photo):
    """The command for a build that commits often, and the digest that an unbroken run gives."""
    for folder, pixels in {"gt": photo, "notta": photo // 8 * 8}.items():
        first = save(pixels, tmp_path / folder / "0.png")
        for number in range(1, 600):
            first.with_stem(str(number)).hardlink_to(first)
    build(tmp_path / "gt", tmp_path / "notta", tmp_path / "unbroken.duckdb")
    code = (
        "import upscale_audit.imaging.blocks.build as b, upscale_audit.cli.app as c; b.BATCH_BLOCKS = 20_000; c.main()"
    )
    return [sys.executable, "-c", code, "build", tmp_path / "gt", tmp_path / "notta", "-o", tmp_path / "a.duckdb"]


def assert_carries_on(command, tmp_path):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "of 600 images" in done.stdout and "(600 stored" not in done.stdout
    digest = "SELECT count(*), sum(hash(blocks)) FROM blocks"
    assert query(tmp_path / "a.duckdb", digest) == query(tmp_path / "unbroken.duckdb", digest)


@needs_posix
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"], ids=["kill -9", "Ctrl-C"])
def test_a_build_stopped_three_times_equals_an_unbroken_one(tmp_path, long_job, how):
    def written():
        return sum(path.stat().st_size for path in tmp_path.glob("a.duckdb*"))

    for _ in range(3):
        goal = written() + 5_000_000
        process = subprocess.Popen(
            long_job, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        while process.poll() is None and written() < goal:
            time.sleep(0.002)
        process.send_signal(signal.Signals[how])
        assert b"Traceback" not in process.communicate()[1] and process.returncode != 0
        with pytest.raises(InputError, match="is unfinished"):
            report(tmp_path / "a.duckdb")
    assert_carries_on(long_job, tmp_path)


def test_checksums_survive_a_recovery_from_the_write_ahead_log(tmp_path, long_job, monkeypatch):
    add, stored = Store.add, []

    def add_and_stop(store, batch):
        add(store, batch)
        stored.append(batch)
        if len(stored) == 3:
            store._connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        raise KeyboardInterrupt

    monkeypatch.setattr("upscale_audit.imaging.blocks.build.BATCH_BLOCKS", 40_000)
    monkeypatch.setattr(Store, "add", add_and_stop)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            build(tmp_path / "gt", tmp_path / "notta", tmp_path / "a.duckdb")
    assert_carries_on(long_job, tmp_path)


@pytest.mark.skipif(sys.platform != "linux" or cores() == 1, reason="Only there does build use worker processes.")
def test_a_worker_that_is_killed_ends_the_build_with_a_message(tmp_path, long_job):
    process = subprocess.Popen(long_job, stderr=subprocess.PIPE, text=True)
    while process.poll() is None and sum(path.stat().st_size for path in tmp_path.glob("a.duckdb*")) < 5_000_000:
        time.sleep(0.002)
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # Other processes come and go.
            if f"\nPPid:\t{process.pid}\n" in status.read_text():
                os.kill(int(status.parent.name), signal.SIGKILL)
    assert "a worker was killed" in process.communicate()[1] and process.returncode == 2
    assert_carries_on(long_job, tmp_path)


@pytest.mark.skipif(sys.platform != "linux" or cores() == 1, reason="Only there does build use worker processes.")
def test_no_thread_runs_when_build_forks(tmp_path, folders):
    code = (
        "import os, upscale_audit.cli.app as c; "
        "os.register_at_fork(before=lambda: print('threads', len(os.listdir('/proc/self/task')), flush=True)); c.main()"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "build", *folders, "-o", tmp_path / "a.duckdb"])
    assert {line for line in printed.splitlines() if line.startswith(b"threads")} == {b"threads 1"}


@needs_posix
def test_a_build_that_runs_out_of_space_carries_on(tmp_path, long_job):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8_000_000, 8_000_000))

    done = subprocess.run(long_job, capture_output=True, text=True, preexec_fn=small_disk)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert_carries_on(long_job, tmp_path)
