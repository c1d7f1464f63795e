"""--junitxml: pytest makes the XML, and we write it, so that it is as safe and as private as our other outputs."""

import os
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from upscale_audit.base.console import warn
from upscale_audit.base.errors import InputError
from upscale_audit.base.output import JUNIT, JUNIT_OPENING, Kind, opens_with, write_text
from upscale_audit.claims.privacy import Privacy
from upscale_audit.claims.rules.results import Audit
from upscale_audit.claims.views import text

# The option is pytest's own, so a file that it wrote without this plugin is an earlier output too.
FROM_PYTEST = opens_with(r'<\?xml version="1.0" encoding="utf-8"\?><testsuites( name="pytest tests")?><testsuite name=')
PYTEST_JUNIT = Kind(JUNIT.name, lambda file: FROM_PYTEST(file) or JUNIT.recognises(file))


def junit_path(config: pytest.Config) -> Path | None:
    given = config.getoption("xmlpath", None)
    return Path(os.path.expandvars(given)).expanduser().absolute() if given else None


def add_verdicts(config: pytest.Config, audit: Audit) -> None:
    if writer := _pytests_writer(config):
        for name, value in _properties(audit):
            writer.add_global_property(name, value)


def _properties(audit: Audit) -> Iterator[tuple[str, str]]:
    """All but the verdicts have a colon in their names, which no claim's id has."""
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


def _pytests_writer(config: pytest.Config) -> Any:
    plugins = config.pluginmanager.get_plugins()
    return next((plugin for plugin in plugins if hasattr(plugin, "add_global_property")), None)
