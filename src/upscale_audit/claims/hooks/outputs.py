"""The files that a run writes when asked: JSON, HTML, Markdown, SMT-LIB and JUnit."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.base.output import Kind, check_outputs, json_object, page, starts_with, write_text
from upscale_audit.claims.hooks.junit import PYTEST_JUNIT, JunitFile, add_verdicts, junit_path
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.results import Audit
from upscale_audit.claims.solver.queries import check_query_folder, write_queries
from upscale_audit.claims.views.text import MARKDOWN_MARK, markdown

MARKDOWN_END = "<!-- end of upscale-audit summary -->"


def _is_summary(file: BinaryIO) -> bool:
    """With nothing after it, since people add their own text to Markdown."""
    if not starts_with(f"{MARKDOWN_MARK}\n")(file):
        return False
    file.seek(0)
    return file.read().rstrip().endswith(MARKDOWN_END.encode())


def _json(audit: Audit) -> str:
    return audit.model_dump_json(indent=1) + "\n"


def _html(audit: Audit) -> str:
    from upscale_audit.claims.views.page import render_page

    return render_page(audit)


def _markdown(audit: Audit) -> str:
    return f"{markdown(audit)}\n{MARKDOWN_END}\n"


@dataclass(frozen=True)
class Format:
    option: str
    kind: Kind
    render: Callable[[Audit], str]


AUDIT_JSON = Kind("audit in JSON", json_object("claims", "conclusions", "partial", "problems", "environment"))
FORMATS = (
    Format("claims_json", AUDIT_JSON, _json),
    Format("claims_html", Kind("audit page", page("claims")), _html),
    Format("claims_markdown", Kind("summary", _is_summary), _markdown),
)


@dataclass(frozen=True)
class Outputs:
    config: pytest.Config
    paths: dict[Format, Path]
    smt_folder: Path | None

    @classmethod
    def checked(cls, config: pytest.Config) -> "Outputs":
        paths = {one: path.absolute() for one in FORMATS if (path := config.getoption(one.option))}
        if smt_folder := config.getoption("claims_smt"):
            smt_folder = smt_folder.absolute()
            check_query_folder(smt_folder)
        junit = junit_path(config)
        files = [(path, one.kind) for one, path in paths.items()]
        check_outputs([*files, (junit, PYTEST_JUNIT)], besides=[smt_folder, config.getoption("baseline")])
        if junit:
            config.pluginmanager.register(JunitFile(junit, Privacy(config.rootpath)))
        return cls(config, paths, smt_folder)

    @property
    def any(self) -> bool:
        return bool(self.paths or self.smt_folder)

    def write(self, audit: Audit) -> list[str]:
        """Returns what could not be written."""
        add_verdicts(self.config, audit)
        if not self.any:
            return []
        privacy = Privacy(self.config.rootpath)
        problems = write_queries(self.smt_folder, audit, privacy) if self.smt_folder else []
        shared = privacy.model(audit)
        for one, path in self.paths.items():
            try:
                write_text(path, one.kind, one.render(shared))
            except InputError as error:
                problems.append(str(error))
        return problems
