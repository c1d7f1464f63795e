"""The files that a run writes when asked: JUnit, JSON, HTML, Markdown and SMT-LIB.

pytest makes the JUnit XML and we write it, so that it is as safe and as private as the others.
"""

import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import pytest

from upscale_audit.base.console import plain, warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.output import (
    JUNIT,
    JUNIT_OPENING,
    Kind,
    check_outputs,
    json_object,
    opens_with,
    page,
    starts_with,
    write_text,
)
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.results import Audit
from upscale_audit.claims.solver.queries import check_query_folder, write_queries
from upscale_audit.claims.views import text
from upscale_audit.claims.views.text import MARKDOWN_MARK, markdown

# The option is pytest's own, so a file that it wrote without this plugin is an earlier output too.
FROM_PYTEST = opens_with(r'<\?xml version="1.0" encoding="utf-8"\?><testsuites( name="pytest tests")?><testsuite name=')
PYTEST_JUNIT = Kind(JUNIT.name, lambda file: FROM_PYTEST(file) or JUNIT.recognises(file))
AUDIT = pytest.StashKey[Audit]()  # Absent if the run ends without verdicts.
GREEN = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


def junit_path(config: pytest.Config) -> Path | None:
    given = config.getoption("xmlpath", None)
    return Path(os.path.expandvars(given)).expanduser().absolute() if given else None


def add_verdicts(config: pytest.Config, audit: Audit) -> None:
    if writer := _pytests_writer(config):
        for name, value in _properties(audit):
            writer.add_global_property(name, value)


def _properties(audit: Audit) -> Iterator[tuple[str, str]]:
    """Yield the suite's properties. Names other than claim ids contain a colon, so they cannot clash with one."""
    for claim in audit.claims:
        yield claim.id, claim.verdict
        facts = {
            "by_definition": "true" if claim.by_definition else "",
            "record": text.from_record(claim),
            "subjects": ". ".join(text.subject_lines(claim)),
            "waits_for": claim.waits_for,
        }
        yield from ((f"{claim.id}:{name}", value) for name, value in facts.items() if value)
    if audit.claims:
        yield "audit:counts", text.tally(audit.claims)
    for line in text.record_lines(audit):
        yield "audit:record", line


@dataclass(frozen=True)
class JunitFile:
    path: Path
    privacy: Privacy

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        writer = _pytests_writer(session.config)
        with tempfile.TemporaryDirectory(prefix="upscale-audit-") as scratch:
            writer.logfile = str(Path(scratch, "junit.xml"))
            yield
            suites = ElementTree.parse(writer.logfile).getroot()
        writer.logfile = str(self.path)  # for pytest's closing line
        _add_failures(suites[0], session)
        try:
            write_text(self.path, PYTEST_JUNIT, JUNIT_OPENING + self._shared(suites))
        except InputError as error:
            warn(f"FAILED {error}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _shared(self, suites: ElementTree.Element) -> str:
        for element in suites.iter():
            element.attrib.pop("hostname", None)
            for name, value in element.items():
                element.set(name, self.privacy.text(value) if name == "message" else self.privacy.paths(value))
            element.text = element.text and self.privacy.text(element.text)
        return ElementTree.tostring(suites, encoding="unicode") + "\n"


def _add_failures(suite: ElementTree.Element, session: pytest.Session) -> None:
    """Add a failed test case for each of the audit's problems, since CI pages count only test cases."""
    audit = session.config.stash.get(AUDIT, None)
    messages = list(audit.problems) if audit else []
    has_failed = (audit and audit.has_failed) or session.exitstatus not in GREEN
    shows_failure = any(element.tag in ("failure", "error") for element in suite.iter())
    if has_failed and not shows_failure and not messages:
        messages = ["The run failed or was stopped, although no test failed. See pytest's output."]
    for number, message in enumerate(map(plain, messages), 1):
        case = ElementTree.SubElement(suite, "testcase", classname="upscale-audit", name=f"problem {number}", time="0")
        failure = ElementTree.SubElement(case, "failure", message=message)
        failure.text = message
    for count in ("tests", "failures"):
        suite.set(count, str(int(suite.attrib[count]) + len(messages)))


def _pytests_writer(config: pytest.Config) -> Any:
    plugins = config.pluginmanager.get_plugins()
    return next((plugin for plugin in plugins if hasattr(plugin, "add_global_property")), None)


MARKDOWN_END = "<!-- end of upscale-audit summary -->"


def _is_summary(file: BinaryIO) -> bool:
    """Whether the file is our summary with nothing after it. People add their own text to Markdown."""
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
        """Write each output, and return a message for each that failed."""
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
