"""A stored image is never lost or wrong, and a stranger's file cannot steer our queries."""

import contextlib
import gzip
import itertools
import os
import random
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.support.reports.originals import Original
from upscale_audit import InputError, build, calibrate, report
from upscale_audit.base.files import sha256
from upscale_audit.imaging.blocks import store
from upscale_audit.imaging.blocks.database import STORAGE_VERSION, open_database
from upscale_audit.imaging.blocks.queries import rows
from upscale_audit.imaging.images.read import read_grey
from upscale_audit.resources import resource

# Written by 0.1.0 under DuckDB 1.4.1, from write_pair("camera") and write_pair("coffee").
FIRST_RELEASE = Path(__file__).with_name("blocks-0.1.0.duckdb.gz")
QUERIES = [
    f"{path.parent.name}/{path.stem}" for path in resource("sql").glob("*/*.sql") if path.parent.name != "schema"
]
MACROS = """
    CREATE MACRO round(x, digits) AS 42; CREATE MACRO count_star() AS 7; CREATE MACRO sqrt(x) AS x / 9;
    CREATE MACRO ceil(x) AS 3; CREATE MACRO lower(x) AS 'blocks'; CREATE MACRO "*"(x, y) AS x + y;
"""


def blocks(path):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute("SELECT * FROM blocks ORDER BY ALL").fetchall()


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def database(tmp_path, folders):
    build(*folders, tmp_path / "a.duckdb")
    return tmp_path / "a.duckdb"


def test_other_pictures_under_the_same_names_are_refused_before_any_work(database, folders, save, photo):
    before = sha256(database)
    for folder in folders:
        save(photo, folder / "new.png")
        save(photo, folder / "1.png")
    with pytest.raises(InputError, match=r"(?s)other images under the same names \(1\):\s+1\s.*replace=True"):
        build(*folders, database)
    assert sha256(database) == before


def test_unusable_images_replace_and_prune_nothing(database, folders, save, photo):
    before = blocks(database)
    for name in "012":
        save(photo[:40], folders[1] / f"{name}.png")
    (folders[0] / "3.png").unlink()
    built = build(*folders, database, replace=True, prune=True)
    assert (len(built.problems), built.changed, built.removed) == (3, [], [])
    assert blocks(database) == before and not report(database)["partial"]


def test_a_file_that_is_half_replaced_is_unfinished(database, folders, save):
    good = (folders[1] / "1.png").read_bytes()
    shutil.copy(folders[0] / "0.png", folders[1])
    (folders[1] / "1.png").write_bytes(good[:99])
    build(*folders, database, replace=True)
    with pytest.raises(InputError, match="is unfinished: 1 of"):
        report(database)
    (folders[1] / "1.png").write_bytes(good)
    assert build(*folders, database).added == 0 and not report(database)["partial"]


def test_of_two_builds_that_create_one_file_one_is_refused(tmp_path, folders, monkeypatch):
    creating, refused, create = threading.Event(), threading.Event(), store._create

    def slow_create(*arguments, **options):
        creating.set()
        assert refused.wait(30)
        create(*arguments, **options)

    monkeypatch.setattr(store, "_create", slow_create)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(build, *folders, tmp_path / "a.duckdb")
        assert creating.wait(30)
        with pytest.raises(InputError, match="another build"):
            build(*reversed(folders), tmp_path / "a.duckdb")
        refused.set()
    assert first.result().images == 4 and names(tmp_path) == {"gt", "notta", "a.duckdb"}


def test_the_log_of_a_deleted_database_is_not_replayed(tmp_path, database, folders):
    before = blocks(database)
    with duckdb.connect(database) as connection:
        connection.execute("DELETE FROM images")
        log = (tmp_path / "a.duckdb.wal").read_bytes()
    database.unlink()
    (tmp_path / "a.duckdb.wal").write_bytes(log)
    build(*folders, database)
    assert blocks(database) == before and names(tmp_path) == {"gt", "notta", "a.duckdb"}


def test_a_creation_that_fails_leaves_no_litter(tmp_path, folders, monkeypatch):
    def full_disk(*_):
        raise duckdb.IOException("No space left on device")

    monkeypatch.setattr(store.Store, "plan", full_disk)
    with pytest.raises(InputError, match="No space left"):
        build(*folders, tmp_path / "a.duckdb")
    assert names(tmp_path) == {"gt", "notta"}


