"""Opens block databases, ours and the authors', and says what is wrong with one that cannot be used."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import duckdb

from upscale_audit.blocks import formulas
from upscale_audit.errors import InputError
from upscale_audit.resources import resource

Connection: TypeAlias = duckdb.DuckDBPyConnection

FORMAT_VERSION = 1
CHOICES = {
    "block": "8x8, not overlapping, unweighted",
    "pixel_range": "0 to 1",
    "variance": "population",
    "colour": "BT.601 luma",
    "c1": str(float(formulas.C1)),
    "c2": str(float(formulas.C2)),
    "c3": str(float(formulas.C3)),
}
TERMS = ("ssim_l", "ssim_c", "ssim_s", "comp_contrast")
COLUMNS = ("image_id", "row", "col", "mu_gt", "sigma_gt", "comp_contrast_gt", *(f"{term}_notta" for term in TERMS))
TTA_COLUMNS = tuple(f"{term}_tta" for term in TERMS)
MEMORY_LIMIT = "900MB"  # DuckDB would otherwise keep the whole file in memory.


@dataclass(frozen=True)
class Database:
    path: Path
    connection: Connection
    settings: dict[str, str]  # empty unless `build` made the file
    has_tta: bool
    unfinished: list[str]  # images that belong in the file, but whose blocks are not there


def sql(name: str) -> str:
    return resource(f"sql/{name}.sql").read_text("utf-8")


@contextmanager
def connect(path: Path, *, write: bool = False) -> Iterator[Connection]:
    """The file is attached as `stored`. A view inside it can reach no other file, extension or host."""
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as spill:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        with duckdb.connect(config=config) as connection:
            try:
                # ATTACH takes no parameters, so DuckDB quotes the path.
                name = duckdb.ConstantExpression(str(path.absolute()))
                connection.execute(f"ATTACH {name} AS stored (TYPE duckdb, READ_ONLY {not write}); USE stored")
                connection.execute("SET enable_progress_bar = false")
                if not write:
                    connection.execute("SET enable_external_access = false")
                yield connection
            except duckdb.Error as error:
                raise InputError(f"{path}: {_cause(error)}") from None
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # DuckDB's wrapping of Ctrl-C
                    raise KeyboardInterrupt from None
                raise


@contextmanager
def open_database(path: Path, *, tta: bool = False, partial: bool = False) -> Iterator[Database]:
    """Read-only. With `tta`, queries read the TTA columns. An unfinished file is refused unless `partial`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with connect(path) as connection:
        settings = read_settings(connection, path)
        if "blocks" not in _tables(connection):
            raise InputError(f"{path}: has no table or view named blocks")
        columns = {row[0].lower() for row in connection.execute("DESCRIBE blocks").fetchall()}
        if lacking := [name for name in COLUMNS + (TTA_COLUMNS if tta else ()) if name not in columns]:
            raise InputError(f"{path}: blocks lacks the column {', '.join(lacking)}")
        pending = "SELECT image_id FROM images WHERE NOT done ORDER BY image_id"
        unfinished = [row[0] for row in connection.execute(pending).fetchall()] if settings else []
        if unfinished and not partial:
            raise InputError(
                f"{path}: is unfinished: it lacks the blocks of {len(unfinished):,} of its images, such as "
                f"{unfinished[0]}. Run the same build again, or pass --partial to use what is there"
            )
        if tta:
            connection.execute(sql("schema/use_tta"))
        yield Database(path, connection, settings, columns.issuperset(TTA_COLUMNS), unfinished)


def read_settings(connection: Connection, path: Path) -> dict[str, str]:
    if "upscale_audit" not in _tables(connection):
        return {}
    settings = dict(connection.execute("SELECT key, value FROM upscale_audit ORDER BY key").fetchall())
    if (version := settings.get("format_version")) != str(FORMAT_VERSION):
        raise InputError(f"{path}: has the newer format {version}, and this release reads {FORMAT_VERSION}; upgrade")
    return settings


def _tables(connection: Connection) -> set[str]:
    return {row[0].lower() for row in connection.execute("SHOW TABLES").fetchall()}


def _cause(error: duckdb.Error) -> str:
    text = str(error).partition("\n")[0]
    causes = {
        "set lock": "is locked, since another program has it open",
        "not a valid DuckDB": "is not a DuckDB database",
        "version number": "was written by a newer or much older DuckDB",
        "read enough bytes": "is truncated",
        "Corrupt database": "is damaged",
        "No space left": "the disk is full; free some space and run the same command again",
    }
    cause = next((cause for sign, cause in causes.items() if sign in text), "cannot be used")
    return f"{cause} ({text})"
