"""Collects the queries that a check sends to the solver, and writes them for --claims-smt."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import fingerprint
from upscale_audit.base.output import Kind, check_folder, shortened, starts_with, write_text
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.results import Audit, CheckResult, Query

MARK = "; upscale-audit query"
QUERY = Kind("query", starts_with(f"{MARK}\n; claim: "))
MAX_ID_BYTES = 200  # bytes of a file's name
FILE_NAME = re.compile(r"(?P<claim>.+)\.[0-9a-f]{8}\.\d{2,}-[a-z-]+\.smt2")

# Where `solve` puts its queries, since it takes no check. None unless they are being collected.
ASKED: ContextVar[list[Query] | None] = ContextVar("claims queries", default=None)


@contextmanager
def gathering(queries: list[Query] | None) -> Iterator[None]:
    token = ASKED.set(queries)
    try:
        yield
    finally:
        ASKED.reset(token)


def check_query_folder(folder: Path) -> None:
    """Refuse, before any check runs, a folder where a query could overwrite someone else's file."""
    check_folder(folder)
    try:
        for path in _named_like_ours(folder):
            _require_ours(path)
    except OSError as error:
        raise InputError(f"--claims-smt {folder}: {error.strerror}") from None


def write_queries(folder: Path, audit: Audit, privacy: Privacy) -> list[str]:
    """Write each query, delete the outdated files of claims that ran in full, and return any problems."""
    problems = []
    written = set()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for check in (check for claim in audit.claims for check in claim.checks):
            for number, query in enumerate(check.queries, 1):
                path = folder / _file_name(check, number, query)
                if query.script is None:
                    problems.append(f"{path}: not written: {query.problem}")
                    continue
                _require_ours(path)
                write_text(path, QUERY, _header(check, query, privacy) + query.script)
                written.add(path)
        whole = {_safe(claim.id) for claim in audit.claims if not claim.partial}
        for path, claim_id in _named_like_ours(folder).items():
            if claim_id in whole and path not in written:
                _require_ours(path)
                path.unlink()
    except InputError as error:
        problems.append(str(error))
    except OSError as error:
        problems.append(f"{error.filename or folder}: {error.strerror}")
    return problems


def _file_name(check: CheckResult, number: int, query: Query) -> str:
    """Name a query's file. A checksum replaces the test's id, which can be long and contain any character."""
    return f"{_safe(check.claim)}.{fingerprint(check.test)[:8]}.{number:02}-{query.purpose}.smt2"


def _safe(claim_id: str) -> str:
    name = re.sub(r"[^\w.-]", "_", claim_id)
    short = shortened(name, MAX_ID_BYTES)
    return name if short == name else f"{short}-{fingerprint(claim_id)[:8]}"


def _header(check: CheckResult, query: Query, privacy: Privacy) -> str:
    about = {"test": check.test, "statement": query.statement, "asks": query.asks}
    facts = {"claim": check.claim} | {label: privacy.text(text) for label, text in about.items()}
    comments = [f"; {label}: {' '.join(text.split())}" for label, text in facts.items() if text]
    return "\n".join([MARK, *comments, ""])


def _named_like_ours(folder: Path) -> dict[Path, str]:
    """Map each file that is named like a query to the claim id in its name."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return {path: match["claim"] for path in paths if (match := FILE_NAME.fullmatch(path.name))}


def _require_ours(path: Path) -> None:
    """Refuse a symlink, or an existing file that lacks our header."""
    if path.is_symlink() or (path.exists() and not QUERY.describes(path)):
        raise InputError(f"{path}: already holds something else; move it, or choose another folder")
