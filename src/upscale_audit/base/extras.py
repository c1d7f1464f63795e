"""Optional dependencies, and what to say when one is absent."""

from importlib.util import find_spec

from upscale_audit.base.errors import InputError


def missing_extra(name: str) -> str | None:
    """How to install the extra, if it is absent. Each extra is named after its module."""
    if find_spec(name) is None:
        return f'needs the `{name}` extra: run `pip install ".[{name}]"` in a clone of upscale-audit'
    return None


def require_extra(name: str, purpose: str) -> None:
    if advice := missing_extra(name):
        raise InputError(f"{purpose} {advice}")
