"""Fetches an entry's files. Each is renamed into place only when it is complete and verified."""

import shutil
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pooch
import requests

from upscale_audit.base.console import progress
from upscale_audit.base.errors import InputError
from upscale_audit.base.files import replacing
from upscale_audit.base.output import check_folder
from upscale_audit.imaging.images.formats import IMAGE_SUFFIXES
from upscale_audit.imaging.upscalers.downloads import hub
from upscale_audit.imaging.upscalers.downloads.catalogue import Entry, Remote
from upscale_audit.imaging.upscalers.downloads.checksums import matches

TIMEOUT = (5, 60)  # seconds to connect, and between bytes


class _UnreachableError(InputError):
    """The server is unreachable, so there is no point in trying the next file."""


@dataclass
class _Bar:
    """Pooch reports one file's bytes to this, as it would to tqdm. The whole file advances our bar by 1."""

    advance: Callable[[float], None]
    total: int = 0
    left: float = 1

    def update(self, size: int) -> None:
        share = min(self.left, size / self.total) if self.total else 0
        self.left -= share
        self.advance(share)

    def reset(self) -> None:
        self.close()

    def close(self) -> None:
        self.advance(self.left)
        self.left = 0


def fetch(name: str, entry: Entry, folder: Path) -> list[str]:
    """Download an entry's files, and return any problems. One bad file does not stop the others."""
    check_folder(folder)
    problems: list[str] = []
    with progress(f"Downloading {name}", len(entry.files)) as advance:
        for remote in entry.files:
            bar = _Bar(advance)
            try:
                _fetch_one(remote, folder, bar)
            except _UnreachableError as error:
                return [*problems, str(error)]
            except InputError as error:
                problems.append(str(error))
            bar.close()
    return problems


def _fetch_one(remote: Remote, folder: Path, bar: _Bar) -> None:
    target = folder / remote.path
    if remote.url.startswith(hub.SCHEME):
        hub.fetch_model(remote.url, target)
        return
    unpacked = target.with_name(f"{target.name}.unpacked")
    if unpacked.exists():
        return
    if not target.exists():
        _download(remote, target, bar)
    elif not matches(target, remote.checksum):
        raise InputError(f"{target}: already holds something else, and is left as it is; move it away")
    if remote.unpack_to:
        _unpack(target, folder / remote.unpack_to)
        unpacked.touch()
        target.unlink()


def _download(remote: Remote, target: Path, bar: _Bar) -> None:
    """Download and verify one file. `pooch.retrieve` would log to stderr, unless Pooch were silenced globally."""
    with replacing(target) as draft:
        try:
            pooch.HTTPDownloader(progressbar=bar, timeout=TIMEOUT, chunk_size=1 << 20)(remote.url, draft, None)
        except requests.HTTPError as error:
            raise InputError(f"{remote.url}: the server refused it ({error.response.status_code})") from None
        except requests.exceptions.ChunkedEncodingError:
            raise InputError(f"{remote.url}: the download broke off; run the same command again") from None
        except requests.RequestException:
            raise _UnreachableError(f"{remote.url}: cannot be reached. Are you offline?") from None
        if not matches(draft, remote.checksum):
            raise InputError(f"{remote.url}: its checksum is not the known {remote.checksum}, so it was discarded")
        with draft.open("rb") as file:  # Without a checksum, a login or error page would pass for the file.
            if file.read(64).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise InputError(f"{remote.url}: gave a web page and not the file, so it was discarded")


def _unpack(archive: Path, folder: Path) -> None:
    """Extract only the images, by their base names, so that no member can escape the folder."""
    try:
        with tarfile.open(archive) as tar:
            for member in tar:
                target = folder / PureWindowsPath(member.name).name  # It splits at both kinds of slash.
                wanted = member.isfile() and target.suffix.lower() in IMAGE_SUFFIXES and not target.exists()
                if wanted and (source := tar.extractfile(member)):
                    with replacing(target) as draft, draft.open("wb") as file:
                        shutil.copyfileobj(source, file)
    except (tarfile.TarError, EOFError) as error:
        archive.unlink()
        raise InputError(f"{archive}: was damaged ({error}) and is removed; run the same command again") from None
