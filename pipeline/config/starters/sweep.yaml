# `pipeline catalog` lists the games and shuffles, and `pipeline catalog NAME` their parameters.
# `pipeline plan` checks this file and prices it; `pipeline run` runs it.

description: How many riffles make High/Low solitaire fair?
seed: 0               # the same seed always gives the same counts
confidence: 95%

defaults:             # for every experiment that does not set its own
  deck_size: 52
  trials: 100_000     # or run until precise: {half_width: 0.001, max: 10M}

experiments:
  riffles:
    game: high_low                        # with parameters: {high_low: {piles: 2}}
    shuffle: [{riffle: $riffles}, cut]    # steps, in the order they are done
    sweep:
      riffles: 5..12                      # a range, or a list such as [5, 7, 12]

  houses:
    game: high_low
    shuffle: $house
    sweep:
      house:                              # label: value
        perfect: uniform
        casino: [{riffle: 2}, strip, riffle, cut]
