"""Intervals for one mean over another, and for the difference of two such on the same trials.

A ratio is a quotient. So is a mean under a condition, and a plain mean is one over 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.stats.estimates import Estimates, Floats, ratio
from pipeline.stats.means import upper_arm_from_moments
from pipeline.stats.tallies import CellCounts


class Terms(NamedTuple):
    """A metric as `scale` times one histogram's mean over another's. None stands for 1."""

    numerator: str
    denominator: str | None
    scale: float

    def weighted(self) -> list[tuple[str | None, float]]:
        return [(self.numerator, self.scale), (self.denominator, 1.0)]


def summary(trials: int, means: Floats, covariance: Floats, corners: Sequence[Floats]) -> Floats:
    """Pack all that `quotients` needs, for one quotient or for two, into one row.

    `means` and `covariance` run over each numerator and denominator in turn. Each quotient has
    four `corners`: points (numerator, denominator) between which all its trials must lie.
    """
    return np.concatenate([[trials], means, covariance.ravel(), np.ravel(corners)])


def own_moments(terms: Terms, cell: CellCounts) -> tuple[Floats, Floats]:
    """Return the means and the covariance of a quotient's two terms."""
    weighted = terms.weighted()
    means = np.array([weight * (cell.total(name) / cell.trials) for name, weight in weighted])
    products = [[cell.total(first, second) for second, _ in weighted] for first, _ in weighted]
    return means, covariance_of((terms, cell), (terms, cell), products)


def covariance_of(
    first: tuple[Terms, CellCounts], second: tuple[Terms, CellCounts], products: list[list[int]]
) -> Floats:
    """Return the covariance of two quotients' terms, exactly, from integer sums of products."""
    trials = first[1].trials
    rows, columns = (
        [(cell.total(name), weight) for name, weight in terms.weighted()]
        for terms, cell in (first, second)
    )
    return np.array(
        [
            [
                a * b * ((trials * product - x * y) / trials**2)
                for (y, b), product in zip(columns, row, strict=True)
            ]
            for (x, a), row in zip(rows, products, strict=True)
        ]
    )


def quotients(summaries: Floats, signs: Sequence[int], tail: float) -> Estimates:
    """Estimate the signed sum of each row's quotients; NaN where a denominator's mean is 0.

    To first order, the error is the mean of a score that is linear in each trial's terms. Its
    interval is widened by as much as a denominator may be nearer to 0 than it seems.
    """
    terms, sides = 2 * len(signs), len(signs)
    found = np.full((4, len(summaries)), np.nan)
    known = (summaries[:, 2 : 1 + terms : 2] != 0).all(axis=1)
    parts = np.split(summaries[known], np.cumsum([1, terms, terms**2]), axis=1)
    trials, means = parts[0][:, 0], parts[1].reshape(-1, sides, 2)
    covariance, corners = parts[2].reshape(-1, terms, terms), parts[3].reshape(-1, sides, 4, 2)
    # With both terms' signs turned, each denominator's mean is above 0.
    turn, size = np.sign(means[..., 1]), np.abs(means[..., 1])
    values = means[..., 0] / means[..., 1]
    weights = np.stack([np.ones_like(values), -values], -1) * (signs / means[..., 1])[..., None]
    flat = weights.reshape(-1, terms)
    variance = np.maximum(np.einsum("ri,rij,rj->r", flat, covariance, flat), 0)
    scores = (corners * weights[:, :, None]).sum(axis=-1)
    corners = corners * turn[..., None, None]

    drop = upper_arm_from_moments(
        np.broadcast_to(trials[:, None], size.shape),
        np.diagonal(covariance, axis1=1, axis2=2)[:, 1::2],
        size - corners[..., 1].min(axis=-1),
        tail,
    )
    margin = (1 - drop / size).min(axis=1)
    below, above = (
        np.where(
            margin > 0, ratio(upper_arm_from_moments(trials, variance, top, tail), margin), np.inf
        )
        for top in (-scores.min(axis=-1).sum(axis=1), scores.max(axis=-1).sum(axis=1))
    )
    estimate, (least, most) = (signs * values).sum(axis=1), _possible_range(corners, signs)
    found[:, known] = (
        estimate,
        np.minimum(np.maximum(estimate - below, least), estimate),
        np.maximum(np.minimum(estimate + above, most), estimate),
        np.sqrt(ratio(variance, trials - 1)),
    )
    return Estimates(*found)


def _possible_range(corners: Floats, signs: Sequence[int]) -> tuple[Floats, Floats]:
    """Return the bounds that the corners set on the sum; none if a denominator can be negative."""
    at_corners = ratio(corners[..., 0], np.abs(corners[..., 1])) * np.array(signs)[:, None]
    is_free = corners[..., 1].min(axis=-1) < 0
    least = np.where(is_free, -np.inf, np.fmin.reduce(at_corners, axis=-1))
    most = np.where(is_free, np.inf, np.fmax.reduce(at_corners, axis=-1))
    return least.sum(axis=1), most.sum(axis=1)
