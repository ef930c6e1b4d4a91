"""How many cards are guessed right, when each is named before it is turned."""

import functools

import numpy as np

from pipeline.exact.distributions import LAWS_KEPT, Floats, as_law


@functools.lru_cache(LAWS_KEPT)
def uniform_law(n: int) -> Floats:
    """Over 1..n. With k cards left any unseen card is right with chance 1/k, whatever came before.

    The mean is the harmonic number.
    """
    law = np.ones(1)
    for left in range(2, n + 1):
        law = np.convolve(law, [1 - 1 / left, 1 / left])
    return as_law(law)


@functools.lru_cache(LAWS_KEPT)
def one_riffle_mean(n: int) -> float:
    """The mean for one who names the first card of the longest unseen run, after one riffle.

    The guesses are right until the second packet first shows, with s cards still to come. From
    then on the two runs are the two packets: with i cards left, the longer is next with chance
    E[max(B, i - B)] / i = 1/2 + C(2m, m) / 2^(2m+1), where B is Binomial(i, 1/2) and m is i // 2.
    """
    s = np.arange(n)
    before = n - 1 - s
    central = np.cumprod(np.append(1.0, 1 - 0.5 / s[1:]))
    after = np.append(0.0, np.cumsum((1 + central[s[1:] // 2]) / 2))
    # The sum lacks the riffle with no second packet, and is 1 short in n others that move no card.
    return float(np.ldexp(before + after, -before - 1).sum() + np.ldexp(2.0 * n, -n))
