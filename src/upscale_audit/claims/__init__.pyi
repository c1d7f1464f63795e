from .check import Check
from .proofs import for_every, named, prove, prove_iff, solve, witness
from .records import Rows
from .rules.figures import Figure
from .sampling import Estimate, Share, bootstrap

__all__ = [
    "Check",
    "Estimate",
    "Figure",
    "Rows",
    "Share",
    "bootstrap",
    "for_every",
    "named",
    "prove",
    "prove_iff",
    "solve",
    "witness",
]
