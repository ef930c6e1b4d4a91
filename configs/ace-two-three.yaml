description: How much is it worth to choose second when 2 beats ace, 3 beats 2 and ace beats 3?
defaults:
  trials: 1e7
experiments:
  picks:
    game: {ace_two_three: {pick: $pick, rounds: $rounds}}
    sweep:
      pick: [rule, random]
      rounds: [1, 12]
