"""Writes images' sums to a block database. An image's blocks and its `done` mark share one transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from upscale_audit.blocks.database import CHOICES, FORMAT_VERSION, Connection, connect, read_settings, sql
from upscale_audit.blocks.sums import Sums
from upscale_audit.errors import InputError
from upscale_audit.files import replacing

SUM_COLUMNS = (
    *("sum_gt", "squares_gt"),
    *("sum_notta", "squares_notta", "products_notta"),
    *("sum_tta", "squares_tta", "products_tta"),
)


@dataclass(frozen=True)
class Summed:
    image_id: str
    checksums: tuple[str, ...]
    width: int
    height: int
    from_colour: bool
    sums: Sums
    peak: int


class Store:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        rows = connection.execute(
            "SELECT image_id, image, done, gt_sha256, notta_sha256, tta_sha256 FROM images"
        ).fetchall()
        self._numbers: dict[str, int] = {row[0]: row[1] for row in rows}
        self.checksums: dict[str, tuple[str, ...]] = {row[0]: tuple(filter(None, row[3:])) for row in rows if row[2]}

    def plan(self, image_ids: Collection[str], *, drop: Collection[str] = ()) -> None:
        """Record which images belong here, so that a reader can tell when some are missing."""
        first = max(self._numbers.values(), default=-1) + 1
        new = [name for name in image_ids if name not in self._numbers]
        self._numbers |= {name: number for number, name in enumerate(new, first)}
        gone = [name for name in self._numbers if name not in image_ids and name not in self.checksums]
        with self._transaction():
            self._clear(drop)
            self._connection.execute("DELETE FROM images WHERE image IN (SELECT unnest(?))", [self._of([*gone, *drop])])
            self._connection.execute(
                "INSERT INTO images (image, image_id) SELECT unnest(?), unnest(?)", [self._of(new), new]
            )

    def forget(self, image_ids: Collection[str]) -> None:
        """Remove the blocks of images that changed. They count as unfinished until they are added again."""
        with self._transaction():
            self._clear(image_ids)

    def add(self, batch: list[Summed]) -> None:
        facts = [
            {"image": self._numbers[one.image_id], "w": one.width, "h": one.height, "colour": one.from_colour}
            | {"checksums": list(one.checksums)}
            for one in batch
        ]
        self._connection.execute("SET memory_limit = '200MB'")  # Appending never reads back what DuckDB would cache.
        self._connection.register("new_images", pa.Table.from_pylist(facts))
        self._connection.register("new_sums", self._rows(batch))
        with self._transaction():
            self._connection.execute("INSERT INTO block_sums BY NAME SELECT * FROM new_sums")
            self._connection.execute(
                "UPDATE images SET done = true, width = w, height = h, from_colour = colour, gt_sha256 = checksums[1],"
                " notta_sha256 = checksums[2], tta_sha256 = checksums[3]"
                " FROM new_images WHERE images.image = new_images.image"
            )
        self._connection.unregister("new_sums")

    def sizes(self) -> list[tuple[int, int, bool]]:
        return self._connection.execute("SELECT width, height, from_colour FROM images WHERE done").fetchall()

    def _rows(self, batch: list[Summed]) -> pa.RecordBatch:
        """In one piece, which DuckDB writes in half the time of many."""
        counts = [one.sums[0].size for one in batch]
        row, col = np.concatenate([np.indices(one.sums.shape[1:], np.int32).reshape(2, -1) for one in batch], axis=1)
        image, peak = np.array([(self._numbers[one.image_id], one.peak) for one in batch], np.int32).T.repeat(counts, 1)
        sums = np.concatenate([one.sums.reshape(len(one.sums), -1) for one in batch], axis=1)
        columns = {"image": image, "row": row, "col": col, "peak": peak}
        return pa.record_batch(columns | dict(zip(SUM_COLUMNS, sums, strict=False)))

    def _of(self, image_ids: Collection[str]) -> list[int]:
        return [self._numbers[name] for name in image_ids]

    def _clear(self, image_ids: Collection[str]) -> None:
        if image_ids:
            for change in ("DELETE FROM block_sums", "UPDATE images SET done = false"):
                self._connection.execute(f"{change} WHERE image IN (SELECT unnest(?))", [self._of(image_ids)])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """After an error the connection is closed, which rolls back."""
        self._connection.begin()
        yield
        self._connection.commit()


@contextmanager
def open_store(path: Path, image_ids: Collection[str], *, tta: bool, max_value: float | None) -> Iterator[Store]:
    options = {"tta": str(tta).lower(), "max_value": str(float(max_value)) if max_value else "none"}
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        _create(path, image_ids, options)
    elif not path.is_file():
        raise InputError(f"{path}: is a folder; -o takes a file name")
    with connect(path) as connection:  # read-only, until we know that the file is ours
        settings = read_settings(connection, path)
    if not settings:
        raise InputError(f"{path}: already holds something that build did not make; choose another name")
    if settings["tta"] != options["tta"]:
        raise InputError(f"{path}: was built {'without' if tta else 'with'} --tta; keep to that or choose another name")
    with connect(path, write=True) as connection:
        store = Store(connection)
        # Blocks read under one stated range must not meet blocks read under another.
        if settings["max_value"] != options["max_value"]:
            if store.checksums and (settings["max_value"] != "none" or _has_deep_blocks(connection)):
                raise InputError(
                    f"{path}: was built with --max-value {settings['max_value']}; keep to that or choose another name"
                )
            connection.execute("UPDATE upscale_audit SET value = ? WHERE key = 'max_value'", [options["max_value"]])
        yield store
        connection.execute("CHECKPOINT stored")


def _has_deep_blocks(connection: Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM block_sums WHERE peak <> 255 LIMIT 1").fetchall())


def _create(path: Path, image_ids: Collection[str], options: dict[str, str]) -> None:
    lines = (sql("schema/tables") + sql("schema/blocks")).splitlines()
    schema = "\n".join(line for line in lines if options["tta"] == "true" or not line.endswith("-- TTA"))
    settings = {"format_version": str(FORMAT_VERSION), **CHOICES, **options}
    with replacing(path) as draft, connect(draft, write=True) as connection:
        connection.execute(schema)
        connection.executemany("INSERT INTO upscale_audit VALUES (?, ?)", list(settings.items()))
        Store(connection).plan(image_ids)
        connection.execute("CHECKPOINT stored")
