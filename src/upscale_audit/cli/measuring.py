"""The runs of `measure`: a plain one, --record, --spot-check and --model card. Each returns the exit status."""

import json
import math
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.extras import require_extra
from upscale_audit.base.files import sha256
from upscale_audit.claims.records import draw, is_installed, read_record, record_path, share_caught
from upscale_audit.cli.common import finish, say, say_table
from upscale_audit.cli.models import announce, say_sources
from upscale_audit.cli.suite import parse_options, run_suite
from upscale_audit.imaging.images.folders import find_files
from upscale_audit.imaging.images.models import MODELS, TITLES, WEIGHT_FILES
from upscale_audit.imaging.upscalers.downloads.catalogue import Entry, Remote, load_catalogue
from upscale_audit.imaging.upscalers.downloads.fetch import fetch
from upscale_audit.imaging.upscalers.pipeline import Pipeline, load_upscaler
from upscale_audit.imaging.upscalers.plan import CARD, CARD_PHOTOGRAPHS, XRAYS, Job, Plan, make_plan, xray_job
from upscale_audit.imaging.upscalers.reconstruct import RECORD, reconstruct_each_way
from upscale_audit.resources import resource

EXTRAS = {".param": "ncnn", ".pth": "spandrel"}
LEDGER = "fixtures/claims"
REPORTS_CLAIMS = ["luminance.*", "masking.*"]
CARD_CLAIMS = ["card.*"]


def measure(folder: Path, models: list[str], images: int, *, dry_run: bool) -> int:
    plan = make_plan(load_catalogue(), folder, models, images)
    _state(plan, folder, "Then verify, and compare the X-rays with the records, in a few minutes.")
    if dry_run:
        return 0
    _carry_out(plan, folder)
    status = run_suite(parse_options([f"--data={folder}"]))

    # That run judged from the records, so it has not yet tested what was restored here.
    jobs = []
    for model in models:
        job = xray_job(folder, model, [file for file in _recorded(model) if file in plan.downloads[XRAYS].files])
        if job.sources and set(job.outputs.values()).isdisjoint(plan.left_alone):
            jobs.append(job)
    if status or not jobs:
        return status
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as name:
        scratch = Path(name)  # Other images in the data folder would make it another set than the records'.
        for job in jobs:
            restored = [output / source.name for output in job.outputs.values() for source in job.sources]
            settings = [output / RECORD for output in job.outputs.values()]
            _copy([*job.sources, *restored, *settings], folder, scratch)
        return _compare_with_records(jobs, scratch)


def add_to_records(folder: Path, models: list[str], images: int | None, *, dry_run: bool) -> int:
    _require_clone()
    images = images or max(len(_recorded(model)) for model in MODELS)
    if not images:
        raise InputError("--record: there is no record yet to take the number of X-rays from, so give --images")
    plan = make_plan(load_catalogue(), folder, models, images)
    if plan.left_alone:
        raise InputError(
            f"{plan.left_alone[0]}: was not made as the records need; move it away, or choose other --data"
        )
    _state(plan, folder, "Then add them to the records, and verify.")
    if dry_run:
        return 0
    _carry_out(plan, folder)

    status = _record(REPORTS_CLAIMS, folder)
    for model in models:
        if lacking := set(plan.downloads[XRAYS].files) - set(_recorded(model)):
            warn(
                f"error: the record of {TITLES[model]} lacks {len(lacking):,} of these X-rays. "
                "Only a data folder that holds no other X-rays than the sample's is recorded."
            )
            status = status or 2
    return status


def spot_check(folder: Path, models: list[str], count: int, *, dry_run: bool) -> int:
    seed = secrets.randbits(32)
    drawn = {model: _draw_recorded(model, count, seed) for model in models}

    catalogue = load_catalogue()
    xrays = catalogue[XRAYS].only(list(dict.fromkeys(file for files in drawn.values() for file in files)))
    weights = {model: catalogue[model] for model in models}
    # A new folder, so that no earlier reconstruction is mistaken for a new one, and no X-ray joins the user's own.
    with tempfile.TemporaryDirectory(prefix="upscale-audit-") as name:
        scratch = Path(name)
        _copy([folder / file.path for file in xrays.files if _is_available(file, folder)], folder, scratch)
        jobs = [xray_job(scratch, model, drawn[model]) for model in models]
        say(f"Drawn with the seed {seed}: {', '.join(Path(file.path).stem for file in xrays.files)}")
        say(f"The weights are kept in {folder / 'weights'}, and nothing else is kept.")
        _state_downloads(_bytes_left({XRAYS: xrays}, scratch) | _bytes_left(weights, folder))
        _state_jobs(jobs, scratch)
        if dry_run:
            return 0
        _require_extras(models)
        _download({XRAYS: xrays}, scratch)
        _carry_out(Plan(weights, jobs, []), folder)
        if status := _compare_with_records(jobs, scratch):
            return status

    say(f"The X-rays were drawn from each whole record, and not just from this machine, with the seed {seed}.")
    for model in models:
        _say_power(model, len(drawn[model]))
    return 0


