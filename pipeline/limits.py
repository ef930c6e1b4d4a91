"""The largest inputs that are accepted."""

MAX_DECK_SIZE = 4096
MAX_TIMES = 100_000
MAX_ROUNDS = 10_000
MAX_TRIALS = 10**15
