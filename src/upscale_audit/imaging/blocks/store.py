"""Creates, opens and writes the database of a build. It takes only a file of ours, and one build at a time."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from upscale_audit.base.errors import InputError, option
from upscale_audit.base.files import fingerprint
from upscale_audit.base.output import check_folder, writing
from upscale_audit.imaging.blocks.database import (
    CHOICES,
    FORMAT_VERSION,
    Connection,
    connect,
    noted,
    read_settings,
    schema,
    sql,
)
from upscale_audit.imaging.blocks.measure import Note, Summed
from upscale_audit.imaging.images.data_range import Ranges, parse_window

SUM_COLUMNS = (
    *("sum_gt", "squares_gt"),
    *("sum_notta", "squares_notta", "products_notta"),
    *("sum_tta", "squares_tta", "products_tta"),
)
AMONG = "image IN (SELECT unnest(?))"
UNSTATED = "none"
EIGHT_BIT = "255.0"
SCAN_RULE = {"signed_scans": "from 0 unless negative"}  # Files from 0.2.0 and earlier lack this setting.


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
        facts = [(self._numbers[one.image_id], one.width, one.height, one.from_colour, one.checksums) for one in batch]
        replaced = [one.image_id for one in batch if one.image_id in self.checksums]
        self._connection.execute("SET memory_limit = '200MB'")  # Appending never reads back what DuckDB would cache.
        self._connection.register("new_sums", self._rows(batch))
        with self._transaction():
            if replaced:
                # From the first replacement to the last, the file mixes old images with new ones.
                self._note([(name, Note.OUTDATED) for name in self._changed])
                self._changed.clear()
            self._delete(replaced, "block_sums", "notes")
            self._note([(one.image_id, note) for one in batch for note in one.notes])
            self._connection.execute("INSERT INTO stored.main.block_sums BY NAME SELECT * FROM new_sums")
            self._connection.execute(
                "UPDATE stored.main.images SET done = true, width = w, height = h, from_colour = colour,"
                " gt_sha256 = checksums[1], notta_sha256 = checksums[2], tta_sha256 = checksums[3]"
                " FROM (SELECT unnest(?), unnest(?), unnest(?), unnest(?), unnest(?))"
                " AS new (image, w, h, colour, checksums) WHERE images.image = new.image",
                [list(column) for column in zip(*facts, strict=True)],
            )
        self._connection.unregister("new_sums")

    def remove(self, image_ids: Collection[str]) -> None:
        with self._transaction():
            self._delete(image_ids, "block_sums", "notes", "images")

    def sizes(self) -> list[tuple[int, int, bool]]:
        query = "SELECT width, height, from_colour FROM stored.main.images WHERE done"
        return self._connection.execute(query).fetchall()

    def has_scans_in_units(self) -> bool:
        """False for a file whose blocks all date from before scans were read in their units."""
        return self._has_setting("window")

    def has_current_scan_rule(self) -> bool:
        """False for a file whose scans may have been read on other ranges than they are now."""
        return all(map(self._has_setting, ["window", *SCAN_RULE]))

    def leave_scans_unchecked(self) -> None:
        """Keep `has_current_scan_rule` false, for a build that had no scan to check an older file with."""
        for key in SCAN_RULE:
            del self._settings[key]
        if self._settings["window"] == UNSTATED:
            del self._settings["window"]

    def totals(self) -> dict[str, tuple[int, int, int]]:
        """Each image's data range, and the sums of its original's and its reconstruction's pixels."""
        query = """SELECT image_id, max(peak), sum(sum_gt), sum(sum_notta)
            FROM stored.main.block_sums JOIN stored.main.images USING (image) GROUP BY image_id"""
        return {row[0]: row[1:] for row in self._connection.execute(query).fetchall()}

    def noted(self, note: Note) -> list[str]:
        return noted(self._connection, note)

    def _has_setting(self, key: str) -> bool:
        return bool(self._connection.execute("FROM stored.main.upscale_audit WHERE key = ?", [key]).fetchall())

    def _rows(self, batch: list[Summed]) -> dict[str, NDArray[Any]]:
        """In one piece, which DuckDB writes in half the time of many."""
        counts = [one.sums[0].size for one in batch]
        row, col = np.concatenate([np.indices(one.sums.shape[1:], np.int32).reshape(2, -1) for one in batch], axis=1)
        image = np.array(self._of([one.image_id for one in batch]), np.int32).repeat(counts)
        data_range = np.array([one.data_range for one in batch], np.int32).repeat(counts)
        sums = np.concatenate([one.sums.reshape(len(one.sums), -1) for one in batch], axis=1)
        columns = {"image": image, "row": row, "col": col, "peak": data_range}
        return columns | dict(zip(SUM_COLUMNS, sums, strict=False))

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