def test_our_files_keep_to_the_oldest_duckdb_that_we_allow(database, folders):
    oldest = re.search(r'"duckdb>=(\d+\.\d+)', resource("pyproject.toml").read_text("utf-8"))[1]
    assert f"v{oldest}.0" == STORAGE_VERSION
    build(*folders, database)
    with duckdb.connect(database, read_only=True) as connection:
        query = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'a'"
        assert connection.execute(query).fetchall() == [(f"{STORAGE_VERSION}+",)]


def every_answer(path):
    with open_database(path) as opened:
        options = {"sigma_stat": 0.1, "c2": 9e-4, "steps": 1000, "held_out": ["1"]}
        answers = [sorted(map(str, rows(opened.connection, query, **options))) for query in QUERIES]
    return answers, report(path, tta=True), calibrate(path), Original(path, "").row("luminance/ties")


@pytest.mark.parametrize("shape", ["ours", "a table"])
def test_a_strangers_macros_take_no_part(tmp_path, folders, shape):
    path = tmp_path / "a.duckdb"
    build(*folders, path, tta=shutil.copytree(folders[1], tmp_path / "tta"))
    if shape == "a table":
        with duckdb.connect(tmp_path / "b.duckdb") as connection:
            connection.execute(f"ATTACH '{path}' AS ours (READ_ONLY); CREATE TABLE blocks AS FROM ours.blocks")
        path = tmp_path / "b.duckdb"
    before = every_answer(path)
    with duckdb.connect(path) as connection:
        assert connection.execute(f"{MACROS} SELECT round(1.0, 1), count(*)").fetchall() == [(42, 7)]
    assert every_answer(path) == before


def test_macros_take_no_part_in_extending_a_file(tmp_path, database, folders, save, photo):
    with duckdb.connect(database) as connection:
        connection.execute(f"{MACROS} CREATE MACRO array_extract(list, place) AS 'forged'")
    for folder in folders:
        save(photo[:64], folder / "new.png")
    assert [build(*folders, database).added for _ in range(2)] == [1, 0]
    build(*folders, tmp_path / "fresh.duckdb")
    assert report(database) == pytest.approx(report(tmp_path / "fresh.duckdb"))


def test_a_strangers_view_beside_redefined_functions_is_refused(database):
    with duckdb.connect(database) as connection:
        connection.execute("DROP TABLE upscale_audit; CREATE MACRO helper(x) AS x")
    assert report(database)["n_total_blocks_in_db"] == 768
    with duckdb.connect(database) as connection:
        connection.execute("CREATE MACRO SQRT(x) AS x")
    with pytest.raises(InputError, match="redefines DuckDB's own sqrt"):
        report(database)


def write_pair(folder, name):
    """As PGM, whose bytes depend on no library's version."""
    x = read_grey(resource(f"fixtures/images/photographs/{name}.png")).pixels[100:164, 100:164]
    for side, pixels in {"gt": x, "notta": x[::2, ::2].repeat(2, 0).repeat(2, 1)}.items():
        (folder / side).mkdir(exist_ok=True)
        (folder / side / f"{name}.pgm").write_bytes(b"P5 64 64 255\n" + pixels.tobytes())
    return folder / "gt", folder / "notta"