def _draw_recorded(model: str, count: int, seed: int) -> list[Remote]:
    """Draw up to `count` of the X-rays in the model's record."""
    pool = {Path(file.path).stem: file for file in _recorded(model)}
    if not pool:
        raise InputError(f"--model {model}: has no record to check; make one with `measure --model {model} --record`")
    return [pool[name] for name in draw(pool, seed)[:count]]


def _say_power(model: str, remade: int) -> None:
    """Print the share of false rows that a spot check of this size would catch."""
    pool = len(_recorded(model))
    if remade < pool:
        percent = math.ceil(round(100 * share_caught(remade, pool), 9))
        power = f"If {percent}% of its rows were false, such a draw would catch one 95% of the time."
    else:
        power = "It would catch any false row."
    say(f"  {TITLES[model]}: {remade:,} of {pool:,}. {power}")


def measure_card(folder: Path, *, record: bool, dry_run: bool) -> int:
    catalogue = load_catalogue()
    model = {CARD: catalogue[CARD]}
    photographs = {name: catalogue[name] for name in CARD_PHOTOGRAPHS}
    if record:
        _require_clone()
        _require_only_listed(photographs, folder)
    say(f"The data folder is {folder}")
    _state_downloads(_bytes_left(model | photographs, folder))
    then = "record its results" if record else "verify the card's claims"
    say(f"Then score the authors' model and {then}, which takes up to ten minutes.\n")
    if dry_run:
        return 0
    require_extra("images", "Scoring the card's model")
    _download(model, folder)  # First, since the photographs are of no use without it.
    say_sources(catalogue[CARD], folder)
    _download(photographs, folder)
    if record:
        return _record(CARD_CLAIMS, folder)
    return run_suite(parse_options([*CARD_CLAIMS, f"--data={folder}"]))


def _require_clone() -> None:
    if is_installed(resource(LEDGER)):
        raise InputError("--record: an installed package is never written to. In a clone, run `pip install -e .`")


def _require_only_listed(downloads: dict[str, Entry], folder: Path) -> None:
    """Refuse extra photographs, which would make a different set that is measured but not recorded."""
    for entry in downloads.values():
        listed = {folder / file.path for file in entry.files}
        homes = {path.parent for path in listed if path.parent.is_dir()}
        if others := [path for home in homes for path in find_files(home) if path not in listed]:
            raise InputError(f"{others[0]}: is not part of the recorded sample; move it away, or choose other --data")


def _record(claims: list[str], folder: Path) -> int:
    """Runs the claims with --record, and lists the records that changed."""
    before = _record_checksums()
    status = run_suite(parse_options([*claims, f"--data={folder}", "--record"]))
    changed = [path for path, checksum in _record_checksums().items() if before.get(path) != checksum]
    say('\nTo send in, as "Sending records in" in docs/data.md says:' if changed else "\nNo record has changed.")
    say_table(([path] for path in changed), indent="  ")
    return status


def _record_name(model: str) -> str:
    return f"xrays-{model}"


def _recorded(model: str) -> list[Remote]:
    """The catalogue's X-rays that the model's record holds."""
    record = read_record(record_path(resource(LEDGER), _record_name(model)))
    return [file for file in load_catalogue()[XRAYS].files if record and Path(file.path).stem in record.rows]


def _record_checksums() -> dict[Path, str]:
    return {path: sha256(path) for path in sorted(resource(LEDGER).glob("records/*.jsonl"))}


