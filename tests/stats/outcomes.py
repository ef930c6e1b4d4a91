"""Every histogram of a few trials with its exact chance, so that rates need no sampling."""

import math
from itertools import product

import numpy as np


def every_histogram(law, trials):
    heads = product(range(trials + 1), repeat=len(law) - 1)
    rows = [(*head, trials - sum(head)) for head in heads if sum(head) <= trials]
    chances = [
        math.factorial(trials)
        // math.prod(map(math.factorial, row))
        * math.prod(chance**count for chance, count in zip(law, row, strict=True))
        for row in rows
    ]
    return np.array(rows), np.array(chances)