def test_a_database_of_the_first_release_opens_whole_and_can_be_extended(tmp_path):
    old = tmp_path / "old.duckdb"
    old.write_bytes(gzip.decompress(FIRST_RELEASE.read_bytes()))
    write_pair(tmp_path, "camera")
    folders = write_pair(tmp_path, "coffee")
    build(*folders, tmp_path / "two.duckdb")
    assert report(old) == pytest.approx(report(tmp_path / "two.duckdb") | {"n_files_unpaired": None})
    write_pair(tmp_path, "chelsea")
    assert build(*folders, old).added == 1
    build(*folders, tmp_path / "three.duckdb")
    assert blocks(old) == blocks(tmp_path / "three.duckdb") and len(blocks(old)) == 3 * 64


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"notta": None}, "notta= must be a path"),
        ({"gt": 4}, "gt= must be a path"),
        ({"output": None}, "output= must be a path"),
        ({"output": "x" * 300}, "cannot be written"),
        ({"output": "."}, "is a folder"),
        ({"notta": ""}, "notta= must be a path"),
        ({"notta": "x" * 300}, "is not a folder"),
        ({"tta": False}, "tta= must be a path"),
        ({"max_value": -4}, "max_value= must be a number above 0"),
        ({"max_value": "255"}, "max_value= must be a number above 0"),
        ({"prune": "no"}, "prune= must be True or False"),
    ],
)
def test_bad_arguments_to_build(tmp_path, folders, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        build(**{"gt": "gt", "notta": "notta", "output": "a.duckdb"} | change)
    assert names(tmp_path) == {"gt", "notta"}


def test_bad_arguments_to_report_and_calibrate(database):
    for function in (report, calibrate):
        for bad in ({"database": None}, {"database": 3}, {"database": "x" * 300}, {"tta": "no"}, {"partial": None}):
            with pytest.raises(InputError):
                function(**{"database": database} | bad)
    for bad in (None, [0.1], False, float("nan"), 26, "mine"):
        with pytest.raises(InputError, match=r"^sigma_stat="):
            report(database, sigma_stat=bad)


class Killed(BaseException):
    pass


class Doomed:
    """A connection that dies before its n-th statement, and leaves the files as a kill at that moment would."""

    def __init__(self, connection, countdown, die):
        self.connection, self.countdown, self.die = connection, countdown, die

    def __getattr__(self, name):
        if name in ("execute", "commit") and next(self.countdown) == 0:
            self.die()
        return getattr(self.connection, name)


def stored_images(path):
    """Each image's sums of both pictures, from the file's own tables."""
    if not path.exists():
        return {}
    with duckdb.connect(path, read_only=True) as connection:
        query = """SELECT image_id, list([sum_gt, sum_notta] ORDER BY "row", col)
            FROM block_sums LEFT JOIN images USING (image) GROUP BY image_id"""
        return dict(connection.execute(query).fetchall())


@pytest.mark.skipif(os.name == "nt", reason="Windows does not let an open database be copied.")
@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_builds_changes_and_kills_loses_an_image(tmp_path, save, photo, monkeypatch, seed):
    rng, path, connect = random.Random(seed), tmp_path / "db" / "a.duckdb", store.connect
    on_disk, stored = {}, {}  # name -> block sums, or None for an unusable file
    monkeypatch.setattr("upscale_audit.imaging.blocks.build.BATCH_BLOCKS", 1)

    def write(name, usable):
        x = photo[rng.randrange(300) :, rng.randrange(300) :][: rng.choice([16, 24]), :16]
        y = x ^ rng.choice([1, 2, 3])
        save(x, tmp_path / f"gt/{name}.png")
        save(y if usable else y[:5], tmp_path / f"notta/{name}.png")
        sums = np.stack([x, y]).reshape(2, -1, 8, 2, 8).sum(axis=(2, 4)).reshape(2, -1).T
        on_disk[name] = sums.tolist() if usable else None

    def die():
        shutil.copytree(path.parent, tmp_path / "at death")
        raise Killed

    def run(lifetime, **options):
        countdown = itertools.count(lifetime, -1)

        @contextlib.contextmanager
        def doomed(*arguments, **options):
            with connect(*arguments, **options) as connection:
                yield Doomed(connection, countdown, die)

        monkeypatch.setattr(store, "connect", doomed)
        try:
            build(tmp_path / "gt", tmp_path / "notta", path, **options)
        except Killed:
            shutil.rmtree(path.parent)
            (tmp_path / "at death").rename(path.parent)
        except InputError as error:
            assert re.search("other images|these folders lack", str(error))

    for name in "abc":
        write(name, usable=True)
    for _ in range(8):
        for name in rng.sample("abcde", 2):
            write(name, usable=rng.random() < 0.8)
        if rng.random() < 0.3:
            name = rng.choice(sorted(on_disk))
            (tmp_path / f"gt/{name}.png").unlink()
            del on_disk[name]
        replace, prune = rng.random() < 0.8, rng.random() < 0.8
        run(rng.choice([-1, rng.randrange(45), rng.randrange(45)]), replace=replace, prune=prune)
        before, stored = stored, stored_images(path)
        for name in before:
            assert name in stored or (prune and name not in on_disk)
        for name, sums in stored.items():
            assert sums == before.get(name) or (sums == on_disk[name] and (replace or name not in before))

    for name in [name for name, sums in on_disk.items() if sums is None]:
        write(name, usable=True)
    run(-1, replace=True, prune=True)
    assert stored_images(path) == on_disk and not report(path)["partial"]
    assert names(path.parent) == {"a.duckdb"}
