"""Opens block databases, ours and the authors', and says what is wrong with one that cannot be used."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import duckdb

from upscale_audit.base.errors import InputError, option
from upscale_audit.imaging.blocks import formulas
from upscale_audit.imaging.blocks.measure import Note
from upscale_audit.resources import resource

Connection: TypeAlias = duckdb.DuckDBPyConnection

FORMAT_VERSION = 1
STORAGE_VERSION = "v1.4.0"  # that of the oldest DuckDB that pyproject.toml allows
OUR_TABLES = {"upscale_audit", "images", "block_sums"}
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
    unfinished: list[str]  # images that belong in the file, but whose blocks are not there or are outdated
    unpaired: int | None  # files that the last build left without a counterpart, if it recorded that
    cropped: list[str]
    mismatched: list[str]

    @property
    def pairs(self) -> dict[str, int | None]:
        """What every result from this file says of its pairs."""
        return {
            "n_files_unpaired": self.unpaired,
            "n_images_cropped": len(self.cropped),
            "n_images_mismatched": len(self.mismatched),
        }


def sql(name: str) -> str:
    return resource(f"sql/{name}.sql").read_text("utf-8")


def schema(name: str, *, tta: bool) -> str:
    lines = sql(f"schema/{name}").splitlines(keepends=True)
    return "".join(line for line in lines if tta or not line.rstrip().endswith("-- TTA"))


@contextmanager
def connect(path: Path, *, write: bool = False) -> Iterator[Connection]:
    """The file is attached as `stored`. A view inside it can reach no other file, extension or host.

    It is never the default database, since its macros would then replace DuckDB's own functions in our queries.
    """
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
                version = "" if path.exists() else f", STORAGE_VERSION '{STORAGE_VERSION}'"
                connection.execute(f"ATTACH {name} AS stored (TYPE duckdb, READ_ONLY {not write}{version})")
                connection.execute("SET enable_progress_bar = false")
                if not write:
                    connection.execute("SET enable_external_access = false")
                yield connection
            except duckdb.Error as error:
                cause = str(error).partition("\n")[0]
                raise InputError(f"{path}: cannot be used ({cause})") from None
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # DuckDB's wrapping of Ctrl-C
                    raise KeyboardInterrupt from None
                raise


@contextmanager
def open_database(path: Path, *, tta: bool = False, partial: bool = False) -> Iterator[Database]:
    """Read-only. With `tta`, queries read the TTA columns. An unfinished file is refused unless `partial`."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        raise InputError(f"{path}: no such file")
    with connect(path) as connection:
        settings = read_settings(connection, path)
        if settings:
            _show_our_blocks(connection, tta=settings["tta"] == "true")
        else:
            _show_their_blocks(connection, path)
        columns = _checked_columns(connection, path, tta=tta)
        notes = {note: noted(connection, note) if settings else [] for note in Note}
        pending = "SELECT image_id FROM images WHERE NOT done ORDER BY image_id"
        unfinished = [row[0] for row in connection.execute(pending).fetchall()] if settings else []
        unfinished += notes[Note.OUTDATED]
        if unfinished and not partial:
            raise InputError(
                f"{path}: is unfinished: {len(unfinished):,} of its images are yet to be stored or replaced, such as "
                f"{unfinished[0]}. Run the same build again, or pass {option('partial', True)} to use what is there"
            )
        if tta:
            connection.execute(sql("schema/use_tta"))
        unpaired = settings.pop("unpaired_files", "")
        yield Database(
            path,
            connection,
            settings,
            has_tta=columns.issuperset(TTA_COLUMNS),
            unfinished=unfinished,
            unpaired=int(unpaired) if unpaired.isdecimal() else None,
            cropped=notes[Note.CROPPED],
            mismatched=notes[Note.MISMATCHED],
        )


def _checked_columns(connection: Connection, path: Path, *, tta: bool) -> set[str]:
    """The columns of `blocks`, which must include those that the queries read."""
    columns = {row[0].lower() for row in connection.execute("DESCRIBE blocks").fetchall()}
    needed = COLUMNS + TTA_COLUMNS if tta else COLUMNS
    if lacking := [name for name in needed if name not in columns]:
        raise InputError(f"{path}: blocks lacks the column {', '.join(lacking)}")
    return columns


def read_settings(connection: Connection, path: Path) -> dict[str, str]:
    """Empty unless `build` made the file."""
    tables = _names(connection, "table")
    if "upscale_audit" not in tables:
        return {}
    query = "SELECT key::VARCHAR, value::VARCHAR FROM stored.main.upscale_audit WHERE value NOT NULL ORDER BY key"
    settings = dict(connection.execute(query).fetchall())
    version = settings.get("format_version")
    if version not in (None, str(FORMAT_VERSION)):
        raise InputError(f"{path}: has the newer format {version}, and this release reads {FORMAT_VERSION}; upgrade")
    if lacking := (OUR_TABLES - tables) | ({"format_version", "tta", "max_value"} - settings.keys()):
        raise InputError(f"{path}: was altered after build made it, and lacks {', '.join(sorted(lacking))}")
    return settings


def noted(connection: Connection, note: Note) -> list[str]:
    if "notes" not in _names(connection, "table"):
        return []
    query = "SELECT DISTINCT image_id FROM stored.main.notes JOIN stored.main.images USING (image) WHERE note = ?"
    return sorted(row[0] for row in connection.execute(query, [note.value]).fetchall())


def _show_our_blocks(connection: Connection, *, tta: bool) -> None:
    """From the file's tables, through our own views: DuckDB runs a stored view with the macros stored beside it."""
    for table in ("images", "block_sums"):
        connection.execute(f"CREATE VIEW {table} AS FROM stored.main.{table}")
    connection.execute(schema("blocks", tta=tta))


def _show_their_blocks(connection: Connection, path: Path) -> None:
    if "blocks" in _names(connection, "view"):
        _check_no_function_is_redefined(connection, path)
    elif "blocks" not in _names(connection, "table"):
        raise InputError(f"{path}: has no table or view named blocks")
    connection.execute("CREATE VIEW blocks AS FROM stored.main.blocks")


def _check_no_function_is_redefined(connection: Connection, path: Path) -> None:
    names = "SELECT lower(function_name) FROM duckdb_functions() WHERE database_name ="
    if found := connection.execute(f"{names} 'stored' INTERSECT {names} 'system' ORDER BY 1").fetchall():
        raise InputError(
            f"{path}: redefines DuckDB's own {', '.join(row[0] for row in found)}, so its view blocks may not compute "
            "what it says. Drop those macros, or store blocks as a table"
        )


def _names(connection: Connection, kind: Literal["table", "view"]) -> set[str]:
    query = f"SELECT lower({kind}_name) FROM duckdb_{kind}s() WHERE database_name = 'stored' AND schema_name = 'main'"
    return {row[0] for row in connection.execute(query).fetchall()}
