"""The law of how many of a new deck's last cards still lie in order, over 1..n."""

import functools

import numpy as np

from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law

_STRIDE = 512
_LARGEST_EXPONENT = 700


@functools.lru_cache(LAWS_KEPT)
def uniform_law(n: int) -> Floats:
    return as_law(np.exp(_log_uniform_law(n)))


def top_to_random_law_and_distance(n: int, moves: int) -> tuple[Floats, float]:
    """With the whole deck's distance from uniform.

    The u cards never moved keep their order, and the others are uniform. So an order has its
    uniform chance times the sum of P(u) u! over the u that its bottom run allows.
    """
    unmoved = _unmoved_law(n, moves)
    with np.errstate(divide="ignore"):
        terms = np.log(unmoved) + np.append(0, _log_factorials(n))
    law = np.exp(_log_uniform_law(n) + np.logaddexp.accumulate(terms)[1:])
    # One less that sum, in a form that keeps its digits near 0.
    longer = np.append(np.cumsum(unmoved[::-1])[::-1][2:], 0)
    surplus = np.exp(np.minimum(terms[2:], _LARGEST_EXPONENT)) - unmoved[2:]
    shortfalls = np.maximum(longer - np.append(0, np.cumsum(surplus)), 0)
    return as_law(law), min(float(uniform_law(n) @ shortfalls), 1.0)


def _log_factorials(n: int) -> Floats:
    return np.cumsum(np.log(np.arange(1.0, n + 1)))


def _log_uniform_law(n: int) -> Floats:
    """A run of at least r has the chance 1/r!."""
    runs = np.arange(1, n)
    law: Floats = np.append(np.log(runs / (runs + 1)), 0) - _log_factorials(n)
    return law


@functools.lru_cache(LAWS_KEPT)
def _unmoved_law(n: int, moves: int) -> Floats:
    """Over 0..n, as of the boxes left empty by that many throws; resumed from fewer moves."""
    start = max(moves - 1, 0) // _STRIDE * _STRIDE
    law = _unmoved_law(n, start) if start else np.eye(1, n + 1, n)[0]
    hit = np.arange(n + 1) / n
    for _ in range(moves - start):
        law = law * (1 - hit) + np.append((law * hit)[1:], 0)
    return law