def _compare_with_records(jobs: Sequence[Job], scratch: Path) -> int:
    """Spot-check every X-ray of the jobs. `scratch` holds those, and no others."""
    # These read whole rows of the main records. The smaller records may hold none of these X-rays.
    claims = ["masking.domain-share", *(f"masking.*.{job.model}" for job in jobs)]
    audit = scratch / "audit.json"
    say("\nComparing the restored X-rays with the records:")
    if status := run_suite(parse_options([*claims, f"--data={scratch}", "--spot-check=all", f"--claims-json={audit}"])):
        return status

    # A passing run is not enough: the suite may have ignored a record, or measured a folder live.
    checks = [check for claim in json.loads(audit.read_bytes())["claims"] for check in claim["checks"]]
    uses = [use for check in checks for use in check.get("records", []) if use.get("spot_check")]
    remade = {(use["name"], use["spot_check"]["remade"]) for use in uses}
    say()
    for job in jobs:
        if (_record_name(job.model), len(job.sources)) not in remade:
            warn(f"error: not every X-ray restored by {TITLES[job.model]} was compared with its record.")
            return 1
        say(f"{TITLES[job.model]}: the record agrees with every X-ray restored here ({len(job.sources):,}).")
    return 0


def _is_available(file: Remote, folder: Path) -> bool:
    path = folder / file.path
    return path.is_file() and file.checksum == f"sha256:{sha256(path)}"


def _copy(paths: Iterable[Path], folder: Path, scratch: Path) -> None:
    for path in paths:
        target = scratch / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)


def _state(plan: Plan, folder: Path, then: str) -> None:
    say(f"The data folder is {folder}")
    _state_downloads(_bytes_left(plan.downloads, folder))
    _state_jobs(plan.jobs, folder)
    for output in plan.left_alone:
        say(f"{output.relative_to(folder)}: is left unchanged, since it has no record of these settings")
    say(f"{then} You can stop at any time: the same command resumes.\n")


def _bytes_left(downloads: dict[str, Entry], folder: Path) -> dict[str, int | None]:
    return {name: entry.bytes_left(folder) for name, entry in downloads.items() if entry.missing(folder)}


def _state_downloads(sizes: dict[str, int | None]) -> None:
    say(f"To download: {_total(list(sizes.values()), _size)}")
    say_table(((name, _total([size], _size)) for name, size in sizes.items()), indent="  ")


def _state_jobs(jobs: Sequence[Job], folder: Path) -> None:
    say(f"To reconstruct, on one core: {_total([job.seconds for job in jobs], _time)}")
    rows = [
        (f"{job.originals.relative_to(folder)} by {job.model}", f"{job.left} to make", _total([job.seconds], _time))
        for job in jobs
    ]
    say_table(rows, indent="  ")


def _total(amounts: Sequence[float | None], show: Callable[[float], str]) -> str:
    known = [amount for amount in amounts if amount is not None]
    if not amounts:
        return "nothing"
    if not known:
        return "not known"
    return show(sum(known)) + (", and more that is not known" if None in amounts else "")


def _size(size: float) -> str:
    return f"{max(1, round(size / 1e6))} MB"


def _time(seconds: float) -> str:
    return f"about {math.ceil(seconds / 60)} min"


def _carry_out(plan: Plan, folder: Path) -> None:
    models = list(dict.fromkeys(job.model for job in plan.jobs))
    _require_extras(models)
    _download(plan.downloads, folder)
    for model in models:  # Fail early if a weights file cannot run.
        load_upscaler(model, folder)
    for job in plan.jobs:
        _reconstruct(job, folder)


def _require_extras(models: Iterable[str]) -> None:
    """Require each model's optional packages, before anything is downloaded for it."""
    for model in models:
        if extra := EXTRAS.get(Path(WEIGHT_FILES[model]).suffix):
            require_extra(extra, TITLES[model])


def _download(downloads: dict[str, Entry], folder: Path) -> None:
    problems = []
    for name, entry in downloads.items():
        if entry.missing(folder):
            announce(name, entry)
        problems += fetch(name, entry, folder)  # It also checks the files that are already there.
    finish(problems, "nothing was measured; the same command fetches only what is missing")


def _reconstruct(job: Job, folder: Path) -> None:
    # Loaded for this job alone, since an ncnn network holds on to its buffers, some 3 GB, for as long as it lives.
    pipeline = Pipeline(load_upscaler(job.model, folder), job.reduce)
    done = reconstruct_each_way(job.originals, job.outputs, pipeline, only=job.sources, show_progress=True)
    outputs = " and ".join(map(str, job.outputs.values()))
    warn(f"{outputs}: {done.made:,} images made, {done.kept:,} already there.")
    finish(done.problems, "nothing was verified")