def stored_ranges(settings: dict[str, str]) -> Ranges:
    """As `build` was given them."""
    stated = settings["max_value"].split(",")
    original, counterpart = (None if word == UNSTATED else float(word) for word in (stated[0], stated[-1]))
    window = settings.get("window", UNSTATED)
    return Ranges.checked((original, counterpart), None if window == UNSTATED else parse_window(window))


@contextmanager
def open_store(output: Path, image_ids: Collection[str], *, tta: bool, ranges: Ranges) -> Iterator[Store]:
    """A new file that ends without a single image is removed again."""
    path = Path(os.path.realpath(output))  # A link stays a link.
    with writing(output):
        if path.exists() and not path.is_file():
            raise InputError(f"{output}: is a folder or a device; give a file name")
        check_folder(path.parent)
        with _alone(path):
            fresh = not path.exists() or not path.stat().st_size
            if fresh:
                _create(path, image_ids, tta=tta, ranges=ranges)
            with connect(path) as connection:  # read-only, until we know that the file is ours
                settings = _settings_to_write(connection, output, tta=tta, ranges=ranges)
            with connect(path, write=True) as connection:
                store = Store(connection, settings | SCAN_RULE)
                yield store
                empty = not store.sizes()
                connection.execute("CHECKPOINT stored")
            if fresh and empty:
                _remove(path)


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """DuckDB locks a file that it has open, which leaves the moments in which we create, check and reopen it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(_beside(path, "lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{path}: is locked, since another build is writing to it") from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):  # Windows keeps it for a build that has just taken it.
            Path(lock.lock_file).unlink()


def _create(path: Path, image_ids: Collection[str], *, tta: bool, ranges: Ranges) -> None:
    settings = {"format_version": str(FORMAT_VERSION), **CHOICES, "tta": str(tta).lower()}
    settings |= {"max_value": _joined(_spelt(ranges)), "window": _spelt_window(ranges)}
    draft = _beside(path, "draft")
    _remove(draft)  # from a build that was killed
    try:
        with connect(draft, write=True) as connection:
            connection.execute("USE stored")
            connection.execute(schema("tables", tta=tta) + schema("blocks", tta=tta))
            Store(connection, settings | SCAN_RULE).plan(image_ids)
            connection.execute("CHECKPOINT stored")
        _remove(path)  # The log of a deleted database would be replayed into this one.
        draft.replace(path)
    finally:
        _remove(draft)


def _settings_to_write(connection: Connection, path: Path, *, tta: bool, ranges: Ranges) -> dict[str, str]:
    """Refuses a file that is not ours, or that was built in another way."""
    settings = read_settings(connection, path)
    if not settings:
        raise InputError(f"{path}: already holds something that build did not make; choose another name")
    if settings["tta"] != str(tta).lower():
        how = "without" if tta else "with"
        raise InputError(f"{path}: was built {how} {option('tta')}; use the same options or choose another name")

    stated, window = _spelt(ranges), _spelt_window(ranges)
    if not _any_block(connection, "true"):
        return {"max_value": _joined(stated), "window": window}
    # Blocks read under one stated range must not meet blocks read under another.
    if (earlier_window := settings.get("window", UNSTATED)) != window:
        how = f"another {option('window')} ({earlier_window})"
        raise InputError(f"{path}: was built with {how}; use the same options or choose another name")
    earlier = settings["max_value"].split(",")
    kept = []
    for old, new in zip((earlier[0], earlier[-1]), stated, strict=True):
        if new in (old, EIGHT_BIT):  # 8-bit files were always read with that range.
            kept.append(old)
        elif old == UNSTATED and not _any_block(connection, "peak <> 255"):
            kept.append(new)
        else:
            how = f"another {option('max_value')} ({settings['max_value']})"
            raise InputError(f"{path}: was built with {how}; use the same options or choose another name")
    return {"max_value": _joined(kept), "window": window}


def _any_block(connection: Connection, condition: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM stored.main.block_sums WHERE {condition} LIMIT 1").fetchall())


def _spelt(ranges: Ranges) -> list[str]:
    return [UNSTATED if value is None else str(value) for value in (ranges.original, ranges.counterpart)]


def _spelt_window(ranges: Ranges) -> str:
    return f"{ranges.window.low}:{ranges.window.high}" if ranges.window else UNSTATED


def _joined(values: list[str]) -> str:
    """One value where both sides share it."""
    return ",".join(dict.fromkeys(values))


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".{fingerprint(ascii(path.name.casefold()))}.{kind}")


def _remove(database: Path) -> None:
    database.with_name(f"{database.name}.wal").unlink(missing_ok=True)
    database.unlink(missing_ok=True)
