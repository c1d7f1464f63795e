"""Writes images' sums to a block database. An image's old blocks go in the transaction that brings its new ones."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from upscale_audit.blocks.database import Connection, noted, sql
from upscale_audit.blocks.measure import Summed
from upscale_audit.blocks.notes import Note

SUM_COLUMNS = (
    *("sum_gt", "squares_gt"),
    *("sum_notta", "squares_notta", "products_notta"),
    *("sum_tta", "squares_tta", "products_tta"),
)
AMONG = "image IN (SELECT unnest(?))"


class Store:
    def __init__(self, connection: Connection, settings: dict[str, str]) -> None:
        """`settings` are written with the plan, so that a build that is refused changes nothing."""
        self._connection = connection
        self._settings = settings
        self._changed: set[str] = set()
        rows = connection.execute(
            "SELECT image_id, image, done, gt_sha256, notta_sha256, tta_sha256 FROM stored.main.images"
        ).fetchall()
        self._numbers: dict[str, int] = {row[0]: row[1] for row in rows}
        self.checksums: dict[str, tuple[str, ...]] = {row[0]: tuple(filter(None, row[3:])) for row in rows if row[2]}

    def plan(self, image_ids: Collection[str], *, changed: Collection[str] = (), unpaired: int = 0) -> None:
        """Record which images belong here, so that a reader can tell when some are missing."""
        first = max(self._numbers.values(), default=-1) + 1
        new = [name for name in image_ids if name not in self._numbers]
        self._numbers |= {name: number for number, name in enumerate(new, first)}
        self._changed = set(changed)
        withdrawn = [name for name in self._numbers if name not in image_ids and name not in self.checksums]
        current = [name for name in image_ids if name not in self._changed]
        execute = self._connection.execute
        with self._transaction():
            execute(sql("schema/notes"))
            self._delete(withdrawn, "images")
            execute(
                "INSERT INTO stored.main.images (image, image_id) SELECT unnest(?), unnest(?)", [self._of(new), new]
            )
            execute(
                f"DELETE FROM stored.main.notes WHERE note = ? AND {AMONG}", [Note.OUTDATED.value, self._of(current)]
            )
            for setting in (self._settings | {"unpaired_files": str(unpaired)}).items():
                execute("INSERT OR REPLACE INTO stored.main.upscale_audit VALUES (?, ?)", setting)

    def add(self, batch: list[Summed]) -> None:
        if not batch:
            return
        facts = [
            {"image": self._numbers[one.image_id], "w": one.width, "h": one.height, "colour": one.from_colour}
            | {"checksums": list(one.checksums)}
            for one in batch
        ]
        replaced = [one.image_id for one in batch if one.image_id in self.checksums]
        self._connection.execute("SET memory_limit = '200MB'")  # Appending never reads back what DuckDB would cache.
        self._connection.register("new_images", pa.Table.from_pylist(facts))
        self._connection.register("new_sums", self._rows(batch))
        with self._transaction():
            if replaced:
                # From the first replacement to the last, the file mixes old pictures with new ones.
                self._note([(name, Note.OUTDATED) for name in self._changed])
                self._changed.clear()
            self._delete(replaced, "block_sums", "notes")
            self._note([(one.image_id, note) for one in batch for note in one.notes])
            self._connection.execute("INSERT INTO stored.main.block_sums BY NAME SELECT * FROM new_sums")
            self._connection.execute(
                "UPDATE stored.main.images SET done = true, width = w, height = h, from_colour = colour,"
                " gt_sha256 = checksums[1], notta_sha256 = checksums[2], tta_sha256 = checksums[3]"
                " FROM new_images WHERE images.image = new_images.image"
            )
        self._connection.unregister("new_sums")

    def remove(self, image_ids: Collection[str]) -> None:
        with self._transaction():
            self._delete(image_ids, "block_sums", "notes", "images")

    def sizes(self) -> list[tuple[int, int, bool]]:
        query = "SELECT width, height, from_colour FROM stored.main.images WHERE done"
        return self._connection.execute(query).fetchall()

    def noted(self, note: Note) -> list[str]:
        return noted(self._connection, note)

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

    def _note(self, notes: list[tuple[str, Note]]) -> None:
        if notes:
            columns = [self._of([name for name, _ in notes]), [note.value for _, note in notes]]
            self._connection.execute("INSERT INTO stored.main.notes SELECT unnest(?), unnest(?)", columns)

    def _delete(self, image_ids: Collection[str], *tables: str) -> None:
        if image_ids:
            for table in tables:
                self._connection.execute(f"DELETE FROM stored.main.{table} WHERE {AMONG}", [self._of(image_ids)])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """After an error the connection is closed, which rolls back."""
        self._connection.begin()
        yield
        self._connection.commit()
