"""Creates or opens the file that `build` writes to. It takes only a database of ours, and one build at a time."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from filelock import FileLock, Timeout

from upscale_audit.base.errors import InputError, option
from upscale_audit.base.files import fingerprint
from upscale_audit.base.output.write import check_folder
from upscale_audit.blocks.database import CHOICES, FORMAT_VERSION, Connection, connect, read_settings, schema
from upscale_audit.blocks.store import Store

Whites: TypeAlias = tuple[float | None, float | None]  # in the originals, and in the reconstructions

UNSTATED = "none"
EIGHT_BIT = "255.0"


@contextmanager
def open_store(output: Path, image_ids: Collection[str], *, tta: bool, whites: Whites) -> Iterator[Store]:
    """A new file that ends without a single image is removed again."""
    path = Path(os.path.realpath(output))  # A link stays a link.
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{output}: is a folder or a device; give a file name")
        check_folder(path.parent)
        with _alone(path):
            fresh = not path.exists() or not path.stat().st_size
            if fresh:
                _create(path, image_ids, tta=tta, whites=whites)
            with connect(path) as connection:  # read-only, until we know that the file is ours
                settings = _settings_to_write(connection, output, tta=tta, whites=whites)
            with connect(path, write=True) as connection:
                store = Store(connection, settings)
                yield store
                empty = not store.sizes()
                connection.execute("CHECKPOINT stored")
            if fresh and empty:
                _remove(path)
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror})") from None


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


def _create(path: Path, image_ids: Collection[str], *, tta: bool, whites: Whites) -> None:
    settings = {"format_version": str(FORMAT_VERSION), **CHOICES, "tta": str(tta).lower()}
    settings["max_value"] = _joined(_spelt(whites))
    draft = _beside(path, "draft")
    _remove(draft)  # from a build that was killed
    try:
        with connect(draft, write=True) as connection:
            connection.execute("USE stored")
            connection.execute(schema("tables", tta=tta) + schema("blocks", tta=tta))
            Store(connection, settings).plan(image_ids)
            connection.execute("CHECKPOINT stored")
        _remove(path)  # The log of a deleted database would be replayed into this one.
        draft.replace(path)
    finally:
        _remove(draft)


def _settings_to_write(connection: Connection, path: Path, *, tta: bool, whites: Whites) -> dict[str, str]:
    """Refuses a file that is not ours, or that was built in another way."""
    settings = read_settings(connection, path)
    if not settings:
        raise InputError(f"{path}: already holds something that build did not make; choose another name")
    if settings["tta"] != str(tta).lower():
        how = "without" if tta else "with"
        raise InputError(f"{path}: was built {how} {option('tta')}; keep to that or choose another name")

    stated = _spelt(whites)
    if not _any_block(connection, "true"):
        return {"max_value": _joined(stated)}
    # Blocks read under one stated range must not meet blocks read under another.
    earlier = settings["max_value"].split(",")
    kept = []
    for old, new in zip((earlier[0], earlier[-1]), stated, strict=True):
        if new in (old, EIGHT_BIT):  # 8-bit files were always read with that white.
            kept.append(old)
        elif old == UNSTATED and not _any_block(connection, "peak <> 255"):
            kept.append(new)
        else:
            how = f"another {option('max_value')} ({settings['max_value']})"
            raise InputError(f"{path}: was built with {how}; keep to that or choose another name")
    return {"max_value": _joined(kept)}


def _any_block(connection: Connection, condition: str) -> bool:
    return bool(connection.execute(f"SELECT 1 FROM stored.main.block_sums WHERE {condition} LIMIT 1").fetchall())


def _spelt(whites: Whites) -> list[str]:
    return [UNSTATED if white is None else str(white) for white in whites]


def _joined(whites: list[str]) -> str:
    """One value where both sides share it."""
    return ",".join(dict.fromkeys(whites))


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".{fingerprint(ascii(path.name.casefold()))}.{kind}")


def _remove(database: Path) -> None:
    database.with_name(f"{database.name}.wal").unlink(missing_ok=True)
    database.unlink(missing_ok=True)
