description: >-
  How far from random are 52 cards after each riffle? The metric distance_at_least gives Bayer and
  Diaconis's table.
defaults:
  trials: 1e7
experiments:
  riffles:
    game: mixing
    shuffle: {riffle: $riffles}
    sweep:
      riffles: 1..12
