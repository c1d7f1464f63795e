"""The files that a run writes when asked: JSON, HTML, Markdown, SMT-LIB and JUnit properties."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from upscale_audit.claims.queries import check_folder, write_queries
from upscale_audit.claims.results import Audit
from upscale_audit.claims.text import MARKDOWN_MARK, markdown
from upscale_audit.errors import InputError
from upscale_audit.files import check_replaceable, write_text

# How an earlier output of each kind is recognised, so that nothing else is overwritten.
MARKS = {"json": b'"claims"', "html": b'content="upscale-audit claims"', "markdown": MARKDOWN_MARK.encode()}


@dataclass(frozen=True)
class Outputs:
    config: pytest.Config
    paths: dict[str, Path]
    smt_folder: Path | None

    @classmethod
    def checked(cls, config: pytest.Config) -> "Outputs":
        paths = {kind: path.absolute() for kind in MARKS if (path := config.getoption(f"claims_{kind}"))}
        for kind, path in paths.items():
            check_replaceable(path, MARKS[kind])
        if smt_folder := config.getoption("claims_smt"):
            smt_folder = smt_folder.absolute()
            check_folder(smt_folder)
        baseline = config.getoption("baseline")
        named = [path.resolve() for path in (*paths.values(), smt_folder, baseline) if path]
        if len(set(named)) < len(named):
            raise InputError("the baseline and each --claims-* output need a file of their own")
        return cls(config, paths, smt_folder)

    @property
    def any(self) -> bool:
        return bool(self.paths or self.smt_folder)

    def write(self, audit: Audit) -> list[str]:
        """Returns what could not be written."""
        for plugin in self.config.pluginmanager.get_plugins():
            if add_property := getattr(plugin, "add_global_property", None):  # the --junitxml writer
                for claim in audit.claims:
                    add_property(claim.id, claim.verdict)
        problems = write_queries(self.smt_folder, audit) if self.smt_folder else []
        for kind, path in self.paths.items():
            try:
                write_text(path, _render(kind, audit))
            except OSError as error:
                problems.append(f"{path}: {error.strerror}")
        return problems


def _render(kind: str, audit: Audit) -> str:
    if kind == "html":
        from upscale_audit.claims.page import render_page

        return render_page(audit)
    return markdown(audit) if kind == "markdown" else audit.model_dump_json(indent=1) + "\n"
