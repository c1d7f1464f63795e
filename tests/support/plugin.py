"""The options and fixtures of this suite: the data folder and the authors' files. Heavy imports come late."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from upscale_audit.base.errors import InputError
from upscale_audit.base.files import data_folder
from upscale_audit.claims.hooks.running import exit_on_bad_input
from upscale_audit.claims.plugin import LEDGER
from upscale_audit.cli.suite import declare_suite_options
from upscale_audit.resources import resource

if TYPE_CHECKING:
    from tests.support.model_card.model import Model  # noqa: F401 (named in a string)
    from tests.support.model_card.photos import Card
    from tests.support.reports.originals import Originals
    from tests.support.reports.xrays import XRays
    from upscale_audit.imaging.blocks.database import Connection

ORIGINALS = pytest.StashKey["Originals"]()
AUTHORS_MODEL = pytest.StashKey["Model"]()
DATA_FOLDERS = ("nih", "nih-restored", "coco", "coco-fresh", "kodak", "weights")
DOWNLOADED_MODEL = "weights/card/upscale_factor.onnx"


def pytest_addoption(parser: pytest.Parser) -> None:
    declare_suite_options(parser.getgroup("claims").addoption)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    """Bad input stops the run before any check, so that it can refute nothing."""
    with exit_on_bad_input():
        data = _data(config)
        asked = config.getoption("data") or os.environ.get("UPSCALE_AUDIT_DATA")
        if asked and not data.is_dir():
            raise InputError(f"--data {data}: is not a folder")
        if asked and any(data.iterdir()) and not any((data / name).is_dir() for name in DATA_FOLDERS):
            raise InputError(f"--data {data}: holds none of the folders {', '.join(DATA_FOLDERS)}")
        if options := config.getoption("db"):
            from tests.support.reports.originals import Originals

            blocks = int(config.stash[LEDGER].figure("masking.block-count", "n_total_blocks_in_db"))
            config.stash[ORIGINALS] = Originals.from_options(options, blocks)
        supplied, downloaded = config.getoption("card_onnx"), data / DOWNLOADED_MODEL
        if supplied or downloaded.exists():
            from tests.support.model_card.model import load_authors_model

            config.stash[AUTHORS_MODEL] = load_authors_model((supplied or downloaded).expanduser().absolute())


def _data(config: pytest.Config) -> Path:
    return config.invocation_params.dir / data_folder(config.getoption("data")).expanduser()


@pytest.fixture(scope="session")
def data(pytestconfig: pytest.Config) -> Path:
    return _data(pytestconfig)


@pytest.fixture(scope="session")
def xrays(pytestconfig: pytest.Config, data: Path) -> "XRays":
    from tests.support.reports.xrays import XRays

    return XRays(data, pytestconfig.stash[LEDGER].folder, recording=pytestconfig.getoption("record"))


@pytest.fixture(scope="session")
def radiographs(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Connection"]:
    """A block database of the bundled radiographs, reduced 4× and restored with a bicubic kernel."""
    from upscale_audit import build
    from upscale_audit.imaging.blocks.database import open_database
    from upscale_audit.imaging.upscalers.pipeline import Pipeline, Upscaler
    from upscale_audit.imaging.upscalers.reconstruct import reconstruct

    folder, originals = tmp_path_factory.mktemp("radiographs"), resource("fixtures/images/radiographs")
    reconstruct(originals, folder / "restored", Pipeline(Upscaler("bicubic"), reduce=4))
    build(originals, folder / "restored", folder / "blocks.duckdb")
    with open_database(folder / "blocks.duckdb") as database:
        yield database.connection


@pytest.fixture(scope="session")
def originals(pytestconfig: pytest.Config) -> "Originals":
    from tests.support.reports.originals import Originals

    return pytestconfig.stash.get(ORIGINALS, Originals({}))


@pytest.fixture(scope="session")
def card(pytestconfig: pytest.Config, data: Path) -> "Card":
    from tests.support.model_card.photos import Card

    return Card(data, pytestconfig.stash.get(AUTHORS_MODEL, None))
