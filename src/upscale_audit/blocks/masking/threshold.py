"""σ_stat, as a number or as one of the published models' names."""

from upscale_audit.base.errors import InputError, option
from upscale_audit.images.models import MODELS, TITLES

# From the masking report's Table 2. A guard keeps them equal to the ledger's.
PUBLISHED = {"standard": 0.101, "swinir": 0.08, "high-fidelity": 0.086, "digital-art": 0.075}
LARGEST_SIGMA = 0.5  # half black and half white


def resolve_sigma_stat(given: float | str) -> float:
    if (name := str(given).lower()) in MODELS:
        return PUBLISHED[name]
    shown = option("sigma_stat", given)
    try:
        value = float(given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{shown}: is neither a number nor one of {', '.join(MODELS)}") from None
    if isinstance(given, bool) or not 0 <= value <= LARGEST_SIGMA:
        raise InputError(f"{shown}: must lie in 0 to {LARGEST_SIGMA}; divide an 8-bit value by 255")
    return value


def caveat(given: float | str) -> str | None:
    if (name := str(given).lower()) not in MODELS:
        return None
    return (
        f"σ_stat = {resolve_sigma_stat(name):g} is the published value for {TITLES[name]}. It was calibrated on "
        "NIH X-rays only; `upscale-audit calibrate` finds one for your images."
    )
