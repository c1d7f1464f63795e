"""Findings about accuracies, in words that show how large each effect is."""

import math
from dataclasses import replace

import numpy as np

from tests.support.model_card.authors import COMMAND, THE_AUTHORS_MODEL
from tests.support.model_card.photos import Card
from upscale_audit.claims.check import Check
from upscale_audit.claims.sampling import Estimate, Share

GUESSING = 1 / 3
EARLIER = "on the earlier photographs"  # which we had seen when we chose the tests on tiles


def waits_for_the_authors_model(check: Check, card: Card) -> None:
    """Note what would decide a claim about whole frames, since our two training orders can disagree on it."""
    if not card.theirs:
        check.waits_for(THE_AUTHORS_MODEL)
        check.note(f"On the authors' own model the training order does not matter. {COMMAND} scores it.")


def falls_short(check: Check, label: str, accuracy: Share) -> None:
    """Check that an accuracy is below the card's on the binary task, by more than its margin."""
    printed = check.printed("accuracy", of="card.binary-accuracy")
    margin = check.margin("accuracy", of="card.binary-accuracy")
    claimed = f"claimed over {margin} short of the network's {printed}"
    check.within(label, accuracy.estimate(), -math.inf, float(printed) - margin, claimed)


def at_chance(check: Check, label: str, accuracy: Share) -> None:
    margin = check.margin("x2", of="card.factor-accuracy")
    claimed = f"claimed no better than guessing (at most 1/3 + {margin})"
    check.within(label, accuracy.estimate(), -math.inf, GUESSING + margin, claimed)


def above_chance(check: Check, label: str, accuracy: Share) -> None:
    margin = check.margin("x2", of="card.factor-accuracy")
    claimed = f"claimed better than guessing (at least 1/3 + {margin})"
    check.within(label, accuracy.estimate(), GUESSING + margin, math.inf, claimed)


def beyond(check: Check, control: str, label: str, effect: Share, control_effect: Share) -> None:
    """Check that the effect exceeds its control's. The difference is paired, in points of accuracy."""
    aside = f"{100 * effect.value:z.1f} against {100 * control_effect.value:z.1f}"
    check.leads(control, f"{label}, beyond {control}", ((effect - control_effect) * 100).estimate(), aside=aside)


def above_zero_and_beyond(check: Check, control: str, label: str, effect: Share, control_effect: Share) -> None:
    """Check that the effect is positive, and exceeds its control's. The second check alone can refute nothing."""
    check.positive(label, (effect * 100).estimate())
    beyond(check, control, label, effect, control_effect)


def points_lost(home: Share, away: Share) -> Estimate:
    """The two sets share no image, so each gets rows of its own, and the smaller one counts."""
    ((_, home_right, home_all),), ((_, away_right, away_all),) = home.terms, away.terms
    here = Share.of(*(np.pad(column, (0, len(away_all))) for column in (home_right, home_all)))
    there = Share.of(*(np.pad(column, (len(home_all), 0)) for column in (away_right, away_all)))
    return replace(((here - there) * 100).estimate(), units=min(len(home_all), len(away_all)))
