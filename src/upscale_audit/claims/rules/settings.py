"""Settings for sampling and seeds. The plugin fills them from pytest's configuration for each run."""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    unit: str = "units"  # the plural of one independent observation, such as "tosses"
    fewest_units: int = 20  # A smaller sample decides nothing.
    seed: int = 0  # for every bootstrap, solver and property test


SETTINGS = ContextVar("claims settings", default=Settings())  # noqa: B039 (it is frozen)
