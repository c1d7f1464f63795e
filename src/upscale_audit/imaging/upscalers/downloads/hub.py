"""Downloads an ONNX model from Hugging Face, and notes which commit it came from."""

import os
import shutil
import tempfile
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, ValidationError

from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import replacing, sha256
from upscale_audit.imaging.upscalers.downloads.checksums import matches

SCHEME = "hf://"
TIMEOUT = 30  # seconds
# huggingface_hub reads these when it is imported. Its Xet client would keep logs and a cache in the user's home.
SETTINGS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
}


class Source(BaseModel):
    """Where a model came from. It is saved beside the model."""

    repository: str
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    sha256: dict[str, str]  # by file name: the model, and any files that hold its weights


def read_source(model: Path) -> Source | None:
    """Return the model's source, or None if it has none or one of its files has changed since the download."""
    try:
        source = Source.model_validate_json(_source_file(model).read_bytes())
        found = {name: sha256(model.parent / name) for name in (model.name, *source.sha256)}
    except (OSError, ValidationError):
        return None
    return source if found == source.sha256 else None


def fetch_model(url: str, target: Path) -> None:
    """Downloads the model at the repository's latest commit, unless an earlier download is intact."""
    if read_source(target):
        return
    repository, _, name = url.removeprefix(SCHEME).rpartition("/")
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as folder:
        scratch = Path(folder)
        source = _download(repository, name, scratch)
        for file, checksum in source.sha256.items():
            path = target.parent / file
            if path.exists() and not (path.is_file() and sha256(path) == checksum):
                raise InputError(f"{path}: already holds something else, and is left as it is; move it away")
        with replacing(_source_file(target)) as draft:
            draft.write_text(source.model_dump_json(indent=2) + "\n", "utf-8")
        for file in reversed(source.sha256):  # The model last, so that it is never there without its weights.
            with replacing(target.parent / file) as draft:
                shutil.copyfile(scratch / file, draft)


def _source_file(model: Path) -> Path:
    return model.with_suffix(".source.json")


def _download(repository: str, name: str, folder: Path) -> Source:
    """Download the model into `folder`, turning every client failure into an InputError."""
    require_extra("hub", repository)
    os.environ.update(SETTINGS)
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return _download_one_commit(repository, name, folder)
    except InputError:
        raise
    except HfHubHTTPError as error:
        status = error.response.status_code
        raise InputError(f"{repository}: Hugging Face refused it ({status}). It may be private, or gone") from None
    except Exception as error:  # The client passes on the errors of its HTTP library, which differs between versions.
        raise InputError(f"{repository}: the download failed ({error}). Are you offline?") from None


def _download_one_commit(repository: str, name: str, folder: Path) -> Source:
    from huggingface_hub import HfApi

    api = HfApi(token=False)  # A public file needs no token, so the user's is not sent.
    info = api.model_info(repository, files_metadata=True, timeout=TIMEOUT)
    listed = {file.rfilename: file for file in info.siblings or []}
    if name not in listed:
        others = ", ".join(file for file in listed if file.lower().endswith(".onnx"))
        advice = f"Its ONNX files are: {others}. Download the right one, and pass it to `verify --card-onnx FILE`"
        raise InputError(f"{repository}: has no file {name}. {advice if others else 'It has no ONNX file at all'}")

    def download(file: str) -> str:
        api.hf_hub_download(repository, file, revision=info.sha, local_dir=folder, cache_dir=folder)
        large = listed[file].lfs
        checksum = f"sha256:{large.sha256}" if large else f"git-blob:{listed[file].blob_id}"
        if not matches(folder / file, checksum):
            raise InputError(f"{repository}: {file} does not have its listed checksum, so it was discarded")
        return sha256(folder / file)

    checksums = {name: download(name)}
    for file in _weight_files(folder / name, repository):
        location = PureWindowsPath(file)  # It splits at both kinds of slash.
        if file not in listed or location.anchor or ".." in location.parts:
            raise InputError(f"{repository}: {name} keeps its weights in {file}, which is not in the repository")
        checksums[file] = download(file)
    return Source(repository=repository, commit=str(info.sha), sha256=checksums)


def _weight_files(model: Path, repository: str) -> list[str]:
    from upscale_audit.base.onnx_model import external_files

    try:
        return external_files(model)
    except InputError:
        raise InputError(f"{repository}: {model.name} is not an ONNX model, so it was discarded") from None
